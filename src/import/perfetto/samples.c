/* A sample's kind and weight come from what its profiler counted. Samples of a clock are of the kind "cpu"
 * and weighed in nanoseconds; those of any other event are named after it. */
#include "import/perfetto/samples.h"

#include "import/perfetto/event_args.h"
#include "import/perfetto/stacks.h"

#define NS_PER_SECOND 1000000000

static void add_sample(struct perfetto_reader *reader, const struct profile_sample *sample) {
    frame_tree_add_sample(&reader->profile.tree, sample);
}

/* A message in a field of the sequence's defaults. */
static struct text defaults_of(const struct perfetto_reader *reader, uint32_t number) {
    struct proto_reader proto = proto_open(buffer_text(&reader->sequence->sample_defaults));
    struct proto_field field;
    return proto_find(&proto, number, &field) ? field.bytes : (struct text){0};
}

static uint32_t cpu_in(const struct proto_message *message, uint32_t number) {
    return message_has(message, number) && message_uint(message, number) <= UINT16_MAX
               ? (uint32_t)message_uint(message, number)
               : NO_ROW;
}

/* Without a tid it is the main thread's. */
static uint32_t thread_in(struct model *model, const struct proto_message *message, uint32_t pid_number,
                          uint32_t tid_number) {
    const bool has_pid = message_has(message, pid_number), has_tid = message_has(message, tid_number);
    const int64_t pid = (uint32_t)message_uint(message, pid_number),
                  tid = has_tid ? (uint32_t)message_uint(message, tid_number) : pid;
    if (!has_pid && !has_tid)
        return NO_ROW;
    return has_pid && (pid || tid) ? thread_of_pair(model, process_of_pid(model, pid), tid)
                                   : thread_of_tid(model, tid);
}

/* ---- PerfSample ---- */

/* NULL data for a clock. */
static struct text event_of_timebase(const struct proto_message *timebase) {
    static const char *const counters[] = {NULL,
                                           NULL,
                                           "page-faults",
                                           NULL,
                                           "context-switches",
                                           "cpu-migrations",
                                           "minor-faults",
                                           "major-faults",
                                           "alignment-faults",
                                           "emulation-faults",
                                           "cpu-cycles",
                                           "instructions",
                                           "cache-references",
                                           "cache-misses",
                                           "branch-instructions",
                                           "branch-misses",
                                           "bus-cycles",
                                           "stalled-cycles-frontend",
                                           "stalled-cycles-backend",
                                           "ref-cycles",
                                           "dummy"};
    const uint64_t counter = message_uint(timebase, PB_TIMEBASE_COUNTER);
    struct proto_message tracepoint;
    message_decode(&tracepoint, message_text(timebase, PB_TIMEBASE_TRACEPOINT));
    const struct text event = message_has(timebase, PB_TIMEBASE_TRACEPOINT)
                                  ? message_text(&tracepoint, PB_TRACEPOINT_NAME)
                              : message_has(timebase, PB_TIMEBASE_RAW_EVENT) || counter >= COUNT_OF(counters)
                                  ? TEXT("raw")
                                  : text_of(counters[counter]);
    return event.data && message_text(timebase, PB_TIMEBASE_NAME).length
               ? message_text(timebase, PB_TIMEBASE_NAME)
               : event;
}

/* How far the sample's counter has moved since the CPU's last, or CELL_NULL. */
static int64_t count_since_last(struct perfetto_reader *reader, const struct proto_message *sample) {
    struct perfetto_profile_state *state = &reader->profile;
    if (!message_has(sample, PB_PERF_TIMEBASE_COUNT))
        return CELL_NULL;
    uint32_t *index =
        map_slot(&state->timebase_counts, reader->sequence->id, message_uint(sample, PB_PERF_CPU));
    if (index && *index == MAP_ABSENT && vec_push(&state->last_counts, 0))
        *index = (uint32_t)state->last_counts.count - 1;
    if (!model_require(reader->model, index && *index != MAP_ABSENT))
        return CELL_NULL;
    const uint64_t count = message_uint(sample, PB_PERF_TIMEBASE_COUNT),
                   last = state->last_counts.items[*index];
    state->last_counts.items[*index] = count;
    return (int64_t)(count - last) >= 0 ? (int64_t)(count - last) : CELL_NULL;
}

