/* Sums up each device's operations and gaps. */
#include "analysis/report/gpus.h"

/* The length of a union of intervals that come in order of start. */
struct coverage {
    int64_t dur, end_ts;
};

static void cover(struct coverage *coverage, struct interval time) {
    coverage->dur = time_add(coverage->dur, time_between(MAX(time.ts, coverage->end_ts), time.end_ts));
    coverage->end_ts = MAX(coverage->end_ts, time.end_ts);
}

static void add_to_operator(const struct store *store, const struct gpu_op *op, int64_t dur,
                            struct report_gpus *out) {
    const uint32_t owner = op->launch == NO_ROW ? op->slice : gpu_operator_of(store, op->launch);
    const uint64_t name = (uint64_t)store_get(store, TABLE_SLICE, SLICE_NAME, owner);
    ranking_add(&out->operators, name, 0, dur, owner);
    ranking_add(&out->kernels, name, (uint64_t)store_get(store, TABLE_SLICE, SLICE_NAME, op->slice), dur,
                op->slice);
}

static bool add_device(const struct gpu_trace *gpu, const struct gpu_device *device, struct interval window,
                       struct report_gpus *out) {
    const struct coverage empty = {0, INT64_MIN};
    struct coverage kinds[GPU_KINDS] = {empty, empty, empty};
    struct coverage all = empty;
    struct coverage kernels = empty;
    const struct rows rows = gpu_ops_around(gpu, device, window);
    for (const struct gpu_op *op = gpu->ops.items + rows.first; op < gpu->ops.items + rows.end; op++) {
        const struct interval time = interval_intersect(op->time, window);
        if (time.end_ts < time.ts)
            continue;
        cover(&all, time);
        cover(&kinds[op->kind], time);
        if (op->kind != GPU_COPY)
            cover(&kernels, time);
        add_to_operator(gpu->store, op, interval_length(time), out);
    }
    struct report_gpu summary = {.upid = device->upid, .number = device->number, .busy_dur = all.dur};
    for (int kind = 0; kind < GPU_KINDS; kind++)
        summary.durs[kind] = kinds[kind].dur;
    summary.overlap_dur = kinds[GPU_COMMUNICATION].dur - (kernels.dur - kinds[GPU_COMPUTE].dur);
    struct gpu_gap_walk walk = gpu_walk_gaps(gpu, device, window);
    for (struct gpu_gap gap; gpu_next_gap(&walk, &gap);) {
        summary.idle_dur = time_add(summary.idle_dur, interval_length(gap.time));
        gpu_add_gap_causes(gpu->store, &gap, &out->idle_causes);
    }
    return vec_push(&out->devices, summary);
}

bool report_gpus_make(const struct store *store, const struct slice_filter *filter, struct report_gpus *out) {
    struct gpu_trace gpu;
    *out = (struct report_gpus){0};
    bool ok = gpu_trace_read(store, &gpu);
    for (size_t i = 0; ok && i < gpu.devices.count && !filter->threads; i++)
        ok = !filter_keeps_process(store, filter, gpu.devices.items[i].upid) ||
             add_device(&gpu, &gpu.devices.items[i], filter_window(filter), out);
    gpu_trace_free(&gpu);
    return ok && ranking_sort(&out->idle_causes) && ranking_sort(&out->operators) &&
           ranking_sort(&out->kernels);
}

void report_gpus_free(struct report_gpus *gpus) {
    vec_free(&gpus->devices);
    ranking_free(&gpus->idle_causes);
    ranking_free(&gpus->operators);
    ranking_free(&gpus->kernels);
}

const struct ranking_row *report_gpus_main_kernel(const struct report_gpus *gpus,
                                                  const struct ranking_row *operator_row) {
    const struct ranking_row *kernel = gpus->kernels.rows.items;
    while (kernel->key != operator_row->key)
        kernel++;
    return kernel;
}
