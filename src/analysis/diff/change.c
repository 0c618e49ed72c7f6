/* Runs are compared on a logarithmic scale, where a value is the sum of a series' level, the pace of its run
 * (a machine that is slow that minute slows everything), and the series' own noise.
 *
 *  - A run's pace is the median, over the series, of how far it lies from their levels. It is one source of
 *    error however many series there are, so only the series' own noise pays for multiple comparisons.
 *  - A few runs estimate a variance badly, so each series' is raised towards what the others show, as far as
 *    they agree (empirical Bayes, by the moments of log variances). It is never lowered.
 *  - Disturbances only add time, so one run in five may be set aside if it is far slower than the rest.
 *  - Where runs come in pairs, only the differences within pairs count, so a drift in the machine's speed is
 * no noise.
 *
 * A change is beyond the noise if its interval excludes zero, or if the series moved against the pace of its
 * own runs by more than its own noise allows. */
#include "analysis/diff/change.h"

#include <math.h>
#include <stdlib.h>

#include "base/mem.h"

#define INTERVAL_TAIL 0.025
#define PACE_TAIL 0.0125 /* Stricter, as paces are skewed and their slowest may have been set aside. */
#define AGAINST_PACE_TAIL 0.01
#define MIN_SERIES_TO_POOL 5
#define MAX_PRIOR_FREEDOM 24
#define MAX_FREEDOM 200
#define DISTURBED_DEVIATIONS 4.0
#define MAD_TO_DEVIATION 1.4826
#define NEGLIGIBLE 1e-9

/* Two samples compared. */
struct fit {
    double means[2];
    double variance;  /* Of one value, pooled. */
    double weight;    /* The variance of the means' difference, in units of that. */
    unsigned freedom; /* 0 if a side is empty too; its mean is then NAN. */
};

enum quantile_kind {
    QUANTILE_INTERVAL,
    QUANTILE_TYPICAL_WORST, /* The median of the largest of all the series' errors. */
    QUANTILE_AGAINST_PACE,
    QUANTILE_KINDS
};

struct change_estimator {
    const struct diff_series *table;
    size_t runs;
    double *scratch; /* Room for a number for each series. */
    bool *scales;    /* For each series: whether it is positive in every run, and varies. */
    struct fit *fits;
    size_t scaling;
    double paces[DIFF_MAX_RUNS];
    struct fit pace;
    double pace_margin;
    double prior_variance, prior_freedom;
    double quantiles[QUANTILE_KINDS][MAX_FREEDOM + 1]; /* 0 until needed. */
};

static int compare_reals(const void *left, const void *right) {
    const double a = *(const double *)left;
    const double b = *(const double *)right;
    return (a > b) - (a < b);
}

static double median_of(double *values, size_t count) {
    qsort(values, count, sizeof *values, compare_reals);
    return count ? (values[(count - 1) / 2] + values[count / 2]) / 2 : NAN;
}

static double quantile(struct change_estimator *estimator, enum quantile_kind kind, double freedom) {
    static const double tails[QUANTILE_KINDS] = {INTERVAL_TAIL, 0.5, AGAINST_PACE_TAIL};
    const unsigned whole = (unsigned)fmin(freedom, MAX_FREEDOM);
    double *known = &estimator->quantiles[kind][whole];
    if (*known == 0)
        *known = student_quantile(-expm1(log1p(-tails[kind]) / (fmax(estimator->table->tests, 1) *
                                                                MAX(estimator->table->looks, 1))),
                                  whole);
    return *known;
}

/* One series' values, without the missing ones, each side in order. */
struct sides {
    double values[DIFF_MAX_RUNS];
    size_t first[2], count[2];
    bool paired; /* Each pair has been moved to the same mean. */
};

