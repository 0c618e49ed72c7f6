/* api/search: the slice that follows or precedes a place in (ts, id) order, among those that match a text.
 * matcher.h says which do. With a `limit`, only about so many slices on that side of the place are looked at,
 * and the search does not go round. */
#include "base/parallel.h"
#include "server/area.h"
#include "server/matcher.h"

struct position {
    int64_t ts, id;
};

static const struct position first_position = {INT64_MIN, INT64_MIN}, last_position = {INT64_MAX, INT64_MAX};

struct findings {
    int64_t count, before, after;
    bool by_name;
    struct position first, last, previous, next;
};

struct search {
    const struct store *store;
    struct position cursor;
    struct matcher matcher;
    struct findings findings[PARALLEL_MAX_THREADS];
};

static bool is_before(struct position a, struct position b) {
    return a.ts != b.ts ? a.ts < b.ts : a.id < b.id;
}

static struct position earlier(struct position a, struct position b) {
    return is_before(a, b) ? a : b;
}

static struct position later(struct position a, struct position b) {
    return is_before(a, b) ? b : a;
}

static void note_match(struct findings *found, struct position match, struct position cursor) {
    found->count++;
    found->first = earlier(found->first, match);
    found->last = later(found->last, match);
    if (is_before(match, cursor)) {
        found->before++;
        found->previous = later(found->previous, match);
    } else if (is_before(cursor, match)) {
        found->after++;
        found->next = earlier(found->next, match);
    }
}

static void search_chunk(void *context, uint32_t first, uint32_t count, unsigned worker) {
    struct search *search = context;
    const struct store *store = search->store;
    struct findings found = search->findings[worker];
    int64_t labels[CHUNK_ROWS], sets[CHUNK_ROWS];
    column_read(store_column(store, TABLE_SLICE, SLICE_LABEL), first, count, labels);
    column_read(store_column(store, TABLE_SLICE, SLICE_ARG_SET_ID), first, count, sets);
    for (uint32_t i = 0; i < count; i++) {
        const bool by_name = matcher_accepts_label(&search->matcher, labels[i]);
        found.by_name |= by_name;
        if (by_name || (sets[i] != CELL_NULL && matcher_accepts_arguments(&search->matcher, sets[i])))
            note_match(&found,
                       (struct position){store_get(store, TABLE_SLICE, SLICE_TS, first + i), first + i},
                       search->cursor);
    }
    search->findings[worker] = found;
}

static struct findings all_findings(const struct search *search) {
    struct findings all = search->findings[0];
    for (const struct findings *found = search->findings + 1; found < search->findings + PARALLEL_MAX_THREADS;
         found++) {
        all = (struct findings){all.count + found->count,
                                all.before + found->before,
                                all.after + found->after,
                                all.by_name || found->by_name,
                                earlier(all.first, found->first),
                                later(all.last, found->last),
                                later(all.previous, found->previous),
                                earlier(all.next, found->next)};
    }
    return all;
}

static void add_result(struct findings all, bool backwards, bool is_partial, struct buffer *out) {
    json_put_open(out, NULL, '{');
    json_put_int(out, "count", all.count);
    json_put_bool(out, "byName", all.by_name);
    if (is_partial) {
        json_put_bool(out, "partial", true);
        if (backwards ? all.before : all.after)
            json_put_int(out, "slice", backwards ? all.previous.id : all.next.id);
    } else if (all.count && backwards) {
        json_put_int(out, "slice", all.before ? all.previous.id : all.last.id);
        json_put_int(out, "rank", all.before ? all.before : all.count);
    } else if (all.count) {
        json_put_int(out, "slice", all.after ? all.next.id : all.first.id);
        json_put_int(out, "rank", all.after ? all.count - all.after + 1 : 1);
    }
    json_put_close(out, '}');
}

static void search_nearby(const struct api_request *request, struct search *search, bool backwards) {
    struct area area = {.request = request,
                        .kind = lod_kind_named(TEXT("slice")),
                        .filter = {.has_window = true,
                                   .start_ts = backwards ? INT64_MIN : search->cursor.ts,
                                   .end_ts = backwards ? time_add(search->cursor.ts, 1) : INT64_MAX}};
    area_apply_limit(&area, backwards);
    for (uint32_t track = 0; track < store_rows(search->store, TABLE_TRACK); track++) {
        const struct rows rows = area_rows(&area, track);
        for (uint64_t first = rows.first; first < rows.end; first += CHUNK_ROWS)
            search_chunk(search, (uint32_t)first, (uint32_t)MIN(CHUNK_ROWS, rows.end - first), 0);
    }
}

weft_status api_search(const struct api_request *request, struct buffer *out, weft_error *err) {
    const struct store *store = request->store;
    const char *text = request_text(request, "text");
    const struct rows all = {0, store_rows(store, TABLE_SLICE)};
    struct search search = {.store = store};
    int64_t direction, limit;
    if (!text || !*text)
        return error_set(err, WEFT_ERR_ARG, NULL, -1, "`text` must not be empty");
    if (!request_int(request, "ts", INT64_MIN, INT64_MAX, &search.cursor.ts, err) ||
        !request_int(request, "id", -1, UINT32_MAX, &search.cursor.id, err) ||
        !request_int(request, "direction", -1, 1, &direction, err))
        return WEFT_ERR_ARG;

    const bool is_partial = request_int(request, "limit", 1, (int64_t)all.end - 1, &limit, NULL);
    for (size_t worker = 0; worker < PARALLEL_MAX_THREADS; worker++)
        search.findings[worker] = (struct findings){.first = last_position,
                                                    .last = first_position,
                                                    .previous = first_position,
                                                    .next = last_position};
    weft_status status = matcher_init(&search.matcher, store, text) ? WEFT_OK : error_nomem(err);
    if (status == WEFT_OK && is_partial)
        search_nearby(request, &search, direction < 0);
    else if (status == WEFT_OK)
        status = request_scan_slices(request, all, search_chunk, &search, err);
    add_result(all_findings(&search), direction < 0, is_partial, out);
    matcher_free(&search.matcher);
    return status;
}
