/* Finds the arguments that set a name's slow slices apart from its typical ones. Ids, times and other values
 * that merely differ from slice to slice must not be named, so a finding needs the two sides to lie well
 * apart. */
#include <math.h>

#include "analysis/arg_order.h"
#include "analysis/scratch.h"
#include "analysis/why/tail.h"

#define ARGUMENTS_READ 32
/* A value is named if this many more of the slow slices have it, and twice as many. */
#define MIN_SHARE_GAP 0.3
/* How unlikely it must be that so many slow slices have a value by chance. */
#define MAX_CHANCE 0.001

/* Those of slow slices are marked. */
typedef VEC(struct ordered_arg) value_list;

static bool read_side(const struct store *store, const struct tail_side *side, bool slow,
                      value_list *values) {
    for (size_t i = 0; i < side->slices.count; i++) {
        const struct rows rows =
            store_set_args(store, store_get(store, TABLE_SLICE, SLICE_ARG_SET_ID, side->slices.items[i]));
        for (uint32_t row = rows.first; row < MIN(rows.end, rows.first + ARGUMENTS_READ); row++) {
            struct ordered_arg value = ordered_arg_read(store, row);
            value.marked = slow;
            if (!vec_push(values, value))
                return false;
        }
    }
    return true;
}

/* The value that this many quarters of the side's slices lie below, if nearly all of them have a number. */
static const struct ordered_arg *quartile(const struct ordered_arg *values, size_t count, bool slow,
                                          size_t slices, size_t quarters) {
    const struct ordered_arg *found = NULL;
    size_t seen = 0;
    for (size_t i = 0; i < count && !isnan(values[i].number); i++) {
        if (values[i].marked == slow && seen++ == slices * quarters / 4)
            found = &values[i];
    }
    return seen >= slices - slices / 10 ? found : NULL;
}

static bool find_far_number(const struct why_tail *tail, const struct ordered_arg *values, size_t count,
                            struct tail_argument *out) {
    const struct ordered_arg *slow[3];
    const struct ordered_arg *typical[3];
    for (size_t i = 0; i < 3; i++) {
        slow[i] = quartile(values, count, true, tail->slow.slices.count, i + 1);
        typical[i] = quartile(values, count, false, tail->typical.slices.count, i + 1);
        if (!slow[i] || !typical[i])
            return false;
    }
    *out = (struct tail_argument){slow[1]->row, typical[1]->row, 1, 0};
    const bool larger = slow[0]->number > 2 * fabs(typical[2]->number);
    const bool smaller = tail->slow.slices.count >= 8 && typical[0]->number > 2 * fabs(slow[2]->number);
    return larger || smaller;
}

/* An upper bound, by Chernoff's, on the chance that a share this high is drawn from the typical one. */
static double chance_of(double slow_share, double typical_share, size_t slow_slices, size_t typical_slices) {
    const double usual = fmin(typical_share + 1 / (double)(typical_slices + 1), slow_share);
    const double rest = slow_share < 1 ? (1 - slow_share) * log((1 - slow_share) / (1 - usual)) : 0;
    return exp(-(double)slow_slices * (slow_share * log(slow_share / usual) + rest));
}

static bool find_common_value(const struct why_tail *tail, const struct ordered_arg *values, size_t count,
                              struct tail_argument *out) {
    *out = (struct tail_argument){NO_ROW, NO_ROW, 0, 0};
    for (size_t first = 0, end = 0; first < count; first = end) {
        size_t slow = 0;
        for (; end < count && ordered_arg_compare(&values[first], &values[end]) == 0; end++)
            slow += values[end].marked;
        const struct tail_argument candidate = {
            values[first].row, NO_ROW, (double)slow / (double)tail->slow.slices.count,
            (double)(end - first - slow) / (double)tail->typical.slices.count};
        const double gap = candidate.slow_share - candidate.typical_share;
        if (slow >= 2 && gap >= fmax(MIN_SHARE_GAP, candidate.typical_share) &&
            gap > out->slow_share - out->typical_share &&
            chance_of(candidate.slow_share, candidate.typical_share, tail->slow.slices.count,
                      tail->typical.slices.count) <= MAX_CHANCE)
            *out = candidate;
    }
    return out->slow_row != NO_ROW;
}

static int compare_arguments(const void *left, const void *right) {
    const struct tail_argument *a = left;
    const struct tail_argument *b = right;
    const int order = ORDER_OF(b->slow_share - b->typical_share, a->slow_share - a->typical_share);
    return order ? order : ORDER_OF(a->slow_row, b->slow_row);
}

bool why_compare_arguments(const struct store *store, struct why_tail *tail) {
    if (!tail->slow.slices.count || !tail->typical.slices.count)
        return true;
    value_list values = {0};
    bool ok =
        read_side(store, &tail->slow, true, &values) && read_side(store, &tail->typical, false, &values);
    scratch_sort(&values, ordered_arg_compare);
    for (size_t first = 0, end = 0; ok && first < values.count; first = end) {
        while (end < values.count && values.items[end].arg.key == values.items[first].arg.key)
            end++;
        struct tail_argument argument;
        if (find_far_number(tail, values.items + first, end - first, &argument) ||
            find_common_value(tail, values.items + first, end - first, &argument))
            ok = vec_push(&tail->arguments, argument);
    }
    scratch_sort(&tail->arguments, compare_arguments);
    vec_free(&values);
    return ok;
}
