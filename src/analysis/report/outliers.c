/* Finds the slices that took far longer than their peers, and what sets each apart: the work inside it, an
 * argument, or time off the CPU. Only a few peers are read, so the cost does not grow with the trace. */
#include <math.h>

#include "analysis/arg_order.h"
#include "analysis/report/parts.h"
#include "analysis/timeline.h"
#include "base/map.h"
#include "store/args.h"

#define MIN_PEERS 5
#define TIMES_THE_MEDIAN 3
#define MIN_EXCESS_NS 10000
/* What is said to set a slice apart accounts for at least a third of its excess. */
#define EXPLAINED_DIVISOR 3
#define PEER_ROWS_READ 100000
#define ARGUMENTS_COMPARED 64

static int64_t excess_of(const struct summary_row *name) {
    return name->max_dur - name->p50_dur;
}

bool report_add_outliers(const struct report_maker *maker, const struct name_summary *names,
                         int64_t least_median) {
    for (size_t i = 0; i < names->rows.count; i++) {
        const struct summary_row *name = &names->rows.items[i];
        /* Where nothing went wrong, a slice that never ended was only cut off; it is listed as still open. */
        const bool cut_off =
            !maker->report->ended_badly && store_get(maker->store, TABLE_SLICE, SLICE_DUR, name->slowest) < 0;
        if (!cut_off && name->count >= MIN_PEERS && name->p50_dur >= least_median &&
            name->max_dur / TIMES_THE_MEDIAN >= name->p50_dur && excess_of(name) >= MIN_EXCESS_NS &&
            !vec_push(&maker->report->outliers, (struct report_outlier){.name = *name}))
            return false;
    }
    return true;
}

static int compare_outliers(const void *left, const void *right) {
    const struct summary_row *a = &((const struct report_outlier *)left)->name;
    const struct summary_row *b = &((const struct report_outlier *)right)->name;
    return excess_of(a) != excess_of(b) ? ORDER_OF(excess_of(b), excess_of(a))
                                        : ORDER_OF(a->slowest, b->slowest);
}

/* A slow slice makes its ancestors slow. That is one finding, told of the outermost that stands out. */
void report_choose_outliers(const struct report_maker *maker) {
    struct report *report = maker->report;
    struct report_outlier *outliers = report->outliers.items;
    scratch_sort(&report->outliers, compare_outliers);
    size_t kept = 0;
    for (size_t i = 0; i < MIN(report->outliers.count, maker->top * 16); i++) {
        const struct summary_row *name = &outliers[i].name;
        size_t at = 0;
        while (at < kept && !slice_encloses(maker->store, outliers[at].name.slowest, name->slowest) &&
               !slice_encloses(maker->store, name->slowest, outliers[at].name.slowest))
            at++;
        if (at == kept && kept < maker->top)
            outliers[kept++] = outliers[i];
        else if (at < kept && name->slowest < outliers[at].name.slowest &&
                 excess_of(name) >= excess_of(&outliers[at].name) / 2)
            outliers[at] = outliers[i];
    }
    report->outliers.count = kept;
}

/* ---- The work inside ---- */

/* The descendants of one name: in the outlier, and summed over the peers. */
struct descendant_sum {
    uint32_t longest;
    int64_t self_dur, count, peers_self_dur, peers_count;
};

struct descendant_sums {
    struct map index_of_name;
    VEC(struct descendant_sum) sums; /* The first is the slice's own time. */
};

static int64_t self_of(const struct store *store, uint32_t slice) {
    const int64_t self_dur = store_get(store, TABLE_SLICE, SLICE_SELF_DUR, slice);
    return MAX(self_dur, 0);
}

