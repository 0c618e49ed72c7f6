/* Layouts differ between kernels, so fields are found by name in each event's format file. */
#include "capture/kernel/tracepoints.h"

#include <sched.h>
#include <stdlib.h>
#include <tracefs.h>

#define HARD_OR_SOFT_INTERRUPT 0x18

static const struct {
    const char *system, *name;
    enum kernel_record_kind kind;
    const char *fields[TRACEPOINT_MAX_FIELDS];
} EVENTS[TRACEPOINT_COUNT] = {
    {"sched",
     "sched_switch",
     KERNEL_SWITCH,
     {"next_pid", "next_comm", "next_prio", "prev_state", "prev_comm"}},
    {"sched", "sched_waking", KERNEL_WAKE, {"pid", "comm"}},
    {"ftrace", "print", KERNEL_MARKER, {NULL, "buf"}},
    {"power", "cpu_idle", KERNEL_IDLE, {NULL, NULL, "cpu_id", "state"}},
    {"power", "cpu_frequency", KERNEL_FREQUENCY, {NULL, NULL, "cpu_id", "state"}},
    {"sched", "sched_wakeup_new", KERNEL_WAKE, {"pid", "comm"}},
    {"task", "task_newtask", KERNEL_FORK, {"pid", "comm", NULL, "clone_flags"}},
    {"task", "task_rename", KERNEL_RENAME, {"pid", "newcomm"}},
    {"sched", "sched_process_exec", KERNEL_EXEC, {"old_pid", "filename"}},
    {"sched", "sched_process_exit", KERNEL_EXIT, {NULL}},
};

/* What each place in a row of `fields` is for. */
enum {
    FIELD_OTHER,
    FIELD_TEXT,
    FIELD_NUMBER,
    FIELD_VALUE,
    FIELD_OWN_NAME
};

static struct event_field find_field(struct tep_event *event, const char *name) {
    const struct tep_format_field *found = name ? tep_find_any_field(event, name) : NULL;
    if (!found || found->offset < 0)
        return (struct event_field){0};
    /* An array of no size runs to the event's end. */
    return (struct event_field){(size_t)found->offset, found->size > 0 ? (size_t)found->size : SIZE_MAX,
                                found->flags & TEP_FIELD_IS_DYNAMIC};
}

static bool load_layout(struct tracepoints *tracepoints, struct tep_handle *parser, size_t index) {
    int bytes = 0;
    struct tep_event *event = NULL;
    char *format = tracefs_event_file_read(NULL, EVENTS[index].system, EVENTS[index].name, "format", &bytes);
    if (format && tep_parse_format(parser, &event, format, (unsigned long)bytes, EVENTS[index].system) != 0)
        event = NULL;
    free(format);
    tracepoints->events[index].id = event ? event->id : -1;
    if (!event)
        return false;
    tracepoints->type = find_field(event, "common_type");
    tracepoints->flags = find_field(event, "common_flags");
    tracepoints->tid = find_field(event, "common_pid");
    for (size_t i = 0; i < TRACEPOINT_MAX_FIELDS; i++)
        tracepoints->events[index].fields[i] = find_field(event, EVENTS[index].fields[i]);
    return true;
}

weft_status tracepoints_enable(struct tracepoints *tracepoints, struct tracefs_instance *instance,
                               weft_error *err) {
    struct tep_handle *parser = tep_alloc();
    if (!parser)
        return error_nomem(err);
    weft_status status = WEFT_OK;
    for (size_t i = 0; i < TRACEPOINT_COUNT && status == WEFT_OK; i++) {
        const bool on =
            load_layout(tracepoints, parser, i) &&
            (EVENTS[i].kind == KERNEL_MARKER ||
             tracefs_event_file_write(instance, EVENTS[i].system, EVENTS[i].name, "enable", "1") >= 0);
        if (!on && EVENTS[i].kind == KERNEL_SWITCH)
            status = error_errno(err, NULL, "enable the kernel's sched_switch event");
    }
    tep_free(parser);
    return status;
}

/* Fields of four bytes are read as signed. */
static int64_t read_number(struct text event, struct event_field field) {
    union {
        uint8_t byte;
        uint16_t half;
        int32_t word;
        int64_t whole;
    } number = {.whole = 0};
    if (field.size > sizeof number || field.offset + field.size > event.length)
        return 0;
    memcpy(&number, event.data + field.offset, field.size);
    return field.size == 1   ? number.byte
           : field.size == 2 ? number.half
           : field.size == 4 ? number.word
                             : number.whole;
}

static struct text read_text(struct text event, struct event_field field) {
    if (field.indirect) {
        const uint32_t place = (uint32_t)read_number(event, field);
        field = (struct event_field){place & 0xffff, place >> 16, false};
    }
    if (!field.size || field.offset >= event.length)
        return (struct text){0};
    const char *first = event.data + field.offset;
    return (struct text){first, strnlen(first, MIN(field.size, event.length - field.offset))};
}

void tracepoints_decode(const struct tracepoints *tracepoints, struct kernel_head head, struct text event,
                        struct kernel_batch *batch, struct thread_table *known) {
    const int64_t id = read_number(event, tracepoints->type);
    size_t index = 0;
    while (index < TRACEPOINT_COUNT && tracepoints->events[index].id != id)
        index++;
    if (index == TRACEPOINT_COUNT)
        return;
    const struct event_field *fields = tracepoints->events[index].fields;
    struct text text = read_text(event, fields[FIELD_TEXT]);
    struct kernel_body body = {(int32_t)read_number(event, fields[FIELD_OTHER]),
                               (int32_t)read_number(event, fields[FIELD_NUMBER]),
                               read_number(event, fields[FIELD_VALUE])};
    head.kind = (uint8_t)EVENTS[index].kind;
    head.tid = (int32_t)read_number(event, tracepoints->tid);
    if (head.kind == KERNEL_SWITCH || head.kind == KERNEL_WAKE) {
        thread_table_name(known, body.other, head.ts, text);
        thread_table_name(known, head.tid, head.ts, read_text(event, fields[FIELD_OWN_NAME]));
        head.flags =
            read_number(event, tracepoints->flags) & HARD_OR_SOFT_INTERRUPT ? KERNEL_FLAG_IN_INTERRUPT : 0;
        text = (struct text){0};
    } else if (head.kind == KERNEL_FORK) {
        body = (struct kernel_body){body.other, body.value & CLONE_THREAD ? 0 : body.other, 0};
    } else if (head.kind == KERNEL_RENAME && body.other) {
        head.tid = body.other;
    } else if (head.kind == KERNEL_EXEC) {
        text = path_last_part(text);
    }
    batch_add(batch, head, body, text);
}
