/* Each event becomes the `struct ftrace_line` that its text would have been parsed into, and events.h does
 * the rest. Fields are found by name once, when their kind of event is described. */
#include "import/ftrace/raw.h"

#include "import/ftrace/events.h"
#include "import/ftrace/format.h"
#include "model/kernel/kernel.h"

#define INTERRUPT_FLAGS 0x58 /* A hard or a soft one, or an NMI. */
#define MAX_ARRAY_ELEMENTS 64

/* The members of a line that fields fill. */
enum slot {
    SLOT_FIRST_TID,
    SLOT_FIRST_COMM,
    SLOT_SECOND_TID,
    SLOT_SECOND_COMM,
    SLOT_VALUE,
    SLOT_STATE,
    SLOT_BODY,
    SLOT_COUNT
};

static const char *const SLOT_FIELDS[][SLOT_COUNT] = {
    [LINE_SWITCH] = {"prev_pid", "prev_comm", "next_pid", "next_comm", "next_prio", "prev_state"},
    [LINE_MARKER] = {[SLOT_BODY] = "buf"},
    [LINE_WAKING] = {"pid", "comm"},
    [LINE_WAKEUP] = {"pid", "comm"},
    [LINE_FREQUENCY] = {"cpu_id", [SLOT_VALUE] = "state"},
    [LINE_IDLE] = {"cpu_id", [SLOT_VALUE] = "state"},
    [LINE_NEW_TASK] = {"pid", "comm", [SLOT_VALUE] = "clone_flags"},
    [LINE_FORK] = {"child_pid", "child_comm"},
    [LINE_EXEC] = {"pid", "filename", [SLOT_VALUE] = "old_pid"},
    [LINE_RENAME] = {"pid", "newcomm"},
    [LINE_EXIT] = {"pid", "comm"},
    [LINE_FREE] = {"pid", "comm"},
};

struct raw_field {
    struct format_field format;
    uint32_t name, key;
    bool is_function;
};

struct raw_kind {
    uint32_t name;
    enum line_kind line_kind;
    uint32_t first_field, field_count; /* Without the common ones. */
    uint32_t slots[SLOT_COUNT];        /* Indexes of fields, or NO_ROW. */
};

struct raw_events {
    struct ftrace_events events;
    bool big_endian;
    VEC(struct raw_kind) kinds;
    VEC(struct raw_field) fields;
    uint32_t kind_numbers[UINT16_MAX + 1]; /* By common_type: an index into `kinds` plus one, or 0. */
    struct map functions, element_keys;
    argument_list printed_arguments;
    struct buffer scratch;
};

struct raw_events *raw_events_open(struct model *model, bool big_endian) {
    struct raw_events *raw = mem_zeroed(1, sizeof *raw);
    if (model_require(model, raw)) {
        raw->events.model = model;
        raw->big_endian = big_endian;
    }
    return raw;
}

void raw_events_close(struct raw_events *raw) {
    if (!raw)
        return;
    ftrace_events_finish(&raw->events);
    vec_free(&raw->kinds);
    vec_free(&raw->fields);
    vec_free(&raw->printed_arguments);
    map_free(&raw->functions);
    map_free(&raw->element_keys);
    buffer_free(&raw->scratch);
    mem_free(raw);
}

/* ---- Descriptions ---- */

static uint32_t find_field(const struct raw_events *raw, const struct raw_kind *kind, const char *name,
                           bool is_text) {
    for (uint32_t i = kind->first_field; i < kind->first_field + kind->field_count; i++) {
        const struct raw_field *field = &raw->fields.items[i];
        if (field->format.shape == (is_text ? SHAPE_TEXT : SHAPE_NUMBER) &&
            text_equal(model_string_text(raw->events.model, field->name), text_of(name)))
            return i;
    }
    return NO_ROW;
}

/* An event of a known name that lacks a field is another thing, such as a driver's tracing_mark_write. */
static void fill_slots(const struct raw_events *raw, struct raw_kind *kind) {
    for (int slot = 0; slot < SLOT_COUNT; slot++) {
        const char *name = SLOT_FIELDS[kind->line_kind][slot];
        const bool is_text = slot == SLOT_FIRST_COMM || slot == SLOT_SECOND_COMM || slot == SLOT_BODY;
        kind->slots[slot] = name ? find_field(raw, kind, name, is_text) : NO_ROW;
        const bool means_writer = kind->line_kind == LINE_RENAME && slot == SLOT_FIRST_TID;
        if (name && kind->slots[slot] == NO_ROW && !means_writer)
            kind->line_kind = LINE_OTHER;
    }
}

static enum line_kind line_kind_of(struct text name) {
    if (text_equal(name, TEXT("kernel_stack")) || text_equal(name, TEXT("user_stack")))
        return LINE_STACK_FRAME;
    const enum line_kind kind = ftrace_kind_of_event(name);
    return kind == LINE_CALL || kind == LINE_RETURN ? LINE_OTHER : kind; /* The model reads their fields. */
}

