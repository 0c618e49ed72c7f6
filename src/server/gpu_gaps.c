/* Walks the gaps of each device, and finds the causes of those that are sent. */
#include "server/gpu_gaps.h"

#include "analysis/gpu/gpu.h"
#include "server/api.h"

#define MAX_GAPS 10000

static struct gpu_gap_walk walk_gaps(const struct gpu_trace *gpu, size_t device) {
    return gpu_walk_gaps(gpu, &gpu->devices.items[device], (struct interval){INT64_MIN, INT64_MAX});
}

/* 0, or the power of ten that no more than MAX_GAPS are as long as. */
static int64_t least_length(const struct gpu_trace *gpu) {
    for (int64_t least = 0;; least = MAX(least * 10, 1000)) {
        size_t count = 0;
        for (size_t device = 0; device < gpu->devices.count; device++) {
            struct gpu_gap_walk walk = walk_gaps(gpu, device);
            for (struct gpu_gap gap; gpu_next_gap(&walk, &gap);)
                count += interval_length(gap.time) >= least;
        }
        if (count <= MAX_GAPS || least > INT64_MAX / 10)
            return least;
    }
}

static void add_gap(const struct store *store, const struct gpu_gap *gap, uint32_t upid, struct buffer *out) {
    uint32_t cause = GPU_IDLE_UNKNOWN;
    int64_t cause_dur = 0;
    out->failed |= !gpu_find_gap_cause(store, gap, &cause, &cause_dur);
    json_put_open(out, NULL, '{');
    json_put_row(out, "upid", upid);
    json_put_exact(out, "begin", gap->time.ts);
    json_put_exact(out, "end", gap->time.end_ts);
    json_put_text(out, "cause", gpu_idle_cause_name(store, cause));
    json_put_int(out, "causeDur", cause_dur);
    json_put_row(out, "slice", cause < GPU_IDLE_UNKNOWN ? cause : NO_ROW);
    json_put_row(out, "launch", gap->launch);
    json_put_close(out, '}');
}

void gpu_gaps_put(const struct store *store, struct buffer *out) {
    struct gpu_trace gpu;
    const bool ok = gpu_trace_read(store, &gpu);
    const int64_t least = ok ? least_length(&gpu) : 0;
    json_put_int(out, "leastGpuGap", least);
    json_put_open(out, "gpuGaps", '[');
    for (size_t device = 0; ok && device < gpu.devices.count; device++) {
        struct gpu_gap_walk walk = walk_gaps(&gpu, device);
        for (struct gpu_gap gap; gpu_next_gap(&walk, &gap);)
            if (interval_length(gap.time) >= least)
                add_gap(store, &gap, gpu.devices.items[device].upid, out);
    }
    json_put_close(out, ']');
    out->failed |= !ok;
    gpu_trace_free(&gpu);
}
