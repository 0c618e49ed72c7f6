/* See heap.h. A function keeps growing if it still holds a fair part of its memory from each quarter of the
 * run, and the heap as a whole grew by a like amount. A cache that is filled once fails the first test, and
 * one that turns over slowly the second. */
#include "analysis/report/heap.h"

#include "analysis/callsites.h"
#include "analysis/samples.h"
#include "analysis/scratch.h"

#define FAIR_PART_DIVISOR 12
#define LEAST_GROWTH_BYTES (1 << 20)

enum heap_kind {
    HEAP_ALLOC,
    HEAP_LIVE,
    HEAP_PEAK,
    HEAP_KINDS
};

struct heap_summer {
    const struct store *store;
    struct report_heap *out;
    enum heap_kind kind;
    struct map owner_of_callsite, site_of_function, processes;
};

static uint32_t owner_of(const struct store *store, uint32_t callsite) {
    static const char *const wrappers[] = {"*malloc*", "*calloc*",      "*realloc*",     "*Malloc*",
                                           "*Calloc*", "*Realloc*",     "operator new*", "*strdup",
                                           "*strndup", "__rust_*alloc*"};
    uint32_t own = callsite_own(store, callsite);
    for (uint32_t caller; filter_matches_any(callsite_name(store, own), wrappers, COUNT_OF(wrappers)) &&
                          (caller = callsite_own(store, store_callsite_parent(store, own))) != NO_ROW &&
                          callsite_origin(store, caller) > FRAME_OF_RUNTIME;)
        own = caller;
    return own;
}

static void add_time(struct heap_summer *summer, struct report_heap_site *site, const struct sample *sample) {
    struct interval *time = &summer->out->time;
    const int64_t ts = store_get(summer->store, TABLE_SAMPLE, SAMPLE_TS, sample->row);
    if (ts == CELL_NULL)
        return;
    if (summer->kind == HEAP_ALLOC) {
        *time = (struct interval){MIN(time->ts, ts), MAX(time->end_ts, ts)};
    } else if (summer->kind == HEAP_LIVE) {
        const int64_t quarter = time_between(time->ts, ts) / (interval_length(*time) / HEAP_QUARTERS + 1);
        int64_t *bytes = &site->live_from[MIN(quarter, HEAP_QUARTERS - 1)];
        *bytes = time_add(*bytes, sample->weight);
    }
}

static bool add_sample(void *context, const struct sample *sample) {
    struct heap_summer *summer = context;
    struct report_heap *out = summer->out;
    uint32_t *owner = map_slot(&summer->owner_of_callsite, sample->callsite, 0);
    if (!owner || !map_put(&summer->processes,
                           store_get_row(summer->store, TABLE_THREAD, THREAD_UPID, sample->utid), 0, 0))
        return false;
    if (*owner == MAP_ABSENT)
        *owner = owner_of(summer->store, sample->callsite);
    const uint32_t index = index_of_key(&summer->site_of_function, callsite_function(summer->store, *owner),
                                        0, out->sites.count);
    if (index == NO_ROW ||
        (index == out->sites.count && !vec_push(&out->sites, (struct report_heap_site){.callsite = *owner})))
        return false;
    struct report_heap_site *site = &out->sites.items[index];
    int64_t *const sums[HEAP_KINDS][2] = {
        {&site->allocated, &out->allocated}, {&site->live, &out->live}, {&site->peak, &out->peak}};
    for (size_t i = 0; i < 2; i++)
        *sums[summer->kind][i] = time_add(*sums[summer->kind][i], sample->weight);
    if (summer->kind != HEAP_ALLOC && sample->weight > site->heaviest) {
        site->heaviest = sample->weight;
        site->callsite = *owner;
    }
    add_time(summer, site, sample);
    return true;
}

static double counter_value(const struct store *store, uint32_t row) {
    return cell_to_real(store_get(store, TABLE_COUNTER, COUNTER_VALUE, row));
}

/* By how much the heaps grew from `ts` to the end. */
static double growth_since(const struct store *store, const struct slice_filter *filter, int64_t ts) {
    double growth = 0;
    for (uint32_t track = 0; track < store_rows(store, TABLE_TRACK); track++) {
        const struct rows rows = store_track_counter_rows(store, track);
        if (rows.first == rows.end ||
            !text_equal(store_text(store, TABLE_TRACK, TRACK_NAME, track), TEXT("heap")) ||
            !filter_keeps_owner(store, filter, track))
            continue;
        const uint32_t later =
            column_lower_bound(store_column(store, TABLE_COUNTER, COUNTER_TS), rows.first, rows.end, ts);
        if (later > rows.first) /* A process that began later had no heap to add to. */
            growth += counter_value(store, rows.end - 1) - counter_value(store, later - 1);
    }
    return growth;
}

static bool keeps_growing(const struct report_heap_site *site, double late_growth) {
    const int64_t late = time_add(site->live_from[2], site->live_from[3]);
    const int64_t all = time_add(late, time_add(site->live_from[0], site->live_from[1]));
    for (size_t i = 0; i < HEAP_QUARTERS; i++) {
        if (site->live_from[i] <= all / FAIR_PART_DIVISOR)
            return false;
    }
    return site->live >= LEAST_GROWTH_BYTES && late_growth >= (double)late / 2;
}

static int compare_sites(const void *left, const void *right) {
    const struct report_heap_site *a = left, *b = right;
    const int64_t a_held = MAX(a->live, a->peak), b_held = MAX(b->live, b->peak);
    return a_held != b_held               ? ORDER_OF(b_held, a_held)
           : a->allocated != b->allocated ? ORDER_OF(b->allocated, a->allocated)
                                          : ORDER_OF(a->callsite, b->callsite);
}

bool report_heap_make(const struct store *store, const struct slice_filter *filter, struct report_heap *out) {
    static const char *const kinds[HEAP_KINDS] = {"alloc", "live", "peak"};
    *out = (struct report_heap){.time = {INT64_MAX, INT64_MIN}};
    if (samples_find_series(store, TEXT("peak")) == NO_ROW)
        return true;
    struct heap_summer summer = {.store = store, .out = out};
    bool ok = true;
    for (; ok && summer.kind < HEAP_KINDS; summer.kind++)
        ok = samples_visit(store,
                           &(struct sample_query){.filter = filter, .kind = text_of(kinds[summer.kind])},
                           add_sample, &summer);
    const double late_growth =
        growth_since(store, filter, time_add(out->time.ts, interval_length(out->time) / 2));
    for (size_t i = 0; i < out->sites.count; i++)
        out->sites.items[i].grows = keeps_growing(&out->sites.items[i], late_growth);
    scratch_sort(&out->sites, compare_sites);
    out->processes = (uint32_t)summer.processes.count;
    map_free(&summer.owner_of_callsite);
    map_free(&summer.site_of_function);
    map_free(&summer.processes);
    return ok;
}
