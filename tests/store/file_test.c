/* The .weftdb file: what is written comes back, and no damage gives a crash or other cells. */
#include "support/support.h"

#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/parallel.h"
#include "store/file.h"
#include "store/file_layout.h"
#include "store/writer.h"

#define SMALL_ROWS 20
#define LARGE_ROWS (5 * CHUNK_ROWS + 7)

struct image {
    char *data;
    size_t bytes;
};

/* Slices whose columns have every width, with and without NULLs. */
static struct store *make_store(uint32_t rows, uint64_t seed) {
    struct store *store = store_create(0, NULL);
    struct table_writer writer;
    table_writer_open(&writer, store, TABLE_SLICE);
    for (uint32_t row = 0; row < rows; row++) {
        int64_t cells[SLICE_STORED];
        for (int i = 0; i < SLICE_STORED; i++) {
            static const int bits[] = {0, 7, 15, 31, 62};
            const bool null = i >= (int)COUNT_OF(bits) && random_below(&seed, 4) == 0;
            cells[i] = null ? CELL_NULL : (int64_t)random_below(&seed, (uint64_t)1 << bits[i % 5]) - 3;
        }
        table_writer_add(&writer, cells);
    }
    assert_true(table_writer_close(&writer));
    table_writer_open(&writer, store, TABLE_STRING_SLOT);
    table_writer_add(&writer, (int64_t[]){42});
    assert_true(table_writer_close(&writer));
    return store;
}

static weft_status save(struct store *store, const char *path) {
    struct output *output;
    weft_status status = output_open(path, &output, NULL);
    if (status == WEFT_OK)
        status = store_file_write(store, STORE_KEPT, TEXT("a note"), output, NULL);
    if (status == WEFT_OK)
        return output_commit(output, NULL);
    output_abort(output);
    return status;
}

static struct image make_image(uint32_t rows, uint64_t seed) {
    struct store *store = make_store(rows, seed);
    struct image image;
    assert_int_equal(save(store, test_path("image")), WEFT_OK);
    image.data = test_read_file(test_path("image"), &image.bytes);
    store_destroy(store);
    return image;
}

/* Gives NULL on failure. */
static struct store *map(const char *path, weft_error *err) {
    struct store *store = store_create(0, NULL);
    struct input *input = NULL;
    if (!store || input_open(path, &input, err) != WEFT_OK || store_file_map(store, input, err) != WEFT_OK) {
        store_destroy(store);
        store = NULL;
    }
    input_close(input);
    return store;
}

static struct store *map_image(struct image image, weft_error *err) {
    return map(test_write_bytes("copy", image.data, image.bytes), err);
}

static uint64_t digest(const struct store *store) {
    uint64_t sum = 0;
    for (int id = 0; id < TABLE_COUNT; id++)
        for (int i = 0; i < schema_table(id)->stored_count; i++)
            for (uint32_t row = 0; row < store_rows(store, id); row++)
                sum = hash_pair(sum, (uint64_t)store_get(store, id, i, row));
    return sum;
}

static struct store_trailer *trailer_of(struct image image) {
    return (void *)(image.data + image.bytes - sizeof(struct store_trailer));
}

static struct store_entry *entry_of(struct image image, const char *table, const char *column) {
    struct store_entry *entry = (void *)(image.data + trailer_of(image)->directory);
    while (strcmp(entry->table, table) != 0 || strcmp(entry->column, column) != 0)
        entry++;
    return entry;
}

static void seal_directory(struct image image) {
    struct store_trailer *trailer = trailer_of(image);
    const char *directory = image.data + trailer->directory;
    trailer->checksum =
        hash_bytes(directory, (size_t)((char *)&trailer->checksum - directory), STORE_VERSION);
}

static void cells_come_back(void **state) {
    (void)state;
    const uint32_t sizes[] = {0, 1, CHUNK_ROWS, LARGE_ROWS};
    for (size_t i = 0; i < COUNT_OF(sizes) * 2; i++) {
        const char *path = test_path(i % 2 ? "a.weftdb.zst" : "a.weftdb");
        struct store *original = make_store(sizes[i / 2], i);
        assert_int_equal(save(original, path), WEFT_OK);
        struct store *mapped = map(path, NULL);
        assert_int_equal(store_rows(mapped, TABLE_SLICE), sizes[i / 2]);
        assert_int_equal(digest(mapped), digest(original));
        assert_true(mapped->tables[TABLE_STRING_SLOT].built);
        assert_true(text_equal(store_file_note(mapped), TEXT("a note")));
        assert_int_equal(store_check(mapped, NULL), WEFT_OK);
        store_destroy(mapped);
        store_destroy(original);
    }
}