static void sides_init(struct sides *sides, const struct diff_series *table, const double *values) {
    size_t kept = 0;
    sides->paired = false;
    for (int side = 0; side < 2; side++) {
        sides->first[side] = kept;
        for (size_t run = 0; run < table->runs[side]; run++, values++) {
            if (!isnan(*values))
                sides->values[kept++] = *values;
        }
        sides->count[side] = kept - sides->first[side];
        qsort(sides->values + sides->first[side], sides->count[side], sizeof *values, compare_reals);
    }
}

/* The same for logarithms, of which none is missing. */
static void sides_init_logs(struct sides *sides, const struct diff_series *table, const double *logs) {
    const size_t pairs =
        table->paired && table->runs[0] == table->runs[1] && table->runs[0] > 1 ? table->runs[0] : 0;
    double steady[DIFF_MAX_RUNS] = {0};
    double mean = 0;
    for (size_t run = 0; run < 2 * pairs; run++)
        mean += logs[run] / (double)(2 * pairs);
    for (size_t pair = 0; pair < pairs; pair++) {
        steady[pair] = mean + (logs[pair] - logs[pairs + pair]) / 2;
        steady[pairs + pair] = 2 * mean - steady[pair];
    }
    sides_init(sides, table, pairs ? steady : logs);
    sides->paired = pairs;
}

/* A standard deviation that a few wild values do not move. */
static double robust_deviation(struct sides *sides) {
    double distances[DIFF_MAX_RUNS];
    size_t count = 0;
    for (int side = 0; side < 2; side++) {
        double *values = sides->values + sides->first[side];
        const double median = median_of(values, sides->count[side]);
        for (size_t i = 0; i < sides->count[side]; i++) {
            if (2 * i + 1 != sides->count[side]) /* The median's own distance says nothing. */
                distances[count++] = fabs(values[i] - median);
        }
    }
    return count ? MAD_TO_DEVIATION * median_of(distances, count) : 0;
}

static void drop_disturbed(struct sides *sides, double least_deviation) {
    if (sides->paired) /* Half a pair cannot be set aside. */
        return;
    const double limit = DISTURBED_DEVIATIONS * fmax(robust_deviation(sides), least_deviation);
    for (int side = 0; side < 2; side++) {
        double *values = sides->values + sides->first[side];
        const double median = median_of(values, sides->count[side]);
        for (size_t spare = sides->count[side] / 5; spare && values[sides->count[side] - 1] > median + limit;
             spare--)
            sides->count[side]--;
    }
}

static struct fit fit_sides(const struct sides *sides) {
    struct fit fit = {{NAN, NAN}, 0, 0, 0};
    for (int side = 0; side < 2; side++) {
        const double *values = sides->values + sides->first[side];
        const size_t count = sides->count[side];
        if (!count)
            continue;
        double sum = 0;
        for (size_t i = 0; i < count; i++)
            sum += values[i] - values[0];
        fit.means[side] = values[0] + sum / (double)count;
        for (size_t i = 0; i < count; i++)
            fit.variance += (values[i] - fit.means[side]) * (values[i] - fit.means[side]);
        fit.weight += 1 / (double)count;
    }
    if (sides->count[0] && sides->count[1])
        fit.freedom = (unsigned)(sides->count[0] + sides->count[1] - 2);
    if (sides->paired) /* The two sides then mirror each other. */
        fit.freedom /= 2;
    fit.variance = fit.freedom ? fit.variance / fit.freedom : 0;
    return fit;
}

static const double *values_of(const struct change_estimator *estimator, size_t series) {
    return estimator->table->values + series * estimator->runs;
}

static void fit_plainly(struct change_estimator *estimator, size_t series) {
    struct sides sides;
    sides_init(&sides, estimator->table, values_of(estimator, series));
    estimator->fits[series] = fit_sides(&sides);
    estimator->scales[series] = sides.count[0] + sides.count[1] == estimator->runs && sides.values[0] > 0 &&
                                sides.values[sides.first[1]] > 0 && estimator->fits[series].variance > 0;
    estimator->scaling += estimator->scales[series];
}

