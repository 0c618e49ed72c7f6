/* Turns the runs' measurements into estimates, verdicts and a ranking. */
#include <math.h>

#include "analysis/diff/diff.h"
#include "analysis/diff/doubt.h"
#include "analysis/interval.h"
#include "analysis/scratch.h"

/* How much more a percentile of a sample varies than its mean, in variance, for a normal distribution. */
#define MEDIAN_VARIANCE 1.57
#define P99_VARIANCE 13.9
/* With one run a side, a sum that moves by less than this much of all self time may be one interruption. */
#define LONE_RUN_FLOOR 0.01
/* A function is compared if it has this share of some run, and can fail if its rise is this share of one. */
#define LEAST_FUNCTION_SHARE 0.005
#define LEAST_FAILING_SHARE 0.01
/* A function's change must exceed this many standard errors of sampling, whatever the runs show. */
#define SAMPLING_ERRORS 3.5

/* The squared coefficient of variation of one slice. */
static double relative_variance(const struct diff_measurement *measurement, enum diff_metric metric) {
    const double count = (double)measurement->values[DIFF_COUNT];
    metric = metric == DIFF_CPU ? DIFF_SELF : metric;
    const double sum = (double)measurement->values[metric == DIFF_SELF ? DIFF_SELF : DIFF_TOTAL];
    const double squares = metric == DIFF_SELF ? measurement->squares.self_dur : measurement->squares.dur;
    return count > 1 && sum > 0 ? fmax(squares * count / (sum * sum) - 1, 0) * count / (count - 1) : 0;
}

/* With one run a side, the spread of slices within the runs is the only noise that can be seen. A stack's
 * slices are taken to vary as those of its name do. */
static void find_least_variances(const struct diff *diff, const struct diff_entries *family,
                                 enum diff_metric metric, double *of_names, double *variances) {
    static const double factors[DIFF_METRICS] = {1, 1, 0, MEDIAN_VARIANCE, P99_VARIANCE, 1};
    for (size_t i = 0; i < diff->names.measurements.count; i++) {
        const struct diff_measurement *measurement = &diff->names.measurements.items[i];
        of_names[measurement->entry * 2 + measurement->run] = relative_variance(measurement, metric);
    }
    for (size_t i = 0; i < family->measurements.count; i++) {
        const struct diff_measurement *measurement = &family->measurements.items[i];
        const size_t name =
            family == &diff->names ? measurement->entry : family->entries.items[measurement->entry].of_name;
        if (!family->entries.items[measurement->entry].is_function)
            variances[measurement->entry] += factors[metric] * of_names[name * 2 + measurement->run] /
                                             (double)measurement->values[DIFF_COUNT];
    }
}

/* What a sum over that run comes to for the comparison. */
static double sum_in_run(const struct diff *diff, size_t run, int64_t sum) {
    return (double)sum / (double)MAX(diff->run_totals.items[run].requests, 1);
}

/* Runs may have come in any order. A table of series has those before, and then those after. */
static void find_columns(const struct diff *diff, size_t *columns) {
    size_t next[2] = {0, diff->runs[DIFF_BEFORE]};
    for (size_t run = 0; run < diff->run_totals.count; run++)
        columns[run] = next[diff->run_totals.items[run].side]++;
}

static bool is_measured(const struct diff *diff, const struct diff_entry *entry, enum diff_metric metric) {
    if (metric == DIFF_CPU)
        return diff->reads_cpu && !entry->is_span;
    return !entry->is_function || !diff_is_percentile(metric);
}

