/* A request is a span without a parent, with all that lies below it. The requests of each name are cut into
 * batches in order of time: every batch then has the same mix, and a drift in speed shows as noise. */
#include "analysis/diff/requests.h"

#include "analysis/diff/entries.h"
#include "analysis/percentile.h"
#include "analysis/requests.h"
#include "analysis/scratch.h"
#include "analysis/why/handoff.h"
#include "base/hash.h"

/* A span that waits to be visited, and its parent's stack across services. */
struct request_visit {
    uint64_t parent_stack_id;
    uint32_t slice, parent_stack;
};

struct request_span {
    int64_t dur, self_dur;
    uint32_t entries[2]; /* Its name's and its stack's. */
};

struct request_reader {
    struct diff *diff;
    const struct store *store;
    const struct slice_filter *filter;
    enum diff_side side;
    struct request_roots roots;
    VEC(struct request_visit) visits;
    VEC(bool) visited; /* By slice. A span may be the child of two. */
    struct request_children children;
    struct map entry_of_label;
    VEC(struct request_span) spans; /* Of the batch in hand. */
    VEC(int64_t) durs;
};

/* ---- Batches ---- */

/* Requests of a name too rare to be in every batch are dealt out in turn. */
static void assign_batches(struct request_reader *reader, size_t batches) {
    struct request_root *roots = reader->roots.list.items;
    size_t dealt = 0;
    for (size_t first = 0, end = 0; first < reader->roots.list.count; first = end) {
        while (end < reader->roots.list.count && roots[end].label == roots[first].label)
            end++;
        for (size_t i = first; i < end; i++)
            roots[i].batch = (uint32_t)(end - first >= batches ? (i - first) * batches / (end - first)
                                                               : dealt++ % batches);
    }
}

/* ---- Spans ---- */

static int compare_begins(const void *left, const void *right) {
    const struct request_child *a = left;
    const struct request_child *b = right;
    return a->time.ts != b->time.ts ? ORDER_OF(a->time.ts, b->time.ts) : ORDER_OF(a->slice, b->slice);
}

/* The time in which the span had no child to wait for. */
static int64_t self_dur_of(struct request_children *children, struct interval left) {
    int64_t self_dur = 0;
    scratch_sort(&children->list, compare_begins);
    for (size_t i = 0; i < children->list.count; i++) {
        const struct interval time = interval_intersect(children->list.items[i].time, left);
        if (children->list.items[i].awaited && interval_length(time)) {
            self_dur += time_between(left.ts, time.ts);
            left.ts = time.end_ts;
        }
    }
    return self_dur + interval_length(left);
}

static uint32_t name_entry_of(struct request_reader *reader, uint32_t label) {
    uint32_t *entry = map_slot(&reader->entry_of_label, label, 0);
    if (entry && *entry == MAP_ABSENT)
        *entry = diff_name_entry(reader->diff, reader->store, label, false);
    return entry ? *entry : NO_ROW;
}

static bool visit_span(struct request_reader *reader, struct request_visit visit) {
    const struct store *store = reader->store;
    const uint32_t name = name_entry_of(reader, store_get_row(store, TABLE_SLICE, SLICE_LABEL, visit.slice));
    const uint64_t stack_id = hash_pair(visit.parent_stack_id, name);
    const uint32_t stack =
        name != NO_ROW ? diff_stack_entry(reader->diff, stack_id, visit.parent_stack, name) : NO_ROW;
    reader->children.list.count = 0;
    if (stack == NO_ROW || !request_add_children(store, visit.slice, &reader->children))
        return false;
    const struct interval time = slice_interval(store, visit.slice);
    const struct request_span span = {
        interval_length(time), self_dur_of(&reader->children, time), {name, stack}};
    if (filter_keeps_owner(store, reader->filter,
                           store_get_row(store, TABLE_SLICE, SLICE_TRACK_ID, visit.slice)) &&
        filter_keeps_category(reader->filter, reader->diff->names.entries.items[name].category) &&
        !vec_push(&reader->spans, span))
        return false;
    for (size_t i = 0; i < reader->children.list.count; i++) {
        const uint32_t child = reader->children.list.items[i].slice;
        if (child >= reader->visited.count || reader->visited.items[child])
            continue;
        reader->visited.items[child] = true;
        if (!vec_push(&reader->visits, (struct request_visit){stack_id, child, stack}))
            return false;
    }
    return true;
}

static bool visit_request(struct request_reader *reader, uint32_t root) {
    bool ok = visit_span(reader, (struct request_visit){0, root, NO_ROW});
    while (ok && reader->visits.count)
        ok = visit_span(reader, reader->visits.items[--reader->visits.count]);
    return ok;
}

