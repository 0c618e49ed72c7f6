/* Reads an area from a request, and cuts it down for a first answer. */
#include "server/area.h"

#include "base/decimal.h"

struct rows area_rows(const struct area *area, uint32_t id) {
    const struct store *store = area->request->store;
    const struct lod_series series = {area->kind, id};
    if (!area->filter.has_window)
        return lod_series_rows(store, series);
    return (struct rows){lod_series_row_from(store, series, area->filter.start_ts),
                         lod_series_row_from(store, series, area->filter.end_ts)};
}

static int64_t count_rows(const struct area *area) {
    const struct slice_filter *filter = &area->filter;
    const size_t count =
        filter->tracks ? filter->track_count : store_rows(area->request->store, area->kind->owner);
    int64_t sum = 0;
    for (size_t i = 0; i < count; i++) {
        const struct rows rows = area_rows(area, filter->tracks ? filter->tracks[i] : (uint32_t)i);
        sum += rows.end - MIN(rows.first, rows.end);
    }
    return sum;
}

/* A search by halves, whose first guess is that the rows lie evenly. A quarter of the limit is enough. */
void area_apply_limit(struct area *area, bool keep_end) {
    const struct store *store = area->request->store;
    struct slice_filter *filter = &area->filter;
    int64_t limit;
    if (!request_int(area->request, "limit", 1, INT64_MAX, &limit, NULL) ||
        store_rows(store, area->kind->columns.table) <= limit)
        return;
    int64_t rows = count_rows(area);
    if (rows <= limit)
        return;
    struct interval all = {store_start_ts(store), time_add(store_end_ts(store), 1)};
    if (filter->has_window)
        all = interval_intersect(all, (struct interval){filter->start_ts, filter->end_ts});
    area->is_partial = filter->has_window = true;
    int64_t too_short = 0, too_long = interval_length(all);
    int64_t length = (int64_t)(0.5 * (double)too_long * (double)limit / (double)rows);
    for (;; length = too_short + (too_long - too_short) / 2) {
        filter->start_ts = keep_end ? all.end_ts - length : all.ts;
        filter->end_ts = filter->start_ts + length;
        rows = count_rows(area);
        if (rows <= limit && (rows >= limit / 4 || too_long - length <= 1))
            return;
        *(rows > limit ? &too_long : &too_short) = length;
    }
}

static weft_status read_window(const struct api_request *request, struct slice_filter *filter,
                               weft_error *err) {
    filter->has_window = request_text(request, "begin") || request_text(request, "end");
    const bool ok = !filter->has_window ||
                    (request_int(request, "begin", INT64_MIN + 1, INT64_MAX, &filter->start_ts, err) &&
                     request_int(request, "end", filter->start_ts, INT64_MAX, &filter->end_ts, err));
    return ok ? WEFT_OK : WEFT_ERR_ARG;
}

static weft_status read_ids(struct text list, uint32_t *ids, size_t *count, weft_error *err) {
    while (list.length) {
        uint64_t id;
        if (!decimal_to_uint(text_take_until(&list, ','), &id) || id >= NO_ROW)
            return error_set(err, WEFT_ERR_ARG, NULL, -1, "the body must list track ids, with commas");
        ids[(*count)++] = (uint32_t)id;
    }
    return WEFT_OK;
}

weft_status area_answer(const struct api_request *request, const struct lod_kind *kind, area_writer *write,
                        struct buffer *out, weft_error *err) {
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
    struct stop stop = request_stop(request);
    uint32_t *ids = mem_zeroed(request->body.length / 2 + 1, sizeof *ids);
    if (!ids)
        return error_nomem(err);
    struct area area = {.request = request, .kind = kind, .filter = {.tracks = ids, .stop = &stop}};
    weft_status status = read_window(request, &area.filter, err);
    if (status == WEFT_OK)
        status = read_ids(request->body, ids, &area.filter.track_count, err);
    if (status == WEFT_OK) {
        area_apply_limit(&area, false);
        json_put_open(out, NULL, '{');
        if (area.is_partial) /* It is quick, and must not wait for a whole answer. */
            json_put_bool(out, "partial", true);
        else
            pthread_mutex_lock(&turn);
        status = stop_ask(&stop) ? stop_error(err) : write(&area, out, err);
        if (!area.is_partial)
            pthread_mutex_unlock(&turn);
        json_put_close(out, '}');
    }
    mem_free(ids);
    return status;
}

void area_put_left_out(const struct area *area, const struct track_sets *sets, struct buffer *out) {
    size_t with_slices = 0;
    for (size_t i = 0; i < area->filter.track_count; i++) {
        const struct rows rows =
            lod_series_rows(area->request->store, (struct lod_series){area->kind, area->filter.tracks[i]});
        with_slices += rows.first < rows.end;
    }
    json_put_int(out, "totalsLeftOut",
                 (int64_t)(with_slices - sets->threads.tracks.count - sets->spans.tracks.count));
}

int64_t area_least_total(const struct call_tree *tree) {
    size_t by_bits[65] = {0}, left = tree->nodes.count;
    for (size_t i = 0; i < tree->nodes.count; i++) {
        const uint64_t width = (uint64_t)tree->nodes.items[i].total;
        by_bits[width ? 64 - __builtin_clzll(width) : 0]++;
    }
    unsigned bits = 0;
    while (left > AREA_MAX_STACKS && bits < 63)
        left -= by_bits[bits++];
    return MAX(bits ? (int64_t)1 << (bits - 1) : 0, tree->least);
}