static bool estimate_metric(const struct diff *diff, const struct diff_entries *family,
                            enum diff_metric metric, double tests) {
    const size_t count = family->entries.count;
    const size_t runs = diff->run_totals.count;
    double *values = mem_zeroed(count * runs + 1, sizeof *values);
    double *variances = mem_zeroed(count + 1, sizeof *variances);
    double *of_names = mem_zeroed(diff->names.entries.count * 2 + 1, sizeof *of_names);
    struct diff_change *estimates = mem_zeroed(count + 1, sizeof *estimates);
    bool ok = values && variances && of_names && estimates;
    size_t columns[DIFF_MAX_RUNS] = {0};
    find_columns(diff, columns);
    for (size_t i = 0; ok && i < count * runs; i++)
        values[i] = diff_is_percentile(metric) || !is_measured(diff, &family->entries.items[i / runs], metric)
                        ? NAN
                        : 0;
    for (size_t i = 0; ok && i < family->measurements.count; i++) {
        const struct diff_measurement *measurement = &family->measurements.items[i];
        if (is_measured(diff, &family->entries.items[measurement->entry], metric))
            values[measurement->entry * runs + columns[measurement->run]] =
                diff_is_percentile(metric) ? (double)measurement->values[metric]
                                           : sum_in_run(diff, measurement->run, measurement->values[metric]);
    }
    if (ok && !diff_knows_noise(diff))
        find_least_variances(diff, family, metric, of_names, variances);
    const struct diff_series table = {count,
                                      {diff->runs[DIFF_BEFORE], diff->runs[DIFF_AFTER]},
                                      values,
                                      variances,
                                      tests,
                                      diff->options.paired,
                                      diff->options.looks};
    ok = ok && diff_estimate_changes(&table, estimates);
    for (size_t i = 0; ok && i < count; i++)
        family->entries.items[i].metrics[metric] = estimates[i];
    mem_free(values);
    mem_free(variances);
    mem_free(of_names);
    mem_free(estimates);
    return ok;
}

static bool estimate_totals(struct diff *diff) {
    struct diff_change *const changes[] = {&diff->wall, &diff->self, &diff->cpu, &diff->sampled};
    const bool known[] = {true, diff->has_slices || !diff->has_functions, diff->reads_cpu,
                          diff->has_functions};
    double values[DIFF_MAX_RUNS];
    size_t columns[DIFF_MAX_RUNS] = {0};
    find_columns(diff, columns);
    const struct diff_series table = {1,
                                      {diff->runs[DIFF_BEFORE], diff->runs[DIFF_AFTER]},
                                      values,
                                      NULL,
                                      1,
                                      diff->options.paired,
                                      diff->options.looks};
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        for (size_t run = 0; run < diff->run_totals.count; run++) {
            const struct diff_totals *totals = &diff->run_totals.items[run];
            const int64_t sums[] = {totals->wall_dur, totals->self_dur, totals->cpu_dur,
                                    totals->sampled_weight};
            values[columns[run]] = known[i] ? sum_in_run(diff, run, sums[i]) : NAN;
        }
        if (!diff_estimate_changes(&table, changes[i]))
            return false;
    }
    return true;
}

/* An entry that only one stack leads to is compared once, as a name. Stacks of functions are too many to
 * compare. */
static bool is_compared(const struct diff *diff, const struct diff_entry *entry) {
    if (entry->pattern_names)
        return diff_is_group(entry);
    if (entry->is_function)
        return entry->of_name == NO_ROW &&
               entry->shares[diff->options.metric == DIFF_TOTAL] >= LEAST_FUNCTION_SHARE;
    return entry->runs[DIFF_BEFORE] + entry->runs[DIFF_AFTER] > 0 &&
           (entry->of_name == NO_ROW || diff->names.entries.items[entry->of_name].stacks > 1);
}

/* The number of samples in a function varies by its square root, even between equal runs. */
static bool is_within_sampling_error(const struct diff *diff, const struct diff_change *weight) {
    const struct diff_totals *first = &diff->run_totals.items[0];
    const double period = (double)first->sampled_weight / (double)MAX(first->samples, 1);
    const double variance = period * (weight->before / (double)diff->runs[DIFF_BEFORE] +
                                      weight->after / (double)diff->runs[DIFF_AFTER]);
    return fabs(weight->after - weight->before) <= SAMPLING_ERRORS * sqrt(variance);
}

static bool fails(const struct diff *diff, const struct diff_entry *entry) {
    const struct diff_change *estimate = &entry->metrics[diff->options.metric];
    if (entry->direction <= 0 || isnan(diff->options.fail_above))
        return false;
    if (entry->is_function && entry->shift < LEAST_FAILING_SHARE * diff->sampled.before)
        return false;
    if (estimate->before > 0)
        return estimate->change > diff->options.fail_above;
    /* What rose from nothing is weighed against the whole run. A new stack may be only a moved call, and if
     * it is more than that, its name shows it. */
    return entry->of_name == NO_ROW &&
           entry->metrics[DIFF_SELF].after >
               diff->options.fail_above * (entry->is_function ? diff->sampled.before : diff->self.before);
}

