/* Bundles of ftrace events. Switches give their state in the bits of PB_STATE_BITS_RELEASE. */
#include "export/perfetto/writer.h"
#include "export/switches.h"

#define BUNDLE_BYTES ((size_t)32 << 10)
#define BITS_PREEMPTED 0x800
#define BITS_IDLE 0x402
#define BITS_UNKNOWN 0x2000 /* Beyond every state, and yet no error to Perfetto. */

struct bundle_writer {
    const struct perfetto_writer *writer;
    struct buffer *out;
    bool is_open;
    uint32_t cpu;
    size_t packet, bundle, event, body;
};

static void close_bundle(struct bundle_writer *bundles) {
    if (bundles->is_open) {
        proto_end(bundles->out, bundles->bundle);
        packet_end(bundles->writer, bundles->packet);
    }
    bundles->is_open = false;
}

/* `ts` is a written time. */
static void begin_event(struct bundle_writer *bundles, uint32_t cpu, uint64_t ts, int64_t tid,
                        uint32_t kind) {
    struct buffer *out = bundles->out;
    if (cpu != bundles->cpu || out->length - bundles->bundle > BUNDLE_BYTES)
        close_bundle(bundles);
    if (!bundles->is_open) {
        bundles->packet = packet_begin(bundles->writer);
        bundles->bundle = proto_begin(out, PB_PACKET_FTRACE_EVENTS);
        proto_add_varint(out, PB_BUNDLE_CPU, bundles->cpu = cpu);
        bundles->is_open = true;
    }
    bundles->event = proto_begin(out, PB_BUNDLE_EVENTS);
    proto_add_varint(out, PB_FTRACE_TIMESTAMP, ts + (uint64_t)bundles->writer->boot_delta_ns);
    proto_add_varint(out, PB_FTRACE_PID, (uint64_t)tid);
    bundles->body = proto_begin(out, kind);
}

static void end_event(struct bundle_writer *bundles) {
    proto_end(bundles->out, bundles->body);
    proto_end(bundles->out, bundles->event);
}

static int64_t tid_of(const struct bundle_writer *bundles, uint32_t utid) {
    return bundles->writer->numbers.tids[utid];
}

static void add_task(struct bundle_writer *bundles, uint32_t utid, uint32_t comm_field, uint32_t tid_field) {
    proto_add_text(bundles->out, comm_field,
                   store_text(bundles->writer->store, TABLE_THREAD, THREAD_NAME, utid));
    proto_add_varint(bundles->out, tid_field, (uint64_t)tid_of(bundles, utid));
}

static uint64_t bits_of_state(struct text letters) {
    static const char by_bit[] = "SDTtXZxKWPN";
    uint64_t bits = letters.length ? 0 : BITS_UNKNOWN;
    for (size_t i = 0; i < letters.length; i++) {
        const char *found = memchr(by_bit, letters.data[i], sizeof by_bit - 1);
        bits |= found                    ? 1U << (found - by_bit)
                : letters.data[i] == '+' ? BITS_PREEMPTED
                : letters.data[i] == 'I' ? BITS_IDLE
                                         : 0;
    }
    return bits;
}

static void write_switch(void *context, const struct switch_event *event) {
    struct bundle_writer *bundles = context;
    begin_event(bundles, event->cpu, (uint64_t)event->ts, tid_of(bundles, event->from), PB_FTRACE_SWITCH);
    add_task(bundles, event->from, PB_SWITCH_PREV_COMM, PB_SWITCH_PREV_PID);
    proto_add_varint(bundles->out, PB_SWITCH_PREV_STATE, bits_of_state(event->state));
    add_task(bundles, event->to, PB_SWITCH_NEXT_COMM, PB_SWITCH_NEXT_PID);
    if (event->priority != CELL_NULL)
        proto_add_varint(bundles->out, PB_SWITCH_NEXT_PRIORITY, (uint64_t)event->priority);
    end_event(bundles);
    job_lose(bundles->writer->job, LOSS_sched_state, !event->state.data);
}

/* Perfetto takes no flags on a plain event, so a wake-up by an interrupt cannot say so. Like one whose waker
 * is unknown, it is put down to the idle thread, rather than blame the thread that was interrupted. */
static void write_wake(void *context, const struct wake_event *event) {
    struct bundle_writer *bundles = context;
    const bool has_waker = event->waker != NO_ROW && !event->in_interrupt;
    begin_event(bundles, event->cpu, (uint64_t)event->ts, has_waker ? tid_of(bundles, event->waker) : 0,
                PB_FTRACE_WAKING);
    add_task(bundles, event->woken, PB_TASK_COMM, PB_TASK_PID);
    end_event(bundles);
}

