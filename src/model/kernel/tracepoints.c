/* Tracepoints that mean more than a row of ftrace_event. They are known by their own names and those of their
 * fields, so text, protobuf and trace.dat all share this one reading of them. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "model/kernel/tracker.h"

enum tracepoint_field {
    FIELD_PID,
    FIELD_NAME,
    FIELD_PHASE,
    FIELD_BEGINS,
    FIELD_VALUE,
    FIELD_FLAGS,
    FIELD_CALLER,
    FIELD_IO_WAIT,
    FIELD_ID,
    FIELD_NODE,
    FIELD_TO_PID,
    FIELD_REPLY,
    FIELD_CODE,
    FIELD_DATA_SIZE,
    FIELD_OFFSETS_SIZE,
    FIELD_FUNCTION,
    FIELD_DEPTH,
    FIELD_CALL_TIME,
    FIELD_RETURN_TIME,
    FIELD_COUNT
};

/* The names of each, in the kernel's formats and as it prints them. */
static const char *const FIELD_NAMES[FIELD_COUNT][3] = {
    [FIELD_PID] = {"pid"},
    [FIELD_NAME] = {"name", "trace_name", "func_name"},
    [FIELD_PHASE] = {"type", "trace_type"},
    [FIELD_BEGINS] = {"trace_begin"},
    [FIELD_VALUE] = {"value"},
    [FIELD_FLAGS] = {"flags", "flag"},
    [FIELD_CALLER] = {"caller"},
    [FIELD_IO_WAIT] = {"io_wait", "iowait"},
    [FIELD_ID] = {"debug_id", "transaction"},
    [FIELD_NODE] = {"target_node", "dest_node"},
    [FIELD_TO_PID] = {"to_proc", "dest_proc"},
    [FIELD_REPLY] = {"reply"},
    [FIELD_CODE] = {"code", "cmd"},
    [FIELD_DATA_SIZE] = {"data_size"},
    [FIELD_OFFSETS_SIZE] = {"offsets_size"},
    [FIELD_FUNCTION] = {"func"},
    [FIELD_DEPTH] = {"depth"},
    [FIELD_CALL_TIME] = {"calltime"},
    [FIELD_RETURN_TIME] = {"rettime"},
};

struct tracepoint {
    struct model *model;
    struct kernel_site site;
    const struct arg *fields[FIELD_COUNT + 1]; /* NULL if absent. The last takes those without a meaning. */
};

/* Text may print a number with its name: "0x7205 BR_DEAD_REPLY". An absent field is 0, as protobuf has it. */
static int64_t number_of(const struct tracepoint *event, enum tracepoint_field field) {
    const struct arg *arg = event->fields[field];
    if (!arg || arg->type != ARG_STRING)
        return arg ? arg->bits : 0;
    return arg->bits == STRING_NONE
               ? 0
               : strtoll(model_string_text(event->model, (uint32_t)arg->bits).data, NULL, 0);
}

static uint32_t string_of(const struct tracepoint *event, enum tracepoint_field field) {
    const struct arg *arg = event->fields[field];
    return arg && arg->type == ARG_STRING ? (uint32_t)arg->bits : STRING_NONE;
}

static void add_marker(const struct tracepoint *event, char phase) {
    if (!marker_add_typed(event->model, event->site, phase, number_of(event, FIELD_PID),
                          string_of(event, FIELD_NAME), number_of(event, FIELD_VALUE)))
        model_count(event->model, STAT_marker_malformed, 1);
}

/* Some drivers give atrace's letter, and others only whether it is a begin. */
static void read_typed_marker(const struct tracepoint *event) {
    char phase = (char)number_of(event, FIELD_PHASE);
    if (!phase && event->fields[FIELD_BEGINS])
        phase = number_of(event, FIELD_BEGINS) ? 'B' : 'E';
    add_marker(event, phase);
}

/* Some Android kernels write markers as an event named "0", with a bit for each phase. */
static void read_zero_marker(const struct tracepoint *event) {
    static const char PHASE_OF_BITS[] = "\0BEBCBEB";
    add_marker(event, PHASE_OF_BITS[number_of(event, FIELD_FLAGS) & 7]);
}

/* Text gives the caller as "function+0x1c/0x40", or as an address if it has no name. */
static void read_blocked_reason(const struct tracepoint *event) {
    struct model *model = event->model;
    struct blocked_reason reason = {string_of(event, FIELD_CALLER), IO_WAIT_UNKNOWN};
    if (reason.function != STRING_NONE) {
        struct text caller = model_string_text(model, reason.function);
        struct buffer function = {0};
        buffer_add_text(&function, text_take_until(&caller, '+'));
        model_require(model, !function.failed);
        reason.function = model_string(model, buffer_text(&function));
        buffer_free(&function);
    }
    if (event->fields[FIELD_IO_WAIT])
        reason.io_wait = number_of(event, FIELD_IO_WAIT) ? IO_WAIT_YES : IO_WAIT_NO;
    const uint32_t ref = kernel_ref(model, number_of(event, FIELD_PID), PID_UNKNOWN, STRING_NONE);
    kernel_blocked_reason(model, (struct kernel_site){event->site.ts, CPU_UNKNOWN, ref}, reason);
}

