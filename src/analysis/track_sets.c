/* Sorts tracks by what their slices stand for. */
#include "analysis/track_sets.h"

/* Slices that a producer adds, each alone on a thread made up for it, to sum up what other slices show. */
static const struct {
    const char *name, *argument_or_category;
} producer_totals[] = {
    {"Total *", "args.avg ms"},        /* clang -ftime-trace */
    {"PyTorch Profiler (*)", "Trace"}, /* Kineto */
};

/* Categories of slices that repeat what others show: Kineto's annotations and waits on a GPU's stream, and
 * Bazel's copy of its critical path. */
#define REPEATING_CATEGORIES "gpu_user_annotation,cuda_sync,critical path component"

static bool has_repeating_slices(const struct store *store) {
    const struct slice_filter without = {.categories_left_out = REPEATING_CATEGORIES};
    int64_t last = CELL_NULL;
    for (uint32_t label = 0; label < store_rows(store, TABLE_LABEL); label++) {
        const int64_t category = store_get(store, TABLE_LABEL, LABEL_CATEGORY, label);
        if (category != last &&
            !filter_keeps_category(&without, store_text(store, TABLE_LABEL, LABEL_CATEGORY, label)))
            return true;
        last = category;
    }
    return false;
}

static bool has_argument(const struct store *store, uint32_t slice, struct text key) {
    const struct rows rows = store_set_args(store, store_get(store, TABLE_SLICE, SLICE_ARG_SET_ID, slice));
    for (uint32_t row = rows.first; row < rows.end; row++) {
        if (text_equal(store_text(store, TABLE_ARG, ARG_KEY, row), key))
            return true;
    }
    return false;
}

static bool is_producer_total(const struct store *store, uint32_t slice) {
    const struct text name = store_text(store, TABLE_SLICE, SLICE_NAME, slice);
    for (size_t i = 0; i < COUNT_OF(producer_totals); i++) {
        const struct text mark = text_of(producer_totals[i].argument_or_category);
        if (filter_pattern_matches(text_of(producer_totals[i].name), name) &&
            (text_equal(store_text(store, TABLE_SLICE, SLICE_CATEGORY, slice), mark) ||
             has_argument(store, slice, mark)))
            return true;
    }
    return false;
}

static bool plan_set(struct track_set *set, const struct store *store, struct slice_filter filter) {
    static const uint32_t no_tracks[1];
    filter.tracks = set->tracks.count ? set->tracks.items : no_tracks;
    filter.track_count = set->tracks.count;
    return slice_scan_plan(&set->scan, store, &filter);
}

static bool add_track(struct track_sets *sets, const struct store *store, const struct slice_filter *filter,
                      uint32_t track) {
    const struct rows rows = store_track_slices(store, track);
    if (rows.first == rows.end || !filter_keeps_owner(store, filter, track))
        return true;
    if (rows.end - rows.first == 1 && is_producer_total(store, rows.first)) {
        sets->totals++;
        return true;
    }
    if (store_get(store, TABLE_TRACK, TRACK_UTID, track) != CELL_NULL)
        return vec_push(&sets->threads.tracks, track);
    const bool is_life =
        !filter->categories &&
        text_equal(store_text(store, TABLE_SLICE, SLICE_CATEGORY, rows.first), TEXT("process"));
    return is_life || vec_push(&sets->spans.tracks, track);
}

bool track_sets_init(struct track_sets *sets, const struct store *store, const struct slice_filter *filter) {
    *sets = (struct track_sets){0};
    const uint32_t all = store_rows(store, TABLE_TRACK);
    for (size_t i = 0; i < (filter->tracks ? filter->track_count : all); i++) {
        const uint32_t track = filter->tracks ? filter->tracks[i] : (uint32_t)i;
        if (track < all && !add_track(sets, store, filter, track))
            return false;
    }
    struct slice_filter of_work = *filter;
    if (!filter_has_categories(filter) && has_repeating_slices(store))
        of_work.categories_left_out = REPEATING_CATEGORIES;
    return plan_set(&sets->threads, store, of_work) && plan_set(&sets->spans, store, of_work);
}

bool track_sets_plan_both(const struct track_sets *sets, struct slice_scan *scan) {
    const struct track_set *const parts[] = {&sets->threads, &sets->spans};
    struct track_set both = {0};
    bool ok = true;
    for (size_t part = 0; part < COUNT_OF(parts); part++)
        for (size_t i = 0; ok && i < parts[part]->tracks.count; i++)
            ok = vec_push(&both.tracks, parts[part]->tracks.items[i]);
    ok = ok && plan_set(&both, sets->threads.scan.store, sets->threads.scan.filter);
    *scan = both.scan;
    scan->filter.tracks = NULL; /* Only planning reads them. */
    vec_free(&both.tracks);
    return ok;
}

void track_sets_free(struct track_sets *sets) {
    slice_scan_free(&sets->threads.scan);
    slice_scan_free(&sets->spans.scan);
    vec_free(&sets->threads.tracks);
    vec_free(&sets->spans.tracks);
}
