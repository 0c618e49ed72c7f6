/* Each format's sample, read while things go wrong: a cut at every byte, a failure of every allocation,
 * and seeded damage. The result is a clear error or a counted loss; the sanitizer build adds leaks and
 * stray accesses to what is checked. */
#include "support/inspect.h"
#include "support/support.h"

#include "base/mem.h"
#include "base/parallel.h"

#include <string.h>

/* Rings and stores are mostly zeros. A cut inside a run of them is like the cut at its start. */
enum {
    ZERO_RUN_BYTES = 8,
    DAMAGED_COPIES = 60
};

static const struct sample {
    const char *ending;
    /* Without an end mark, a cut between two records goes unnoticed; in text, so does one that leaves a
     * shorter but valid last line. */
    size_t max_unnoticed_percent;
    /* Queries and writers allocate alike for every format, so only some samples go on to them. */
    enum inspect_reach allocation_reach;
} samples[] = {
    {"json", 0, INSPECT_TABLES},
    {"json.gz", 0, INSPECT_TABLES},
    {"json.zst", 0, INSPECT_TABLES},
    {"pftrace", 10, INSPECT_EVERYTHING},
    {"fxt", 10, INSPECT_TABLES},
    {"txt", 30, INSPECT_TABLES},
    {"weft", 0, INSPECT_TABLES},
    {"stream", 0, INSPECT_TABLES},
    {"ring", 0, INSPECT_TABLES},
    {"weftdb", 0, INSPECT_EVERYTHING},
    {"dat", 0, INSPECT_TABLES},
    {"perf", 0, INSPECT_TABLES},
    {"perf-pipe", 10, INSPECT_TABLES},
    {"perf-script", 90, INSPECT_TABLES},
    {"otlp-json", 0, INSPECT_EVERYTHING},
    {"otlp", 2, INSPECT_TABLES},
    {"jaeger", 0, INSPECT_TABLES},
    {"pprof", 0, INSPECT_EVERYTHING},
    {"cpuprofile", 0, INSPECT_TABLES},
    {"speedscope", 0, INSPECT_TABLES},
    {"folded", 30, INSPECT_TABLES},
    {"samples.json", 0, INSPECT_TABLES},
    {"samples.pftrace", 10, INSPECT_TABLES},
    {"ninja", 30, INSPECT_TABLES},
    {"zip", 0, INSPECT_TABLES},
    {"tar", 0, INSPECT_TABLES},
};

struct loaded {
    const struct sample *sample;
    char *bytes;
    size_t length;
    struct inspection whole;
};

static struct loaded load(const struct sample *sample, enum inspect_reach reach) {
    struct loaded file = {.sample = sample};
    file.bytes = test_read_file(test_path(test_format("sample.%s", sample->ending)), &file.length);
    file.whole = inspect_trace(file.bytes, file.length, reach);
    if (file.whole.status != WEFT_OK || file.whole.broken || file.whole.slices + file.whole.samples == 0 ||
        file.whole.reports_loss)
        fail_msg("the %s sample does not read cleanly: %s", sample->ending, file.whole.err.cause);
    return file;
}

static void require(bool holds, const struct loaded *file, const char *fault, size_t at,
                    const char *promise) {
    if (!holds)
        fail_msg("%s, %s %zu: it is not true that %s", file->sample->ending, fault, at, promise);
}

static bool in_zero_run(const struct loaded *file, size_t at) {
    static const char zeros[ZERO_RUN_BYTES];
    return at >= ZERO_RUN_BYTES && memcmp(file->bytes + at - ZERO_RUN_BYTES, zeros, ZERO_RUN_BYTES) == 0;
}

static void cut_everywhere(const struct loaded *file) {
    size_t unnoticed = 0;
    for (size_t at = 0; at < file->length; at += test_sweep_step()) {
        if (in_zero_run(file, at) && at % 4096 != 0)
            continue;
        const struct inspection cut = inspect_trace(file->bytes, at, INSPECT_TABLES);
        require(!cut.broken, file, "cut at", at, cut.broken);
        if (cut.status != WEFT_OK) {
            require(cut.status == WEFT_ERR_FORMAT, file, "cut at", at, "the error blames the input");
            require(cut.err.file[0], file, "cut at", at, "the error names the file");
            continue;
        }
        require(cut.slices <= file->whole.slices, file, "cut at", at, "no slice is invented");
        unnoticed += !cut.reports_loss && cut.digest != file->whole.digest;
        require(100 * unnoticed <= file->sample->max_unnoticed_percent * file->length, file, "cut at", at,
                "the loss is counted");
    }
}

