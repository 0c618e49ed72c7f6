/* An operation begins late either because its stream has earlier work, or because it is launched late. */
#include "analysis/why/launch.h"

static void find_backlog(const struct gpu_trace *gpu, const struct gpu_device *device,
                         const struct gpu_op *op, struct why_launch *out) {
    const struct interval queued = {slice_interval(gpu->store, op->launch).end_ts, op->time.ts};
    const struct rows rows = gpu_ops_around(gpu, device, queued);
    int64_t longest_dur = 0;
    out->queued_dur = interval_length(queued);
    for (const struct gpu_op *earlier = gpu->ops.items + rows.first; earlier < gpu->ops.items + rows.end;
         earlier++) {
        const int64_t dur =
            earlier->stream == op->stream ? interval_length(interval_intersect(earlier->time, queued)) : 0;
        out->behind_dur = MIN(time_add(out->behind_dur, dur), out->queued_dur);
        if (dur > longest_dur) {
            longest_dur = dur;
            out->behind = earlier->slice;
        }
    }
}

static bool find_gap(const struct gpu_trace *gpu, const struct gpu_device *device, const struct gpu_op *op,
                     struct why_launch *out) {
    struct gpu_gap_walk walk = gpu_walk_gaps(gpu, device, (struct interval){INT64_MIN, op->time.ts});
    for (struct gpu_gap gap; gpu_next_gap(&walk, &gap);) {
        if (gap.time.end_ts == op->time.ts && gap.launch == op->launch) {
            out->idle_dur = interval_length(gap.time);
            return gpu_find_gap_cause(gpu->store, &gap, &out->idle_cause, &out->idle_cause_dur);
        }
    }
    return true;
}

bool why_find_launch(struct why_lookups *lookups, uint32_t slice, struct why_launch *out) {
    *out = (struct why_launch){.call = NO_ROW, .behind = NO_ROW, .idle_cause = GPU_IDLE_UNKNOWN};
    if (slice == NO_ROW || !gpu_is_op(lookups->store, slice))
        return true;
    const struct gpu_trace *gpu = why_lookups_gpu(lookups);
    for (size_t i = 0; gpu && i < gpu->devices.count; i++) {
        const struct gpu_device *device = &gpu->devices.items[i];
        for (const struct gpu_op *op = gpu->ops.items + device->ops.first;
             op < gpu->ops.items + device->ops.end; op++) {
            if (op->slice == slice && op->launch != NO_ROW) {
                out->call = op->launch;
                find_backlog(gpu, device, op, out);
                return find_gap(gpu, device, op, out);
            }
        }
    }
    return gpu != NULL;
}
