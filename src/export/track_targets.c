/* Places the tracks, and finds times at which flow events bind to the right slices. */
#include "export/track_targets.h"

#include "formats/instants.h"

#define MAX_CHILDREN_PASSED 4096

static bool is_empty(struct rows rows) {
    return rows.first == rows.end;
}

/* Readers name an async track after its outermost slices. */
static bool suits_async(const struct track_targets *targets, uint32_t track) {
    const struct store *store = targets->numbers.job->store;
    const struct rows rows = track_rows(store, track);
    const int64_t name = store_get(store, TABLE_TRACK, TRACK_NAME, track);
    int64_t category = CELL_NULL;
    for (uint32_t row = rows.first; row < rows.end; row++) {
        const int64_t own_category = store_get(store, TABLE_SLICE, SLICE_CATEGORY, row);
        if (store_get(store, TABLE_SLICE, SLICE_DEPTH, row) == 0) {
            category = own_category;
            if (name != CELL_NULL && name != store_get(store, TABLE_SLICE, SLICE_NAME, row))
                return false;
        } else if (targets->rules.nests_by_category && own_category != category) {
            return false;
        }
    }
    return true;
}

static char instant_scope_of(const struct store *store, uint32_t track, bool global) {
    const struct rows rows = track_rows(store, track);
    if (!text_equal(store_text(store, TABLE_TRACK, TRACK_NAME, track),
                    global ? TEXT(GLOBAL_INSTANTS_TRACK) : TEXT(PROCESS_INSTANTS_TRACK)))
        return 0;
    for (uint32_t row = rows.first; row < rows.end; row++)
        if (store_get(store, TABLE_SLICE, SLICE_DUR, row) != 0)
            return 0;
    return global ? 'g' : 'p';
}

static void make_thread(struct track_targets *targets, struct track_target *target) {
    target->tid = numbers_make_up(&targets->numbers);
    target->on_thread = target->made_up_tid = true;
    job_lose(targets->numbers.job, LOSS_track_as_thread, 1);
}

/* Until the tracks are placed, on_thread marks those that need to be. */
static void mark_flow_tracks(struct track_targets *targets) {
    const struct store *store = targets->numbers.job->store;
    for (uint32_t flow = 0; flow < store_rows(store, TABLE_FLOW); flow++) {
        for (int column = FLOW_SLICE_OUT; column <= FLOW_SLICE_IN; column++) {
            const uint32_t track = job_reference(store, TABLE_SLICE, SLICE_TRACK_ID,
                                                 store_get_row(store, TABLE_FLOW, column, flow), TABLE_TRACK);
            if (track != NO_ROW)
                targets->tracks[track].on_thread = true;
        }
    }
}

/* The first nameless track of a thread is the thread itself; `seated` has those that have one. */
static void place_on_thread(struct track_targets *targets, uint32_t track, uint32_t utid, bool *seated) {
    const struct export_job *job = targets->numbers.job;
    struct track_target *target = &targets->tracks[track];
    *target = (struct track_target){
        .pid = targets->numbers.thread_pids[utid], .tid = targets->numbers.tids[utid], .on_thread = true};
    if (track_is_counter(job->store, track))
        return;
    if (!seated[utid] && store_get(job->store, TABLE_TRACK, TRACK_NAME, track) == CELL_NULL)
        seated[utid] = true;
    else
        make_thread(targets, target);
}

static void place_in_process(struct track_targets *targets, uint32_t track, const int64_t *first_tids) {
    const struct export_job *job = targets->numbers.job;
    const uint32_t upid = job_reference(job->store, TABLE_TRACK, TRACK_UPID, track, TABLE_PROCESS);
    const bool has_slices = !track_is_counter(job->store, track);
    struct track_target *target = &targets->tracks[track];
    const bool has_flows = target->on_thread;
    *target = (struct track_target){0};
    if (has_slices && !has_flows && targets->rules.has_instant_scopes)
        target->instant_scope = instant_scope_of(job->store, track, upid == NO_ROW);
    if (upid != NO_ROW) {
        target->pid = targets->numbers.pids[upid];
        target->tid = first_tids[upid];
    } else if (target->instant_scope || (!has_slices && targets->rules.has_counter_owners)) {
        return;
    } else {
        if (targets->global_pid == CELL_NULL)
            targets->global_pid = numbers_make_up(&targets->numbers);
        target->pid = target->tid = targets->global_pid;
        job_lose(job, LOSS_made_up_process, 1);
    }
    if (has_slices && !target->instant_scope && (has_flows || !suits_async(targets, track)))
        make_thread(targets, target);
}

