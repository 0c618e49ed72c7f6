/* api/items: what some series look like between two times, for ui/items.js to draw.
 *
 * The body lists the series as KIND:ID:FIRST_DEPTH:END_DEPTH, with commas between; KIND is a kind's name or
 * its number. The answer is binary, in
 * this machine's byte order, which is little-endian wherever Weft runs: for each series a `block` and its
 * records, then a JSON array of the names that the records refer to. */
#include <math.h>

#include "analysis/interval.h"
#include "analysis/lod/lod.h"
#include "base/decimal.h"
#include "base/map.h"
#include "server/api.h"

#define MAX_CELLS 8192
#define MAX_LANES 4096 /* In all the series of a request. */
#define MAX_NAME_BYTES 300

enum {
    RECORD_UNFINISHED = 1
};

struct block {
    uint32_t records;
    /* Of a plot: when its last value stops holding, and its range over the whole trace. */
    float end_ns;
    double low, high;
};

/* Times count from the window's beginning, where a float is finer than any screen. */
struct span_record {
    float begin_ns, end_ns, busy_ns;
    uint32_t row, count, depth, flags;
    uint32_t key; /* An index into the names, if the kind's keys have names. */
};

struct value_record {
    float begin_ns;
    uint32_t row;
    double low, high, last;
};

_Static_assert(sizeof(struct span_record) == 32 && sizeof(struct value_record) == 32, "see ui/items.js");

struct answer {
    const struct store *store;
    struct lod_window window;
    int64_t origin_ns; /* The window's beginning as it was asked for, which may lie before the trace's. */
    int64_t length_ns; /* Of the trace. */
    lod_items items;
    struct map name_indexes;
    struct buffer names;
    struct buffer *out;
};

static uint32_t name_index(struct answer *answer, const struct lod_kind *kind, int64_t key) {
    uint32_t *index = map_slot(&answer->name_indexes, (uint64_t)key, lod_kind_number(kind));
    if (!index) {
        answer->out->failed = true;
        return 0;
    }
    if (*index == MAP_ABSENT) {
        struct text name = kind->name_of_key(answer->store, key);
        name.length = MIN(name.length, MAX_NAME_BYTES);
        *index = (uint32_t)answer->name_indexes.count - 1;
        json_put_text(&answer->names, NULL, name.data ? name : TEXT(""));
    }
    return *index;
}

static float since_origin(const struct answer *answer, int64_t time_ns) {
    return (float)(int64_t)((uint64_t)time_ns - (uint64_t)answer->origin_ns);
}

static void add_span(struct answer *answer, const struct lod_kind *kind, const struct lod_item *item) {
    const bool unfinished = item->end_ns == answer->length_ns &&
                            store_get(answer->store, kind->columns.table, kind->columns.dur, item->row) == -1;
    const struct span_record record = {
        .begin_ns = since_origin(answer, item->begin_ns),
        .end_ns = since_origin(answer, item->end_ns),
        .busy_ns = (float)item->busy_ns,
        .row = item->row,
        .count = item->count,
        .depth = item->depth,
        .flags = unfinished ? RECORD_UNFINISHED : 0,
        .key = kind->name_of_key ? name_index(answer, kind, item->key) : (uint32_t)item->key,
    };
    buffer_add(answer->out, &record, sizeof record);
}

static void add_value(struct answer *answer, const struct lod_item *item) {
    const struct value_record record = {since_origin(answer, item->begin_ns), item->row, item->low,
                                        item->high, item->key == CELL_NULL ? NAN : cell_to_real(item->key)};
    buffer_add(answer->out, &record, sizeof record);
}

static bool describe_plot(struct answer *answer, struct lod_series series, struct block *block) {
    const struct lod_window whole = {0, answer->length_ns, lod_shift(INT64_MAX, 1), 0, 1};
    if (!lod_read(answer->store, series, whole, &answer->items))
        return false;
    if (!answer->items.count)
        return true;
    const struct lod_columns columns = series.kind->columns;
    const uint32_t last = lod_series_rows(answer->store, series).end - 1;
    const int64_t end_ts = time_end(answer->store, store_get(answer->store, columns.table, columns.ts, last),
                                    store_get(answer->store, columns.table, columns.dur, last));
    block->end_ns = since_origin(answer, time_between(store_start_ts(answer->store), end_ts));
    block->low = answer->items.items[0].low;
    block->high = answer->items.items[0].high;
    return true;
}