/* The period is preferred to the counter, which also moves for samples that were filtered out. */
static void weigh_perf_sample(struct perfetto_reader *reader, const struct proto_message *message,
                              struct profile_sample *sample) {
    struct proto_message defaults, timebase;
    message_decode(&defaults, defaults_of(reader, PB_DEFAULTS_PERF_SAMPLE));
    message_decode(&timebase, message_text(&defaults, PB_PERF_DEFAULTS_TIMEBASE));
    const struct text event = event_of_timebase(&timebase);
    const int64_t period = message_int(&timebase, PB_TIMEBASE_PERIOD),
                  frequency = message_int(&timebase, PB_TIMEBASE_FREQUENCY),
                  counted = count_since_last(reader, message);
    if (event.data) {
        const uint32_t kind = model_string(reader->model, event);
        sample->type = profile_sample_type(reader->model, kind, model_string(reader->model, TEXT("count")));
        sample->weight = period > 0 ? period : counted != CELL_NULL ? counted : 1;
    } else {
        sample->type = import_sample_type(reader->model, "cpu", "nanoseconds");
        sample->weight = period > 0             ? period
                         : frequency > 0        ? NS_PER_SECOND / frequency
                         : counted != CELL_NULL ? counted
                                                : WEIGHT_UNTIL_NEXT;
    }
}

/* Adds the name of the field's value as an argument, if the field is there. */
static void add_enum(struct perfetto_reader *reader, const struct proto_message *message, uint32_t number,
                     struct text key, const char *const *names, size_t count) {
    const uint64_t value = message_uint(message, number);
    if (message_has(message, number))
        event_args_add_named(reader, key, ARG_STRING,
                             model_string(reader->model, text_of(names[value < count ? value : 0])));
}

static uint32_t perf_sample_args(struct perfetto_reader *reader, const struct proto_message *message) {
    static const char *const modes[] = {"unknown",    "kernel",       "user",
                                        "hypervisor", "guest_kernel", "guest_user"};
    static const char *const errors[] = {
        "unknown",     "none",        "memory_invalid",      "unwind_info",
        "unsupported", "invalid_map", "max_frames_exceeded", "repeated_frame",
        "invalid_elf", "system_call", "thread_timeout",      "thread_does_not_exist",
        "bad_arch",    "maps_parse",  "invalid_parameter",   "ptrace_call"};
    add_enum(reader, message, PB_PERF_CPU_MODE, TEXT("cpu_mode"), modes, COUNT_OF(modes));
    add_enum(reader, message, PB_PERF_UNWIND_ERROR, TEXT("unwind_error"), errors, COUNT_OF(errors));
    return event_args_take(reader);
}

void samples_read_perf(struct perfetto_reader *reader, struct text body, int64_t ts) {
    struct proto_message message;
    if (!reader_decode(reader, &message, body))
        return;
    if (message_uint(&message, PB_PERF_RECORDS_LOST)) {
        READER_WARN(reader, samples_lost, "the kernel lost samples");
        model_count(reader->model, STAT_perfetto_samples_lost,
                    (int64_t)MIN(message_uint(&message, PB_PERF_RECORDS_LOST), UINT32_MAX) - 1);
        return;
    }
    if (message_has(&message, PB_PERF_PRODUCER_EVENT)) {
        READER_WARN(reader, recorder_lost_data, "the profiler stopped early");
        return;
    }
    reader_count_unread(reader, body,
                        (FIELD_BIT(PB_PERF_TIMEBASE_COUNT + 1) - 1) | FIELD_BIT(PB_PERF_UNWIND_ERROR) |
                            FIELD_BIT(PB_PERF_SKIP_REASON));
    model_count(reader->model, STAT_perfetto_stack_incomplete,
                message_uint(&message, PB_PERF_UNWIND_ERROR) > PB_UNWIND_ERROR_NONE ||
                    (message_has(&message, PB_PERF_SKIP_REASON) &&
                     message_uint(&message, PB_PERF_SKIP_REASON) != PB_SKIP_NOT_IN_SCOPE));
    struct profile_sample sample = {
        .ts = ts, .cpu = cpu_in(&message, PB_PERF_CPU), .args = perf_sample_args(reader, &message)};
    sample.utid = thread_in(reader->model, &message, PB_PERF_PID, PB_PERF_TID);
    sample.callsite = message_has(&message, PB_PERF_CALLSTACK)
                          ? stacks_of_iid(reader, message_uint(&message, PB_PERF_CALLSTACK))
                          : NO_ROW;
    weigh_perf_sample(reader, &message, &sample);
    add_sample(reader, &sample);
}

