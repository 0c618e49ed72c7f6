/* Chrome's JSON trace format, an event a line. A finished slice of a thread is mostly one complete event. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "export/blocks.h"
#include "export/pairs.h"

#define ADD(out, literal) buffer_add(out, "" literal, sizeof(literal) - 1)
#define TIME_BYTES 24
#define HEAD_BYTES 96
#define EXACT_IN_A_DOUBLE_NS ((int64_t)1000 << 42) /* Below it, three decimals of a microsecond survive. */

/* Where a piece of ready-made JSON lies in `fragments`. */
struct json_fragment {
    size_t start, length;
};

enum {
    BINDS_IN = 1,
    BINDS_OUT = 2,
    BIND_ID_SHIFT = 2
};

struct json_writer {
    const struct export_job *job;
    const struct store *store;
    struct track_targets targets;
    struct export_pairs pairs;
    struct arg_tree args;
    struct buffer fragments;
    struct json_fragment *labels;   /* A label's "cat" and "name". */
    struct json_fragment *counters; /* A counter track's "name", and its "args" up to the value. */
    struct map bound_slices; /* Slices that carry a flow themselves: its id, with BINDS_IN or BINDS_OUT. */
    bool has_events;
};

/* ---- Values ---- */

/* In microseconds, exactly. */
ALWAYS_INLINE void add_time(struct buffer *out, int64_t ns) {
    char text[2 * TIME_BYTES];
    char *const end = text + TIME_BYTES;
    char *at = end;
    uint64_t rest = ns < 0 ? -(uint64_t)ns : (uint64_t)ns;
    const unsigned fraction = (unsigned)(rest % 1000);
    rest /= 1000;
    if (fraction) {
        *--at = (char)('0' + fraction % 10);
        *--at = (char)('0' + fraction / 10 % 10);
        *--at = (char)('0' + fraction / 100);
        *--at = '.';
    }
    do
        *--at = (char)('0' + rest % 10);
    while (rest /= 10);
    if (ns < 0)
        *--at = '-';
    if (buffer_reserve(out, TIME_BYTES)) {
        memcpy(out->data + out->length, at, TIME_BYTES); /* A fixed length is faster. */
        out->length += (size_t)(end - at);
    }
}

static void add_real(const struct json_writer *writer, struct buffer *out, double value) {
    if (isfinite(value)) {
        buffer_add_real(out, value);
        return;
    }
    buffer_add_string(out, isnan(value) ? "\"NaN\"" : value < 0 ? "\"-Infinity\"" : "\"Infinity\"");
    job_lose(writer->job, LOSS_arg_type, 1);
}

static void add_value(const struct json_writer *writer, struct buffer *out, struct arg arg) {
    switch (arg.type) {
    case ARG_INT:
    case ARG_UINT:
    case ARG_BOOL:
        arg_display(writer->store, arg, out);
        break;
    case ARG_REAL:
        add_real(writer, out, cell_to_real(arg.bits));
        break;
    case ARG_POINTER:
        buffer_printf(out, "\"0x%" PRIx64 "\"", (uint64_t)arg.bits);
        job_lose(writer->job, LOSS_arg_type, 1);
        break;
    case ARG_STRING:
        buffer_add_json(out, strings_get(writer->store, arg.bits));
        break;
    default:
        ADD(out, "null");
    }
}

/* Closes the objects and arrays that hold the leaf's steps from `level` down. */
static void close_steps(struct buffer *out, const struct arg_leaf *leaf, uint32_t level) {
    for (uint32_t step = leaf->depth; step-- > level;)
        buffer_add_char(out, leaf->path[step].name.data ? '}' : ']');
}

static void add_args(const struct json_writer *writer, struct export_block *block, int64_t set) {
    struct buffer *out = &block->bytes;
    arg_tree_leaves(&writer->args, set, &block->leaves);
    const struct arg_leaf *leaves = block->leaves.list.items;
    const size_t count = block->leaves.list.count;
    if (!count)
        return;
    ADD(out, ",\"args\":");
    for (const struct arg_leaf *leaf = leaves; leaf < leaves + count; leaf++) {
        if (leaf > leaves)
            close_steps(out, leaf - 1, leaf->shared + 1);
        for (uint32_t level = leaf->shared; level < leaf->depth; level++) {
            const struct text name = leaf->path[level].name;
            buffer_add_char(out, leaf > leaves && level == leaf->shared ? ',' : name.data ? '{' : '[');
            for (uint32_t gap = name.data ? 0 : arg_leaf_gap(leaf, level); gap; gap--)
                ADD(out, "{},");
            if (name.data) {
                buffer_add_json(out, name);
                buffer_add_char(out, ':');
            }
        }
        add_value(writer, out, leaf->arg);
    }
    close_steps(out, &leaves[count - 1], 0);
}

