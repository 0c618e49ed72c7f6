/* api/items: what some series look like between two times, for ui/records.js to read.
 *
 * The body lists the series as KIND:ID:FIRST_DEPTH:END_DEPTH, with commas between; KIND is a kind's name or
 * its number. The answer is binary, in
 * this machine's byte order, which is little-endian wherever Weft runs: for each series a `block` and its
 * records, then a JSON array of the names that the records refer to. A stack is there as
 * [CALLER, NAME], both indexes into that array, with -1 for no caller. With `search`, the records of slices
 * that match it are flagged. */
#include <math.h>

#include "analysis/callsites.h"
#include "analysis/interval.h"
#include "analysis/lod/lod.h"
#include "base/decimal.h"
#include "base/map.h"
#include "server/api.h"
#include "server/matcher.h"

#define MAX_CELLS 8192
#define MAX_LANES 4096 /* In all the series of a request. */
#define MAX_NAME_BYTES 300
/* Once this many rows have been searched, an item of several is judged by the one that stands for it. */
#define MAX_SEARCHED_ROWS 500000

enum {
    RECORD_UNFINISHED = 1,
    RECORD_MATCHES_SEARCH = 2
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

_Static_assert(sizeof(struct span_record) == 32 && sizeof(struct value_record) == 32, "see ui/records.js");

struct answer {
    const struct store *store;
    struct lod_window window;
    int64_t origin_ns; /* The window's beginning as it was asked for, which may lie before the trace's. */
    int64_t length_ns; /* Of the trace. */
    lod_items items;
    struct map name_indexes;
    struct buffer names;
    VEC(uint32_t) callers;  /* Call sites that are about to get names. */
    struct matcher matcher; /* It has no store if there is no search. */
    int64_t searched_rows;
    struct buffer *out;
};

/* The key's index among the names. `is_new` tells that the caller must add it there now. `keys` is the table
 * that it is a row of, or whatever else sets it apart from other keys. */
static uint32_t index_of(struct answer *answer, uint64_t keys, int64_t key, bool *is_new) {
    uint32_t *index = map_slot(&answer->name_indexes, (uint64_t)key, keys);
    answer->out->failed |= !index;
    *is_new = index && *index == MAP_ABSENT;
    if (*is_new)
        *index = (uint32_t)answer->name_indexes.count - 1;
    return index ? *index : 0;
}

static uint32_t name_index(struct answer *answer, uint64_t keys, int64_t key, struct text name) {
    bool is_new;
    const uint32_t index = index_of(answer, keys, key, &is_new);
    name.length = MIN(name.length, MAX_NAME_BYTES);
    if (is_new)
        json_put_text(&answer->names, NULL, name.data ? name : TEXT(""));
    return index;
}

static uint32_t add_frame(struct answer *answer, uint32_t callsite, uint32_t caller) {
    const uint32_t function = callsite_function(answer->store, callsite);
    const uint32_t name =
        name_index(answer, TABLE_STRING, function,
                   callsite == NO_ROW ? TEXT("[no stack]") : strings_get(answer->store, function));
    bool is_new;
    const uint32_t index = index_of(answer, TABLE_CALLSITE, callsite, &is_new);
    if (is_new) {
        json_put_open(&answer->names, NULL, '[');
        json_put_int(&answer->names, NULL, caller == MAP_ABSENT ? -1 : (int64_t)caller);
        json_put_int(&answer->names, NULL, name);
        json_put_close(&answer->names, ']');
    }
    return index;
}

/* Goes up to the nearest caller that has been sent, and adds the frames from there down. */
static uint32_t stack_index(struct answer *answer, uint32_t callsite) {
    uint32_t index = MAP_ABSENT;
    if (callsite == NO_ROW)
        return add_frame(answer, NO_ROW, MAP_ABSENT);
    for (; callsite != NO_ROW &&
           (index = map_get(&answer->name_indexes, callsite, TABLE_CALLSITE)) == MAP_ABSENT;
         callsite = store_callsite_parent(answer->store, callsite))
        answer->out->failed |= !vec_push(&answer->callers, callsite);
    while (answer->callers.count)
        index = add_frame(answer, answer->callers.items[--answer->callers.count], index);
    return index;
}

static uint32_t key_for_page(struct answer *answer, const struct lod_kind *kind, int64_t key) {
    if (kind->keys_are_stacks)
        return stack_index(answer, cell_to_row(key));
    return kind->name_of_key ? name_index(answer, TABLE_COUNT + lod_kind_number(kind), key,
                                          kind->name_of_key(answer->store, key))
                             : (uint32_t)key;
}

static bool slice_matches(const struct answer *answer, uint32_t slice) {
    return matcher_accepts_label(&answer->matcher,
                                 store_get(answer->store, TABLE_SLICE, SLICE_LABEL, slice)) ||
           matcher_accepts_arguments(&answer->matcher,
                                     store_get(answer->store, TABLE_SLICE, SLICE_ARG_SET_ID, slice));
}

static bool item_matches(struct answer *answer, struct lod_series series, const struct lod_item *item) {
    const struct store *store = answer->store;
    if (!answer->matcher.store || series.kind->columns.table != TABLE_SLICE)
        return false;
    if (slice_matches(answer, item->row))
        return true;
    if (item->count == 1 || answer->searched_rows > MAX_SEARCHED_ROWS)
        return false;
    const uint32_t end = lod_series_rows(store, series).end;
    uint32_t row = lod_series_row_from(store, series, time_add(store_start_ts(store), item->begin_ns));
    for (uint32_t left = item->count; left && row < end && answer->searched_rows++ < MAX_SEARCHED_ROWS;
         row++) {
        if (store_get(store, TABLE_SLICE, SLICE_DEPTH, row) != item->depth)
            continue;
        if (slice_matches(answer, row))
            return true;
        left--;
    }
    return false;
}

static float since_origin(const struct answer *answer, int64_t time_ns) {
    return (float)(int64_t)((uint64_t)time_ns - (uint64_t)answer->origin_ns);
}

static void add_span(struct answer *answer, struct lod_series series, const struct lod_item *item) {
    const struct lod_kind *kind = series.kind;
    const struct span_record record = {
        .begin_ns = since_origin(answer, item->begin_ns),
        .end_ns = since_origin(answer, item->end_ns),
        .busy_ns = (float)item->busy_ns,
        .row = item->row,
        .count = item->count,
        .depth = item->depth,
        .flags = (lod_row_is_unfinished(answer->store, kind, item->row) ? RECORD_UNFINISHED : 0U) |
                 (item_matches(answer, series, item) ? RECORD_MATCHES_SEARCH : 0U),
        .key = key_for_page(answer, kind, item->key),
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
            add_span(answer, series, &answer->items.items[i]);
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

    const char *search = request_text(request, "search");
    weft_status status = lod_index(request->store, err);
    if (status == WEFT_OK && search && *search && !matcher_init(&answer.matcher, request->store, search))
        status = error_nomem(err);
    if (status == WEFT_OK)
        status = add_all_series(&answer, request->body, err);
    matcher_free(&answer.matcher);
    vec_free(&answer.callers);
    vec_free(&answer.items);
    map_free(&answer.name_indexes);
    buffer_free(&answer.names);
    return status;
}