static void a_copy_has_the_same_bytes_and_the_size_is_foretold(void **state) {
    (void)state;
    const struct image image = make_image(LARGE_ROWS, 1);
    struct store *mapped = map_image(image, NULL);
    size_t bytes;
    assert_int_equal(save(mapped, test_path("again")), WEFT_OK);
    assert_memory_equal(test_read_file(test_path("again"), &bytes), image.data, image.bytes);
    assert_int_equal(bytes, image.bytes);
    assert_in_range(store_file_bytes(mapped), bytes - 100, bytes);
    store_destroy(mapped);
}

static void every_changed_byte_is_an_error_or_harmless(void **state) {
    (void)state;
    const struct image image = make_image(SMALL_ROWS, 2);
    struct store *store = map_image(image, NULL);
    const uint64_t expected = digest(store);
    store_destroy(store);
    size_t harmless = 0;
    /* The directory is long, and has one checksum: a sample of its bytes will do. */
    for (size_t at = 0;
         at<image.bytes; at += at> trailer_of(image)->directory && at + 200 < image.bytes ? 37 : 1) {
        const char bit = (char)(1 << at % 8);
        image.data[at] = (char)(image.data[at] ^ bit);
        store = map_image(image, NULL);
        image.data[at] = (char)(image.data[at] ^ bit);
        if (!store)
            continue;
        const uint64_t found = digest(store);
        if (store_check(store, NULL) == WEFT_OK) {
            assert_int_equal(found, expected);
            harmless++;
        }
        store_destroy(store);
    }
    assert_in_range(harmless, 1, 16); /* The padding. */
}

static void every_cut_is_an_error(void **state) {
    (void)state;
    const struct image image = make_image(SMALL_ROWS, 3);
    const char *path = test_write_bytes("cut", image.data, image.bytes);
    for (size_t bytes = image.bytes - 1; bytes >= STORE_MAGIC_BYTES; bytes--) {
        weft_error err;
        assert_int_equal(truncate(path, (off_t)bytes), 0);
        assert_null(map(path, &err));
        assert_contains(err.cause, "cut short");
    }
}

static void a_newer_version_is_refused_by_name(void **state) {
    (void)state;
    const struct image image = make_image(SMALL_ROWS, 4);
    weft_error err;
    image.data[offsetof(struct store_header, version)] = 7;
    assert_null(map_image(image, &err));
    assert_contains(err.cause, "format version 7, from a newer Weft");
}

static void damage_costs_only_the_queries_that_touch_it(void **state) {
    (void)state;
    const struct image image = make_image(LARGE_ROWS, 5);
    const struct chunk *chunks = (void *)(image.data + entry_of(image, "slice", "dur")->descriptors);
    image.data[chunks[3].offset] ^= 1;
    struct store *store = map_image(image, NULL);
    assert_int_not_equal(store_get(store, TABLE_SLICE, SLICE_DUR, 0), CELL_NULL);
    assert_int_equal(store_check(store, NULL), WEFT_OK);
    assert_int_equal(save(store, test_path("laundered")), WEFT_ERR_FORMAT);
    assert_int_equal(access(test_path("laundered"), F_OK), -1);
    assert_int_equal(store_get(store, TABLE_SLICE, SLICE_DUR, 3 * CHUNK_ROWS), CELL_NULL);
    store_destroy(store);
}

static void assert_damaged(struct image image) {
    struct store *store = map_image(image, NULL);
    digest(store);
    assert_int_equal(store_check(store, NULL), WEFT_ERR_FORMAT);
    store_destroy(store);
}

static void chunks_hold_only_in_their_own_place_and_store(void **state) {
    (void)state;
    struct image image = make_image(LARGE_ROWS, 6);
    struct chunk *chunks = (void *)(image.data + entry_of(image, "slice", "dur")->descriptors);
    chunks[0] = chunks[1];
    assert_damaged(image);

    image = make_image(LARGE_ROWS, 6);
    const struct image other = make_image(LARGE_ROWS, 7);
    assert_int_equal(image.bytes, other.bytes);
    memcpy(image.data, other.data, trailer_of(other)->directory);
    assert_damaged(image);
}

static void a_right_checksum_does_not_excuse_a_wrong_size(void **state) {
    (void)state;
    const struct chunk faults[] = {{.offset = 16, .width = 8, .bytes = 8},
                                   {.offset = 16, .width = 3, .bytes = 60},
                                   {.offset = 17, .width = 2, .bytes = 40},
                                   {.offset = UINT64_MAX - 7}};
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        const struct image image = make_image(SMALL_ROWS, 8);
        const uint64_t position = entry_of(image, "slice", "dur")->descriptors;
        struct chunk chunk = faults[i];
        const uint64_t data_hash = hash_bytes(image.data + (chunk.bytes ? chunk.offset : 0), chunk.bytes, 0);
        chunk.checksum = store_chunk_checksum(chunk, data_hash, trailer_of(image)->identity, position);
        memcpy(image.data + position, &chunk, sizeof chunk);
        assert_damaged(image);
    }
    const struct image image = make_image(SMALL_ROWS, 8);
    entry_of(image, "slice", "ts")->rows = UINT32_MAX;
    seal_directory(image);
    assert_null(map_image(image, NULL));
}

