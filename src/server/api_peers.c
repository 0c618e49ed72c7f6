/* api/peers: where a slice stands among those of its name. One pass finds their range, and a second one
 * counts them in bars, which are even on a logarithmic scale if that range is wide. With a `limit`,
 * only so many rows around the slice are looked at. */
#include <math.h>

#include "analysis/interval.h"
#include "base/parallel.h"
#include "server/api.h"

#define BARS 40
#define LOGARITHMIC_FROM_RATIO 20

struct tally {
    int64_t count, min_dur, max_dur;
    uint32_t slowest; /* The first, among equals. */
};

struct worker {
    struct tally bars[BARS];
    int64_t shorter, longer;
};

struct peers {
    const struct store *store;
    struct rows rows;
    bool *labels; /* Whether each has the name. */
    int64_t dur;  /* Of the slice that was asked about. */
    bool logarithmic;
    double scale_begin,
        bars_per_unit; /* In the first pass, bar 0 has the instants and the last all others. */
    struct worker *workers;
};

static void tally_add(struct tally *tally, struct tally more) {
    if (!more.count)
        return;
    if (!tally->count || more.min_dur < tally->min_dur)
        tally->min_dur = more.min_dur;
    if (!tally->count || more.max_dur > tally->max_dur ||
        (more.max_dur == tally->max_dur && more.slowest < tally->slowest)) {
        tally->max_dur = more.max_dur;
        tally->slowest = more.slowest;
    }
    tally->count += more.count;
}

static int64_t duration_of(const struct store *store, uint32_t slice) {
    return interval_length(slice_interval(store, slice));
}

static double on_scale(const struct peers *peers, int64_t dur) {
    return peers->logarithmic ? log1p((double)dur) : (double)dur;
}

static size_t bar_of(const struct peers *peers, int64_t dur) {
    const double bar = (on_scale(peers, dur) - peers->scale_begin) * peers->bars_per_unit;
    return bar > 0 ? (size_t)MIN(bar, BARS - 1) : 0;
}

static void count_chunk(void *context, uint32_t first, uint32_t count, unsigned worker_index) {
    const struct peers *peers = context;
    struct worker *worker = &peers->workers[worker_index];
    const uint64_t label_rows = store_rows(peers->store, TABLE_LABEL);
    int64_t labels[CHUNK_ROWS];
    column_read(store_column(peers->store, TABLE_SLICE, SLICE_LABEL), first, count, labels);
    for (uint32_t i = 0; i < count; i++) {
        if ((uint64_t)labels[i] >= label_rows || !peers->labels[labels[i]])
            continue;
        const int64_t dur = duration_of(peers->store, first + i);
        tally_add(&worker->bars[bar_of(peers, dur)], (struct tally){1, dur, dur, first + i});
        worker->shorter += dur < peers->dur;
        worker->longer += dur > peers->dur;
    }
}

/* Leaves the sums in workers[0]. */
static weft_status count_all(const struct api_request *request, struct peers *peers, weft_error *err) {
    struct worker *workers = peers->workers;
    memset(workers, 0, PARALLEL_MAX_THREADS * sizeof *workers);
    const weft_status status = request_scan_slices(request, peers->rows, count_chunk, peers, err);
    for (size_t i = 1; i < PARALLEL_MAX_THREADS; i++) {
        for (size_t bar = 0; bar < BARS; bar++)
            tally_add(&workers->bars[bar], workers[i].bars[bar]);
        workers->shorter += workers[i].shorter;
        workers->longer += workers[i].longer;
    }
    return status;
}

static void add_tally(struct tally tally, struct buffer *out) {
    json_put_int(out, "count", tally.count);
    if (!tally.count)
        return;
    json_put_int(out, "min", tally.min_dur);
    json_put_int(out, "max", tally.max_dur);
    json_put_row(out, "slowest", tally.slowest);
}

static weft_status add_histogram(const struct api_request *request, struct peers *peers, struct buffer *out,
                                 weft_error *err) {
    peers->bars_per_unit = BARS;
    weft_status status = count_all(request, peers, err);
    if (status != WEFT_OK)
        return status;
    const struct tally lasting = peers->workers->bars[BARS - 1];
    struct tally all = peers->workers->bars[0];
    tally_add(&all, lasting);
    /* A logarithmic scale leaves instants out, or most of it would lie empty. They join the first bar. */
    peers->logarithmic = lasting.max_dur / LOGARITHMIC_FROM_RATIO > lasting.min_dur;
    peers->scale_begin = on_scale(peers, peers->logarithmic ? lasting.min_dur : all.min_dur);
    const double width = on_scale(peers, all.max_dur) - peers->scale_begin;
    peers->bars_per_unit = width > 0 ? BARS / width : 0;
    status = count_all(request, peers, err);

    json_put_open(out, NULL, '{');
    if (peers->rows.end - peers->rows.first < store_rows(peers->store, TABLE_SLICE))
        json_put_bool(out, "partial", true);
    add_tally(all, out);
    json_put_int(out, "shorter", peers->workers->shorter);
    json_put_int(out, "longer", peers->workers->longer);
    json_put_bool(out, "logarithmic", peers->logarithmic);
    json_put_int(out, "bar", (int64_t)bar_of(peers, peers->dur));
    json_put_open(out, "bars", '[');
    for (size_t bar = 0; bar < BARS; bar++) {
        json_put_open(out, NULL, '{');
        add_tally(peers->workers->bars[bar], out);
        json_put_close(out, '}');
    }
    json_put_close(out, ']');
    json_put_close(out, '}');
    return status;
}

static struct rows rows_to_scan(const struct api_request *request, uint32_t slice) {
    const uint32_t all = store_rows(request->store, TABLE_SLICE);
    int64_t limit;
    if (!request_int(request, "limit", 1, all, &limit, NULL))
        return (struct rows){0, all};
    const uint32_t first = (uint32_t)MIN(MAX(slice - limit / 2, 0), all - limit);
    return (struct rows){first, first + (uint32_t)limit};
}

weft_status api_peers(const struct api_request *request, struct buffer *out, weft_error *err) {
    const struct store *store = request->store;
    uint32_t slice;
    if (!request_slice(request, "slice", &slice, err))
        return WEFT_ERR_ARG;
    struct peers peers = {.store = store,
                          .rows = rows_to_scan(request, slice),
                          .dur = duration_of(store, slice),
                          .labels = mem_zeroed((size_t)store_rows(store, TABLE_LABEL) + 1, sizeof(bool)),
                          .workers = mem_zeroed(PARALLEL_MAX_THREADS, sizeof(struct worker))};
    weft_status status;
    if (peers.labels && peers.workers) {
        const int64_t name = store_get(store, TABLE_SLICE, SLICE_NAME, slice);
        for (uint32_t label = 0; label < store_rows(store, TABLE_LABEL); label++)
            peers.labels[label] = store_get(store, TABLE_LABEL, LABEL_NAME, label) == name;
        status = add_histogram(request, &peers, out, err);
    } else {
        status = error_nomem(err);
    }
    mem_free(peers.labels);
    mem_free(peers.workers);
    return status;
}
