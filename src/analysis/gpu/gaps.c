/* The times in which a device is idle, and what its launching thread was doing then. */
#include "analysis/gpu/gpu.h"
#include "analysis/ranking.h"

struct gpu_gap_walk gpu_walk_gaps(const struct gpu_trace *gpu, const struct gpu_device *device,
                                  struct interval time) {
    const struct store *store = gpu->store;
    const uint32_t file =
        store_get_row(store, TABLE_SLICE, SLICE_FILE_ID, gpu->ops.items[device->ops.first].slice);
    const struct rows ops = {gpu_ops_around(gpu, device, time).first, device->ops.end};
    return (struct gpu_gap_walk){
        gpu, ops, interval_intersect(time, life_interval(store, file, CELL_NULL, CELL_NULL)),
        ops.first > device->ops.first ? gpu->ops.items[ops.first - 1].launch : NO_ROW};
}

bool gpu_next_gap(struct gpu_gap_walk *walk, struct gpu_gap *gap) {
    for (; walk->ops.first < walk->ops.end && walk->left.ts < walk->left.end_ts; walk->ops.first++) {
        const struct gpu_op *op = &walk->gpu->ops.items[walk->ops.first];
        if (op->time.ts > walk->left.ts) {
            *gap = (struct gpu_gap){{walk->left.ts, MIN(op->time.ts, walk->left.end_ts)},
                                    op->launch,
                                    slice_interval(walk->gpu->store, op->launch).end_ts};
            walk->left.ts = op->time.ts;
            return true;
        }
        walk->left.ts = MAX(walk->left.ts, op->time.end_ts);
        walk->last_launch = op->launch;
    }
    *gap = (struct gpu_gap){walk->left, walk->last_launch, INT64_MAX};
    walk->left.ts = walk->left.end_ts;
    return gap->time.ts < gap->time.end_ts;
}

static void add_cause(const struct store *store, uint32_t cause, int64_t dur, struct ranking *causes) {
    const bool is_slice = cause < GPU_IDLE_UNKNOWN;
    if (dur)
        ranking_add(causes, is_slice ? (uint64_t)store_get(store, TABLE_SLICE, SLICE_NAME, cause) : cause,
                    is_slice, dur, cause);
}

void gpu_add_gap_causes(const struct store *store, const struct gpu_gap *gap, struct ranking *causes) {
    if (gap->launch == NO_ROW) {
        add_cause(store, GPU_IDLE_UNKNOWN, interval_length(gap->time), causes);
        return;
    }
    const struct interval before = {gap->time.ts, MAX(gap->time.ts, MIN(gap->launched_ts, gap->time.end_ts))};
    struct timeline_slice_walk walk =
        timeline_walk_slices(store, store_get_row(store, TABLE_SLICE, SLICE_TRACK_ID, gap->launch), before);
    for (struct timeline_piece piece; timeline_next_piece(&walk, &piece);)
        add_cause(store, piece.slice, interval_length(piece.time), causes);
    add_cause(store, GPU_IDLE_AFTER_LAUNCH, time_between(before.end_ts, gap->time.end_ts), causes);
}

bool gpu_find_gap_cause(const struct store *store, const struct gpu_gap *gap, uint32_t *cause, int64_t *dur) {
    struct ranking causes = {0};
    gpu_add_gap_causes(store, gap, &causes);
    const bool ok = ranking_sort(&causes);
    *cause = causes.rows.count ? causes.rows.items[0].example : GPU_IDLE_UNKNOWN;
    *dur = causes.rows.count ? causes.rows.items[0].weight : 0;
    ranking_free(&causes);
    return ok;
}

struct text gpu_idle_cause_name(const struct store *store, uint32_t cause) {
    if (cause < GPU_IDLE_UNKNOWN)
        return store_text(store, TABLE_SLICE, SLICE_NAME, cause);
    return cause == GPU_IDLE_OUTSIDE_SLICES ? TEXT("(outside any slice)")
           : cause == GPU_IDLE_AFTER_LAUNCH ? TEXT("(already launched)")
                                            : TEXT("(no launch recorded)");
}