static void read_binder_send(const struct tracepoint *event) {
    binder_send(event->model, event->site,
                &(struct binder_send){.id = (uint32_t)number_of(event, FIELD_ID),
                                      .node = (uint32_t)number_of(event, FIELD_NODE),
                                      .to_pid = (uint32_t)number_of(event, FIELD_TO_PID),
                                      .code = (uint32_t)number_of(event, FIELD_CODE),
                                      .flags = (uint32_t)number_of(event, FIELD_FLAGS),
                                      .is_reply = number_of(event, FIELD_REPLY) != 0});
}

static void read_binder_receive(const struct tracepoint *event) {
    binder_receive(event->model, event->site, (uint32_t)number_of(event, FIELD_ID));
}

static void read_binder_allocate(const struct tracepoint *event) {
    binder_allocate(event->model, event->site, (uint32_t)number_of(event, FIELD_ID),
                    number_of(event, FIELD_DATA_SIZE), number_of(event, FIELD_OFFSETS_SIZE));
}

static void read_binder_return(const struct tracepoint *event) {
    binder_return(event->model, event->site, (uint32_t)number_of(event, FIELD_CODE));
}

/* The function's name, or else its address. */
static uint32_t function_of(const struct tracepoint *event) {
    if (string_of(event, FIELD_FUNCTION) != STRING_NONE)
        return string_of(event, FIELD_FUNCTION);
    char address[24];
    snprintf(address, sizeof address, "0x%" PRIx64, (uint64_t)number_of(event, FIELD_FUNCTION));
    return model_string(event->model, text_of(address));
}

static void read_call(const struct tracepoint *event) {
    kernel_call(event->model, event->site, (uint32_t)number_of(event, FIELD_DEPTH), function_of(event));
}

static void read_return(const struct tracepoint *event) {
    const uint64_t dur =
        (uint64_t)number_of(event, FIELD_RETURN_TIME) - (uint64_t)number_of(event, FIELD_CALL_TIME);
    kernel_return(event->model, event->site, (uint32_t)number_of(event, FIELD_DEPTH), function_of(event),
                  event->fields[FIELD_RETURN_TIME] ? (int64_t)dur : -1);
}

/* A name that begins with a star matches any that ends with the rest. */
static const struct {
    const char *name;
    void (*read)(const struct tracepoint *event);
    bool has_no_row;
} MEANINGS[] = {
    {"*tracing_mark_write", read_typed_marker, false},
    {"0", read_zero_marker, false},
    {"zero", read_zero_marker, false},
    {"sched_blocked_reason", read_blocked_reason, false},
    {"binder_transaction", read_binder_send, false},
    {"binder_transaction_received", read_binder_receive, false},
    {"binder_transaction_alloc_buf", read_binder_allocate, false},
    {"binder_return", read_binder_return, false},
    {"funcgraph_entry", read_call, true},
    {"fgraph_retaddr_entry", read_call, true},
    {"funcgraph_exit", read_return, true},
};

static uint32_t find_meaning(struct model *model, uint32_t name) {
    const struct text text = model_string_text(model, name);
    for (uint32_t i = 0; i < COUNT_OF(MEANINGS); i++) {
        const char *pattern = MEANINGS[i].name;
        if (*pattern == '*' ? text_ends_with(text, text_of(pattern + 1)) : text_equal(text, text_of(pattern)))
            return i;
    }
    return COUNT_OF(MEANINGS);
}

static uint32_t find_field(struct model *model, uint32_t key) {
    const struct text text = model_string_text(
        model, (uint32_t)table_writer_get(model_writer(model, TABLE_ARG_KEY), ARG_KEY_KEY, key));
    for (uint32_t field = 0; field < FIELD_COUNT; field++)
        for (size_t i = 0; i < COUNT_OF(FIELD_NAMES[field]) && FIELD_NAMES[field][i]; i++)
            if (text_equal(text, text_of(FIELD_NAMES[field][i])))
                return field;
    return FIELD_COUNT;
}

static uint32_t look_up(struct kernel_tracker *tracker, uint32_t id, bool is_key) {
    uint32_t found = map_get(&tracker->tracepoint_names, id, is_key);
    if (UNLIKELY(found == MAP_ABSENT)) {
        found = (is_key ? find_field : find_meaning)(tracker->model, id);
        model_require(tracker->model, map_put(&tracker->tracepoint_names, id, is_key, found));
    }
    return found;
}

void kernel_tracepoint(struct model *model, struct kernel_site site, uint32_t name, const struct arg *fields,
                       size_t count) {
    const uint32_t meaning =
        kernel_tracker(model) && model_ok(model) ? look_up(model->kernel, name, false) : COUNT_OF(MEANINGS);
    if (meaning == COUNT_OF(MEANINGS) || !MEANINGS[meaning].has_no_row)
        kernel_event(model, site, name, model_arg_set(model, fields, count));
    if (meaning == COUNT_OF(MEANINGS))
        return;
    struct tracepoint event = {.model = model, .site = site};
    for (size_t i = 0; i < count; i++)
        event.fields[look_up(model->kernel, fields[i].key, true)] = &fields[i];
    MEANINGS[meaning].read(&event);
}

bool kernel_field_is_function(struct text name) {
    static const char *const NAMES[] = {"ip", "parent_ip", "func", "function", "caller", "call_site"};
    for (size_t i = 0; i < COUNT_OF(NAMES); i++)
        if (text_equal(name, text_of(NAMES[i])))
            return true;
    return false;
}