/* ---- Events ---- Each begins with the comma that follows the one before. */

static struct text event_head(const struct track_target *target, char head[static HEAD_BYTES]) {
    const int length = snprintf(
        head, HEAD_BYTES, ",\n{\"pid\":%" PRId64 ",\"tid\":%" PRId64 ",\"ts\":", target->pid, target->tid);
    return (struct text){head, (size_t)length};
}

ALWAYS_INLINE void add_fragment(const struct json_writer *writer, struct buffer *out,
                                struct json_fragment fragment) {
    buffer_add(out, writer->fragments.data + fragment.start, fragment.length);
}

ALWAYS_INLINE void add_label(const struct json_writer *writer, struct buffer *out, int64_t label) {
    add_fragment(writer, out,
                 writer->labels[(uint64_t)label < store_rows(writer->store, TABLE_LABEL) ? label : 0]);
}

static void add_binding(const struct json_writer *writer, struct buffer *out, uint32_t slice) {
    const uint32_t binding = map_get(&writer->bound_slices, slice, 0);
    if (binding != MAP_ABSENT)
        buffer_printf(out, ",\"bind_id\":\"0x%x\"%s%s", binding >> BIND_ID_SHIFT,
                      binding & BINDS_IN ? ",\"flow_in\":true" : "",
                      binding & BINDS_OUT ? ",\"flow_out\":true" : "");
}

static void add_async_id(struct buffer *out, uint32_t root) {
    ADD(out, ",\"id2\":{\"local\":\"");
    buffer_add_int(out, (int64_t)root + 1);
    ADD(out, "\"}");
}

static void add_end(const struct json_writer *writer, struct export_block *block, uint32_t i,
                    struct text head, bool on_thread) {
    struct buffer *out = &block->bytes;
    const int64_t thread_ts = block->cells[SLICE_THREAD_TS][i];
    const int64_t thread_dur = block->cells[SLICE_THREAD_DUR][i];
    buffer_add_text(out, head);
    add_time(out, (int64_t)((uint64_t)block->cells[SLICE_TS][i] + (uint64_t)block->cells[SLICE_DUR][i]));
    if (on_thread) {
        ADD(out, ",\"ph\":\"E\"");
    } else {
        ADD(out, ",\"ph\":\"e\"");
        add_label(writer, out, block->cells[SLICE_LABEL][i]);
        add_async_id(out, block->roots[i]);
    }
    if (thread_ts != CELL_NULL && thread_dur != CELL_NULL) {
        ADD(out, ",\"tts\":");
        add_time(out, (int64_t)((uint64_t)thread_ts + (uint64_t)thread_dur));
    }
    buffer_add_char(out, '}');
}

ALWAYS_INLINE void add_phase(struct export_block *block, uint32_t i, const struct track_target *target,
                             bool paired) {
    struct buffer *out = &block->bytes;
    const int64_t dur = block->cells[SLICE_DUR][i];
    const bool has_length = dur > 0 || (dur == 0 && block->cells[SLICE_THREAD_DUR][i] > 0);
    if (LIKELY(target->on_thread && has_length && !paired)) {
        ADD(out, ",\"ph\":\"X\",\"dur\":");
        add_time(out, dur);
    } else if (target->on_thread) {
        buffer_add_string(out, dur ? ",\"ph\":\"B\"" : ",\"ph\":\"i\",\"s\":\"t\"");
    } else if (target->instant_scope) {
        buffer_printf(out, ",\"ph\":\"i\",\"s\":\"%c\"", target->instant_scope);
    } else {
        buffer_add_string(out, dur ? ",\"ph\":\"b\"" : ",\"ph\":\"n\"");
        add_async_id(out, block->roots[i]);
    }
}