static void place_extra(struct track_targets *targets, struct track_target *target,
                        const struct track_target *base) {
    *target = (struct track_target){.pid = base->pid,
                                    .tid = targets->rules.forbids_overlap ? numbers_make_up(&targets->numbers)
                                                                          : base->tid,
                                    .base_tid = base->tid,
                                    .is_extra = true,
                                    .on_thread = true,
                                    .made_up_tid = targets->rules.forbids_overlap};
    job_lose(targets->numbers.job, LOSS_overlap, !targets->rules.forbids_overlap);
}

/* Every event names a thread. Those of a process take one that it has, so as not to invent another. */
static void find_first_tids(const struct export_numbers *numbers, int64_t *first_tids) {
    const struct store *store = numbers->job->store;
    memcpy(first_tids, numbers->pids, store_rows(store, TABLE_PROCESS) * sizeof *first_tids);
    for (uint32_t utid = store_rows(store, TABLE_THREAD); utid-- > 0;) {
        const uint32_t upid = job_reference(store, TABLE_THREAD, THREAD_UPID, utid, TABLE_PROCESS);
        if (upid != NO_ROW)
            first_tids[upid] = numbers->tids[utid];
    }
}

static uint32_t narrowed(const struct track_targets *targets, int64_t id) {
    return targets->rules.tid_0_is_main && (uint64_t)id > UINT32_MAX ? 0 : (uint32_t)id;
}

/* The formats allow ids of 64 bits, but Perfetto keeps 32. Returns false when memory runs out. */
static bool count_confused_threads(const struct track_targets *targets) {
    const struct export_numbers *numbers = &targets->numbers;
    struct map seen = {.space = numbers->job->store->space};
    bool ok = true;
    for (uint32_t utid = IDLE_ROW + 1; ok && utid < store_rows(numbers->job->store, TABLE_THREAD); utid++) {
        if (numbers->thread_pids[utid] == CELL_NULL)
            continue;
        const uint32_t pid = narrowed(targets, numbers->thread_pids[utid]);
        const uint32_t tid = narrowed(targets, numbers->tids[utid]);
        const uint32_t read_tid = tid == 0 && targets->rules.tid_0_is_main ? pid : tid;
        job_lose(numbers->job, LOSS_confused_thread, map_get(&seen, pid, read_tid) != MAP_ABSENT);
        ok = map_put(&seen, pid, read_tid, 0);
    }
    map_free(&seen);
    return ok;
}

struct text track_targets_thread_name(const struct store *store, uint32_t track) {
    const struct text name = store_text(store, TABLE_TRACK, TRACK_NAME, track);
    return name.data ? name
                     : store_text(store, TABLE_THREAD, THREAD_NAME,
                                  store_get_row(store, TABLE_TRACK, TRACK_UTID, track));
}

/* Moves *ts on to the first time that binds to the slice. On an extra track, the slice competes with those of
 * the thread's own, and the later begin wins. */
static bool find_own_time(const struct store *store, uint32_t slice, uint32_t track, int64_t *ts) {
    const uint32_t base = store_get_row(store, TABLE_TRACK, TRACK_OVERFLOW_OF, track);
    const int64_t begin = store_get(store, TABLE_SLICE, SLICE_TS, slice);
    const int64_t end = store_get(store, TABLE_SLICE, SLICE_END_TS, slice);
    *ts = MAX(*ts, begin);
    for (int passed = 0; *ts <= end && passed < MAX_CHILDREN_PASSED; passed++) {
        uint32_t found = store_slice_at(store, track, *ts);
        const uint32_t rival = found == slice && base != NO_ROW ? store_slice_at(store, base, *ts) : NO_ROW;
        if (rival != NO_ROW && store_get(store, TABLE_SLICE, SLICE_TS, rival) >= begin)
            found = rival;
        const int64_t found_end = store_get(store, TABLE_SLICE, SLICE_END_TS, found);
        if (found == slice || found_end < *ts || found_end == INT64_MAX)
            return found == slice;
        *ts = found_end + 1;
    }
    return false;
}

