/* Inputs undo compression and wide text, however they are read, and explain a stream that breaks off. */
#include "support/support.h"

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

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

/* Makes standard input give these bytes in reads of exactly `read_bytes`. Returns the writing process. */
static pid_t feed_standard_input(struct text bytes, size_t read_bytes) {
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends), 0);
    const pid_t writer = fork();
    assert_true(writer >= 0);
    if (writer == 0) {
        close(ends[0]);
        for (size_t at = 0; at < bytes.length; at += read_bytes)
            if (write(ends[1], bytes.data + at, MIN(read_bytes, bytes.length - at)) < 0)
                _exit(1);
        _exit(0);
    }
    assert_int_equal(dup2(ends[0], STDIN_FILENO), STDIN_FILENO);
    close(ends[0]);
    close(ends[1]);
    return writer;
}

static void check_reads_of_every_size(const char *command, bool is_zlib) {
    size_t short_bytes, made_bytes;
    const char *wanted = test_read_file(test_path("short"), &short_bytes);
    const char *made = test_read_file(made_by(command), &made_bytes);
    for (size_t size = 1; size <= made_bytes; size += size < 20 ? 1 : test_sweep_step()) {
        const pid_t writer = feed_standard_input((struct text){made, made_bytes}, size);
        struct input *input;
        weft_error err = {0};
        bool whole = input_open("-", &input, &err) == WEFT_OK;
        if (whole && is_zlib)
            input_inflate_rest(input);
        whole = whole && text_equal(input_peek(input, short_bytes + 1), (struct text){wanted, short_bytes}) &&
                input_status(input, &err) == WEFT_OK;
        input_close(input);
        if (!whole)
            fail_msg("`%s` in reads of %zu bytes: %s", command, size, err.cause);
        assert_int_equal(waitpid(writer, NULL, 0), writer);
    }
}

/* Writes a gzip member whose header has the optional parts that the flags name: RFC 1952, section 2.3. */
static const char member_script[] =
    "import struct, sys, zlib\n"
    "text = sys.stdin.buffer.read()\n"
    "flags = int(sys.argv[1])\n"
    "head = bytes([31, 139, 8, flags, 0, 0, 0, 0, 0, 3])\n"
    "for flag, part in (4, b'\\6\\0BC\\2\\0\\0\\0'), (8, b'trace.json\\0'), (16, b'a comment\\0'):\n"
    "    head += part if flags & flag else b''\n"
    "head += struct.pack('<H', zlib.crc32(head) & 0xffff) if flags & 2 else b''\n"
    "tail = struct.pack('<II', zlib.crc32(text), len(text))\n"
    "sys.stdout.buffer.write(head + zlib.compress(text)[2:-4] + tail)\n";

static void every_codec_takes_reads_of_every_size(void **state) {
    (void)state;
    static const char *const commands[] = {
        "gzip -c short",
        "python3 member.py 30 < short",
        "head -n 2 short | python3 member.py 4; tail -n +3 short | python3 member.py 26; gzip < /dev/null",
        ("head -n 2 short | gzip; printf '\\0\\0\\n'; "
         "tail -n +3 short | python3 member.py 12; printf '\\0\\0'"),
        "zstd -qc short",
        "head -n 2 short | zstd -q; printf 'P*M\\30\\3\\0\\0\\0abc'; tail -n +3 short | zstd -q",
        "printf 'P*M\\30\\3\\0\\0\\0abc'; gzip -c short | zstd -q",
        "zstd -qc short | python3 member.py 30",
        "printf '\\357\\273\\277'; cat short",
        "iconv -f UTF-8 -t UTF-16 short",
        "printf '\\376\\377'; iconv -f UTF-8 -t UTF-16BE short",
        "iconv -f UTF-8 -t UTF-32 short",
        "iconv -f UTF-8 -t UTF-32BE short",
    };
    test_write_text("member.py", member_script);
    test_shell("cd %s && head -n 5 plain > short", test_quote(test_path("")));
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        check_reads_of_every_size(commands[i], false);
    check_reads_of_every_size("python3 -c 'import sys, zlib; "
                              "sys.stdout.buffer.write(zlib.compress(open(\"short\", \"rb\").read()))'",
                              true);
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
        cmocka_unit_test(every_codec_takes_reads_of_every_size),
        cmocka_unit_test(a_broken_stream_gives_what_came_before),
        cmocka_unit_test(what_cannot_be_opened_is_named),
    };
    return cmocka_run_group_tests(tests, make_text, NULL);
}