static void write_slices(const struct json_writer *writer, struct export_block *block,
                         const struct track_target *target, struct text head) {
    struct buffer *out = &block->bytes;
    for (uint32_t i = 0; i < block->count; i++) {
        const bool paired = pairs_have(&writer->pairs, block->first_row + i);
        buffer_add_text(out, head);
        add_time(out, block->cells[SLICE_TS][i]);
        add_phase(block, i, target, paired);
        add_label(writer, out, block->cells[SLICE_LABEL][i]);
        if (UNLIKELY(block->cells[SLICE_THREAD_TS][i] != CELL_NULL)) {
            ADD(out, ",\"tts\":");
            add_time(out, block->cells[SLICE_THREAD_TS][i]);
        }
        if (UNLIKELY(block->cells[SLICE_THREAD_DUR][i] != CELL_NULL)) {
            ADD(out, ",\"tdur\":");
            add_time(out, block->cells[SLICE_THREAD_DUR][i]);
        }
        if (UNLIKELY(writer->bound_slices.count))
            add_binding(writer, out, block->first_row + i);
        if (block->cells[SLICE_ARG_SET_ID][i] != CELL_NULL)
            add_args(writer, block, block->cells[SLICE_ARG_SET_ID][i]);
        buffer_add_char(out, '}');
        if (UNLIKELY(!target->on_thread || paired) && block->cells[SLICE_DUR][i] > 0)
            add_end(writer, block, i, head, target->on_thread);
    }
}

/* Perfetto drops what comes before time 0, and reads microseconds through a double. */
static void count_awkward_times(const struct json_writer *writer, const struct export_block *block) {
    const int64_t *times = block->cells[block->is_counter ? (int)COUNTER_TS : (int)SLICE_TS];
    if (times[0] >= 0 && times[block->count - 1] < EXACT_IN_A_DOUBLE_NS)
        return;
    for (uint32_t i = 0; i < block->count; i++) {
        job_lose(writer->job, LOSS_negative_time, times[i] < 0);
        job_lose(writer->job, LOSS_rounded_time, times[i] >= EXACT_IN_A_DOUBLE_NS && times[i] % 1000);
    }
}

static void write_block(const void *context, struct export_block *block) {
    const struct json_writer *writer = context;
    const struct track_target *target = &writer->targets.tracks[block->track];
    struct buffer *out = &block->bytes;
    char head_text[HEAD_BYTES];
    const struct text head = event_head(target, head_text);
    count_awkward_times(writer, block);
    if (!block->is_counter)
        write_slices(writer, block, target, head);
    for (uint32_t i = 0; block->is_counter && i < block->count; i++) {
        buffer_add_text(out, head);
        add_time(out, block->cells[COUNTER_TS][i]);
        add_fragment(writer, out, writer->counters[block->track]);
        add_value(writer, out,
                  (struct arg){0, block->cells[COUNTER_IS_INT][i] ? ARG_INT : ARG_REAL,
                               block->cells[COUNTER_BITS][i]});
        ADD(out, "}}");
    }
}

/* ---- Flows ---- */

/* A slice can carry one flow id: it may take a flow in, and pass the same id on. Flows come in time order. */
static bool bind_flow(struct json_writer *writer, uint32_t flow) {
    const struct store *store = writer->store;
    const uint32_t out = store_get_row(store, TABLE_FLOW, FLOW_SLICE_OUT, flow);
    const uint32_t in = store_get_row(store, TABLE_FLOW, FLOW_SLICE_IN, flow);
    const int64_t out_ts = store_get(store, TABLE_SLICE, SLICE_TS, out);
    const int64_t in_ts = store_get(store, TABLE_SLICE, SLICE_TS, in);
    const uint32_t before = map_get(&writer->bound_slices, out, 0);
    if ((before != MAP_ABSENT && before & BINDS_OUT) || map_get(&writer->bound_slices, in, 0) != MAP_ABSENT ||
        out_ts > in_ts || (out_ts == in_ts && out >= in) || flow + 1 >= MAP_ABSENT >> BIND_ID_SHIFT) {
        job_lose(writer->job, LOSS_flow, 1);
        return true;
    }
    const uint32_t binding = before != MAP_ABSENT ? before : (flow + 1) << BIND_ID_SHIFT;
    job_lose(writer->job, LOSS_flow_name, store_get(store, TABLE_FLOW, FLOW_NAME, flow) != CELL_NULL);
    return map_put(&writer->bound_slices, out, 0, binding | BINDS_OUT) &&
           map_put(&writer->bound_slices, in, 0, binding | BINDS_IN);
}