static const struct track_target *time_flow_end(const struct track_targets *targets, uint32_t flow,
                                                int column, int64_t *ts) {
    const struct store *store = targets->numbers.job->store;
    const uint32_t slice = store_get_row(store, TABLE_FLOW, column, flow);
    const uint32_t track = job_reference(store, TABLE_SLICE, SLICE_TRACK_ID, slice, TABLE_TRACK);
    return track != NO_ROW && targets->tracks[track].on_thread && find_own_time(store, slice, track, ts)
               ? &targets->tracks[track]
               : NULL;
}

static bool time_flow_from(const struct track_targets *targets, uint32_t flow, int64_t out_ts, int64_t in_ts,
                           struct flow_times *times) {
    times->out_ts = out_ts;
    times->out = time_flow_end(targets, flow, FLOW_SLICE_OUT, &times->out_ts);
    times->in_ts = MAX(times->out_ts, in_ts);
    times->in = times->out ? time_flow_end(targets, flow, FLOW_SLICE_IN, &times->in_ts) : NULL;
    return times->in;
}

/* The flow's own times are best; failing those, the earliest that will do. */
static void time_flows(struct track_targets *targets) {
    const struct store *store = targets->numbers.job->store;
    for (uint32_t flow = 0; flow < store_rows(store, TABLE_FLOW); flow++)
        if (!time_flow_from(targets, flow, store_get(store, TABLE_FLOW, FLOW_OUT_TS, flow),
                            store_get(store, TABLE_FLOW, FLOW_IN_TS, flow), &targets->flows[flow]))
            time_flow_from(targets, flow, INT64_MIN, INT64_MIN, &targets->flows[flow]);
}

bool track_targets_assign(struct track_targets *targets, const struct export_job *job,
                          struct track_target_rules rules) {
    const struct store *store = job->store;
    *targets = (struct track_targets){.rules = rules,
                                      .tracks = job_alloc_rows(job, TABLE_TRACK, sizeof *targets->tracks),
                                      .flows = job_alloc_rows(job, TABLE_FLOW, sizeof *targets->flows),
                                      .global_pid = CELL_NULL};
    bool *seated = job_alloc_rows(job, TABLE_THREAD, sizeof *seated);
    int64_t *first_tids = job_alloc_rows(job, TABLE_PROCESS, sizeof *first_tids);
    const bool ok = numbers_assign(&targets->numbers, job, rules.numbers) && targets->tracks &&
                    targets->flows && seated && first_tids;
    if (ok) {
        find_first_tids(&targets->numbers, first_tids);
        mark_flow_tracks(targets);
    }
    for (uint32_t track = 0; ok && track < store_rows(store, TABLE_TRACK); track++) {
        const uint32_t base = store_get_row(store, TABLE_TRACK, TRACK_OVERFLOW_OF, track);
        const uint32_t utid = job_reference(store, TABLE_TRACK, TRACK_UTID, track, TABLE_THREAD);
        if (base < track && targets->tracks[base].on_thread) {
            place_extra(targets, &targets->tracks[track], &targets->tracks[base]);
        } else if (!is_empty(track_rows(store, track))) {
            if (utid != NO_ROW)
                place_on_thread(targets, track, utid, seated);
            else
                place_in_process(targets, track, first_tids);
        }
    }
    if (ok)
        time_flows(targets);
    job_free_rows(job, TABLE_THREAD, seated, sizeof *seated);
    job_free_rows(job, TABLE_PROCESS, first_tids, sizeof *first_tids);
    return ok && !targets->numbers.failed && count_confused_threads(targets);
}

void track_targets_free(struct track_targets *targets) {
    job_free_rows(targets->numbers.job, TABLE_TRACK, targets->tracks, sizeof *targets->tracks);
    job_free_rows(targets->numbers.job, TABLE_FLOW, targets->flows, sizeof *targets->flows);
    numbers_free(&targets->numbers);
}
