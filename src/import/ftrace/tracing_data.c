/* The data is laid out as the start of a trace.dat file of version 6:
 *
 *     magic, version\0, big-endian (1 byte), size of a long (1), size of a page (4)
 *     "header_page"\0 TEXT, "header_event"\0 TEXT          a TEXT is its size (8) and its bytes
 *     count (4), and so many TEXTs                         ftrace's own formats
 *     count (4) of systems, each: name\0, count (4), TEXTs
 */
#include "import/ftrace/tracing_data.h"

#include "import/ftrace/cursor.h"
#include "import/ftrace/format.h"

struct tracing_data {
    struct cursor rest;
    bool big_endian, damaged;
};

static struct text take_bytes(struct tracing_data *data, uint64_t count) {
    data->damaged |= count > cursor_rest(data->rest).length;
    if (data->damaged)
        return TEXT("");
    data->rest.at += count;
    return text_between(data->rest.at - count, data->rest.at);
}

static uint64_t take_number(struct tracing_data *data, size_t bytes) {
    const struct text number = take_bytes(data, bytes);
    return data->damaged ? 0 : format_load(number.data, bytes, data->big_endian);
}

static void skip_string(struct tracing_data *data) {
    data->damaged |= !skip_past(&data->rest, TEXT("\0"));
}

static struct text take_sized_text(struct tracing_data *data) {
    return take_bytes(data, take_number(data, sizeof(uint64_t)));
}

static void read_formats(struct raw_events *raw, struct tracing_data *data) {
    for (uint64_t left = take_number(data, sizeof(uint32_t)); left && !data->damaged; left--)
        raw_events_describe(raw, take_sized_text(data));
}

bool tracing_data_read(struct raw_events *raw, struct text bytes) {
    if (!text_starts_with(bytes, TRACING_DATA_MAGIC))
        return false;
    struct tracing_data data = {cursor_of(bytes), false, false};
    skip_string(&data);
    data.big_endian = take_number(&data, 1);
    take_bytes(&data, 1 + sizeof(uint32_t));
    for (int header = 0; header < 2; header++) {
        skip_string(&data);
        take_sized_text(&data);
    }
    read_formats(raw, &data);
    for (uint64_t left = take_number(&data, sizeof(uint32_t)); left && !data.damaged; left--) {
        skip_string(&data);
        read_formats(raw, &data);
    }
    return !data.damaged;
}
