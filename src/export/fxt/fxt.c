/* The Fuchsia trace format, with one provider and a tick of a nanosecond. */
#include "export/blocks.h"
#include "export/fxt/record.h"
#include "export/pairs.h"
#include "export/switches.h"

#define PROVIDER_ID 1
#define BLOCK_THREAD 1 /* Each block defines this entry of the thread table anew. */

/* The order of the counters' categories is that of FXT_COUNTER_CATEGORIES. */
enum {
    OF_MACHINE,
    OF_PROCESS,
    OF_THREAD,
    OF_CPU,
    OWNER_KINDS
};

struct fxt_writer {
    const struct export_job *job;
    const struct store *store;
    struct track_targets targets;
    struct export_pairs pairs;
    struct fxt_strings strings;
    struct {
        uint16_t counter_categories[OWNER_KINDS];
        uint16_t value, unit, process, incoming_weight, outgoing_weight, idle_priority, state, waker,
            more_args, part_of;
    } names;
};

static struct fxt_record_builder begin(const struct fxt_writer *writer) {
    output_pump(writer->job->output);
    return record_begin(&writer->strings, output_buffer(writer->job->output));
}

static uint64_t ticks(const struct fxt_writer *writer, int64_t ts) {
    return (uint64_t)ts + (uint64_t)writer->job->shift_ns;
}

static void write_start(struct fxt_writer *writer) {
    static const char *const categories[OWNER_KINDS] = FXT_COUNTER_CATEGORIES;
    struct fxt_record_builder record = begin(writer);
    record_end(&record, FXT_RECORD_METADATA, FXT_MAGIC);
    record = begin(writer);
    const uint32_t name_bytes = record_text(&record, TEXT("weft")) & ~FXT_STRING_INLINE;
    record_end(&record, FXT_RECORD_METADATA,
               fxt_put(FXT_METADATA_TYPE, FXT_PROVIDER_INFO) | fxt_put(FXT_PROVIDER_ID, PROVIDER_ID) |
                   fxt_put(FXT_PROVIDER_NAME_BYTES, name_bytes));
    record = begin(writer);
    record_end(&record, FXT_RECORD_METADATA,
               fxt_put(FXT_METADATA_TYPE, FXT_PROVIDER_SECTION) | fxt_put(FXT_PROVIDER_ID, PROVIDER_ID));
    record = begin(writer);
    record_word(&record, FXT_DEFAULT_TICKS_PER_SECOND);
    record_end(&record, FXT_RECORD_INITIALIZATION, 0);

    struct fxt_strings *strings = &writer->strings;
    for (int owner = 0; owner < OWNER_KINDS; owner++)
        writer->names.counter_categories[owner] = fxt_define(strings, text_of(categories[owner]));
    writer->names.value = fxt_define(strings, TEXT("value"));
    writer->names.unit = fxt_define(strings, TEXT(FXT_UNIT_ARG));
    writer->names.process = fxt_define(strings, TEXT("process"));
    writer->names.incoming_weight = fxt_define(strings, TEXT("incoming_weight"));
    writer->names.outgoing_weight = fxt_define(strings, TEXT("outgoing_weight"));
    writer->names.idle_priority = fxt_define(strings, TEXT(FXT_IDLE_PRIORITY_ARG));
    writer->names.state = fxt_define(strings, TEXT(FXT_STATE_ARG));
    writer->names.more_args = fxt_define(strings, TEXT(FXT_MORE_ARGS_NAME));
    writer->names.waker = fxt_define(strings, TEXT("waker"));
    writer->names.part_of = fxt_define(strings, TEXT(FXT_PART_OF_ARG));
}

/* `pid` is a thread's process, and `base_tid` the thread that it is part of; or CELL_NULL. */
static void write_object(const struct fxt_writer *writer, unsigned type, int64_t id, int64_t pid,
                         int64_t base_tid, struct text name) {
    struct fxt_record_builder record = begin(writer);
    record_word(&record, (uint64_t)id);
    const uint32_t reference = record_text(&record, name);
    if (pid != CELL_NULL)
        record_number_arg(&record, writer->names.process, FXT_ARG_KOID, (uint64_t)pid);
    if (base_tid != CELL_NULL)
        record_number_arg(&record, writer->names.part_of, FXT_ARG_KOID, (uint64_t)base_tid);
    record_end(&record, FXT_RECORD_KERNEL_OBJECT,
               fxt_put(FXT_OBJECT_TYPE, type) | fxt_put(FXT_OBJECT_NAME, reference) |
                   fxt_put(FXT_OBJECT_ARGS, (pid != CELL_NULL) + (base_tid != CELL_NULL)));
}