/* ---- StackSample ---- */

/* The message that a field has in place, or that the next field names by its iid. */
static struct text in_place_or_interned(struct perfetto_reader *reader, const struct proto_message *sample,
                                        uint32_t number, uint32_t interned_field) {
    return message_has(sample, number + 1)
               ? stacks_entry(reader, interned_field, message_uint(sample, number + 1))
               : message_text(sample, number);
}

/* Adds the sample as one of what the descriptor counts. `weight` may be absent. */
static void add_measured(struct perfetto_reader *reader, struct profile_sample sample, struct text descriptor,
                         const uint64_t *weight) {
    struct model *model = reader->model;
    struct proto_message measure;
    reader_decode(reader, &measure, descriptor);
    const uint64_t unit = message_uint(&measure, PB_MEASURE_UNIT);
    const uint32_t kind = reader_name(reader, &measure, PB_MEASURE_NAME),
                   own_unit = reader_name(reader, &measure, PB_MEASURE_UNIT_TEXT);
    const bool until_next =
        !weight && sample.ts != CELL_NULL && (!descriptor.length || unit == PB_MEASURE_NANOSECONDS);
    const char *unit_name = until_next || (weight && unit == PB_MEASURE_NANOSECONDS) ? "nanoseconds"
                            : weight && unit == PB_MEASURE_BYTES                     ? "bytes"
                                                                                     : "count";
    const uint32_t unit_id = weight && own_unit ? own_unit : model_string(model, text_of(unit_name));
    sample.type = profile_sample_type(model, kind ? kind : model_string(model, TEXT("cpu")), unit_id);
    sample.weight = until_next ? WEIGHT_UNTIL_NEXT : 1;
    if (weight &&
        (__builtin_mul_overflow((int64_t)*weight, MAX(message_uint(&measure, PB_MEASURE_MULTIPLIER), 1),
                                &sample.weight) ||
         sample.weight == WEIGHT_UNTIL_NEXT))
        READER_WARN(reader, bad_event, "a sample's weight is out of range");
    else
        add_sample(reader, &sample);
}

/* Each counter that was read along with the first is a sample of its own kind. */
static void add_followers(struct perfetto_reader *reader, const struct profile_sample *sample,
                          const struct proto_message *message, struct text body) {
    const bool in_place = message_has(message, PB_STACK_FOLLOWERS);
    struct proto_reader listed = proto_open(in_place ? body : defaults_of(reader, PB_DEFAULTS_STACK_SAMPLE));
    struct proto_repeated iids = repeated_open(body, PB_STACK_FOLLOWER_IIDS, WIRE_VARINT);
    struct proto_repeated weights = repeated_open(body, PB_STACK_FOLLOWER_WEIGHTS, WIRE_VARINT);
    for (uint64_t weight, iid; repeated_next(&weights, &weight);) {
        struct proto_field field;
        if (repeated_next(&iids, &iid))
            add_measured(reader, *sample, stacks_entry(reader, PB_INTERNED_COUNTER_DESCRIPTORS, iid),
                         &weight);
        else if (proto_find(&listed, in_place ? PB_STACK_FOLLOWERS : PB_STACK_DEFAULTS_FOLLOWERS, &field))
            add_measured(reader, *sample, field.bytes, &weight);
        else
            READER_WARN(reader, bad_event, "a sample has a weight for a counter that it does not describe");
    }
}

