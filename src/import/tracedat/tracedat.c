/* Turns what the extractor finds in the file into calls on the model. */
#include "import/tracedat/tracedat.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "import/ftrace/ftrace.h"
#include "import/ftrace/tracing_data.h"
#include "import/tracedat/extractor.h"
#include "model/kernel/kernel.h"

#define COPY_BYTES ((size_t)256 << 10)

struct tracedat_reader {
    struct model *model;
    struct raw_events *raw; /* NULL until the headers have been read. */
    struct ftrace_feed *feed;
    struct extracted loss; /* One that waits for the time of the next event, if `has_loss`. */
    struct buffer printed; /* The next event's text, if `has_printed`. */
    bool has_loss, has_printed, has_events, ended;
    int64_t overruns; /* By the kernel's counts, less those that the pages have told of. */
};

bool tracedat_detect(struct text head) {
    return text_starts_with(head, TRACING_DATA_MAGIC);
}

static void read_clock(struct model *model, struct text name) {
    if (name.length)
        model_metadata_text(model, TEXT("trace_clock"), name);
    if (text_equal(name, TEXT("mono")))
        model_set_clock(model, TRACE_CLOCK_MONOTONIC);
    else if (text_equal(name, TEXT("mono_raw")))
        model_set_clock(model, TRACE_CLOCK_MONOTONIC_RAW);
    else if (text_equal(name, TEXT("boot")))
        model_set_clock(model, TRACE_CLOCK_BOOTTIME);
    else if (text_equal(name, TEXT("counter")) || text_equal(name, TEXT("uptime")) ||
             text_equal(name, TEXT("x86-tsc")) || text_equal(name, TEXT("ppc-tb")))
        model_warn(model, STAT_ftrace_time_without_unit, -1,
                   "the trace clock counts in no known unit; its counts are taken for nanoseconds");
}

static void read_uname(struct model *model, struct text uname) {
    static const char *const KEYS[] = {"system_name", "host_name", "system_release", "system_machine"};
    for (size_t i = 0; i < COUNT_OF(KEYS) && uname.length; i++) {
        const struct text value = text_take_until(&uname, ' ');
        model_metadata_text(model, text_of(KEYS[i]), value);
        if (strcmp(KEYS[i], "system_release") == 0)
            kernel_set_release(model, value);
    }
}

static void add_loss(struct tracedat_reader *reader, int64_t ts) {
    const int64_t count = MAX(1, MIN(reader->loss.value, UINT32_MAX));
    if (reader->loss.kind == EXTRACTED_OVERWRITTEN) {
        model_count(reader->model, STAT_ftrace_overwritten, count);
        kernel_overwritten_until(reader->model, ts, reader->loss.cpu);
    } else {
        kernel_lost(reader->model, ts, reader->loss.cpu, count);
    }
    reader->overruns -= count;
}

static void add_event(struct tracedat_reader *reader, const struct extracted *item, struct text bytes) {
    if (UNLIKELY(reader->has_loss))
        add_loss(reader, item->value);
    raw_events_add(reader->raw, &(struct raw_event){item->value, item->cpu, PID_UNKNOWN, bytes, -1,
                                                    reader->has_printed ? buffer_text(&reader->printed)
                                                                        : (struct text){0}});
    reader->has_loss = reader->has_printed = false;
    reader->has_events = true;
}

