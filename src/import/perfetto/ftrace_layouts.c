/* Names come from the trace's own descriptions, else from the tables here, else from the field's number. */
#include "import/perfetto/ftrace_layouts.h"

#include "import/perfetto/event_args.h"
#include "import/perfetto/ftrace_names.h"
#include "model/kernel/kernel.h"

#define LAYOUT_FIELDS 7
#define EVENT_ITSELF 0 /* In place of a field's number. */

/* The fields of GenericEventDescriptor. */
enum {
    DESCRIBED_NUMBER = 1,
    DESCRIBED_MESSAGE
};

/* The fields of the commonest events, from field 1 on. Those of the others go by their numbers. */
struct ftrace_layout {
    uint32_t number;
    const char *fields[LAYOUT_FIELDS];
};

static const struct ftrace_layout layouts[] = {
    {12, {"min_freq", "max_freq", "cpu_id"}},                             /* cpu_frequency_limits */
    {16, {"name", "state", "cpu_id"}},                                    /* clock_set_rate */
    {18, {"pid", "caller", "io_wait"}},                                   /* sched_blocked_reason */
    {21, {"reason"}},                                                     /* ipi_entry */
    {22, {"reason"}},                                                     /* ipi_exit */
    {24, {"vec"}},                                                        /* softirq_entry */
    {25, {"vec"}},                                                        /* softirq_exit */
    {26, {"vec"}},                                                        /* softirq_raise */
    {36, {"irq", "name", "handler"}},                                     /* irq_handler_entry */
    {37, {"irq", "ret"}},                                                 /* irq_handler_exit */
    {45, {"dev", "sector", "nr_sector", "bytes", "rwbs", "comm", "cmd"}}, /* block_rq_issue */
    {46, {"order", "may_writepage", "gfp_flags"}},                        /* mm_vmscan_direct_reclaim_begin */
    {47, {"nr_reclaimed"}},                                               /* mm_vmscan_direct_reclaim_end */
    {50,
     {"debug_id", "target_node", "to_proc", "to_thread", "reply", "code", "flags"}}, /* binder_transaction */
    {51, {"debug_id"}},                                                      /* binder_transaction_received */
    {57, {"work", "function"}},                                              /* workqueue_execute_end */
    {58, {"work", "function"}},                                              /* workqueue_execute_start */
    {59, {"work", "function", NULL, "req_cpu", "cpu", "workqueue"}},         /* workqueue_queue_work */
    {80, {"pid", "trace_name", "trace_begin"}},                              /* tracing_mark_write */
    {113, {"action", "val", "start"}},                                       /* suspend_resume */
    {125, {"dev", "sector", "nr_sector", "errors", "rwbs", "cmd", "error"}}, /* block_rq_complete */
    {323, {"data_size", "debug_id", "offsets_size", "extra_buffers_size"}}, /* binder_transaction_alloc_buf */
    {324, {"code", "sa_flags", "sig"}},                                     /* signal_deliver */
    {325, {"code", "comm", "group", "pid", "result", "sig"}},               /* signal_generate */
    {329, {"id"}},                                                          /* sys_enter */
    {330, {"id", "ret"}},                                                   /* sys_exit */
    {331, {"flag", "name", "pid", "value"}},                                /* zero */
    {332, {"gpu_id", "state"}},                                             /* gpu_frequency */
    {333, {"pid", "trace_name", "trace_type", "value", "trace_begin"}},     /* sde_tracing_mark_write */
    {334, {"pid"}},                                                         /* mark_victim */
    {348, {"pid", "trace_name", "trace_begin", "name", "type", "value"}},   /* dpu_tracing_mark_write */
    {349, {"pid", NULL, NULL, "name", "type", "value"}},                    /* g2d_tracing_mark_write */
    {350, {"name", "pid", "type", "value"}},                                /* mali_tracing_mark_write */
    {353, {"comm", "newprio", "oldprio", "pid"}},                           /* sched_pi_setprio */
    {437, {"depth", "func"}},                                               /* funcgraph_entry */
    {438, {"calltime", "depth", "func", "overrun", "rettime"}},             /* funcgraph_exit */
    {467, {"lwis_name", "type", "pid", "func_name", "value"}},              /* lwis_tracing_mark_write */
    {484, {"pid", "trace_name", "trace_begin", "trace_type", "value"}},     /* samsung_tracing_mark_write */
    {485, {"cmd"}},                                                         /* binder_command */
    {486, {"cmd"}},                                                         /* binder_return */
    {491, {"comm", "pid", "prio", "orig_cpu", "dest_cpu", "running", "load"}}, /* sched_migrate_task */
};