uint32_t power_event_of(const struct store *store, uint32_t track) {
    if (store_get(store, TABLE_TRACK, TRACK_CPU, track) == CELL_NULL || !track_is_counter(store, track))
        return 0;
    const struct text name = store_text(store, TABLE_TRACK, TRACK_NAME, track);
    return text_equal(name, TEXT("cpufreq"))   ? PB_FTRACE_FREQUENCY
           : text_equal(name, TEXT("cpuidle")) ? PB_FTRACE_IDLE
                                               : 0;
}

static void write_power_events(struct bundle_writer *bundles, uint32_t track, uint32_t kind) {
    const struct perfetto_writer *writer = bundles->writer;
    const struct store *store = writer->store;
    const struct rows rows = track_rows(store, track);
    const uint32_t cpu = numbers_cpu(&writer->numbers, store_get(store, TABLE_TRACK, TRACK_FILE_ID, track),
                                     store_get(store, TABLE_TRACK, TRACK_CPU, track));
    for (uint32_t row = rows.first; row < rows.end; row++) {
        begin_event(bundles, cpu, written_time(writer, store_get(store, TABLE_COUNTER, COUNTER_TS, row)), 0,
                    kind);
        proto_add_varint(bundles->out, PB_POWER_STATE,
                         (uint32_t)store_get(store, TABLE_COUNTER, COUNTER_INT_VALUE, row));
        proto_add_varint(bundles->out, PB_POWER_CPU, cpu);
        end_event(bundles);
    }
}

static void add_generic_field(struct bundle_writer *bundles, struct arg arg) {
    const struct store *store = bundles->writer->store;
    struct buffer *out = bundles->out;
    const size_t field = proto_begin(out, PB_GENERIC_FIELDS);
    proto_add_text(out, PB_GENERIC_FIELD_NAME, store_text(store, TABLE_ARG_KEY, ARG_KEY_KEY, arg.key));
    if (arg.type == ARG_INT || arg.type == ARG_UINT || arg.type == ARG_POINTER) {
        proto_add_varint(out, arg.type == ARG_INT ? PB_GENERIC_INT : PB_GENERIC_UINT, (uint64_t)arg.bits);
    } else {
        const size_t text = proto_begin(out, PB_GENERIC_TEXT);
        arg_display(store, arg, out);
        proto_end(out, text);
    }
    proto_end(out, field);
}

static void write_generic(struct bundle_writer *bundles, uint32_t row) {
    const struct perfetto_writer *writer = bundles->writer;
    const struct store *store = writer->store;
    const uint32_t utid = job_reference(store, TABLE_FTRACE_EVENT, FTRACE_UTID, row, TABLE_THREAD);
    const uint32_t cpu = numbers_cpu(&writer->numbers, store_get(store, TABLE_THREAD, THREAD_FILE_ID, utid),
                                     store_get(store, TABLE_FTRACE_EVENT, FTRACE_CPU, row));
    const struct rows args =
        store_set_args(store, store_get(store, TABLE_FTRACE_EVENT, FTRACE_ARG_SET_ID, row));
    begin_event(bundles, cpu, written_time(writer, store_get(store, TABLE_FTRACE_EVENT, FTRACE_TS, row)),
                utid == NO_ROW ? 0 : tid_of(bundles, utid), PB_FTRACE_GENERIC);
    proto_add_text(bundles->out, PB_GENERIC_NAME, store_text(store, TABLE_FTRACE_EVENT, FTRACE_NAME, row));
    for (uint32_t arg = args.first; arg < args.end; arg++)
        add_generic_field(bundles, args_get(store, arg));
    end_event(bundles);
}

bool kernel_events_write(const struct perfetto_writer *writer) {
    const struct store *store = writer->store;
    struct bundle_writer bundles = {.writer = writer, .out = writer->out};
    const bool ok =
        switches_rebuild(&writer->numbers, &(struct switch_sink){write_switch, write_wake, &bundles});
    for (uint32_t track = 0; track < store_rows(store, TABLE_TRACK); track++)
        if (power_event_of(store, track))
            write_power_events(&bundles, track, power_event_of(store, track));
    for (uint32_t row = 0; row < store_rows(store, TABLE_FTRACE_EVENT); row++)
        write_generic(&bundles, row);
    close_bundle(&bundles);
    return ok;
}
