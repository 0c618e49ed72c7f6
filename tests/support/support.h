/* What cmocka tests share: cmocka itself, scratch files, commands and queries. A helper that cannot do
 * its job fails the test. Every pointer that is returned stays valid until the program ends, and none
 * is to be freed. For the main thread only. */
#ifndef WEFT_TESTS_SUPPORT_H
#define WEFT_TESTS_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "bench/support/random.h"

#ifdef __cplusplus
extern "C" {
#endif

#include <cmocka.h>

const char *test_format(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* A path in this program's scratch folder, which is removed at exit. */
const char *test_path(const char *name);

/* These write a scratch file and return its path. */
const char *test_write_bytes(const char *name, const void *bytes, size_t length);
const char *test_write_text(const char *name, const char *text);

/* A whole file, with a zero byte after it. length may be NULL. */
char *test_read_file(const char *path, size_t *length);

struct test_result {
    int status; /* The exit status, or 128 + the signal. */
    const char *out;
    size_t out_bytes;
    const char *err;
};

/* Runs a shell command with empty input and the build folder first in PATH, so that `weft` is ours. */
struct test_result test_shell(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Quotes text as one word for the shell. */
const char *test_quote(const char *text);

/* The rows that `weft query` gives, as CSV without the header and without the last line break. */
const char *test_query(const char *trace, const char *sql);

/* The step for a loop over every byte or size: 1, but more under a sanitizer, where each turn is dear. */
size_t test_sweep_step(void);
/* For a long test that has nothing to show ThreadSanitizer. */
void test_skip_under_tsan(void);

#define assert_query(trace, sql, rows) assert_string_equal(test_query(trace, sql), rows)
#define assert_contains(text, part) test_check_contains(text, part, __FILE__, __LINE__)
void test_check_contains(const char *text, const char *part, const char *file, int line);

#ifdef __cplusplus
}
#endif
#endif