static void judge(struct diff *diff, struct diff_entry *entry) {
    const struct diff_change *estimate = &entry->metrics[diff->options.metric];
    const struct diff_change *time =
        &entry->metrics[diff->options.metric == DIFF_SELF || diff->options.metric == DIFF_CPU
                            ? diff->options.metric
                            : DIFF_TOTAL];
    const bool one_sided = diff_is_new(entry) || diff_has_vanished(entry);
    entry->shift =
        (isnan(estimate->after) ? 0 : estimate->after) - (isnan(estimate->before) ? 0 : estimate->before);
    entry->direction = estimate->direction;
    if (one_sided && entry->metrics[DIFF_COUNT].direction && entry->shift != 0)
        entry->direction = entry->metrics[DIFF_COUNT].direction;
    if (fmax(time->before, time->after) < (double)diff->options.ignore_below)
        entry->direction = 0;
    if (entry->is_function && is_within_sampling_error(diff, time))
        entry->direction = 0;
    if (!diff_knows_noise(diff) && !entry->is_function &&
        (diff->options.metric <= DIFF_TOTAL || diff->options.metric == DIFF_CPU) &&
        fabs(entry->shift) < LONE_RUN_FLOOR * diff->self.before)
        entry->direction = 0;
    entry->fails = is_compared(diff, entry) && fails(diff, entry);
    diff->failures += entry->fails;
}

/* Failures; other changes beyond the noise, a thread's work before spans that wait for it; then the rest. */
static int rank_of(const struct diff_entry *entry) {
    return (entry->fails ? 0 : entry->direction ? 2 : 4) + entry->is_span;
}

static int compare_entries(const void *left, const void *right) {
    const struct diff_entry *a = *(const struct diff_entry *const *)left;
    const struct diff_entry *b = *(const struct diff_entry *const *)right;
    if (rank_of(a) != rank_of(b))
        return ORDER_OF(rank_of(a), rank_of(b));
    return fabs(a->shift) != fabs(b->shift) ? ORDER_OF(fabs(b->shift), fabs(a->shift)) : ORDER_OF(a, b);
}

static bool rank_family(struct diff *diff, struct diff_entries *family) {
    for (size_t i = 0; i < family->entries.count; i++) {
        if (is_compared(diff, &family->entries.items[i]) &&
            !vec_push(&family->ranking, &family->entries.items[i]))
            return false;
    }
    return true;
}

static bool conclude_family(struct diff *diff, struct diff_entries *family) {
    /* Names and stacks each get half of the chance of a false alarm. */
    const double tests = (double)family->ranking.count * (diff->stacks.ranking.count ? 2 : 1);
    for (int metric = 0; metric < DIFF_METRICS; metric++) {
        if (!estimate_metric(diff, family, (enum diff_metric)metric, tests))
            return false;
    }
    for (size_t i = 0; i < family->entries.count; i++)
        judge(diff, &family->entries.items[i]);
    scratch_sort(&family->ranking, compare_entries);
    return true;
}

static void blame_stacks(const struct diff *diff) {
    const struct diff_entry *stacks = diff->stacks.entries.items;
    for (uint32_t i = 0; i < diff->stacks.entries.count; i++) {
        struct diff_entry *name = &diff->names.entries.items[stacks[i].of_name];
        if (name->blamed == NO_ROW || (stacks[i].shift - stacks[name->blamed].shift) * name->shift > 0)
            name->blamed = i;
    }
}

weft_status diff_conclude(struct diff *diff, const struct diff_options *options, weft_error *err) {
    diff->options = *options;
    diff->names.ranking.count = diff->stacks.ranking.count = diff->failures = 0;
    if (diff->has_functions && !diff->has_slices && options->metric != DIFF_CPU &&
        options->metric > DIFF_TOTAL)
        return error_set(err, WEFT_ERR_ARG, NULL, -1, "functions can be compared only by self, total or cpu");
    if (!estimate_totals(diff) || !rank_family(diff, &diff->names) || !rank_family(diff, &diff->stacks) ||
        !conclude_family(diff, &diff->names) || !conclude_family(diff, &diff->stacks))
        return error_nomem(err);
    blame_stacks(diff);
    struct diff_change *whole = diff->options.metric == DIFF_CPU ? &diff->cpu : &diff->sampled;
    if (!diff_knows_noise(diff) && diff->has_functions && is_within_sampling_error(diff, whole))
        whole->direction = 0;
    diff->whole_fails = diff_whole(diff) && whole->direction > 0 && whole->change > options->fail_above;
    diff->failures += diff->whole_fails;
    diff_find_doubt(diff);
    return WEFT_OK;
}
