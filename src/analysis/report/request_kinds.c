/* A filter picks requests by their first span. Their paths then run through every service. */
#include "analysis/report/request_kinds.h"

#include "analysis/percentile.h"
#include "analysis/requests.h"
#include "analysis/scratch.h"
#include "analysis/why/causes.h"
#include "analysis/why/handoff.h"
#include "analysis/why/path.h"

#define EXPLAINED_KINDS 2
#define PATH_BUDGET ((struct tail_budget){.slices = 1000, .steps = 100000})

static void keep_chosen(const struct store *store, const struct slice_filter *filter,
                        struct request_roots *roots) {
    size_t kept = 0;
    for (size_t i = 0; i < roots->list.count; i++) {
        const struct request_root root = roots->list.items[i];
        const struct interval time = slice_interval(store, root.slice);
        if (filter_keeps_owner(store, filter,
                               store_get_row(store, TABLE_SLICE, SLICE_TRACK_ID, root.slice)) &&
            filter_keeps_category(filter, store_text(store, TABLE_LABEL, LABEL_CATEGORY, root.label)) &&
            filter_overlap(filter, time.ts, time.end_ts) >= 0)
            roots->list.items[kept++] = root;
    }
    roots->list.count = kept;
}

/* `durs` has room for all of them. */
static struct request_kind summarise(const struct store *store, const struct request_root *roots,
                                     struct rows place, int64_t *durs) {
    const size_t count = place.end - place.first;
    struct request_kind kind = {.label = roots[place.first].label, .count = (int64_t)count, .roots = place};
    int64_t longest = -1;
    for (size_t i = 0; i < count; i++) {
        durs[i] = interval_length(slice_interval(store, roots[place.first + i].slice));
        kind.total_dur = time_add(kind.total_dur, durs[i]);
        kind.slowest = durs[i] > longest ? roots[place.first + i].slice : kind.slowest;
        longest = MAX(longest, durs[i]);
    }
    kind.p50_dur = percentile_select(durs, count, percentile_rank(count, 50));
    kind.p99_dur = percentile_select(durs, count, percentile_rank(count, 99));
    return kind;
}

static int compare_totals(const void *left, const void *right) {
    const struct request_kind *a = left;
    const struct request_kind *b = right;
    return a->total_dur != b->total_dur ? ORDER_OF(b->total_dur, a->total_dur) : ORDER_OF(a->label, b->label);
}

static bool list_kinds(const struct store *store, const struct request_roots *roots,
                       struct report_requests *out) {
    const struct request_root *items = roots->list.items;
    VEC(int64_t) durs = {.space = store->space};
    bool ok = vec_reserve(&durs, roots->list.count);
    for (struct rows place = {0}; ok && place.first < roots->list.count; place.first = place.end) {
        while (place.end < roots->list.count && items[place.end].label == items[place.first].label)
            place.end++;
        ok = vec_push(&out->kinds, summarise(store, items, place, durs.items));
    }
    vec_free(&durs);
    scratch_sort(&out->kinds, compare_totals);
    out->count = (int64_t)roots->list.count;
    return ok;
}

static bool explain_kind(struct why_lookups *lookups, const struct request_roots *roots,
                         struct request_kind *kind) {
    kind->paths.slices.space = lookups->store->space;
    for (uint32_t i = kind->roots.first; i < kind->roots.end; i++)
        if (!vec_push(&kind->paths.slices, roots->list.items[i].slice))
            return false;
    return why_sum_paths(lookups, PATH_BUDGET, &kind->paths);
}

bool report_requests_make(struct store *store, const struct slice_filter *filter,
                          struct report_requests *out) {
    if (!requests_fill_trace(store))
        return true;
    struct request_roots roots = {0};
    struct why_lookups lookups = why_lookups_for(store, filter->stop);
    out->kinds.space = store->space;
    bool ok = handoff_prepare(store, NULL) == WEFT_OK && request_find_roots(store, &roots);
    keep_chosen(store, filter, &roots);
    ok = ok && list_kinds(store, &roots, out);
    for (size_t i = 0; ok && i < MIN(out->kinds.count, EXPLAINED_KINDS); i++)
        ok = explain_kind(&lookups, &roots, &out->kinds.items[i]);
    why_lookups_free(&lookups);
    vec_free(&roots.list);
    return ok;
}

void report_requests_free(struct report_requests *requests) {
    for (size_t i = 0; i < requests->kinds.count; i++) {
        vec_free(&requests->kinds.items[i].paths.slices);
        why_causes_free(&requests->kinds.items[i].paths.causes);
    }
    vec_free(&requests->kinds);
}
