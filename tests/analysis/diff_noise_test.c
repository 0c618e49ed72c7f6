/* How often `diff --fail-above 5` is right, on seeded runs with the noise of real machines, five a side. */
#include <math.h>
#include <stdio.h>

#include "analysis/builder.h"
#include "analysis/diff/diff.h"
#include "support/support.h"

#define COMPARISONS 100
#define RUNS 5
#define NAMES 24
#define NAMES_A_STAGE 6
#define REQUESTS 40
#define NOTHING_PLANTED (-1)

/* Standard deviations of logarithms, and chances. */
struct noise {
    const char *machine;
    double pace;        /* Of a whole run. */
    double name;        /* Of one name in one run, as memory layout causes; names have 0.5 to 1.5 times it. */
    double slice;       /* Of one slice. */
    double interrupted; /* The chance that a slice takes up to twice as long. */
    double disturbed;   /* The chance that a whole run takes up to a third longer. */
};

static const struct noise quiet = {"a quiet machine", 0.005, 0.01, 0.05, 0.002, 0};
static const struct noise shared = {"a shared machine", 0.02, 0.01, 0.08, 0.005, 0.03};
static const struct noise wild = {"an overloaded machine", 0.08, 0.06, 0.3, 0.05, 0.15};

static double normal(uint64_t *random) {
    return sqrt(-2 * log(1 - random_unit(random))) * cos(2 * M_PI * random_unit(random));
}

static double stretch(uint64_t *random, double chance, double most) {
    return random_unit(random) < chance ? 1 + most * random_unit(random) : 1;
}

/* Each request has a few stages, and each stage calls the names that follow it. */
static struct store *make_run(const struct noise *noise, int planted, uint64_t *random) {
    struct builder builder = builder_start();
    const uint32_t track = builder_track(&builder, 100 + (int64_t)random_below(random, 30000));
    const double pace = exp(noise->pace * normal(random)) * stretch(random, noise->disturbed, 1.0 / 3);
    uint32_t labels[NAMES];
    double costs[NAMES];
    for (int name = 0; name < NAMES; name++) {
        char text[16];
        snprintf(text, sizeof text, "%d", name);
        labels[name] = builder_label(&builder, "app", text);
        costs[name] = 5000 * pow(1.3, name * 7 % NAMES) * pace * (name == planted ? 1.1 : 1) *
                      exp(noise->name * (0.5 + name % 5 / 4.0) * normal(random));
    }
    int64_t now = 0;
    for (int step = 0; step < REQUESTS * NAMES; step++) {
        const int name = step % NAMES;
        slice_begin(builder.model, track, now, (struct details){.label = labels[name]});
        now += llround(costs[name] * exp(noise->slice * normal(random)) *
                       stretch(random, noise->interrupted, 1));
        for (int ends = (name % NAMES_A_STAGE != 0) + ((name + 1) % NAMES_A_STAGE == 0); ends > 0; ends--)
            slice_end(builder.model, track, now, (struct details){0});
    }
    return builder_finish(&builder);
}

/* With nothing planted, whether it fails; otherwise whether the planted name fails and is ranked first. */
static bool raises_alarm(const struct noise *noise, int planted, uint64_t *random) {
    struct diff diff;
    diff_init(&diff);
    for (int run = 0; run < 2 * RUNS; run++) {
        struct store *store = make_run(noise, run < RUNS ? NOTHING_PLANTED : planted, random);
        assert_int_equal(diff_add_run(&diff, run < RUNS ? DIFF_BEFORE : DIFF_AFTER, store,
                                      &(struct slice_filter){0}, NULL),
                         WEFT_OK);
        store_destroy(store);
    }
    assert_int_equal(
        diff_conclude(&diff, &(struct diff_options){.metric = DIFF_SELF, .fail_above = 0.05}, NULL), WEFT_OK);
    const struct diff_entry *first = diff.names.ranking.items[0];
    const bool alarm = planted == NOTHING_PLANTED
                           ? diff.failures > 0
                           : first->fails && text_equal(first->name, text_of(test_format("%d", planted)));
    diff_free(&diff);
    return alarm;
}

static int count_alarms(const struct noise *noise, bool plant) {
    uint64_t random = 1 + plant;
    int alarms = 0;
    for (int i = 0; i < COMPARISONS; i++)
        alarms += raises_alarm(noise, plant ? i % NAMES : NOTHING_PLANTED, &random);
    printf("%s: %d %s in %d\n", noise->machine, alarms, plant ? "regressions caught" : "false alarms",
           COMPARISONS);
    return alarms;
}