static void write_objects(const struct fxt_writer *writer) {
    const struct store *store = writer->store;
    const struct track_targets *targets = &writer->targets;
    for (uint32_t upid = IDLE_ROW + 1; upid < store_rows(store, TABLE_PROCESS); upid++)
        write_object(writer, FXT_OBJECT_PROCESS, targets->numbers.pids[upid], CELL_NULL, CELL_NULL,
                     store_text(store, TABLE_PROCESS, PROCESS_NAME, upid));
    if (targets->global_pid != CELL_NULL)
        write_object(writer, FXT_OBJECT_PROCESS, targets->global_pid, CELL_NULL, CELL_NULL,
                     TEXT(GLOBAL_PROCESS_NAME));
    for (uint32_t utid = IDLE_ROW + 1; utid < store_rows(store, TABLE_THREAD); utid++)
        write_object(writer, FXT_OBJECT_THREAD, targets->numbers.tids[utid],
                     targets->numbers.thread_pids[utid], CELL_NULL,
                     store_text(store, TABLE_THREAD, THREAD_NAME, utid));
    for (uint32_t track = 0; track < store_rows(store, TABLE_TRACK); track++) {
        const struct track_target *target = &targets->tracks[track];
        if (target->made_up_tid)
            write_object(writer, FXT_OBJECT_THREAD, target->tid, target->pid,
                         target->is_extra ? target->base_tid : CELL_NULL,
                         track_targets_thread_name(store, track));
    }
}

/* ---- Events ---- */

static void add_place(struct fxt_record_builder *record, const struct track_target *target) {
    record_word(record, (uint64_t)target->pid);
    record_word(record, (uint64_t)target->tid);
}

/* Adds the label's text where it must, and returns its fields of the header. */
ALWAYS_INLINE uint64_t add_label(const struct fxt_writer *writer, struct fxt_record_builder *record,
                                 int64_t label) {
    const uint32_t category =
        record_string(record, store_get(writer->store, TABLE_LABEL, LABEL_CATEGORY, cell_to_row(label)));
    const uint32_t name =
        record_string(record, store_get(writer->store, TABLE_LABEL, LABEL_NAME, cell_to_row(label)));
    return fxt_put(FXT_EVENT_CATEGORY, category) | fxt_put(FXT_EVENT_NAME, name);
}

static struct fxt_record_builder begin_more_args(const struct fxt_writer *writer, struct buffer *out) {
    struct fxt_record_builder record = record_begin(&writer->strings, out);
    record_word(&record, 0);
    return record;
}

static void end_more_args(const struct fxt_writer *writer, const struct fxt_record_builder *record,
                          uint32_t count) {
    record_end(record, FXT_RECORD_USER_OBJECT,
               fxt_put(FXT_OBJECT_OWNER, BLOCK_THREAD) | fxt_put(FXT_OBJECT_NAME, writer->names.more_args) |
                   fxt_put(FXT_OBJECT_ARGS, count));
}

static void write_more_args(const struct fxt_writer *writer, struct buffer *out, struct rows args) {
    job_lose(writer->job, LOSS_args, args.end - args.first);
    while (args.first < args.end) {
        struct fxt_record_builder record = begin_more_args(writer, out);
        end_more_args(writer, &record, record_args(&record, &args));
    }
}

static void write_slice_event(const struct fxt_writer *writer, struct export_block *block, uint32_t i,
                              enum fxt_event type) {
    const uint64_t begin_ticks = ticks(writer, block->cells[SLICE_TS][i]);
    const uint64_t end_ticks = begin_ticks + (uint64_t)block->cells[SLICE_DUR][i];
    const bool is_end = type == FXT_END || type == FXT_ASYNC_END;
    struct rows args = {0};
    if (!is_end && block->cells[SLICE_ARG_SET_ID][i] != CELL_NULL)
        args = store_set_args(writer->store, block->cells[SLICE_ARG_SET_ID][i]);
    if (UNLIKELY(args.end - args.first > FXT_MAX_ARGS))
        write_more_args(writer, &block->bytes, (struct rows){args.first + FXT_MAX_ARGS, args.end});
    struct fxt_record_builder record = record_begin(&writer->strings, &block->bytes);
    record_word(&record, is_end ? end_ticks : begin_ticks);
    uint64_t fields = add_label(writer, &record, block->cells[SLICE_LABEL][i]);
    if (args.first < args.end)
        fields |= fxt_put(FXT_EVENT_ARGS, record_args(&record, &args));
    if (type >= FXT_COMPLETE)
        record_word(&record, type == FXT_COMPLETE ? end_ticks : (uint64_t)block->roots[i] + 1);
    record_end(&record, FXT_RECORD_EVENT,
               fields | fxt_put(FXT_EVENT_TYPE, type) | fxt_put(FXT_EVENT_THREAD, BLOCK_THREAD));
}

