/* Chooses the names whose tails matter, and has them explained. */
#include "analysis/report/parts.h"
#include "analysis/why/handoff.h"

#define MIN_SLICES 100
#define TIMES_THE_MEDIAN 2
#define MIN_EXCESS_NS 10000
#define MAX_TAILS 3
#define CANDIDATES_TRIED 64
/* A name matters if its slices last at least this fraction of all self time. */
#define LEAST_DIVISOR 100
#define BUDGET ((struct tail_budget){.slices = 200, .steps = 4000})

/* In proportion to the time that the slowest hundredth lose, without the sway of a lone outlier. */
static double loss_of(const struct summary_row *name) {
    return (double)(name->p99_dur - name->p50_dur) * (double)name->count;
}

static int compare_losses(const void *left, const void *right) {
    const struct summary_row *a = left;
    const struct summary_row *b = right;
    return loss_of(a) != loss_of(b) ? ORDER_OF(loss_of(b), loss_of(a)) : ORDER_OF(a->slowest, b->slowest);
}

static bool has_tail(const struct report_maker *maker, const struct summary_row *name) {
    if (name->count < MIN_SLICES || name->p99_dur / TIMES_THE_MEDIAN < name->p50_dur ||
        name->p99_dur - name->p50_dur < MIN_EXCESS_NS ||
        name->total_dur < maker->report->self_dur / LEAST_DIVISOR)
        return false;
    const struct rows below = store_slice_descendants(maker->store, name->slowest);
    return below.end - below.first <= BUDGET.steps;
}

/* Whether the slowest slice of `inner` lies in a slice of `outer`'s name. */
static bool is_inside(const struct store *store, const struct tally_name_grouping *names,
                      const struct summary_row *inner, const struct summary_row *outer) {
    for (uint32_t slice = inner->slowest; slice != NO_ROW; slice = slice_parent(store, slice)) {
        const uint32_t label = store_get_row(store, TABLE_SLICE, SLICE_LABEL, slice);
        if (label < names->group_of_label.count &&
            names->group_of_label.items[label] == names->group_of_label.items[outer->label])
            return true;
    }
    return false;
}

/* A child's tail is also its parent's. That is one finding, told of the outermost that shows it. */
static size_t choose(const struct store *store, const struct tally_name_grouping *names,
                     struct name_summary *candidates) {
    struct summary_row *rows = candidates->rows.items;
    size_t kept = 0;
    scratch_sort(&candidates->rows, compare_losses);
    for (size_t i = 0; i < MIN(candidates->rows.count, CANDIDATES_TRIED); i++) {
        size_t at = 0;
        while (at < kept && !is_inside(store, names, &rows[i], &rows[at]) &&
               !is_inside(store, names, &rows[at], &rows[i]))
            at++;
        if (at == kept && kept < MAX_TAILS)
            rows[kept++] = rows[i];
        else if (at < kept && is_inside(store, names, &rows[at], &rows[i]) &&
                 loss_of(&rows[i]) >= loss_of(&rows[at]) / 2)
            rows[at] = rows[i];
    }
    return kept;
}

bool report_find_tails(const struct report_maker *maker, const struct slice_scan *scan,
                       const struct tally_name_grouping *names, const struct name_summary *rows) {
    struct name_summary candidates = {0};
    struct why_tail tails[MAX_TAILS] = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < rows->rows.count; i++)
        ok = !has_tail(maker, &rows->rows.items[i]) || vec_push(&candidates.rows, rows->rows.items[i]);
    const size_t count = ok ? choose(maker->store, names, &candidates) : 0;
    for (size_t i = 0; i < count; i++) {
        const struct summary_row *name = &candidates.rows.items[i];
        tails[i] = (struct why_tail){.group = names->group_of_label.items[name->label],
                                     .count = name->count,
                                     .median_dur = name->p50_dur,
                                     .threshold_dur = name->p99_dur};
    }
    ok = ok && (!count || (handoff_prepare(maker->store, NULL) == WEFT_OK &&
                           why_compare_tails(scan, &names->grouping, BUDGET, tails, count)));
    for (size_t i = 0; i < count; i++) {
        ok = ok &&
             vec_push(&maker->report->tails, (struct report_tail){candidates.rows.items[i].label, tails[i]});
        if (!ok)
            why_tail_free(&tails[i]);
    }
    name_summary_free(&candidates);
    return ok;
}