/* ---- Runs ---- */

static int compare_names(const void *left, const void *right) {
    return ORDER_OF(((const struct request_span *)left)->entries[0],
                    ((const struct request_span *)right)->entries[0]);
}

static int compare_stacks(const void *left, const void *right) {
    return ORDER_OF(((const struct request_span *)left)->entries[1],
                    ((const struct request_span *)right)->entries[1]);
}

static struct diff_measurement measure(const struct request_span *spans, size_t count, int64_t *durs) {
    struct diff_measurement measurement = {.values[DIFF_COUNT] = (int64_t)count};
    for (size_t i = 0; i < count; i++) {
        durs[i] = spans[i].dur;
        measurement.values[DIFF_SELF] = time_add(measurement.values[DIFF_SELF], spans[i].self_dur);
        measurement.values[DIFF_TOTAL] = time_add(measurement.values[DIFF_TOTAL], spans[i].dur);
        measurement.squares.dur += (double)spans[i].dur * (double)spans[i].dur;
        measurement.squares.self_dur += (double)spans[i].self_dur * (double)spans[i].self_dur;
    }
    measurement.values[DIFF_MEDIAN] = percentile_select(durs, count, percentile_rank(count, 50));
    measurement.values[DIFF_P99] = percentile_select(durs, count, percentile_rank(count, 99));
    return measurement;
}

static bool measure_family(struct request_reader *reader, bool of_stacks) {
    struct diff_entries *family = of_stacks ? &reader->diff->stacks : &reader->diff->names;
    scratch_sort(&reader->spans, of_stacks ? compare_stacks : compare_names);
    const struct request_span *spans = reader->spans.items;
    for (size_t first = 0, end = 0; first < reader->spans.count; first = end) {
        const uint32_t entry = spans[first].entries[of_stacks];
        while (end < reader->spans.count && spans[end].entries[of_stacks] == entry)
            end++;
        struct diff_measurement measurement = measure(spans + first, end - first, reader->durs.items);
        measurement.entry = entry;
        measurement.run = (uint32_t)reader->diff->run_totals.count;
        family->entries.items[entry].runs[reader->side]++;
        if (!vec_push(&family->measurements, measurement))
            return false;
    }
    return true;
}

static bool add_batch(struct request_reader *reader, uint32_t batch) {
    struct diff_totals totals = {.side = reader->side};
    reader->spans.count = 0;
    for (size_t i = 0; i < reader->roots.list.count; i++) {
        const uint32_t root = reader->roots.list.items[i].slice;
        if (reader->roots.list.items[i].batch != batch)
            continue;
        if (!visit_request(reader, root))
            return false;
        totals.requests++;
        totals.wall_dur = time_add(totals.wall_dur, interval_length(slice_interval(reader->store, root)));
    }
    for (size_t i = 0; i < reader->spans.count; i++)
        totals.self_dur = time_add(totals.self_dur, reader->spans.items[i].self_dur);
    if (!vec_reserve(&reader->durs, reader->spans.count) || !measure_family(reader, false) ||
        !measure_family(reader, true) || !vec_push(&reader->diff->run_totals, totals))
        return false;
    reader->diff->has_slices = true;
    reader->diff->runs[reader->side]++;
    reader->diff->requests[reader->side] += totals.requests;
    return true;
}

weft_status diff_add_requests(struct diff *diff, enum diff_side side, struct store *store,
                              const struct slice_filter *filter, size_t batches, weft_error *err) {
    if (diff->run_totals.count + batches > DIFF_MAX_RUNS)
        return error_set(err, WEFT_ERR_LIMIT, NULL, -1, "at most %d runs can be compared", DIFF_MAX_RUNS);
    const weft_status status = handoff_prepare(store, err);
    if (status != WEFT_OK)
        return status;
    struct request_reader reader = {.diff = diff, .store = store, .filter = filter, .side = side};
    reader.visits.space = reader.children.list.space = reader.entry_of_label.space = reader.spans.space =
        reader.durs.space = store->space;
    bool ok = scratch_make(&reader.visited, store, store_rows(store, TABLE_SLICE)) &&
              request_find_roots(store, &reader.roots);
    batches = MIN(batches, reader.roots.list.count);
    if (ok)
        assign_batches(&reader, batches);
    for (uint32_t batch = 0; ok && batch < batches; batch++)
        ok = add_batch(&reader, batch);
    vec_free(&reader.roots.list);
    vec_free(&reader.visits);
    vec_free(&reader.visited);
    vec_free(&reader.children.list);
    map_free(&reader.entry_of_label);
    vec_free(&reader.spans);
    vec_free(&reader.durs);
    return analysis_status(store, ok, err);
}
