/* See support.h. Memory comes from malloc, so Weft's allocation hook never fails it. */
#include "support/support.h"

#include <errno.h>
#include <ftw.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* Everything that was handed out stays on this list, so that it does not count as a leak. */
struct kept {
    struct kept *next;
    _Alignas(max_align_t) char bytes[];
};

static struct kept *volatile kept_blocks;
static char scratch_folder[PATH_MAX];
static pid_t scratch_owner;

_Noreturn static void give_up(const char *what) {
    fail_msg("%s: %s", what, strerror(errno));
    abort(); /* Not reached: fail_msg jumps out of the test. */
}

static char *keep(size_t length) {
    struct kept *block = calloc(1, sizeof *block + length + 1);
    if (!block)
        give_up("calloc");
    block->next = kept_blocks;
    kept_blocks = block;
    return block->bytes;
}

static const char *format_list(const char *format, va_list arguments) {
    char *text;
    const int length = vasprintf(&text, format, arguments);
    if (length < 0)
        give_up("vasprintf");
    const char *copy = memcpy(keep((size_t)length), text, (size_t)length);
    free(text);
    return copy;
}

const char *test_format(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *text = format_list(format, arguments);
    va_end(arguments);
    return text;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place) {
    (void)status, (void)type, (void)place;
    return remove(path);
}

static void remove_scratch_folder(void) {
    if (getpid() == scratch_owner) /* A forked child leaves the folder to its parent. */
        nftw(scratch_folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

const char *test_path(const char *name) {
    if (!scratch_owner) {
        const char *parent = getenv("TMPDIR");
        snprintf(scratch_folder, sizeof scratch_folder, "%s/weft-test-XXXXXX", parent ? parent : "/tmp");
        if (!mkdtemp(scratch_folder))
            give_up(scratch_folder);
        scratch_owner = getpid();
        atexit(remove_scratch_folder);
    }
    return test_format("%s/%s", scratch_folder, name);
}

const char *test_write_bytes(const char *name, const void *bytes, size_t length) {
    const char *path = test_path(name);
    unlink(path); /* Some file systems flush a file that is truncated and written again. */
    FILE *file = fopen(path, "we");
    if (!file || (length > 0 && fwrite(bytes, 1, length, file) != length) || fclose(file) != 0)
        give_up(path);
    return path;
}

const char *test_write_text(const char *name, const char *text) {
    return test_write_bytes(name, text, strlen(text));
}

char *test_read_file(const char *path, size_t *length) {
    struct stat status;
    FILE *file = fopen(path, "re");
    if (!file || fstat(fileno(file), &status) != 0)
        give_up(path);
    char *bytes = keep((size_t)status.st_size);
    const size_t got = fread(bytes, 1, (size_t)status.st_size, file);
    fclose(file);
    if (length)
        *length = got;
    return bytes;
}

const char *test_quote(const char *text) {
    char *quoted = keep(strlen(text) * 4 + 2);
    char *at = quoted;
    *at++ = '\'';
    for (; *text; text++) {
        if (*text == '\'')
            at = stpcpy(at, "'\\''");
        else
            *at++ = *text;
    }
    *at = '\'';
    return quoted;
}

struct test_result test_shell(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *command = format_list(format, arguments);
    va_end(arguments);

    const char *out = test_write_text("shell.out", ""), *err = test_write_text("shell.err", "");
    const char *script = test_format("PATH=%s:$PATH; exec </dev/null >>%s 2>>%s; %s",
                                     test_quote(WEFT_BUILD_DIR), test_quote(out), test_quote(err), command);
    const char *const argv[] = {"sh", "-c", script, NULL};
    pid_t child;
    int status;
    errno = posix_spawnp(&child, argv[0], NULL, NULL, (char *const *)argv, environ);
    if (errno || waitpid(child, &status, 0) != child)
        give_up(command);

    struct test_result result = {.status =
                                     WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status)};
    result.out = test_read_file(out, &result.out_bytes);
    result.err = test_read_file(err, NULL);
    return result;
}

const char *test_query(const char *trace, const char *sql) {
    const struct test_result result =
        test_shell("weft query %s %s --format csv", test_quote(trace), test_quote(sql));
    if (result.status != 0)
        fail_msg("weft query %s \"%s\" ended with status %d: %s", trace, sql, result.status, result.err);
    const char *header_end = strchr(result.out, '\n');
    const char *rows = header_end ? header_end + 1 : "";
    const size_t length = strlen(rows);
    return test_format("%.*s", (int)(length - (length > 0 && rows[length - 1] == '\n')), rows);
}

static bool has_sanitizer(const char *name) {
    const char *sanitizers = getenv("WEFT_SANITIZE");
    return sanitizers && strstr(sanitizers, name);
}

size_t test_sweep_step(void) {
    return has_sanitizer("thread") ? 23 : has_sanitizer("address") ? 13 : 1;
}

void test_skip_under_tsan(void) {
    if (has_sanitizer("thread"))
        skip();
}

void test_check_contains(const char *text, const char *part, const char *file, int line) {
    if (text && strstr(text, part))
        return;
    print_error("\"%s\" is not in:\n%s\n", part, text ? text : "(null)");
    _fail(file, line);
}
