/* Most kinds have a signature. Those that are JSON are told by their members. */
#include "import/unread_kinds.h"

#include "import/import.h"
#include "import/json/kind.h"

#define CTF "a CTF trace, as LTTng writes"
#define SIGNATURE(bytes, kind)                                                                               \
    { bytes, sizeof(bytes) - 1, kind }

static const struct {
    const char *bytes;
    size_t length;
    const char *kind;
} signatures[] = {
    SIGNATURE("\xc1\x1f\xfc\xc1", CTF),
    SIGNATURE("\xc1\xfc\x1f\xc1", CTF),
    SIGNATURE("\x57\x1d\xd1\x75", CTF),
    SIGNATURE("\x75\xd1\x1d\x57", CTF),
    SIGNATURE("/* CTF 1.", CTF),
    SIGNATURE("tr\xfdP", "a Tracy capture"),
    SIGNATURE("tlZ\4", "a Tracy capture"),
    SIGNATURE("tZst", "a Tracy capture"),
    SIGNATURE("FLR\0", "a Java Flight Recorder file"),
    SIGNATURE("JAVA PROFILE ", "a Java heap dump"),
    SIGNATURE("Nettrace", "a .NET trace (nettrace)"),
    SIGNATURE("SIMPLEPERF", "a simpleperf report"),
    SIGNATURE("*version\n", "an Android method trace"),
    SIGNATURE("Ftrace!\0", "a uftrace recording"),
    SIGNATURE("# callgrind format", "a Callgrind profile"),
    SIGNATURE("gmon\1\0\0\0", "a gprof profile"),
    SIGNATURE("heap profile: ", "a heap profile in pprof's old text form"),
};

/* cProfile saves a dictionary with Python's marshal. Its first key is a tuple of three that begins with a
 * string. The top bit of a type only says that the value may be referred to again. */
static bool is_python_profile(struct text head) {
    return head.length >= 4 && (head.data[0] & 0x7f) == '{' && (head.data[1] & 0x7f) == ')' &&
           head.data[2] == 3 && memchr("aAtuzZ", head.data[3] & 0x7f, 6);
}

static const char *kind_of(struct text head) {
    static const char *const json_kinds[JSON_KIND_COUNT] = {
        [JSON_FIREFOX] = "a Firefox profile",
        [JSON_ZIPKIN] = "a list of Zipkin spans",
        [JSON_V8_HEAP] = "a heap snapshot or heap profile of V8",
    };
    for (size_t i = 0; i < COUNT_OF(signatures); i++)
        if (text_starts_with(head, (struct text){signatures[i].bytes, signatures[i].length}))
            return signatures[i].kind;
    if (text_starts_with(head, TEXT("\x1e")) && text_contains(head, TEXT("\"preamble\"")))
        return CTF; /* The metadata of version 2. */
    if (is_python_profile(head))
        return "a profile of Python's cProfile (pstats)";
    return json_kinds[json_kind_of(head)];
}

weft_status unread_kind_refuse(struct input *input, weft_error *err) {
    struct text head = input_peek(input, IMPORT_HEAD_BYTES);
    head.length = MIN(head.length, IMPORT_HEAD_BYTES);
    const char *kind = kind_of(head);
    return kind ? error_set(err, WEFT_ERR_FORMAT, input_name(input), -1,
                            "this is %s, which Weft does not read", kind)
                : WEFT_OK;
}
