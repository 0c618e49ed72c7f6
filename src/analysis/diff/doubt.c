/* A gate passes only if the intervals rule out a rise beyond its limit. Otherwise this works out how many
 * more runs would, if they are like those so far: an interval narrows with the square root of their number.
 */
#include "analysis/diff/doubt.h"

#include <math.h>

#define RUNS_TO_START_WITH 5
#define TAIL 0.025
#define MAX_FREEDOM 200

/* An interval's half width with that many runs a side, in units of one run's noise. */
static double width_with(const struct diff *diff, double tests, size_t runs) {
    const size_t freedom = MIN(MAX((diff->options.paired ? 1 : 2) * (runs - 1), 1), MAX_FREEDOM);
    return student_quantile(TAIL / tests / MAX(diff->options.looks, 1), (unsigned)freedom) /
           sqrt((double)runs);
}

/* The interval must come to lie below the limit; or, if the estimate is above the limit, above zero. */
static size_t more_runs_for(const struct diff *diff, const struct diff_change *change, double tests) {
    const size_t runs = MIN(diff->runs[DIFF_BEFORE], diff->runs[DIFF_AFTER]);
    if (isnan(change->high))
        return runs < RUNS_TO_START_WITH ? RUNS_TO_START_WITH - runs : 1;
    const double shift = log1p(change->change);
    const double limit = log1p(diff->options.fail_above);
    const double allowed = (shift > limit ? shift : limit - shift) / (log1p(change->high) - shift) *
                           width_with(diff, tests, runs);
    for (size_t more = 1; runs + more <= DIFF_MAX_RUNS / 2; more += 1 + more / 10) {
        if (width_with(diff, tests, runs + more) < allowed)
            return more;
    }
    return DIFF_MAX_RUNS;
}

static bool consider(struct diff *diff, const struct diff_entry *entry, const struct diff_change *change) {
    if (!(change->before > 0) || (diff_knows_noise(diff) && !(change->high > diff->options.fail_above)))
        return false;
    const size_t more = more_runs_for(diff, change, entry ? (double)diff->names.ranking.count : 1);
    if (!diff->unsure || more > diff->doubt.more_runs)
        diff->doubt = (struct diff_doubt){entry, *change, more};
    diff->unsure = true;
    return true;
}

/* A function is not held against the gate on its own: the whole run stands for it, as a pattern does for its
 * names. */
static bool matters(const struct diff *diff, const struct diff_entry *entry) {
    const enum diff_metric metric = diff->options.metric;
    const struct diff_change *time =
        &entry->metrics[metric == DIFF_SELF || metric == DIFF_CPU ? metric : DIFF_TOTAL];
    const double whole = metric == DIFF_CPU ? diff->cpu.before : diff->self.before;
    return !entry->is_function && !diff_has_vanished(entry) && !diff_is_grouped(diff, entry) &&
           (!entry->pattern_names || diff_is_group(entry)) &&
           fmax(time->before, time->after) >=
               fmax(DIFF_DOUBT_LEAST_SHARE * whole, (double)diff->options.ignore_below);
}

void diff_find_doubt(struct diff *diff) {
    const bool is_open = !diff->failures && !isnan(diff->options.fail_above);
    diff->unsure = false;
    if (is_open && diff_whole(diff))
        consider(diff, NULL, diff_whole(diff));
    for (size_t i = 0; i < diff->names.entries.count; i++) {
        struct diff_entry *entry = &diff->names.entries.items[i];
        entry->unsure =
            is_open && matters(diff, entry) && consider(diff, entry, &entry->metrics[diff->options.metric]);
    }
}