void raw_events_describe(struct raw_events *raw, struct text description) {
    struct model *model = raw->events.model;
    struct text name;
    uint32_t id;
    if (!format_read_header(description, &name, &id) || id > UINT16_MAX)
        return; /* Its events will be counted. */
    struct raw_kind kind = {
        model_string(model, name), line_kind_of(name), (uint32_t)raw->fields.count, 0, {0}};
    for (struct raw_field field; format_next_field(&description, &name, &field.format);) {
        if (text_starts_with(name, TEXT("common_")))
            continue;
        field.name = model_string(model, name);
        field.key = model_arg_key(model, field.name);
        field.is_function = kernel_field_is_function(name);
        if (!model_require(model, vec_push(&raw->fields, field)))
            return;
        kind.field_count++;
    }
    if (!model_ok(model))
        return;
    fill_slots(raw, &kind);
    if (model_require(model, vec_push(&raw->kinds, kind)))
        raw->kind_numbers[id] = (uint32_t)raw->kinds.count;
}

void raw_events_name_function(struct raw_events *raw, uint64_t address, struct text name) {
    model_require(raw->events.model,
                  map_put(&raw->functions, address, 0, model_string(raw->events.model, name)));
}

void raw_events_name_thread(struct raw_events *raw, int64_t tid, struct text comm) {
    struct model *model = raw->events.model;
    kernel_describe(model, TIME_LIMIT_NS,
                    kernel_ref_guessed(model, tid, PID_UNKNOWN, model_string(model, comm)), STRING_NONE,
                    PID_UNKNOWN);
}

/* ---- Fields ---- */

ALWAYS_INLINE int64_t number_in(const struct raw_events *raw, struct text bytes, bool is_signed) {
    const unsigned unused_bits = 64 - 8 * (unsigned)bytes.length;
    const uint64_t value = format_load(bytes.data, bytes.length, raw->big_endian);
    return is_signed ? (int64_t)(value << unused_bits) >> unused_bits : (int64_t)value;
}

static struct text text_in(struct text bytes) {
    return (struct text){bytes.data, strnlen(bytes.data, bytes.length)};
}

static void add_arg(struct raw_events *raw, uint32_t key, enum arg_type type, int64_t bits) {
    model_require(raw->events.model, vec_push(&raw->events.args, (struct arg){key, type, bits}));
}

static void add_number(struct raw_events *raw, const struct raw_field *field, uint32_t key,
                       struct text bytes) {
    const int64_t value = number_in(raw, bytes, field->format.is_signed);
    const uint32_t function =
        field->is_function ? map_get(&raw->functions, (uint64_t)number_in(raw, bytes, false), 0) : MAP_ABSENT;
    if (function != MAP_ABSENT)
        add_arg(raw, key, ARG_STRING, function);
    else if (field->format.shape == SHAPE_POINTER)
        add_arg(raw, key, ARG_POINTER, value);
    else
        add_arg(raw, key, value < 0 && !field->format.is_signed ? ARG_UINT : ARG_INT, value);
}

/* The key of an element is that of its array, and its index: "args[2]". */
static uint32_t element_key(struct raw_events *raw, const struct raw_field *field, uint32_t index) {
    struct model *model = raw->events.model;
    uint32_t key = map_get(&raw->element_keys, field->key, index);
    if (key == MAP_ABSENT) {
        raw->scratch.length = 0;
        buffer_printf(&raw->scratch, "%s[%u]", model_string_text(model, field->name).data, index);
        key = model_arg_key(model, model_string(model, buffer_text(&raw->scratch)));
        model_require(model, !raw->scratch.failed && map_put(&raw->element_keys, field->key, index, key));
    }
    return key;
}

static void add_array(struct raw_events *raw, const struct raw_field *field, struct text bytes) {
    const uint32_t count = field->format.element_count;
    const size_t size = count ? bytes.length / count : 0;
    if (count > MAX_ARRAY_ELEMENTS || (size != 1 && size != 2 && size != 4 && size != 8)) {
        model_count(raw->events.model, STAT_kernel_field_skipped, 1);
        return;
    }
    for (uint32_t i = 0; i < count; i++)
        add_number(raw, field, element_key(raw, field, i), (struct text){bytes.data + i * size, size});
}

/* Returns false if some lie outside the record. */
static bool read_arguments(struct raw_events *raw, const struct raw_kind *kind, struct text record) {
    bool whole = true;
    raw->events.args.count = 0;
    for (uint32_t i = 0; i < MIN(kind->field_count, EVENT_MAX_ARGS / MAX_ARRAY_ELEMENTS); i++) {
        const struct raw_field *field = &raw->fields.items[kind->first_field + i];
        const struct text bytes = format_field_bytes(&field->format, record, raw->big_endian);
        if (!bytes.data)
            whole = false;
        else if (field->format.shape == SHAPE_TEXT)
            add_arg(raw, field->key, ARG_STRING, model_string(raw->events.model, text_in(bytes)));
        else if (field->format.shape == SHAPE_ARRAY)
            add_array(raw, field, bytes);
        else
            add_number(raw, field, field->key, bytes);
    }
    return whole;
}

