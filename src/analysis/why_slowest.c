/* Finds the longest slice of a name. It reads the labels of a chunk only if the chunk's longest slice could
 * beat the best so far; with the index by label, it reads only that name's slices. */
#include "analysis/interval.h"
#include "analysis/scratch.h"
#include "analysis/why.h"
#include "store/index.h"

#define SHOWN_NAME_BYTES 80

struct best {
    uint32_t slice;
    int64_t dur;
};

static void consider(const struct store *store, struct best *best, uint32_t slice) {
    int64_t dur = store_get(store, TABLE_SLICE, SLICE_DUR, slice);
    if (dur < 0)
        dur = interval_length(slice_interval(store, slice));
    if (dur > best->dur || (dur == best->dur && slice < best->slice))
        *best = (struct best){slice, dur};
}

static void search_index(const struct store *store, uint32_t label, struct best *best) {
    const struct rows places = index_find(store, INDEX_SLICE_BY_LABEL, label, label);
    for (uint32_t place = places.first; place < places.end; place++)
        consider(store, best, index_row(store, INDEX_SLICE_BY_LABEL, place));
}

static void search_chunks(const struct store *store, const bool *wanted, struct best *best) {
    const uint32_t slices = store_rows(store, TABLE_SLICE);
    const uint64_t label_count = store_rows(store, TABLE_LABEL);
    int64_t labels[CHUNK_ROWS];
    for (uint64_t first = 0; first < slices; first += CHUNK_ROWS) {
        const struct chunk *durs =
            column_chunk(store_column(store, TABLE_SLICE, SLICE_DUR), (uint32_t)(first >> CHUNK_SHIFT));
        if (durs->min >= 0 && durs->max <= best->dur)
            continue;
        const uint32_t count = (uint32_t)MIN(slices - first, CHUNK_ROWS);
        column_read(store_column(store, TABLE_SLICE, SLICE_LABEL), (uint32_t)first, count, labels);
        for (uint32_t i = 0; i < count; i++) {
            if ((uint64_t)labels[i] < label_count && wanted[labels[i]])
                consider(store, best, (uint32_t)first + i);
        }
    }
}

/* How many of the first bytes two names share, ignoring case; all of `typed` if the other contains it. */
static size_t likeness(const char *typed, const char *name) {
    if (strcasestr(name, typed))
        return strlen(typed) + 1;
    size_t shared = 0;
    while (typed[shared] && strncasecmp(typed + shared, name + shared, 1) == 0)
        shared++;
    return shared;
}

static weft_status refuse_name(const struct store *store, struct text name, weft_error *err) {
    struct buffer typed = {0};
    buffer_add_text(&typed, name);
    const char *likest = NULL;
    size_t best = name.length / 2;
    for (uint32_t label = 0; label < store_rows(store, TABLE_LABEL); label++) {
        const struct text other = store_text(store, TABLE_LABEL, LABEL_NAME, label);
        const size_t score =
            other.data && !text_equal(other, name) ? likeness(buffer_string(&typed), other.data) : 0;
        if (score > best) {
            best = score;
            likest = other.data;
        }
    }
    error_set(err, WEFT_ERR_ARG, NULL, -1,
              likest ? "no slice is named \"%.*s\"; did you mean \"%.*s\"?" : "no slice is named \"%.*s\"",
              SHOWN_NAME_BYTES, buffer_string(&typed), SHOWN_NAME_BYTES, likest);
    buffer_free(&typed);
    return WEFT_ERR_ARG;
}

weft_status why_find_slowest(struct store *store, struct text name, uint32_t *slice, weft_error *err) {
    const bool indexed = index_is_built(store, INDEX_SLICE_BY_LABEL);
    struct best best = {NO_ROW, -1};
    VEC(bool) wanted = {0};
    const bool ok = scratch_make(&wanted, store, store_rows(store, TABLE_LABEL));
    bool any = false;
    for (uint32_t label = 0; label < wanted.count; label++) {
        const struct text other = store_text(store, TABLE_LABEL, LABEL_NAME, label);
        wanted.items[label] = other.data && text_equal(other, name);
        any |= wanted.items[label];
        if (wanted.items[label] && indexed)
            search_index(store, label, &best);
    }
    if (any && !indexed)
        search_chunks(store, wanted.items, &best);
    vec_free(&wanted);
    *slice = best.slice;
    const weft_status status = analysis_status(store, ok, err);
    return status != WEFT_OK || best.slice != NO_ROW ? status : refuse_name(store, name, err);
}
