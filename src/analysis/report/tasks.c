/* Queue and run times of tasks, by name and priority. */
#include "analysis/percentile.h"
#include "analysis/report/parts.h"
#include "base/map.h"

struct task_finder {
    VEC(uint32_t) group_of_task; /* NO_ROW for those that the filter leaves out. */
    VEC(int64_t) durs;           /* One column's cells, a group after another. */
    VEC(size_t) next;
};

static bool keeps_task(const struct report_maker *maker, uint32_t task) {
    const struct store *store = maker->store;
    const struct slice_filter *filter = maker->filter;
    return !maker->report->filtered ||
           (filter_keeps_thread(store, filter, store_get_row(store, TABLE_TASK, TASK_UTID, task)) &&
            filter_overlap(filter, store_get(store, TABLE_TASK, TASK_POST_TS, task),
                           store_get(store, TABLE_TASK, TASK_FINISH_TS, task)) >= 0);
}

static bool group_tasks(const struct report_maker *maker, struct task_finder *finder) {
    const struct store *store = maker->store;
    struct report *report = maker->report;
    struct map groups = {0};
    bool ok = true;
    for (uint32_t task = 0; ok && task < finder->group_of_task.count; task++) {
        finder->group_of_task.items[task] = NO_ROW;
        if (!keeps_task(maker, task))
            continue;
        uint32_t *group = map_slot(&groups, (uint64_t)store_get(store, TABLE_TASK, TASK_NAME, task),
                                   (uint64_t)store_get(store, TABLE_TASK, TASK_PRIORITY, task));
        ok =
            group && (*group != MAP_ABSENT || vec_push(&report->tasks, (struct report_tasks){.first = task}));
        if (ok) {
            *group = MIN(*group, (uint32_t)report->tasks.count - 1);
            report->tasks.items[*group].count++;
            finder->group_of_task.items[task] = *group;
        }
    }
    map_free(&groups);
    return ok;
}

static struct report_spread spread_of(int64_t *durs, size_t count) {
    struct report_spread spread = {0};
    for (size_t i = 0; i < count; i++) {
        spread.total = time_add(spread.total, durs[i]);
        spread.max = MAX(spread.max, durs[i]);
    }
    spread.p50 = percentile_select(durs, count, percentile_rank(count, 50));
    spread.p90 = percentile_select(durs, count, percentile_rank(count, 90));
    spread.p99 = percentile_select(durs, count, percentile_rank(count, 99));
    return spread;
}

static void measure_column(const struct report_maker *maker, struct task_finder *finder, int column) {
    struct report *report = maker->report;
    for (size_t group = 0, first = 0; group < report->tasks.count;
         first += (size_t)report->tasks.items[group++].count)
        finder->next.items[group] = first;
    for (uint32_t task = 0; task < finder->group_of_task.count; task++) {
        const int64_t dur = store_get(maker->store, TABLE_TASK, column, task);
        if (finder->group_of_task.items[task] != NO_ROW)
            finder->durs.items[finder->next.items[finder->group_of_task.items[task]]++] = MAX(dur, 0);
    }
    for (size_t group = 0; group < report->tasks.count; group++) {
        struct report_tasks *tasks = &report->tasks.items[group];
        *(column == TASK_QUEUE_DUR ? &tasks->queue : &tasks->run) =
            spread_of(finder->durs.items + finder->next.items[group] - tasks->count, (size_t)tasks->count);
    }
}

static int compare_tasks(const void *left, const void *right) {
    const struct report_tasks *a = left;
    const struct report_tasks *b = right;
    return a->queue.total != b->queue.total ? ORDER_OF(b->queue.total, a->queue.total)
                                            : ORDER_OF(a->first, b->first);
}

bool report_find_tasks(const struct report_maker *maker) {
    const struct store *store = maker->store;
    const uint32_t tasks = store_rows(store, TABLE_TASK);
    struct task_finder finder = {0};
    const bool ok = scratch_make(&finder.group_of_task, store, tasks) && group_tasks(maker, &finder) &&
                    scratch_make(&finder.durs, store, tasks) &&
                    scratch_make(&finder.next, store, maker->report->tasks.count);
    if (ok) {
        measure_column(maker, &finder, TASK_QUEUE_DUR);
        measure_column(maker, &finder, TASK_RUN_DUR);
        scratch_sort(&maker->report->tasks, compare_tasks);
    }
    vec_free(&finder.group_of_task);
    vec_free(&finder.durs);
    vec_free(&finder.next);
    return ok;
}