static void equal_programs_seldom_fail(void **state) {
    (void)state;
    assert_in_range(count_alarms(&quiet, false), 0, 5);
    assert_in_range(count_alarms(&shared, false), 0, 5);
    assert_in_range(count_alarms(&wild, false), 0, 5);
}

static void a_regression_of_a_tenth_is_caught(void **state) {
    (void)state;
    assert_in_range(count_alarms(&quiet, true), 95, 100);
    assert_in_range(count_alarms(&shared, true), 95, 100);
}

static void quantiles_are_those_of_the_tables(void **state) {
    (void)state;
    assert_float_equal(student_quantile(0.025, 1), 12.706, 0.001);
    assert_float_equal(student_quantile(0.025, 2), 4.303, 0.001);
    assert_float_equal(student_quantile(0.025, 8), 2.306, 0.001);
    assert_float_equal(student_quantile(0.005, 9), 3.250, 0.001);
    assert_float_equal(student_quantile(0.0005, 120), 3.373, 0.001);
}

/* Whether, in one experiment where every series truly rises by 3%, all the intervals hold that. */
static bool intervals_hold(size_t series, size_t runs, double pace, uint64_t *random) {
    double values[40 * 2 * RUNS];
    struct diff_change estimates[40];
    for (size_t run = 0; run < 2 * runs; run++) {
        const double level = exp(pace * normal(random)) * (run < runs ? 1 : 1.03);
        for (size_t i = 0; i < series; i++)
            values[i * 2 * runs + run] = 1000 * level * exp(0.01 * (double)(1 + i % 4) * normal(random));
    }
    assert_true(diff_estimate_changes(
        &(struct diff_series){series, {runs, runs}, values, NULL, (double)series, false, 1}, estimates));
    bool hold = true;
    for (size_t i = 0; i < series; i++)
        hold &= estimates[i].low <= 0.03 && estimates[i].high >= 0.03;
    return hold;
}

static void intervals_hold_for_all_names_together(void **state) {
    (void)state;
    static const size_t series_counts[] = {1, 5, 40};
    uint64_t random = 3;
    for (size_t shape = 0; shape < 12; shape++) {
        int held = 0;
        for (int i = 0; i < 400; i++)
            held += intervals_hold(series_counts[shape % 3], shape / 3 % 2 ? RUNS : 3, shape / 6 ? 0.03 : 0,
                                   &random);
        assert_in_range(held, 367, 400); /* 95%, less three standard errors of this test. */
    }
}

/* One experiment of pairs on a machine whose speed wanders, in which the truth is a rise of 3%. Gives whether
 * the interval held that at every look, and the last interval's width. */
static bool pairs_hold(uint64_t *random, double *width) {
    static const size_t looks[] = {5, 8, 12, 18, 27};
    double runs[2][27];
    double speed = 0;
    for (size_t pair = 0; pair < 27; pair++) {
        speed += 0.05 * normal(random);
        for (int side = 0; side < 2; side++)
            runs[side][pair] = 1000 * exp(speed + 0.02 * normal(random)) * (side ? 1.03 : 1);
    }
    bool hold = true;
    for (size_t look = 0; look < COUNT_OF(looks); look++) {
        double values[2 * 27];
        struct diff_change change;
        memcpy(values, runs[0], looks[look] * sizeof *values);
        memcpy(values + looks[look], runs[1], looks[look] * sizeof *values);
        assert_true(diff_estimate_changes(
            &(struct diff_series){1, {looks[look], looks[look]}, values, NULL, 1, true, COUNT_OF(looks)},
            &change));
        hold &= change.low <= 0.03 && change.high >= 0.03;
        *width = change.high - change.low;
    }
    return hold;
}

static void pairs_see_through_drift_at_every_look(void **state) {
    (void)state;
    uint64_t random = 5;
    int held = 0;
    for (int i = 0; i < 1000; i++) {
        double width;
        held += pairs_hold(&random, &width);
        assert_true(width < 0.06);
    }
    assert_in_range(held, 940, 990);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(quantiles_are_those_of_the_tables),
                                       cmocka_unit_test(intervals_hold_for_all_names_together),
                                       cmocka_unit_test(pairs_see_through_drift_at_every_look),
                                       cmocka_unit_test(equal_programs_seldom_fail),
                                       cmocka_unit_test(a_regression_of_a_tenth_is_caught)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