static bool add_series(struct answer *answer, struct lod_series series) {
    struct block block = {0};
    if (series.kind->is_plot && !describe_plot(answer, series, &block))
        return false;
    if (!lod_read(answer->store, series, answer->window, &answer->items))
        return false;
    block.records = (uint32_t)answer->items.count;
    buffer_add(answer->out, &block, sizeof block);
    for (size_t i = 0; i < answer->items.count; i++) {
        if (series.kind->is_plot)
            add_value(answer, &answer->items.items[i]);
        else
            add_span(answer, series.kind, &answer->items.items[i]);
    }
    return true;
}

static const struct lod_kind *parse_kind(struct text text) {
    uint64_t number;
    return decimal_to_uint(text, &number) ? lod_kind_numbered(number) : lod_kind_named(text);
}

static bool parse_series(struct text text, struct lod_series *series, struct lod_window *window) {
    uint32_t *const fields[] = {&series->id, &window->first_depth, &window->end_depth};
    series->kind = parse_kind(text_take_until(&text, ':'));
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        uint64_t number;
        if (!decimal_to_uint(text_take_until(&text, ':'), &number) || number > UINT32_MAX)
            return false;
        *fields[i] = (uint32_t)number;
    }
    return !text.length && series->kind && window->first_depth < window->end_depth;
}

static weft_status add_all_series(struct answer *answer, struct text list, weft_error *err) {
    uint64_t lanes = 0;
    while (list.length) {
        struct lod_series series;
        if (!parse_series(text_take_until(&list, ','), &series, &answer->window))
            return error_set(err, WEFT_ERR_ARG, NULL, -1, "a series is KIND:ID:FIRST_DEPTH:END_DEPTH");
        lanes += answer->window.end_depth - answer->window.first_depth;
        if (lanes > MAX_LANES)
            return error_set(err, WEFT_ERR_ARG, NULL, -1, "ask for at most %d depths at once", MAX_LANES);
        if (!add_series(answer, series))
            return error_nomem(err);
    }
    json_put_close(&answer->names, ']');
    if (answer->names.failed)
        return error_nomem(err);
    buffer_add_text(answer->out, buffer_text(&answer->names));
    return WEFT_OK;
}

weft_status api_items(const struct api_request *request, struct buffer *out, weft_error *err) {
    const int64_t start = store_start_ts(request->store);
    int64_t begin, end, cells, span_ns;
    struct answer answer = {.store = request->store, .out = out};
    if (!request_int(request, "begin", INT64_MIN, INT64_MAX, &begin, err) ||
        !request_int(request, "end", begin, INT64_MAX, &end, err) ||
        !request_int(request, "cells", 1, MAX_CELLS, &cells, err))
        return WEFT_ERR_ARG;
    if (__builtin_sub_overflow(begin, start, &answer.origin_ns) ||
        __builtin_sub_overflow(end, start, &answer.window.end_ns) ||
        __builtin_sub_overflow(end, begin, &span_ns))
        return error_set(err, WEFT_ERR_ARG, NULL, -1, "the window is too far from the trace");
    answer.length_ns = (int64_t)((uint64_t)store_end_ts(request->store) - (uint64_t)start);
    answer.window.begin_ns = answer.origin_ns;
    answer.window.shift = lod_shift(span_ns, (uint32_t)cells);
    json_put_open(&answer.names, NULL, '[');

    weft_status status = lod_index(request->store, err);
    if (status == WEFT_OK)
        status = add_all_series(&answer, request->body, err);
    vec_free(&answer.items);
    map_free(&answer.name_indexes);
    buffer_free(&answer.names);
    return status;
}
