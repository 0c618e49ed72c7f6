/* Inputs undo compression and wide text, however they are read, and explain a stream that breaks off. */
#include "support/support.h"

#include "base/input.h"

static const char *plain;
static size_t plain_bytes;

static int make_text(void **state) {
    (void)state;
    test_shell("cd %s && seq -f '[%%g caf\xc3\xa9 \xf0\x9f\x98\x80]' 60000 > plain",
               test_quote(test_path("")));
    plain = test_read_file(test_path("plain"), &plain_bytes);
    return 0;
}

static const char *made_by(const char *command) {
    assert_int_equal(test_shell("cd %s && (%s) > made", test_quote(test_path("")), command).status, 0);
    return test_path("made");
}

/* Reads with a random mix of calls and sizes, and checks each byte. Returns how many there were. */
static size_t read_all(const char *path, weft_status *status, weft_error *err) {
    static char block[300000];
    struct input *input;
    assert_int_equal(input_open(path, &input, err), WEFT_OK);
    uint64_t seed = 5;
    size_t done = 0;
    for (size_t got = 1; got; done += got) {
        const size_t wanted = 1 + random_below(&seed, random_below(&seed, 2) ? 20 : sizeof block);
        const bool peeks = random_below(&seed, 2);
        const struct text text =
            peeks ? input_peek(input, wanted) : (struct text){block, input_read(input, block, wanted)};
        got = MIN(text.length, wanted);
        assert_true(got <= plain_bytes - done && memcmp(text.data, plain + done, got) == 0);
        input_skip(input, peeks ? got : 0);
    }
    *status = input_status(input, err);
    input_close(input);
    return done;
}

static void every_wrapping_gives_the_same_bytes(void **state) {
    (void)state;
    static const char *const commands[] = {
        "cat plain",
        "gzip < plain",
        "zstd -q < plain",
        "gzip < plain | zstd -q",
        "head -c 1000 plain | gzip; tail -c +1001 plain | gzip; head -c 512 /dev/zero",
        "head -c 1000 plain | zstd -q; tail -c +1001 plain | zstd -q",
        "printf '\\357\\273\\277'; cat plain",
        "iconv -f UTF-8 -t UTF-16 plain | gzip",
        "printf '\\376\\377'; iconv -f UTF-8 -t UTF-16BE plain",
        "iconv -f UTF-8 -t UTF-32 plain",
        "printf '\\0\\0\\376\\377'; iconv -f UTF-8 -t UTF-32BE plain",
        "iconv -f UTF-8 -t UTF-32LE plain",
        "iconv -f UTF-8 -t UTF-32BE plain",
    };
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        weft_status status;
        assert_int_equal(read_all(made_by(commands[i]), &status, NULL), plain_bytes);
        assert_int_equal(status, WEFT_OK);
    }
}

static void a_broken_stream_gives_what_came_before(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"gzip < plain | head -c -3000", "cut short"},
        {"zstd -q < plain | head -c -300", "cut short"},
        {"gzip < plain | head -c -8; printf 12345678", "checksum"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        weft_status status;
        weft_error err;
        assert_in_range(read_all(made_by(cases[i][0]), &status, &err), plain_bytes / 2, plain_bytes);
        assert_int_equal(status, WEFT_ERR_FORMAT);
        assert_contains(err.cause, cases[i][1]);
    }
}

static void what_cannot_be_opened_is_named(void **state) {
    (void)state;
    struct input *input;
    weft_error err;
    assert_int_equal(input_open(test_path("missing"), &input, &err), WEFT_ERR_IO);
    assert_contains(err.file, "missing");
    assert_int_equal(input_open(test_path(""), &input, &err), WEFT_ERR_IO);
    assert_contains(err.cause, "directory");
    assert_int_equal(input_open(made_by("gzip < plain | gzip | gzip | gzip | gzip"), &input, &err),
                     WEFT_ERR_LIMIT);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_wrapping_gives_the_same_bytes),
        cmocka_unit_test(a_broken_stream_gives_what_came_before),
        cmocka_unit_test(what_cannot_be_opened_is_named),
    };
    return cmocka_run_group_tests(tests, make_text, NULL);
}
