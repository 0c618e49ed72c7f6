#include "import/perf/threads.h"

#include "model/profile/profile.h"

struct kernel_site perf_site_of(struct model *model, const struct perf_origin *origin) {
    const int64_t pid = origin->pid < 0 ? PID_UNKNOWN : origin->pid;
    return (struct kernel_site){origin->ts, origin->cpu,
                                origin->tid < 0 ? REF_CURRENT
                                                : kernel_ref(model, origin->tid, pid, origin->comm)};
}

static uint32_t thread_of_origin(struct model *model, const struct perf_origin *origin) {
    if (origin->tid < 0)
        return origin->comm ? thread_of_name(model, process_of_name(model, origin->comm), origin->comm)
                            : NO_ROW;
    const uint32_t utid = origin->pid > 0
                              ? thread_of_pair(model, process_of_pid(model, origin->pid), origin->tid)
                              : thread_of_tid(model, origin->tid);
    if (origin->comm && origin->tid > 0 && model_ok(model))
        thread_at(model, utid)->name = origin->comm;
    return utid;
}

void perf_threads_add_sample(struct perf_threads *threads, const struct perf_origin *origin, uint32_t type,
                             uint32_t callsite, int64_t weight) {
    struct model *model = threads->model;
    if (origin->ts != CELL_NULL && origin->tid >= 0) {
        kernel_sample(model, perf_site_of(model, origin), type, callsite, weight, ARGS_NONE);
        return;
    }
    profile_add_sample(
        model, &(struct profile_sample){origin->ts, weight, type, callsite, thread_of_origin(model, origin),
                                        origin->cpu == CPU_UNKNOWN ? NO_ROW : origin->cpu, ARGS_NONE});
}

static void close_state(struct model *model, const struct perf_open_state *open, int64_t dur) {
    if (open->state)
        kernel_thread_state(model, open->utid, open->ts, dur, text_of(open->state), CPU_UNKNOWN,
                            (struct blocked_reason){0});
}

static void change_state(struct perf_threads *threads, const struct perf_origin *origin, const char *state) {
    uint32_t *index = map_slot(&threads->state_ids, (uint64_t)origin->tid, 0);
    if (index && *index == MAP_ABSENT && vec_push(&threads->states, (struct perf_open_state){0}))
        *index = (uint32_t)threads->states.count - 1;
    if (!model_require(threads->model, index && *index != MAP_ABSENT) ||
        !model_reach(threads->model, origin->ts))
        return;
    struct perf_open_state *open = &threads->states.items[*index];
    close_state(threads->model, open, MAX(origin->ts - open->ts, 0));
    *open = (struct perf_open_state){thread_of_origin(threads->model, origin), origin->ts, state};
}

void perf_threads_switch(struct perf_threads *threads, const struct perf_origin *origin, bool out,
                         bool preempted) {
    if (origin->ts == CELL_NULL || origin->tid < 0)
        model_count(threads->model, STAT_perf_record_skipped, 1);
    else if (origin->cpu == CPU_UNKNOWN)
        change_state(threads, origin, !out ? "Running" : preempted ? "R" : "S");
    else if (out)
        kernel_switch_out(threads->model, perf_site_of(threads->model, origin), preempted);
    else
        kernel_switch_in(threads->model, perf_site_of(threads->model, origin));
}

void perf_threads_exit(struct perf_threads *threads, const struct perf_origin *origin) {
    if (map_get(&threads->state_ids, (uint64_t)origin->tid, 0) != MAP_ABSENT)
        change_state(threads, origin, NULL);
    kernel_exit(threads->model, perf_site_of(threads->model, origin));
}

void perf_threads_finish(struct perf_threads *threads) {
    for (size_t i = 0; i < threads->states.count; i++)
        close_state(threads->model, &threads->states.items[i], -1);
    vec_free(&threads->states);
    map_free(&threads->state_ids);
}