static void remember(struct perfetto_reader *reader, uint64_t event, uint64_t field, uint32_t name) {
    model_require(reader->model, map_put(&reader->ftrace_names, event, field, name));
}

void layouts_describe(struct perfetto_reader *reader, struct text description) {
    struct proto_message outer;
    struct proto_message entry;
    if (!reader_decode(reader, &outer, description))
        return;
    const uint64_t event = message_uint(&outer, DESCRIBED_NUMBER);
    struct proto_reader proto = proto_open(message_text(&outer, DESCRIBED_MESSAGE));
    for (struct proto_field field; proto_next(&proto, &field);) {
        if (field.number == PROTO_MESSAGE_NAME)
            remember(reader, event, EVENT_ITSELF, model_string(reader->model, field.bytes));
        else if (field.number == PROTO_MESSAGE_FIELDS && reader_decode(reader, &entry, field.bytes) &&
                 message_uint(&entry, PROTO_FIELD_NUMBER))
            remember(reader, event, message_uint(&entry, PROTO_FIELD_NUMBER),
                     reader_name(reader, &entry, PROTO_FIELD_NAME));
    }
    reader_check(reader, &proto);
}

static const char *known_name(uint32_t event, uint32_t field) {
    if (field == EVENT_ITSELF)
        return event < COUNT_OF(ftrace_names) ? ftrace_names[event] : NULL;
    for (size_t i = 0; i < COUNT_OF(layouts); i++)
        if (layouts[i].number == event && field <= LAYOUT_FIELDS)
            return layouts[i].fields[field - 1];
    return NULL;
}

static uint32_t name_of(struct perfetto_reader *reader, uint32_t event, uint32_t field) {
    uint32_t name = map_get(&reader->ftrace_names, event, field);
    if (name != MAP_ABSENT)
        return name;
    struct text text = text_of(known_name(event, field));
    if (!text.data && field != EVENT_ITSELF) {
        reader->scratch.length = 0;
        buffer_printf(&reader->scratch, "field_%u", field);
        text = buffer_text(&reader->scratch);
    }
    remember(reader, event, field, name = model_string(reader->model, text));
    return name;
}

/* A recorder that is asked to name kernel functions interns the names, and gives iids in place of addresses.
 */
static uint32_t function_in(const struct perfetto_reader *reader, uint32_t key,
                            const struct proto_field *field) {
    const uint32_t name = map_get(&reader->sequence->interned, field->value, PB_INTERNED_KERNEL_SYMBOLS);
    return name != MAP_ABSENT && kernel_field_is_function(model_string_text(reader->model, key))
               ? name
               : STRING_NONE;
}

uint32_t layouts_read_event(struct perfetto_reader *reader, uint32_t number, struct text fields) {
    const uint32_t name = name_of(reader, number, EVENT_ITSELF);
    struct proto_reader proto = proto_open(fields);
    for (struct proto_field field; name && proto_next(&proto, &field);) {
        const uint32_t key = name_of(reader, number, field.number);
        if (!key) {
            reader_skip_fields(reader, 1);
            continue;
        }
        const uint32_t text = field.type == WIRE_BYTES ? model_string(reader->model, field.bytes)
                                                       : function_in(reader, key, &field);
        event_args_add_at(reader, key, text ? ARG_STRING : ARG_INT, text ? text : (int64_t)field.value);
    }
    return name;
}