static bool read_outlier(const struct store *store, uint32_t outlier, struct descendant_sums *inside) {
    if (!vec_push(&inside->sums, (struct descendant_sum){outlier, self_of(store, outlier), 1, 0, 0}))
        return false;
    const struct rows below = store_slice_descendants(store, outlier);
    for (uint32_t slice = below.first; slice < below.end; slice++) {
        uint32_t *index =
            map_slot(&inside->index_of_name, (uint64_t)store_get(store, TABLE_SLICE, SLICE_NAME, slice), 0);
        if (!index ||
            (*index == MAP_ABSENT && !vec_push(&inside->sums, (struct descendant_sum){.longest = slice})))
            return false;
        *index = MIN(*index, (uint32_t)inside->sums.count - 1);
        struct descendant_sum *sum = &inside->sums.items[*index];
        sum->count++;
        sum->self_dur = time_add(sum->self_dur, self_of(store, slice));
        if (self_of(store, slice) > self_of(store, sum->longest))
            sum->longest = slice;
    }
    return true;
}

/* Returns how many of the peers it read. */
static int64_t read_peers(const struct store *store, const struct report_peers *peers,
                          struct descendant_sums *inside) {
    size_t read = 0;
    for (uint64_t rows = 0; read < peers->slices.count && rows < PEER_ROWS_READ; read++) {
        const uint32_t peer = peers->slices.items[read];
        const struct rows below = store_slice_descendants(store, peer);
        rows += below.end - below.first;
        for (uint32_t slice = peer; slice < MAX(below.end, peer + 1); slice++) {
            const uint64_t name = (uint64_t)store_get(store, TABLE_SLICE, SLICE_NAME, slice);
            const uint32_t index = slice == peer ? 0 : map_get(&inside->index_of_name, name, 0);
            if (index == MAP_ABSENT)
                continue;
            struct descendant_sum *sum = &inside->sums.items[index];
            sum->peers_count++;
            sum->peers_self_dur = time_add(sum->peers_self_dur, self_of(store, slice));
        }
    }
    return (int64_t)read;
}

static bool compare_insides(const struct store *store, struct report_outlier *outlier,
                            const struct report_peers *peers) {
    struct descendant_sums inside = {0};
    const bool ok = read_outlier(store, outlier->name.slowest, &inside);
    const int64_t read = ok ? read_peers(store, peers, &inside) : 0;
    int64_t to_beat = excess_of(&outlier->name) / EXPLAINED_DIVISOR;
    for (size_t i = 0; read && i < inside.sums.count; i++) {
        const struct descendant_sum *sum = &inside.sums.items[i];
        const int64_t usual = sum->peers_self_dur / read;
        if (sum->self_dur - usual <= to_beat)
            continue;
        to_beat = sum->self_dur - usual;
        outlier->inside.longest = sum->longest;
        outlier->inside.self_dur = sum->self_dur;
        outlier->inside.count = sum->count;
        outlier->inside.usual_self_dur = usual;
        outlier->inside.usual_count = (double)sum->peers_count / (double)read;
    }
    map_free(&inside.index_of_name);
    vec_free(&inside.sums);
    return ok;
}

/* ---- Arguments ---- */

/* How strongly a value differs from the peers' values, which are in order; 0 if it does not. One that is
 * merely another id or another path does not. */
static double oddness(const struct ordered_arg *own, const struct ordered_arg *values, size_t count,
                      size_t peers, uint32_t *usual) {
    *usual = NO_ROW;
    if (count == 0)
        return 1;
    size_t same = 0;
    size_t commonest = 0;
    for (size_t i = 0, run = 0; i < count; i++) {
        run = i && ordered_arg_compare(&values[i - 1], &values[i]) == 0 ? run + 1 : 1;
        same += ordered_arg_compare(own, &values[i]) == 0;
        if (run > commonest) {
            commonest = run;
            *usual = values[i].row;
        }
    }
    if (own->number > 0 && own->number > 2 * fabs(values[count - 1].number)) {
        *usual = values[count / 2].row;
        return 3 + log2(own->number / fmax(fabs(values[count / 2].number), 1) + 1);
    }
    return same * 20 <= peers && commonest >= 2 && commonest * 3 >= peers
               ? 2 + (double)commonest / (double)peers
               : 0;
}