static void write_slices(const struct fxt_writer *writer, struct export_block *block, bool on_thread) {
    for (uint32_t i = 0; i < block->count; i++) {
        const int64_t dur = block->cells[SLICE_DUR][i];
        const bool complete = on_thread && dur > 0 && !pairs_have(&writer->pairs, block->first_row + i);
        if (on_thread)
            write_slice_event(writer, block, i, complete ? FXT_COMPLETE : dur ? FXT_BEGIN : FXT_INSTANT);
        else
            write_slice_event(writer, block, i, dur ? FXT_ASYNC_BEGIN : FXT_ASYNC_INSTANT);
        if (!complete && dur > 0)
            write_slice_event(writer, block, i, on_thread ? FXT_END : FXT_ASYNC_END);
    }
}

static void write_samples(const struct fxt_writer *writer, struct export_block *block) {
    const struct store *store = writer->store;
    const uint32_t track = block->track;
    const int64_t cpu = store_get(store, TABLE_TRACK, TRACK_CPU, track);
    const int owner = cpu != CELL_NULL                                                ? OF_CPU
                      : writer->targets.tracks[track].on_thread                       ? OF_THREAD
                      : store_get(store, TABLE_TRACK, TRACK_UPID, track) != CELL_NULL ? OF_PROCESS
                                                                                      : OF_MACHINE;
    const uint64_t id =
        owner == OF_CPU
            ? numbers_cpu(&writer->targets.numbers, store_get(store, TABLE_TRACK, TRACK_FILE_ID, track), cpu)
            : track;
    const struct text unit = store_text(store, TABLE_TRACK, TRACK_UNIT, track);
    /* Not in the sample itself, where other readers would take it for a series. */
    if (unit.data && block->first_row == track_rows(store, track).first) {
        struct fxt_record_builder record = begin_more_args(writer, &block->bytes);
        record_text_arg(&record, writer->names.unit, unit);
        end_more_args(writer, &record, 1);
    }
    for (uint32_t i = 0; i < block->count; i++) {
        struct fxt_record_builder record = record_begin(&writer->strings, &block->bytes);
        record_word(&record, ticks(writer, block->cells[COUNTER_TS][i]));
        const uint32_t name = record_string(&record, store_get(store, TABLE_TRACK, TRACK_NAME, track));
        record_number_arg(&record, writer->names.value,
                          block->cells[COUNTER_IS_INT][i] ? FXT_ARG_INT64 : FXT_ARG_DOUBLE,
                          (uint64_t)block->cells[COUNTER_BITS][i]);
        record_word(&record, id);
        record_end(&record, FXT_RECORD_EVENT,
                   fxt_put(FXT_EVENT_TYPE, FXT_COUNTER) | fxt_put(FXT_EVENT_ARGS, 1) |
                       fxt_put(FXT_EVENT_THREAD, BLOCK_THREAD) |
                       fxt_put(FXT_EVENT_CATEGORY, writer->names.counter_categories[owner]) |
                       fxt_put(FXT_EVENT_NAME, name));
    }
}

static void write_block(const void *context, struct export_block *block) {
    const struct fxt_writer *writer = context;
    const struct track_target *target = &writer->targets.tracks[block->track];
    struct fxt_record_builder record = record_begin(&writer->strings, &block->bytes);
    add_place(&record, target);
    record_end(&record, FXT_RECORD_THREAD, fxt_put(FXT_THREAD_INDEX, BLOCK_THREAD));
    if (block->is_counter)
        write_samples(writer, block);
    else
        write_slices(writer, block, target->on_thread);
}

static void write_flow_event(const struct fxt_writer *writer, uint32_t flow,
                             const struct track_target *target, int64_t ts, enum fxt_event type) {
    struct fxt_record_builder record = begin(writer);
    record_word(&record, ticks(writer, ts));
    add_place(&record, target);
    const uint64_t fields =
        add_label(writer, &record, store_get(writer->store, TABLE_FLOW, FLOW_LABEL, flow));
    record_word(&record, (uint64_t)flow + 1);
    record_end(&record, FXT_RECORD_EVENT, fields | fxt_put(FXT_EVENT_TYPE, type));
}

static void write_flows(const struct fxt_writer *writer) {
    for (uint32_t flow = 0; flow < store_rows(writer->store, TABLE_FLOW) && output_ok(writer->job->output);
         flow++) {
        const struct flow_times times = writer->targets.flows[flow];
        if (times.in) {
            write_flow_event(writer, flow, times.out, times.out_ts, FXT_FLOW_BEGIN);
            write_flow_event(writer, flow, times.in, times.in_ts, FXT_FLOW_END);
        } else {
            job_lose(writer->job, LOSS_flow, 1);
        }
    }
}