/* These two leave the value alone if the event has no such field. They return false if it is cut off. */
ALWAYS_INLINE bool read_number(const struct raw_events *raw, uint32_t index, struct text record,
                               int64_t *value) {
    if (index == NO_ROW)
        return true;
    const struct format_field *field = &raw->fields.items[index].format;
    if ((size_t)field->offset + field->size > record.length)
        return false;
    *value = number_in(raw, (struct text){record.data + field->offset, field->size}, field->is_signed);
    return true;
}

ALWAYS_INLINE bool read_text(const struct raw_events *raw, uint32_t index, struct text record,
                             struct text *value) {
    if (index == NO_ROW)
        return true;
    const struct text bytes = format_field_bytes(&raw->fields.items[index].format, record, raw->big_endian);
    if (bytes.data)
        *value = text_in(bytes);
    return bytes.data != NULL;
}

static bool read_slots(const struct raw_events *raw, const uint32_t *slots, struct text record,
                       struct ftrace_line *line) {
    if (line->kind == LINE_MARKER)
        return read_text(raw, slots[SLOT_BODY], record, &line->body);
    int64_t state = 0;
    line->first.tid = line->writer.tid;
    if (!read_number(raw, slots[SLOT_FIRST_TID], record, &line->first.tid) ||
        !read_text(raw, slots[SLOT_FIRST_COMM], record, &line->first.comm) ||
        !read_number(raw, slots[SLOT_SECOND_TID], record, &line->second.tid) ||
        !read_text(raw, slots[SLOT_SECOND_COMM], record, &line->second.comm) ||
        !read_number(raw, slots[SLOT_VALUE], record, &line->value) ||
        !read_number(raw, slots[SLOT_STATE], record, &state))
        return false;
    line->state_bits = state < 0 || state > INT32_MAX ? -1 : (int32_t)state;
    if (line->kind == LINE_EXEC)
        line->first.comm = path_last_part(line->first.comm);
    return true;
}

/* ---- Events ---- */

/* Drivers write atrace's markers with trace_printk, from a function of this name. */
static void read_printed(struct raw_events *raw, struct text printed, struct ftrace_line *line) {
    const struct text marker = TEXT("tracing_mark_write: ");
    while (text_ends_with(printed, TEXT("\n")))
        printed.length--;
    line->kind = text_starts_with(printed, marker) ? LINE_MARKER : LINE_OTHER;
    line->body = line->kind == LINE_MARKER
                     ? (struct text){printed.data + marker.length, printed.length - marker.length}
                     : printed;
    raw->printed_arguments.count = raw->events.typed_name = 0;
    if (line->kind == LINE_OTHER &&
        model_require(raw->events.model, arguments_split(printed, &raw->printed_arguments)))
        line->argument_count = (uint32_t)raw->printed_arguments.count;
    raw->events.arguments = raw->printed_arguments.items;
}

static const struct raw_kind *kind_of(const struct raw_events *raw, const struct raw_event *event) {
    struct model *model = raw->events.model;
    if (event->bytes.length < COMMON_BYTES) {
        model_warn(model, STAT_kernel_bad_record, event->offset, "a kernel event is cut short");
        return NULL;
    }
    const uint32_t id = (uint32_t)format_load(event->bytes.data, COMMON_TYPE_BYTES, raw->big_endian);
    const uint32_t number = raw->kind_numbers[id];
    if (!number)
        model_warn(model, STAT_kernel_bad_record, event->offset,
                   "the file does not describe kernel events of type %u", id);
    return number ? &raw->kinds.items[number - 1] : NULL;
}

void raw_events_add(struct raw_events *raw, const struct raw_event *event) {
    const struct raw_kind *kind = model_ok(raw->events.model) ? kind_of(raw, event) : NULL;
    if (!kind)
        return;
    static const struct ftrace_line EMPTY = {.has_flags = true};
    struct ftrace_line line = EMPTY;
    line.kind = kind->line_kind;
    line.cpu = event->cpu;
    line.ts = event->ts;
    line.in_interrupt = event->bytes.data[COMMON_FLAGS_OFFSET] & INTERRUPT_FLAGS;
    line.writer.tid =
        number_in(raw, (struct text){event->bytes.data + COMMON_TID_OFFSET, sizeof(int32_t)}, true);
    line.writer_pid = event->pid;
    raw->events.typed_name = kind->name;
    if (event->printed.data) {
        read_printed(raw, event->printed, &line);
    } else if (ftrace_line_is_event(&line)) {
        if (line.kind != LINE_OTHER && !read_slots(raw, kind->slots, event->bytes, &line))
            line.kind = LINE_BAD_FIELDS;
        if (ftrace_line_has_arguments(&line) && !read_arguments(raw, kind, event->bytes))
            line.kind = LINE_BAD_FIELDS;
    }
    if (UNLIKELY(line.kind == LINE_BAD_FIELDS || event->printed.data)) {
        /* A copy, since the model's own moves when strings are added. */
        raw->scratch.length = 0;
        buffer_add_text(&raw->scratch, model_string_text(raw->events.model, kind->name));
        line.name = buffer_text(&raw->scratch);
    }
    if (model_require(raw->events.model, !raw->scratch.failed))
        ftrace_events_add(&raw->events, &line, event->offset);
}