static void read_item(struct tracedat_reader *reader, const struct extracted *item, struct text payload) {
    struct model *model = reader->model;
    if (!reader->raw) {
        reader->raw = raw_events_open(model, item->value);
        return;
    }
    switch (item->kind) {
    case EXTRACTED_EVENT:
        add_event(reader, item, payload);
        break;
    case EXTRACTED_CLOCK:
        read_clock(model, payload);
        break;
    case EXTRACTED_UNAME:
        read_uname(model, payload);
        break;
    case EXTRACTED_OVERRUNS:
        reader->overruns = item->value;
        break;
    case EXTRACTED_FORMAT:
        raw_events_describe(reader->raw, payload);
        break;
    case EXTRACTED_FUNCTION:
        raw_events_name_function(reader->raw, (uint64_t)item->value, payload);
        break;
    case EXTRACTED_THREAD:
        raw_events_name_thread(reader->raw, item->value, payload);
        break;
    case EXTRACTED_OVERWRITTEN:
    case EXTRACTED_LOST:
        reader->loss = *item;
        reader->has_loss = true;
        break;
    case EXTRACTED_PRINTED:
        reader->printed.length = 0;
        buffer_add_text(&reader->printed, payload);
        reader->has_printed = model_require(model, !reader->printed.failed);
        break;
    case EXTRACTED_TEXT:
        reader->feed = reader->feed ? reader->feed : ftrace_feed_open(model, 0);
        ftrace_feed_add(reader->feed, payload);
        reader->has_events = true;
        break;
    default:
        reader->ended = true;
    }
}

static weft_status read_file(int fd, struct model *model, weft_error *err) {
    struct tracedat_reader reader = {.model = model};
    struct extractor extractor;
    struct extracted item;
    struct stat file = {0};
    weft_status status = extractor_start(&extractor, fd, err);
    if (status != WEFT_OK)
        return status;
    fstat(fd, &file);
    uint64_t unpacked = 0;
    for (struct text payload;
         !reader.ended && model_ok(model) && extractor_next(&extractor, &item, &payload);) {
        read_item(&reader, &item, payload);
        if (!input_may_expand((uint64_t)file.st_size, unpacked += payload.length + 1))
            model_fail(model, WEFT_ERR_LIMIT, INPUT_EXPANDS_TOO_FAR);
    }
    model_require(model, extractor_stop(&extractor));
    if (reader.feed && !ftrace_feed_close(reader.feed))
        model_warn(model, STAT_ftrace_bad_line, -1, "the text in this trace.dat file is not ftrace text");
    raw_events_close(reader.raw);
    buffer_free(&reader.printed);
    model_count(model, STAT_ftrace_overwritten, MAX(reader.overruns, 0));
    if (!reader.ended && reader.has_events)
        model_warn(model, STAT_input_damaged, -1,
                   "libtracecmd could not read this trace.dat file to its end");
    else if (!reader.ended)
        status = error_set(err, WEFT_ERR_FORMAT, NULL, -1,
                           "libtracecmd cannot read this trace.dat file: it is cut short or damaged");
    return status;
}

/* The library seeks, so a pipe or a compressed file is copied first. Returns -1 with errno set. */
static int copy_to_file(struct input *input, struct model *model) {
    const int fd = space_temporary_file(model_space(model));
    for (struct text bytes; fd >= 0 && (bytes = input_peek(input, COPY_BYTES)).length;) {
        const ssize_t written = write(fd, bytes.data, bytes.length);
        const int cause = errno;
        if (written < 0 && cause != EINTR) {
            close(fd);
            errno = cause;
            return -1;
        }
        input_skip(input, (size_t)MAX(written, 0));
    }
    return fd;
}

weft_status tracedat_read(struct input *input, struct model *model, weft_error *err) {
    struct text version = input_peek(input, TRACING_DATA_MAGIC.length + 2);
    version = (struct text){version.data + TRACING_DATA_MAGIC.length,
                            MIN(version.length - TRACING_DATA_MAGIC.length, 2)};
    if (version.length == 2 && !text_equal(version, TEXT("6\0")) && !text_equal(version, TEXT("7\0")))
        return error_set(err, WEFT_ERR_FORMAT, input_name(input), (int64_t)TRACING_DATA_MAGIC.length,
                         "this trace.dat file is of neither version 6 nor version 7");
    if (input_plain_fd(input) >= 0)
        return read_file(input_plain_fd(input), model, err);
    const int fd = copy_to_file(input, model);
    if (fd < 0)
        return error_set(err, WEFT_ERR_IO, input_name(input), -1, "copying it to a temporary file: %s",
                         strerror(errno));
    const weft_status status = read_file(fd, model, err);
    close(fd);
    return status;
}
