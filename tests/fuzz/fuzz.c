/* See fuzz.h. */
#include "fuzz/fuzz.h"

#include "base/parallel.h"
#include "db/db.h"

#include <sqlite3.h>

enum {
    MAX_QUESTIONS = 20,
    MAX_SQL_HEAP_BYTES = 64 << 20
};

struct store *fuzz_sample_store(void) {
    static struct store *store;
    static const char *const paths[] = {WEFT_SOURCE_DIR "/tests/support/samples/events.json",
                                        WEFT_SOURCE_DIR "/tests/support/samples/kernel.txt"};
    if (store)
        return store;
    weft_error err;
    const weft_db_opts options = {.size = sizeof options, .flags = WEFT_DB_NO_CACHE};
    parallel_set_threads(1);
    sqlite3_hard_heap_limit64(MAX_SQL_HEAP_BYTES);
    fuzz_require(db_load(paths, COUNT_OF(paths), &options, &store, &err) == WEFT_OK, "the samples open");
    return store;
}

bool fuzz_has_run_long(void *questions) {
    return ++*(int *)questions > MAX_QUESTIONS;
}

char *fuzz_text(const uint8_t *data, size_t size) {
    char *text = strndup((const char *)data, size);
    fuzz_require(text, "there is memory");
    return text;
}
