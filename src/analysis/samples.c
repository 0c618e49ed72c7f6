/* Samples lie series by series, each in time order, so a thread and a window are a range of rows. */
#include "analysis/samples.h"

#include "store/args.h"
#include "store/strings.h"

#define BLOCK_ROWS 1024

static struct text kind_of(const struct store *store, uint32_t series) {
    return store_text(store, TABLE_SAMPLE_SERIES, SAMPLE_SERIES_KIND, series);
}

static bool is_time(const struct store *store, uint32_t series) {
    return text_equal(store_text(store, TABLE_SAMPLE_SERIES, SAMPLE_SERIES_UNIT, series),
                      TEXT("nanoseconds"));
}

static struct rows rows_in(const struct store *store, uint32_t series, struct interval time, bool waits) {
    const struct column *times = store_column(store, TABLE_SAMPLE, SAMPLE_TS);
    const struct rows all = store_series_samples(store, series);
    struct rows rows = {column_lower_bound(times, all.first, all.end, time.ts), 0};
    rows.end = column_lower_bound(times, rows.first, all.end, time.end_ts);
    if (waits && rows.first > all.first && sample_wait_interval(store, rows.first - 1).end_ts > time.ts)
        rows.first--;
    return rows;
}

static bool visit_series(const struct store *store, const struct slice_filter *filter, uint32_t series,
                         sample_visitor *visit, void *context) {
    const uint32_t utid = store_get_row(store, TABLE_SAMPLE_SERIES, SAMPLE_SERIES_UTID, series);
    if (!filter_keeps_thread(store, filter, utid))
        return true;
    const struct interval window = {filter->start_ts, filter->end_ts};
    const bool cuts = filter->has_window && store_series_lasts(store, series);
    const struct rows rows =
        filter->has_window ? rows_in(store, series, window, cuts) : store_series_samples(store, series);
    int64_t callsites[BLOCK_ROWS];
    int64_t weights[BLOCK_ROWS];
    for (uint32_t first = rows.first, count; first < rows.end; first += count) {
        count = MIN(rows.end - first, BLOCK_ROWS);
        column_read(store_column(store, TABLE_SAMPLE, SAMPLE_CALLSITE_ID), first, count, callsites);
        column_read(store_column(store, TABLE_SAMPLE, SAMPLE_WEIGHT), first, count, weights);
        for (uint32_t i = 0; i < count; i++) {
            struct sample sample = {first + i, utid, cell_to_row(callsites[i]), MAX(weights[i], 0)};
            if (sample.callsite >= store_rows(store, TABLE_CALLSITE))
                sample.callsite = NO_ROW;
            if (cuts)
                sample.weight =
                    interval_length(interval_intersect(sample_wait_interval(store, sample.row), window));
            if (stop_ask_at(filter->stop, sample.row) || !visit(context, &sample))
                return false;
        }
    }
    return true;
}

bool samples_visit(const struct store *store, const struct sample_query *query, sample_visitor *visit,
                   void *context) {
    const uint32_t all = store_rows(store, TABLE_SAMPLE_SERIES);
    for (size_t i = 0; i < (query->series ? query->series_count : all); i++) {
        const uint32_t series = query->series ? query->series[i] : (uint32_t)i;
        if (series < all && (!query->kind.data || text_equal(kind_of(store, series), query->kind)) &&
            !visit_series(store, query->filter, series, visit, context))
            return false;
    }
    return true;
}

uint32_t samples_find_series(const struct store *store, struct text kind) {
    for (uint32_t series = 0; series < store_rows(store, TABLE_SAMPLE_SERIES); series++) {
        if (text_equal(kind_of(store, series), kind))
            return series;
    }
    return NO_ROW;
}

bool samples_are_profile(const struct store *store, uint32_t series) {
    return !text_equal(kind_of(store, series), SAMPLE_KIND_CRASH) &&
           !text_equal(kind_of(store, series), SAMPLE_KIND_STACK);
}

uint32_t samples_main_series(const struct store *store) {
    uint32_t best = samples_find_series(store, SAMPLE_KIND_CPU);
    const struct text preferred = store_text(store, TABLE_METADATA, METADATA_STR_VALUE,
                                             store_find_metadata(store, TEXT("default_sample_type")));
    if (preferred.length && samples_find_series(store, preferred) != NO_ROW)
        return samples_find_series(store, preferred);
    if (best != NO_ROW)
        return best;
    for (uint32_t series = 0; series < store_rows(store, TABLE_SAMPLE_SERIES); series++) {
        if (samples_are_profile(store, series) &&
            (best == NO_ROW || (is_time(store, series) && !is_time(store, best))))
            best = series;
    }
    return best;
}

weft_status samples_require_kind(const struct store *store, struct text kind, weft_error *err) {
    if (samples_find_series(store, kind) != NO_ROW)
        return WEFT_OK;
    struct buffer kinds = {0};
    for (uint32_t series = 0; series < store_rows(store, TABLE_SAMPLE_SERIES) && kinds.length < 120;
         series++) {
        if (samples_find_series(store, kind_of(store, series)) != series)
            continue;
        buffer_add_string(&kinds, kinds.length ? ", " : "; its kinds are ");
        buffer_add_text(&kinds, kind_of(store, series));
    }
    error_set(err, WEFT_ERR_ARG, NULL, -1, "the trace has no samples of the kind \"%.*s\"%s",
              (int)MIN(kind.length, 60), kind.data, buffer_string(&kinds));
    buffer_free(&kinds);
    return WEFT_ERR_ARG;
}

static struct rows thread_rows(struct sample_finder *finder, uint32_t utid, struct interval time,
                               bool waits) {
    const struct store *store = finder->store;
    for (uint32_t series = 0; !finder->read && series < store_rows(store, TABLE_SAMPLE_SERIES); series++) {
        const uint32_t owner = store_get_row(store, TABLE_SAMPLE_SERIES, SAMPLE_SERIES_UTID, series);
        const bool of_waits = text_equal(kind_of(store, series), SAMPLE_KIND_WAIT);
        if (owner != NO_ROW && is_time(store, series) &&
            (of_waits || text_equal(kind_of(store, series), SAMPLE_KIND_CPU)))
            finder->failed |= !map_put(&finder->series_of_thread, owner, of_waits, series);
    }
    finder->read = true;
    const uint32_t series =
        finder->series_of_thread.count ? map_get(&finder->series_of_thread, utid, waits) : NO_ROW;
    return series == NO_ROW ? (struct rows){0} : rows_in(store, series, time, waits);
}

struct rows samples_on_cpu(struct sample_finder *finder, uint32_t utid, struct interval time) {
    return thread_rows(finder, utid, time, false);
}

struct rows samples_waiting(struct sample_finder *finder, uint32_t utid, struct interval time) {
    return thread_rows(finder, utid, time, true);
}

int64_t sample_number(const struct store *store, uint32_t sample, struct text name) {
    return args_find_number(store, store_get(store, TABLE_SAMPLE, SAMPLE_ARG_SET_ID, sample), name);
}

struct text sample_text(const struct store *store, uint32_t sample, struct text name) {
    return args_find_text(store, store_get(store, TABLE_SAMPLE, SAMPLE_ARG_SET_ID, sample), name);
}