void samples_read_stack(struct perfetto_reader *reader, struct text body, int64_t ts) {
    struct proto_message message, task, execution, defaults;
    if (!reader_decode(reader, &message, body))
        return;
    reader_count_unread(reader, body, FIELD_BIT(PB_STACK_FOLLOWER_WEIGHTS + 1) - 1);
    reader_decode(reader, &task,
                  in_place_or_interned(reader, &message, PB_STACK_TASK, PB_INTERNED_TASK_CONTEXTS));
    reader_decode(reader, &execution,
                  in_place_or_interned(reader, &message, PB_STACK_EXECUTION, PB_INTERNED_EXECUTION_CONTEXTS));
    reader_skip_fields(reader, message_has(&task, PB_TASK_CONTEXT_ASYNC_ID));
    model_count(reader->model, STAT_perfetto_stack_incomplete,
                message_has(&message, PB_STACK_UNWIND_ERROR) ||
                    message_has(&message, PB_STACK_UNWIND_ERROR_IID));
    struct profile_sample sample = {.ts = ts, .cpu = cpu_in(&execution, PB_EXECUTION_CPU)};
    sample.utid = thread_in(reader->model, &task, PB_TASK_CONTEXT_PID, PB_TASK_CONTEXT_TID);
    sample.callsite = message_has(&message, PB_STACK_CALLSTACK_IID)
                          ? stacks_of_iid(reader, message_uint(&message, PB_STACK_CALLSTACK_IID))
                          : stacks_of_inline(reader, message_text(&message, PB_STACK_CALLSTACK));
    struct text measure =
        in_place_or_interned(reader, &message, PB_STACK_MEASURE, PB_INTERNED_COUNTER_DESCRIPTORS);
    if (!measure.data && message_decode(&defaults, defaults_of(reader, PB_DEFAULTS_STACK_SAMPLE)))
        measure = message_text(&defaults, PB_STACK_DEFAULTS_MEASURE);
    const uint64_t weight = message_uint(&message, PB_STACK_WEIGHT);
    add_measured(reader, sample, measure, message_has(&message, PB_STACK_WEIGHT) ? &weight : NULL);
    add_followers(reader, &sample, &message, body);
}

/* ---- StreamingProfilePacket ---- */

/* Its thread and its first time are those of the sequence's thread descriptor. */
void samples_read_streaming(struct perfetto_reader *reader, struct text body) {
    struct perfetto_sequence *sequence = reader->sequence;
    struct proto_repeated stacks = repeated_open(body, PB_STREAMING_CALLSTACKS, WIRE_VARINT);
    struct proto_repeated deltas = repeated_open(body, PB_STREAMING_DELTAS_US, WIRE_VARINT);
    struct profile_sample sample = {.weight = WEIGHT_UNTIL_NEXT,
                                    .type = import_sample_type(reader->model, "cpu", "nanoseconds"),
                                    .utid = sequence->utid,
                                    .cpu = NO_ROW};
    reader_count_unread(reader, body, FIELD_BIT(PB_STREAMING_CALLSTACKS) | FIELD_BIT(PB_STREAMING_DELTAS_US));
    for (uint64_t iid, delta; repeated_next(&stacks, &iid);) {
        if (sequence->utid == NO_ROW || (sequence->lost_packets && !sequence->state_valid) ||
            !repeated_next(&deltas, &delta)) {
            READER_WARN(reader, bad_event, "a sample has no time");
            continue;
        }
        sequence->reference_ns = wrapping_add(sequence->reference_ns, ns_of_us((int64_t)delta));
        if (!clocks_convert(&reader->clocks, 0, PB_MONOTONIC, (uint64_t)sequence->reference_ns, &sample.ts))
            sample.ts = sequence->reference_ns;
        sample.callsite = stacks_of_iid(reader, iid);
        add_sample(reader, &sample);
    }
    reader_check(reader, &stacks.message);
}
