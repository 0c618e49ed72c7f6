/* Output appears whole or not at all, with nameless files and without. */
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/atomic_file.h"
#include "base/output.h"
#include "support/support.h"

#define LARGE_BYTES ((size_t)1 << 20)

static const char large[LARGE_BYTES];

/* An empty folder but for "old", whose path it returns. */
static const char *folder_with_old_file(bool force_names) {
    atomic_file_force_names(force_names);
    assert_int_equal(test_shell("rm -rf %1$s && mkdir %1$s", test_path("folder")).status, 0);
    return test_write_text("folder/old", "before");
}

static void assert_only_old_file(const char *content) {
    assert_string_equal(test_shell("ls -A %s", test_path("folder")).out, "old\n");
    assert_string_equal(test_read_file(test_path("folder/old"), NULL), content);
}

static struct output *open_output(const char *path) {
    struct output *output;
    assert_int_equal(output_open(path, &output, NULL), WEFT_OK);
    return output;
}

static void replaces_through_a_link_and_keeps_the_mode(void **state) {
    (void)state;
    for (int named = 0; named < 2; named++) {
        const char *old = folder_with_old_file(named);
        const char *link = test_path(test_format("link-%d", named));
        struct stat after;
        assert_int_equal(chmod(old, 0640) | symlink("folder/old", link), 0);
        struct output *output = open_output(link);
        output_write(output, "after", 5);
        assert_true(output_flush(output));
        assert_string_equal(test_read_file(old, NULL), "before");
        assert_int_equal(output_commit(output, NULL), WEFT_OK);
        assert_only_old_file("after");
        assert_int_equal(stat(old, &after), 0);
        assert_int_equal(after.st_mode & 0777, 0640);
    }
}

static void a_signal_leaves_nothing(void **state) {
    (void)state;
    for (int named = 0; named < 2; named++) {
        const char *old = folder_with_old_file(named);
        const int signal_number = named ? SIGTERM : SIGKILL;
        const pid_t child = fork();
        if (child == 0) {
            output_write(open_output(old), large, sizeof large);
            _exit(raise(signal_number));
        }
        int status;
        assert_int_equal(waitpid(child, &status, 0), child);
        assert_int_equal(WTERMSIG(status), signal_number);
        assert_only_old_file("before");
    }
}

static void a_failed_write_leaves_nothing(void **state) {
    (void)state;
    struct rlimit usual;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &usual), 0);
    signal(SIGXFSZ, SIG_IGN);
    for (int named = 0; named < 2; named++) {
        struct output *output = open_output(folder_with_old_file(named));
        weft_error err;
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){LARGE_BYTES / 2, usual.rlim_max});
        output_write(output, large, sizeof large);
        setrlimit(RLIMIT_FSIZE, &usual);
        assert_false(output_ok(output));
        assert_int_equal(output_commit(output, &err), WEFT_ERR_IO);
        assert_contains(err.file, "old");
        assert_only_old_file("before");
    }
}

static void gzip_reads_what_was_written(void **state) {
    (void)state;
    struct output *output = open_output(test_path("data.gz"));
    for (int i = 1; i <= 200000; i++) {
        buffer_printf(output_buffer(output), "%d\n", i);
        output_pump(output);
    }
    assert_int_equal(output_commit(output, NULL), WEFT_OK);
    assert_string_equal(test_shell("gzip -dc %s | cksum", test_path("data.gz")).out,
                        test_shell("seq 200000 | cksum").out);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(replaces_through_a_link_and_keeps_the_mode),
        cmocka_unit_test(a_signal_leaves_nothing),
        cmocka_unit_test(a_failed_write_leaves_nothing),
        cmocka_unit_test(gzip_reads_what_was_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