static size_t read_values(const struct store *store, const struct report_peers *peers, uint32_t key,
                          struct ordered_arg *values) {
    const struct arg_query query = {{key}, 1};
    size_t count = 0;
    for (size_t i = 0; i < peers->slices.count; i++) {
        const int64_t set = store_get(store, TABLE_SLICE, SLICE_ARG_SET_ID, peers->slices.items[i]);
        const uint32_t row = args_find(store, set, &query);
        if (row != NO_ROW)
            values[count++] = ordered_arg_read(store, row);
    }
    qsort(values, count, sizeof *values, ordered_arg_compare);
    return count;
}

static bool compare_arguments(const struct store *store, struct report_outlier *outlier,
                              const struct report_peers *peers) {
    const struct rows own =
        store_set_args(store, store_get(store, TABLE_SLICE, SLICE_ARG_SET_ID, outlier->name.slowest));
    struct ordered_arg *values = mem_zeroed(peers->slices.count, sizeof *values);
    if (!values)
        return false;
    double oddest = 0;
    for (uint32_t row = own.first; row < own.end && row - own.first < ARGUMENTS_COMPARED; row++) {
        const struct ordered_arg argument = ordered_arg_read(store, row);
        uint32_t usual;
        const double odd = oddness(&argument, values, read_values(store, peers, argument.arg.key, values),
                                   peers->slices.count, &usual);
        if (odd > oddest) {
            oddest = odd;
            outlier->argument = row;
            outlier->usual_argument = usual;
        }
    }
    mem_free(values);
    return true;
}

/* ---- Time off the CPU ---- */

static int64_t off_cpu_dur(const struct store *store, uint32_t slice, int64_t *runnable_dur) {
    const struct interval time = slice_interval(store, slice);
    int64_t durs[TIMELINE_ACTIVITIES] = {0};
    const uint32_t utid = store_get_row(store, TABLE_SLICE, SLICE_UTID, slice);
    struct timeline_state_walk walk = timeline_walk_states(store, utid, time);
    for (struct timeline_state spell; timeline_next_state(&walk, &spell);)
        durs[spell.activity] += interval_length(spell.time);
    *runnable_dur = durs[TIMELINE_RUNNABLE];
    if (durs[TIMELINE_UNKNOWN] < interval_length(time))
        return durs[TIMELINE_RUNNABLE] + durs[TIMELINE_BLOCKED];
    const int64_t thread_dur = store_get(store, TABLE_SLICE, SLICE_THREAD_DUR, slice);
    *runnable_dur = CELL_NULL;
    return thread_dur < 0 || utid == NO_ROW ? 0 : time_between(thread_dur, interval_length(time));
}

static void compare_states(const struct store *store, struct report_outlier *outlier,
                           const struct report_peers *peers) {
    int64_t runnable_dur;
    int64_t usual = 0;
    for (size_t i = 0; i < peers->slices.count; i++)
        usual = time_add(usual, off_cpu_dur(store, peers->slices.items[i], &runnable_dur));
    usual /= (int64_t)peers->slices.count;
    const int64_t own = off_cpu_dur(store, outlier->name.slowest, &runnable_dur);
    if (own - usual > excess_of(&outlier->name) / EXPLAINED_DIVISOR) {
        outlier->off_cpu_dur = own;
        outlier->runnable_dur = runnable_dur;
        outlier->usual_off_cpu_dur = usual;
    }
}

bool report_explain_outlier(const struct store *store, struct report_outlier *outlier,
                            struct report_peers *peers) {
    outlier->inside.longest = outlier->argument = outlier->usual_argument = NO_ROW;
    size_t typical = 0;
    for (size_t i = 0; i < peers->slices.count; i++) {
        if (interval_length(slice_interval(store, peers->slices.items[i])) / 2 <= outlier->name.p50_dur)
            peers->slices.items[typical++] = peers->slices.items[i];
    }
    peers->slices.count = typical;
    if (!typical)
        return true;
    compare_states(store, outlier, peers);
    return compare_insides(store, outlier, peers) && compare_arguments(store, outlier, peers);
}
