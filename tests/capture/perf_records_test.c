/* perf's records decode to what was put in them, and a cut one is refused. */
#include "formats/perf/records.h"
#include "support/support.h"

struct built {
    uint64_t words[64];
    size_t count;
};

#define PAIR(low, high) ((uint64_t)(high) << 32 | (low))
#define BUILD(type, misc, ...)                                                                               \
    build(type, misc, (const uint64_t[]){__VA_ARGS__}, sizeof((const uint64_t[]){__VA_ARGS__}) / 8)

static struct built build(uint32_t type, uint16_t misc, const uint64_t *words, size_t count) {
    struct built built = {.count = count + 1};
    const struct perf_event_header header = {type, misc, (uint16_t)(8 * built.count)};
    memcpy(built.words, &header, sizeof header);
    memcpy(built.words + 1, words, 8 * count);
    return built;
}

static struct text bytes_of(const struct built *built) {
    return (struct text){(const char *)built->words, 8 * built->count};
}

static void assert_every_cut_is_refused(const struct perf_layout *layout, const struct built *whole) {
    struct perf_record record;
    for (size_t count = 0; count + 1 < whole->count; count++) {
        const struct built cut = build(PERF_RECORD_SAMPLE, 0, whole->words + 1, count);
        assert_false(perf_record_decode(layout, bytes_of(&cut), &record));
    }
}

static void a_sample_with_every_field(void **state) {
    (void)state;
    const struct perf_layout layout = {.sample_type = (PERF_SAMPLE_WEIGHT - 1) | PERF_SAMPLE_IDENTIFIER,
                                       .read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID |
                                                      PERF_FORMAT_TOTAL_TIME_ENABLED,
                                       .branch_sample_type = PERF_SAMPLE_BRANCH_HW_INDEX,
                                       .sample_regs_user = 0x180};
    const struct built built = BUILD(
        PERF_RECORD_SAMPLE, 0, 7, 0x401000, PAIR(10, 11), 5000, 0xadd, 7, 8, 3, 999, /* counts */ 2, 100, 1,
        7, 2, 9, /* callchain */ 2, 0x401000, 0x402000, /* raw */ PAIR(4, 0x77617200), /* branches */ 1, 0, 1,
        2, 3, /* registers */ PERF_SAMPLE_REGS_ABI_64, 0x7000, 0x401000, /* stack */ 16, 42, 0, 8);
    struct perf_record record;
    uint64_t id = 0;
    assert_true(perf_record_decode(&layout, bytes_of(&built), &record));
    assert_true(record.pid == 10 && record.tid == 11 && record.time == 5000 && record.cpu == 3);
    assert_true(record.sample.ip == 0x401000 && record.sample.address == 0xadd &&
                record.sample.period == 999);
    assert_int_equal(record.sample.counts.count, 6);
    assert_int_equal(perf_word_at(record.sample.callchain, 1), 0x402000);
    assert_memory_equal(record.sample.raw.data, "\0raw", 4);
    assert_int_equal(perf_word_at(record.sample.registers, 0), 0x7000);
    assert_true(record.sample.stack.length == 8 && record.sample.stack.data[0] == 42);
    assert_true(perf_record_event_id(&layout, bytes_of(&built), &id) && id == 7);
    assert_every_cut_is_refused(&layout, &built);
}

static void records_with_a_trailer(void **state) {
    (void)state;
    const struct perf_layout layout = {.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                                                      PERF_SAMPLE_ID | PERF_SAMPLE_CPU,
                                       .sample_id_all = true};
    struct perf_record record;
    uint64_t id = 0;
    struct built built = BUILD(PERF_RECORD_MMAP2, 0, PAIR(10, 11), 0x1000, 0x2000, 0x3000, 0, 77, 0,
                               PAIR(5, 2), 0x612f, PAIR(10, 11), 600, 9, 1);
    assert_true(perf_record_decode(&layout, bytes_of(&built), &record));
    assert_true(record.time == 600 && record.cpu == 1 && record.id == 9 && record.mapping.executable);
    assert_true(record.mapping.file_offset == 0x3000 && record.mapping.inode == 77);
    assert_string_equal(record.mapping.path.data, "/a");
    assert_true(perf_record_event_id(&layout, bytes_of(&built), &id) && id == 9);

    built.words[9] = UINT64_MAX; /* A path that runs into the trailer. */
    assert_false(perf_record_decode(&layout, bytes_of(&built), &record));

    built = BUILD(PERF_RECORD_FORK, 0, PAIR(20, 10), PAIR(21, 11), 700, PAIR(10, 11), 700, 9, 0);
    assert_true(perf_record_decode(&layout, bytes_of(&built), &record));
    assert_true(record.pid == 10 && record.tid == 11 && record.child.pid == 20 && record.child.tid == 21);

    built = BUILD(PERF_RECORD_SWITCH, PERF_RECORD_MISC_SWITCH_OUT, PAIR(10, 11), 800, 9, 0);
    assert_true(perf_record_decode(&layout, bytes_of(&built), &record));
    assert_true(record.context_switch.out && !record.context_switch.preempted && record.tid == 11);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_sample_with_every_field),
                                       cmocka_unit_test(records_with_a_trailer)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
