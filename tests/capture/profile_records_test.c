/* What the profile's writer writes is read back, also from a ring whose room for definitions is full; and no
 * damage to a block harms the importer. */
#include <stdio.h>
#include <sys/mman.h>

#include "capture/profile/writer.h"
#include "import/native/profile_records.h"
#include "support/support.h"

#define LONG_NAME_BYTES 5000

static void add_sample(struct profile_writer *writer, enum profile_sample_kind kind, int64_t ts,
                       const char *name) {
    const struct profile_arg arg = {"object", PROFILE_ARG_STRING, .string = name};
    const uint32_t callsite = profile_writer_label(writer, name), args = profile_writer_args(writer, &arg, 1);
    profile_writer_sample(writer, &(struct written_sample){kind, 7, 8, 1, ts, 100, callsite, args});
}

/* Saves what `fill` writes to a ring of the smallest size. */
static const char *record(void (*fill)(struct profile_writer *writer)) {
    struct ring ring = {0};
    const struct ring_options options = {
        .bytes = RING_MIN_BYTES, .policy = POLICY_RING, .tick_source = TICKS_MONOTONIC};
    assert_int_equal(ring_create(&ring, memfd_create("ring", MFD_CLOEXEC), &options), 0);
    struct symbols *symbols = symbols_create(NULL);
    struct kernel_writer blocks = {.ring = &ring};
    struct profile_writer *writer = profile_writer_create(&blocks, symbols, false);
    fill(writer);
    profile_writer_flush(writer);
    const char *path = test_path("profile.weft");
    assert_int_equal(snapshot_save(&ring, (struct snapshot_options){0}, path, NULL), 0);
    profile_writer_destroy(writer);
    symbols_destroy(symbols);
    ring_close(&ring);
    return path;
}

static void fill_with_waits(struct profile_writer *writer) {
    char name[LONG_NAME_BYTES + 1] = "";
    memset(name, 'n', LONG_NAME_BYTES);
    add_sample(writer, PROFILE_OPEN_WAIT, 1000, "ended");
    add_sample(writer, PROFILE_WAIT, 1000, "ended");
    add_sample(writer, PROFILE_CPU, 2000, name);
    add_sample(writer, PROFILE_OPEN_WAIT, 3000, "open");
    profile_writer_command(writer, 1000, 7, TEXT("/bin/app --flag"));
    profile_writer_exit(writer, 4000, 7, 3);
}

static void entries_are_read_back(void **state) {
    (void)state;
    const char *trace = record(fill_with_waits);
    assert_query(trace,
                 "select kind, ts, weight, length(callsite_stack(callsite_id)), "
                 "extract_arg(arg_set_id, 'unfinished') from sample order by ts",
                 "wait,1000,100,5,\ncpu,2000,100,5000,\nwait,3000,100,4,1");
    assert_query(trace, "select cmdline, exit_status from process where pid = 7", "/bin/app --flag,3");
}

static void fill_beyond_the_ring(struct profile_writer *writer) {
    for (int i = 0; i < 20000; i++) {
        char name[64];
        snprintf(name, sizeof name, "one_of_many_functions_with_a_long_name_%d", i % 2 ? i % 700 : 0);
        add_sample(writer, PROFILE_CPU, i, name);
        if (i % 10 == 0)
            profile_writer_flush(writer);
    }
}

static void a_full_ring_keeps_the_newest_with_their_names(void **state) {
    (void)state;
    const char *trace = record(fill_beyond_the_ring);
    assert_query(trace, "select count(*) from sample where ts >= 19700", "300");
    assert_query(trace, "select min(ts) > 10000 from sample", "1");
    assert_query(trace,
                 "select count(*) from sample where callsite_stack(callsite_id) is not "
                 "'one_of_many_functions_with_a_long_name_' || iif(ts % 2, ts % 700, 0)",
                 "0");
}

/* Returns whether the block was sound. */
static bool import_block(struct text block) {
    struct store *store = store_create(0, NULL);
    struct model *model = model_create(store);
    struct profile_records records = {0};
    model_begin_file(model, "block", "weft", 0);
    const bool is_sound = profile_records_import(&records, model, block);
    profile_records_finish(&records, model, 0, false);
    profile_records_free(&records);
    model_end_file(model);
    assert_int_equal(model_finish(model, NULL), WEFT_OK);
    model_destroy(model);
    store_destroy(store);
    return is_sound;
}

static void damage_is_survived(void **state) {
    (void)state;
    struct buffer definitions = {0};
    struct symbols *symbols = symbols_create(NULL);
    struct profile_writer *writer = profile_writer_create_apart(&definitions, symbols);
    const struct code_address frames[] = {{.address = 16}, {.address = 32}};
    profile_writer_key(writer, 1, profile_writer_callsite(writer, 0, frames, COUNT_OF(frames)));
    add_sample(writer, PROFILE_OPEN_WAIT, 1000, "f");
    add_sample(writer, PROFILE_CPU, 500, "g");
    profile_writer_command(writer, 1000, 7, TEXT("app x.c"));
    profile_writer_thread(writer, 1000, 7, 8, TEXT("t"));
    profile_writer_metadata(writer, &(struct profile_arg){"m", PROFILE_ARG_STRING, .string = "v"});
    profile_writer_flush(writer);
    char *block = definitions.data + 16; /* After the definition's head, the field's, and the length. */
    const size_t length = wire_word(block - 4);
    assert_true(import_block((struct text){block, length}));
    assert_false(import_block((struct text){block, length - 1}));
    for (size_t at = 0; at < length; at += test_sweep_step()) {
        const char sound = block[at], damaged[] = {0, (char)(sound + 1), (char)0xff};
        for (size_t i = 0; i < COUNT_OF(damaged); i++) {
            block[at] = damaged[i];
            (void)import_block((struct text){block, length});
        }
        block[at] = sound;
    }
    profile_writer_destroy(writer);
    symbols_destroy(symbols);
    buffer_free(&definitions);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(entries_are_read_back),
                                       cmocka_unit_test(a_full_ring_keeps_the_newest_with_their_names),
                                       cmocka_unit_test(damage_is_survived)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
