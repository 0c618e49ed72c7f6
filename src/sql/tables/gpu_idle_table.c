/* gpu_idle, with a row for each time in which a GPU ran nothing. */
#include "analysis/gpu/gpu.h"
#include "analysis/scratch.h"
#include "sql/tables/computed.h"

static weft_status fill_gaps(struct store *store, const struct value *arguments, struct stop *stop,
                             struct sql_rows *rows, weft_error *err) {
    (void)arguments;
    struct gpu_trace gpu;
    bool ok = gpu_trace_read(store, &gpu);
    for (size_t i = 0; ok && i < gpu.devices.count; i++) {
        const struct gpu_device *device = &gpu.devices.items[i];
        struct gpu_gap_walk walk = gpu_walk_gaps(&gpu, device, (struct interval){INT64_MIN, INT64_MAX});
        for (struct gpu_gap gap; ok && !stop_ask_at(stop, walk.ops.first) && gpu_next_gap(&walk, &gap);) {
            uint32_t cause;
            int64_t cause_dur;
            ok = gpu_find_gap_cause(store, &gap, &cause, &cause_dur);
            sql_add_int(rows, gap.time.ts);
            sql_add_int(rows, interval_length(gap.time));
            sql_add_int(rows, device->number);
            sql_add_int(rows, cause < GPU_IDLE_UNKNOWN ? cause : CELL_NULL);
            sql_add_text(rows, gpu_idle_cause_name(store, cause));
            sql_add_int(rows, cause_dur);
            sql_add_int(rows, cell_of_row(device->upid));
        }
    }
    gpu_trace_free(&gpu);
    return analysis_status(store, ok, err);
}

const struct computed_table gpu_idle_table = {
    "gpu_idle", "ts INT, dur INT, device INT, slice_id INT, cause TEXT, cause_dur INT, upid INT", fill_gaps};