static void test_a_cut_at_every_byte(void **state) {
    const struct loaded file = load(*state, INSPECT_TABLES);
    cut_everywhere(&file);
}

/* Returns whether there was an nth allocation. */
static bool fail_allocation(const struct loaded *file, size_t nth, bool for_good) {
    mem_fail_at(nth, for_good);
    const struct inspection result = inspect_trace(file->bytes, file->length, file->sample->allocation_reach);
    const bool reached = mem_fault_reached();
    mem_fail_at(0, false);

    const char *fault = for_good ? "no allocations from" : "failed allocation";
    require(!result.broken, file, fault, nth, result.broken);
    if (result.status == WEFT_OK)
        require(result.digest == file->whole.digest, file, fault, nth, "success gives the whole answer");
    else if (result.status != WEFT_ERR_NOMEM)
        require(false, file, fault, nth,
                test_format("\"%s\" is reported as lack of memory", result.err.cause));
    return reached;
}

static void test_a_failure_of_every_allocation(void **state) {
    const struct sample *sample = *state;
    const struct loaded file = load(sample, sample->allocation_reach);
    size_t nth = 1;
    while (fail_allocation(&file, nth, false) && fail_allocation(&file, nth, true))
        nth++;
    assert_true(nth > 10);
}

/* Overwrites a few bytes where there is content, as a failing disk or a stray pointer would. */
static void damage(const struct loaded *file, char *copy, uint64_t *random) {
    static const unsigned char extremes[] = {0, 1, 0x7f, 0x80, 0xff};
    for (uint64_t left = 1 + random_below(random, 4); left > 0;) {
        const size_t at = random_below(random, file->length);
        if (in_zero_run(file, at))
            continue;
        const uint64_t bits = random_next(random);
        copy[at] = (char)(bits & 1 ? extremes[(bits >> 8) % sizeof extremes] : bits >> 8);
        left--;
    }
}

static void test_seeded_damage(void **state) {
    const struct loaded file = load(*state, INSPECT_EVERYTHING);
    char *copy = test_read_file(test_path(test_format("sample.%s", file.sample->ending)), NULL);
    for (uint64_t seed = 0; seed < DAMAGED_COPIES; seed++) {
        uint64_t random = seed;
        memcpy(copy, file.bytes, file.length);
        damage(&file, copy, &random);
        const struct inspection result = inspect_trace(copy, file.length, INSPECT_EVERYTHING);
        require(!result.broken, &file, "damage with seed", seed, result.broken);
        if (result.status == WEFT_OK && strcmp(file.sample->ending, "weftdb") == 0)
            require(result.digest == file.whole.digest, &file, "damage with seed", seed, "answers are right");
    }
}

/* An argument selects tests by a pattern, such as "fxt*". */
int main(int argc, char **argv) {
    static const struct CMUnitTest kinds[] = {
        cmocka_unit_test(test_a_cut_at_every_byte),
        cmocka_unit_test(test_a_failure_of_every_allocation),
        cmocka_unit_test(test_seeded_damage),
    };
    struct CMUnitTest tests[COUNT_OF(samples) * COUNT_OF(kinds)];
    for (size_t i = 0; i < COUNT_OF(tests); i++) {
        const struct sample *sample = &samples[i / COUNT_OF(kinds)];
        tests[i] = kinds[i % COUNT_OF(kinds)];
        tests[i].name = test_format("%s: %s", sample->ending, tests[i].name);
        tests[i].initial_state = (void *)sample;
    }
    const struct test_result made = test_shell("python3 -B tests/support/samples.py %s %s",
                                               test_quote(WEFT_BUILD_DIR), test_quote(test_path("")));
    if (made.status != 0) {
        print_error("%s", made.err);
        return 1;
    }
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    parallel_set_threads(1); /* So that the nth allocation is the same one each time. */
    return cmocka_run_group_tests(tests, NULL, NULL);
}