static void find_paces(struct change_estimator *estimator) {
    for (size_t run = 0; run < estimator->runs; run++) {
        size_t count = 0;
        for (size_t series = 0; series < estimator->table->series; series++) {
            const double *means = estimator->fits[series].means;
            if (estimator->scales[series])
                estimator->scratch[count++] =
                    log(values_of(estimator, series)[run] / sqrt(means[0] * means[1]));
        }
        estimator->paces[run] = median_of(estimator->scratch, count);
    }
    struct sides sides;
    sides_init_logs(&sides, estimator->table, estimator->paces);
    drop_disturbed(&sides, 0);
    estimator->pace = fit_sides(&sides);
    estimator->pace_margin = student_quantile(PACE_TAIL / MAX(estimator->table->looks, 1),
                                              MIN(estimator->pace.freedom, MAX_FREEDOM)) *
                             sqrt(estimator->pace.variance * estimator->pace.weight);
}

static void read_residuals(const struct change_estimator *estimator, size_t series, struct sides *sides) {
    double residuals[DIFF_MAX_RUNS] = {0};
    for (size_t run = 0; run < estimator->runs; run++)
        residuals[run] = log(values_of(estimator, series)[run]) - estimator->paces[run];
    sides_init_logs(sides, estimator->table, residuals);
}

static void fit_residuals(struct change_estimator *estimator) {
    struct sides sides;
    size_t count = 0;
    for (size_t series = 0; series < estimator->table->series; series++) {
        if (estimator->scales[series]) {
            read_residuals(estimator, series, &sides);
            estimator->scratch[count++] = robust_deviation(&sides);
        }
    }
    const double typical_deviation = median_of(estimator->scratch, count);
    for (size_t series = 0; series < estimator->table->series; series++) {
        if (estimator->scales[series]) {
            read_residuals(estimator, series, &sides);
            drop_disturbed(&sides, typical_deviation);
            estimator->fits[series] = fit_sides(&sides);
        }
    }
}

/* The mean and the variance of log(s^2 / sigma^2) for an estimate with that freedom: from the asymptotic
 * series of digamma and trigamma, one step up so that they hold for a single degree too. */
static double log_variance_bias(double freedom) {
    const double x = freedom / 2 + 1;
    return log(x) - 1 / (2 * x) - 1 / (12 * x * x) - 1 / (x - 1) - log(x - 1);
}

static double log_variance_spread(double freedom) {
    const double x = freedom / 2 + 1;
    return 1 / x + 1 / (2 * x * x) + 1 / (6 * x * x * x) + 1 / ((x - 1) * (x - 1));
}

static void find_prior(struct change_estimator *estimator) {
    double count = 0;
    double sum = 0;
    double squares = 0;
    double sampling = 0;
    for (size_t series = 0; series < estimator->table->series; series++) {
        const struct fit *fit = &estimator->fits[series];
        if (!estimator->scales[series] || fit->variance < NEGLIGIBLE * NEGLIGIBLE)
            continue;
        const double value = log(fit->variance) - log_variance_bias(fit->freedom);
        count++;
        sum += value;
        squares += value * value;
        sampling += log_variance_spread(fit->freedom);
    }
    if (count < MIN_SERIES_TO_POOL)
        return;
    const double real_spread = (squares - sum * sum / count) / (count - 1) - sampling / count;
    const double most = fmin(MAX_PRIOR_FREEDOM, count * (double)(estimator->runs - 2) / 4);
    estimator->prior_freedom = real_spread > 0 ? fmin(1 + 2 / real_spread, most) : most;
    estimator->prior_variance = exp(sum / count + log_variance_bias(estimator->prior_freedom));
}

static int sign_beyond(double value, double margin) {
    return (value > margin + NEGLIGIBLE) - (value < -margin - NEGLIGIBLE);
}