static bool bind_untimed_flows(struct json_writer *writer) {
    for (uint32_t flow = 0; flow < store_rows(writer->store, TABLE_FLOW); flow++)
        if (!writer->targets.flows[flow].in && !bind_flow(writer, flow))
            return false;
    return true;
}

static void write_flow_event(const struct json_writer *writer, uint32_t flow,
                             const struct track_target *target, int64_t ts, const char *phase) {
    struct buffer *out = output_buffer(writer->job->output);
    const int64_t label = store_get(writer->store, TABLE_FLOW, FLOW_LABEL, flow);
    char head[HEAD_BYTES];
    buffer_add_text(out, event_head(target, head));
    add_time(out, ts);
    add_label(writer, out, label);
    buffer_printf(out, "%s,\"id\":%u}", phase, flow + 1);
    output_pump(writer->job->output);
}

static void write_timed_flows(const struct json_writer *writer) {
    for (uint32_t flow = 0; flow < store_rows(writer->store, TABLE_FLOW) && output_ok(writer->job->output);
         flow++) {
        const struct flow_times times = writer->targets.flows[flow];
        if (times.in) {
            write_flow_event(writer, flow, times.out, times.out_ts, ",\"ph\":\"s\"");
            write_flow_event(writer, flow, times.in, times.in_ts, ",\"ph\":\"f\",\"bp\":\"e\"");
        }
    }
}

/* ---- Names ---- */

static void write_name(struct json_writer *writer, const char *kind, int64_t pid, int64_t tid,
                       struct text name) {
    struct buffer *out = output_buffer(writer->job->output);
    if (!name.length) /* Perfetto takes an empty name for an error. */
        return;
    buffer_printf(
        out, "%s\n{\"pid\":%" PRId64 ",\"tid\":%" PRId64 ",\"ph\":\"M\",\"name\":\"%s\",\"args\":{\"name\":",
        writer->has_events ? "," : "", pid, tid, kind);
    writer->has_events = true;
    buffer_add_json(out, name);
    ADD(out, "}}");
    output_pump(writer->job->output);
}

static void write_names(struct json_writer *writer) {
    const struct store *store = writer->store;
    const struct track_targets *targets = &writer->targets;
    for (uint32_t upid = IDLE_ROW + 1; upid < store_rows(store, TABLE_PROCESS); upid++)
        write_name(writer, "process_name", targets->numbers.pids[upid], 0,
                   store_text(store, TABLE_PROCESS, PROCESS_NAME, upid));
    if (targets->global_pid != CELL_NULL)
        write_name(writer, "process_name", targets->global_pid, 0, TEXT(GLOBAL_PROCESS_NAME));
    for (uint32_t utid = IDLE_ROW + 1; utid < store_rows(store, TABLE_THREAD); utid++)
        if (targets->numbers.thread_pids[utid] != CELL_NULL)
            write_name(writer, "thread_name", targets->numbers.thread_pids[utid], targets->numbers.tids[utid],
                       store_text(store, TABLE_THREAD, THREAD_NAME, utid));
    for (uint32_t track = 0; track < store_rows(store, TABLE_TRACK); track++)
        if (targets->tracks[track].made_up_tid)
            write_name(writer, "thread_name", targets->tracks[track].pid, targets->tracks[track].tid,
                       track_targets_thread_name(store, track));
}

static void prepare_labels(struct json_writer *writer) {
    struct buffer *out = &writer->fragments;
    for (uint32_t label = 0; label < store_rows(writer->store, TABLE_LABEL); label++) {
        const size_t start = out->length;
        for (int column = LABEL_CATEGORY; column <= LABEL_NAME; column++) {
            const struct text text = store_text(writer->store, TABLE_LABEL, column, label);
            if (text.data) {
                buffer_add_string(out, column == LABEL_NAME ? ",\"name\":" : ",\"cat\":");
                buffer_add_json(out, text);
            }
        }
        writer->labels[label] = (struct json_fragment){start, out->length - start};
    }
}