static void other_releases_may_have_other_tables_and_columns(void **state) {
    (void)state;
    const struct image image = make_image(SMALL_ROWS, 9);
    entry_of(image, "slice", "dur")->column[0] = 'x';
    entry_of(image, "label", "name")->table[0] = 'x';
    entry_of(image, "string_slot", "string")->column[0] = 'x';
    seal_directory(image);
    struct store *store = map_image(image, NULL);
    assert_int_equal(store_get(store, TABLE_SLICE, SLICE_TS, 1), -3);
    assert_int_equal(store_get(store, TABLE_SLICE, SLICE_DUR, 1), CELL_NULL);
    assert_false(store->tables[TABLE_STRING_SLOT].built);
    assert_int_equal(store_check(store, NULL), WEFT_OK);
    store_destroy(store);
}

static void read_everything(void *store, size_t job, unsigned worker) {
    (void)job;
    (void)worker;
    digest(store);
}

static void a_file_cut_while_mapped_is_an_error(void **state) {
    (void)state;
    const struct image image = make_image(LARGE_ROWS, 10);
    const size_t sizes[] = {0, 5000, image.bytes / 2, image.bytes - 1};
    for (size_t i = 0; i < COUNT_OF(sizes) * 2; i++) {
        weft_error err;
        struct store *store = map_image(image, NULL);
        if (i % 2)
            parallel_for(4, read_everything, store);
        assert_int_equal(truncate(test_path("copy"), (off_t)sizes[i / 2]), 0);
        digest(store);
        assert_int_equal(store_check(store, &err), WEFT_ERR_IO);
        assert_contains(err.cause, "while it was open");
        store_destroy(store);
    }
}

static void a_file_overwritten_while_mapped_is_an_error(void **state) {
    (void)state;
    const struct image larger = make_image(LARGE_ROWS * 2, 11);
    struct store *store = map_image(make_image(LARGE_ROWS, 12), NULL);
    digest(store);
    FILE *file = fopen(test_path("copy"), "we");
    assert_int_equal(fwrite(larger.data, 1, larger.bytes, file), larger.bytes);
    assert_int_equal(fclose(file), 0);
    digest(store);
    assert_int_equal(store_check(store, NULL), WEFT_ERR_IO);
    store_destroy(store);
}

static void exit_with_42(int signal_number) {
    (void)signal_number;
    _exit(42);
}

static int status_after_own_bus_error(void (*handler)(int)) {
    const struct image image = make_image(SMALL_ROWS, 13);
    const pid_t child = fork();
    if (child == 0) {
        (void)signal(SIGBUS, handler);
        const volatile char *beyond = mmap(NULL, 1, PROT_READ, MAP_SHARED, memfd_create("empty", 0), 0);
        _exit(map_image(image, NULL) ? *beyond : 1);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    return WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
}

static void other_bus_errors_stay_the_programs_own(void **state) {
    (void)state;
    assert_int_equal(status_after_own_bus_error(SIG_DFL), -SIGBUS);
    assert_int_equal(status_after_own_bus_error(exit_with_42), 42);
}

static void each_allocation_may_fail(void **state) {
    (void)state;
    struct store *original = make_store(SMALL_ROWS, 14);
    const char *path = test_path("faults.weftdb.gz");
    for (size_t nth = 1, reached = 1; reached; nth++) {
        mem_fail_at(nth / 2 + 1, nth % 2);
        struct store *store = save(original, path) == WEFT_OK ? map(path, NULL) : NULL;
        reached = mem_fault_reached();
        mem_fail_at(0, false);
        assert_true(store ? digest(store) == digest(original) : reached);
        store_destroy(store);
    }
    store_destroy(original);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cells_come_back),
        cmocka_unit_test(a_copy_has_the_same_bytes_and_the_size_is_foretold),
        cmocka_unit_test(every_changed_byte_is_an_error_or_harmless),
        cmocka_unit_test(every_cut_is_an_error),
        cmocka_unit_test(a_newer_version_is_refused_by_name),
        cmocka_unit_test(damage_costs_only_the_queries_that_touch_it),
        cmocka_unit_test(chunks_hold_only_in_their_own_place_and_store),
        cmocka_unit_test(a_right_checksum_does_not_excuse_a_wrong_size),
        cmocka_unit_test(other_releases_may_have_other_tables_and_columns),
        cmocka_unit_test(a_file_cut_while_mapped_is_an_error),
        cmocka_unit_test(a_file_overwritten_while_mapped_is_an_error),
        cmocka_unit_test(other_bus_errors_stay_the_programs_own),
        cmocka_unit_test(each_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