static struct diff_change estimate_scaling(struct change_estimator *estimator, const struct fit *fit) {
    const double freedom = fit->freedom + estimator->prior_freedom;
    const double pooled =
        (fit->variance * fit->freedom + estimator->prior_variance * estimator->prior_freedom) / freedom;
    const double error = sqrt(fmax(fit->variance, pooled) * fit->weight);
    const double own_shift = fit->means[1] - fit->means[0];
    const double shift = own_shift + estimator->pace.means[1] - estimator->pace.means[0];

    /* The pace's error and the worst series' error are independent: their medians add, and how far they
     * may exceed those adds in squares. */
    const double typical = error * quantile(estimator, QUANTILE_TYPICAL_WORST, freedom);
    const double margin = typical + hypot(error * quantile(estimator, QUANTILE_INTERVAL, freedom) - typical,
                                          estimator->pace_margin);
    struct diff_change estimate = {exp(fit->means[0] + estimator->pace.means[0]),
                                   exp(fit->means[1] + estimator->pace.means[1]),
                                   expm1(shift),
                                   expm1(shift - margin),
                                   expm1(shift + margin),
                                   sign_beyond(shift, margin)};
    /* A series that stood still while the pace moved has not changed, so half of the move must be real. */
    const double own_margin = error * quantile(estimator, QUANTILE_AGAINST_PACE, freedom);
    if (!estimate.direction && sign_beyond(own_shift, own_margin) == sign_beyond(shift, fabs(own_shift) / 2))
        estimate.direction = sign_beyond(own_shift, own_margin);
    return estimate;
}

/* For a series that does not vary, or is 0 or missing in some runs; and for all with one run a side. */
static struct diff_change estimate_plainly(struct change_estimator *estimator, size_t series) {
    const struct fit *fit = &estimator->fits[series];
    const double before = fit->means[0];
    const double shift = fit->means[1] - before;
    struct diff_change estimate = {before, fit->means[1], shift == 0 ? 0 : shift / before, NAN, NAN, 0};
    if (fit->freedom) {
        const double margin =
            quantile(estimator, QUANTILE_INTERVAL, fit->freedom) * sqrt(fit->variance * fit->weight);
        estimate.direction = sign_beyond(shift, margin);
        if (before > 0) {
            estimate.low = fmax((shift - margin) / before, -1);
            estimate.high = (shift + margin) / before;
        }
    } else if (estimator->runs == 2) {
        const double *variances = estimator->table->least_variances;
        const double margin =
            variances ? quantile(estimator, QUANTILE_INTERVAL, MAX_FREEDOM) * sqrt(variances[series]) : 0;
        estimate.direction = sign_beyond(log1p(estimate.change), margin);
    }
    return estimate;
}

bool diff_estimate_changes(const struct diff_series *table, struct diff_change *estimates) {
    struct change_estimator estimator = {.table = table,
                                         .runs = table->runs[0] + table->runs[1],
                                         .scratch = mem_zeroed(table->series + 1, sizeof(double)),
                                         .scales = mem_zeroed(table->series + 1, sizeof(bool)),
                                         .fits = mem_zeroed(table->series + 1, sizeof(struct fit))};
    const bool ok = estimator.scratch && estimator.scales && estimator.fits;
    for (size_t series = 0; ok && series < table->series; series++)
        fit_plainly(&estimator, series);
    if (estimator.scaling >= MIN_SERIES_TO_POOL)
        find_paces(&estimator);
    if (estimator.scaling) {
        fit_residuals(&estimator);
        find_prior(&estimator);
    }
    for (size_t series = 0; ok && series < table->series; series++)
        estimates[series] = estimator.scales[series] ? estimate_scaling(&estimator, &estimator.fits[series])
                                                     : estimate_plainly(&estimator, series);
    mem_free(estimator.scratch);
    mem_free(estimator.scales);
    mem_free(estimator.fits);
    return ok;
}
