/* A sweep over each partition: spans are taken in order of their start, and each meets those of the other
 * side that are still open. */
#include "sql/tables/spans.h"

struct span_run {
    const struct span_interval *first, *end;
};

typedef VEC(struct span_interval) span_list;

struct span_sweep {
    span_overlap_list *overlaps;
    bool (*should_stop)(void *context);
    void *context;
    int64_t partition;
    span_list open[2], with_gaps[2];
    /* For a side that serves all partitions: how far its spans reach, up to each one. */
    VEC(int64_t) reach;
};

static bool add_gaps(struct span_run spans, span_list *all) {
    struct span_interval gap = {.ts = INT64_MIN, .row = NO_ROW};
    bool ok = true;
    all->count = 0;
    for (const struct span_interval *span = spans.first; ok && span < spans.end; span++) {
        gap.end = span->ts;
        ok = (gap.ts >= gap.end || vec_push(all, gap)) && vec_push(all, *span);
        if (MAX(span->ts, span->end) >= gap.ts) {
            gap.ts = MAX(span->ts, span->end);
            gap.follows_instant = span->end <= span->ts;
        }
    }
    gap.end = INT64_MAX;
    return ok && vec_push(all, gap);
}

/* An instant that has met another instant does not also meet the gap that starts there. */
static bool meet(const struct span_interval *a, const struct span_interval *b) {
    const struct span_interval *gap = a->row == NO_ROW ? a : b;
    const struct span_interval *other = gap == a ? b : a;
    if (gap->row != NO_ROW)
        return true;
    return other->row != NO_ROW &&
           !(gap->follows_instant && other->ts == gap->ts && other->end <= other->ts) &&
           (other->ts >= gap->ts || other->end > gap->ts);
}

static bool take_span(struct span_sweep *sweep, int side, const struct span_interval *span) {
    span_list *open = &sweep->open[!side];
    size_t kept = 0;
    for (size_t i = 0; i < open->count; i++) {
        const struct span_interval other = open->items[i];
        if (other.end <= span->ts && other.ts != span->ts)
            continue;
        open->items[kept++] = other;
        struct span_overlap overlap = {.partition = sweep->partition, .ts = span->ts};
        overlap.dur = (int64_t)((uint64_t)MIN(span->end, other.end) - (uint64_t)span->ts);
        overlap.rows[side] = span->row;
        overlap.rows[!side] = other.row;
        if (meet(span, &other) && !vec_push(sweep->overlaps, overlap))
            return false;
    }
    open->count = kept;
    return vec_push(&sweep->open[side], *span) && !sweep->should_stop(sweep->context);
}

static bool sweep_partition(struct span_sweep *sweep, struct span_run runs[static 2]) {
    sweep->open[0].count = sweep->open[1].count = 0;
    for (;;) {
        const bool ended[2] = {runs[0].first == runs[0].end, runs[1].first == runs[1].end};
        const int side = ended[0] || (!ended[1] && runs[1].first->ts < runs[0].first->ts);
        if (ended[side] || (ended[!side] && !sweep->open[!side].count))
            return true;
        if (!take_span(sweep, side, runs[side].first++))
            return false;
    }
}

static struct span_run run_of(const struct span_interval *spans, size_t count) {
    return (struct span_run){spans, count ? spans + count : spans};
}

static bool fill_gaps(struct span_sweep *sweep, int side, struct span_run *run) {
    const bool ok = add_gaps(*run, &sweep->with_gaps[side]);
    *run = run_of(sweep->with_gaps[side].items, sweep->with_gaps[side].count);
    return ok;
}

static bool measure_reach(struct span_sweep *sweep, struct span_run run) {
    int64_t reach = INT64_MIN;
    for (const struct span_interval *span = run.first; span < run.end; span++) {
        reach = MAX(reach, MAX(span->ts, span->end));
        if (!vec_push(&sweep->reach, reach))
            return false;
    }
    return true;
}

/* How many spans of the shared side are over before this time. */
static size_t count_ended(const struct span_sweep *sweep, int64_t ts) {
    size_t first = 0;
    for (size_t end = sweep->reach.count; first < end;) {
        const size_t middle = first + (end - first) / 2;
        if (sweep->reach.items[middle] < ts)
            first = middle + 1;
        else
            end = middle;
    }
    return first;
}

static struct span_run take_partition(struct span_run *left, int64_t partition) {
    const struct span_interval *first = left->first;
    while (left->first < left->end && left->first->partition == partition)
        left->first++;
    return (struct span_run){first, left->first};
}

/* `shared` is the side without partitions where the other has them, or -1. */
static bool sweep_all(struct span_sweep *sweep, const struct span_side sides[static 2], int shared) {
    struct span_run left[2] = {run_of(sides[0].spans.items, sides[0].spans.count),
                               run_of(sides[1].spans.items, sides[1].spans.count)};
    struct span_run whole = {0};
    if (shared >= 0) {
        whole = left[shared];
        left[shared].first = left[shared].end;
        if ((sides[shared].fills_gaps && !fill_gaps(sweep, shared, &whole)) || !measure_reach(sweep, whole))
            return false;
    }
    while (left[0].first != left[0].end || left[1].first != left[1].end) {
        sweep->partition = INT64_MAX;
        for (int side = 0; side < 2; side++)
            if (left[side].first != left[side].end)
                sweep->partition = MIN(sweep->partition, left[side].first->partition);
        struct span_run runs[2];
        for (int side = 0; side < 2; side++) {
            runs[side] = take_partition(&left[side], sweep->partition);
            if (side != shared && sides[side].fills_gaps && !fill_gaps(sweep, side, &runs[side]))
                return false;
        }
        if (shared >= 0)
            runs[shared] = (struct span_run){
                whole.first ? whole.first + count_ended(sweep, runs[!shared].first->ts) : NULL, whole.end};
        if (!sweep_partition(sweep, runs))
            return false;
    }
    return true;
}

bool spans_join(const struct span_side sides[static 2], span_overlap_list *overlaps,
                bool (*should_stop)(void *context), void *context) {
    struct span_sweep sweep = {
        .overlaps = overlaps, .should_stop = should_stop, .context = context, .reach.space = overlaps->space};
    for (int side = 0; side < 2; side++)
        sweep.open[side].space = sweep.with_gaps[side].space = overlaps->space;
    const bool ok =
        sweep_all(&sweep, sides, sides[0].partitioned == sides[1].partitioned ? -1 : sides[0].partitioned);
    for (int side = 0; side < 2; side++) {
        vec_free(&sweep.open[side]);
        vec_free(&sweep.with_gaps[side]);
    }
    vec_free(&sweep.reach);
    return ok;
}