/* A process tells its counters apart by name alone. `taken` has (pid, name) of those so far. */
static bool name_counter(const struct json_writer *writer, uint32_t track, struct map *taken,
                         struct buffer *name) {
    const struct store *store = writer->store;
    const struct track_target *target = &writer->targets.tracks[track];
    const int64_t cpu = store_get(store, TABLE_TRACK, TRACK_CPU, track);
    uint32_t *uses =
        map_slot(taken, (uint64_t)target->pid, (uint64_t)store_get(store, TABLE_TRACK, TRACK_NAME, track));
    if (!uses)
        return false;
    name->length = 0;
    buffer_add_text(name, store_text(store, TABLE_TRACK, TRACK_NAME, track));
    const size_t own_length = name->length;
    if (cpu != CELL_NULL)
        buffer_printf(
            name, " cpu%u",
            numbers_cpu(&writer->targets.numbers, store_get(store, TABLE_TRACK, TRACK_FILE_ID, track), cpu));
    else if (++*uses) /* MAP_ABSENT wraps round to 0. */
        buffer_printf(name, " #%u", *uses + 1);
    job_lose(writer->job, LOSS_counter_name, name->length != own_length);
    job_lose(writer->job, LOSS_counter_owner, cpu != CELL_NULL || target->on_thread);
    job_lose(writer->job, LOSS_counter_unit, store_get(store, TABLE_TRACK, TRACK_UNIT, track) != CELL_NULL);
    return !name->failed;
}

/* Readers join an event's name and its series' with a space, so a name's last word becomes the series. */
static bool prepare_counters(struct json_writer *writer) {
    struct buffer *out = &writer->fragments;
    struct buffer whole = {0};
    struct map taken = {0};
    bool ok = true;
    for (uint32_t track = 0; ok && track < store_rows(writer->store, TABLE_TRACK); track++) {
        const struct rows rows = track_rows(writer->store, track);
        if (!track_is_counter(writer->store, track) || rows.first == rows.end ||
            !(ok = name_counter(writer, track, &taken, &whole)))
            continue;
        const struct text name = buffer_text(&whole);
        const char *space = name.length > 2 ? memrchr(name.data + 1, ' ', name.length - 2) : NULL;
        const size_t length = space ? (size_t)(space - name.data) : name.length;
        const size_t start = out->length;
        ADD(out, ",\"ph\":\"C\",\"name\":");
        buffer_add_json(out, (struct text){name.data, length});
        ADD(out, ",\"args\":{");
        buffer_add_json(out, space ? (struct text){space + 1, name.length - length - 1} : TEXT(""));
        buffer_add_char(out, ':');
        writer->counters[track] = (struct json_fragment){start, out->length - start};
    }
    buffer_free(&whole);
    map_free(&taken);
    return ok;
}

static bool write_document(struct json_writer *writer) {
    struct buffer *out = output_buffer(writer->job->output);
    buffer_add_char(&writer->fragments, ' '); /* So that it has data, even if all fragments are empty. */
    prepare_labels(writer);
    if (!prepare_counters(writer) || writer->fragments.failed || !bind_untimed_flows(writer))
        return false;
    ADD(out, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[");
    write_names(writer);
    if (!writer->has_events) /* All other events begin with a comma. */
        write_name(writer, "producer", 0, 0, TEXT("weft"));
    if (!blocks_write(writer->job, write_block, writer))
        return false;
    write_timed_flows(writer);
    ADD(out, "\n]}\n");
    return true;
}

bool export_json(struct export_job *job) {
    static const struct track_target_rules rules = {.numbers = {INT64_MIN + 1, INT64_MAX, INT64_MAX, false},
                                                    .has_instant_scopes = true,
                                                    .tid_0_is_main = true,
                                                    .nests_by_category = true};
    struct json_writer writer = {.job = job, .store = job->store, .bound_slices.space = job->store->space};
    writer.labels = job_alloc_rows(job, TABLE_LABEL, sizeof *writer.labels);
    writer.counters = job_alloc_rows(job, TABLE_TRACK, sizeof *writer.counters);
    const bool ok = track_targets_assign(&writer.targets, job, rules) && writer.labels && writer.counters &&
                    pairs_choose(&writer.pairs, &writer.targets) &&
                    arg_tree_build(&writer.args, job->store) && write_document(&writer);
    job_lose_details(job);
    pairs_free(&writer.pairs);
    track_targets_free(&writer.targets);
    arg_tree_free(&writer.args);
    buffer_free(&writer.fragments);
    map_free(&writer.bound_slices);
    job_free_rows(job, TABLE_LABEL, writer.labels, sizeof *writer.labels);
    job_free_rows(job, TABLE_TRACK, writer.counters, sizeof *writer.counters);
    return ok;
}