/* ---- The scheduler ---- */

static enum fxt_thread_state nearest_state(struct text letters) {
    switch (letters.data && letters.length ? letters.data[0] : 'R') {
    case 'R':
        return FXT_THREAD_RUNNING;
    case 'T':
    case 't':
        return FXT_THREAD_SUSPENDED;
    case 'Z':
        return FXT_THREAD_DYING;
    case 'X':
    case 'x':
        return FXT_THREAD_DEAD;
    default:
        return FXT_THREAD_BLOCKED;
    }
}

static void write_switch(void *context, const struct switch_event *event) {
    const struct fxt_writer *writer = context;
    const bool has_weight = event->to == IDLE_ROW || event->priority != CELL_NULL;
    const bool has_idle_priority = event->to == IDLE_ROW && event->priority != CELL_NULL;
    const bool plain_state =
        event->state.data && event->state.length == 1 && strchr("RSTZX", event->state.data[0]);
    struct fxt_record_builder record = begin(writer);
    record_word(&record, (uint64_t)event->ts);
    record_word(&record, (uint64_t)writer->targets.numbers.tids[event->from]);
    record_word(&record, (uint64_t)writer->targets.numbers.tids[event->to]);
    if (has_weight)
        record_number_arg(&record, writer->names.incoming_weight, FXT_ARG_INT32,
                          (uint64_t)(event->to == IDLE_ROW ? FXT_IDLE_WEIGHT : event->priority));
    if (has_idle_priority) /* Its weight only says that it is the idle thread. */
        record_number_arg(&record, writer->names.idle_priority, FXT_ARG_INT32, (uint64_t)event->priority);
    if (event->from == IDLE_ROW)
        record_number_arg(&record, writer->names.outgoing_weight, FXT_ARG_INT32, (uint64_t)FXT_IDLE_WEIGHT);
    if (!plain_state)
        record_text_arg(&record, writer->names.state, event->state);
    job_lose(writer->job, LOSS_sched_state, !event->state.data);
    record_end(&record, FXT_RECORD_SCHEDULING,
               fxt_put(FXT_SCHEDULING_TYPE, FXT_SWITCH) | fxt_put(FXT_SCHEDULING_CPU, event->cpu) |
                   fxt_put(FXT_SCHEDULING_STATE, nearest_state(event->state)) |
                   fxt_put(FXT_SCHEDULING_ARGS,
                           has_weight + has_idle_priority + (event->from == IDLE_ROW) + !plain_state));
}

/* The format cannot tell of an interrupt, and the thread that it interrupted is not to be blamed. */
static void write_wake(void *context, const struct wake_event *event) {
    const struct fxt_writer *writer = context;
    const bool has_waker = event->waker != NO_ROW && !event->in_interrupt;
    struct fxt_record_builder record = begin(writer);
    record_word(&record, (uint64_t)event->ts);
    record_word(&record, (uint64_t)writer->targets.numbers.tids[event->woken]);
    if (has_waker)
        record_number_arg(&record, writer->names.waker, FXT_ARG_KOID,
                          (uint64_t)writer->targets.numbers.tids[event->waker]);
    record_end(&record, FXT_RECORD_SCHEDULING,
               fxt_put(FXT_SCHEDULING_TYPE, FXT_WAKEUP) | fxt_put(FXT_SCHEDULING_CPU, event->cpu) |
                   fxt_put(FXT_SCHEDULING_ARGS, has_waker));
}

bool export_fxt(struct export_job *job) {
    const bool has_sched = store_rows(job->store, TABLE_THREAD_STATE) > 0;
    const struct track_target_rules rules = {
        .numbers = {has_sched ? 1 : INT64_MIN + 1, INT64_MAX, INT64_MAX, has_sched},
        .has_counter_owners = true,
        .forbids_overlap = true};
    struct fxt_writer writer = {.job = job, .store = job->store, .strings.job = job};
    job_avoid_negative_times(job);
    write_start(&writer);
    bool ok = track_targets_assign(&writer.targets, job, rules) &&
              pairs_choose(&writer.pairs, &writer.targets) && fxt_strings_write(&writer.strings, job);
    if (ok) {
        write_objects(&writer);
        ok = blocks_write(job, write_block, &writer) &&
             switches_rebuild(&writer.targets.numbers,
                              &(struct switch_sink){write_switch, write_wake, &writer});
        write_flows(&writer);
    }
    job_lose_details(job);
    job_lose_cells(job, LOSS_thread_time, TABLE_SLICE, SLICE_THREAD_TS);
    fxt_strings_free(&writer.strings);
    pairs_free(&writer.pairs);
    track_targets_free(&writer.targets);
    return ok;
}
