/* The part of a report on GPUs. */
#ifndef ANALYSIS_REPORT_GPUS_H
#define ANALYSIS_REPORT_GPUS_H

#include "analysis/filter.h"
#include "analysis/gpu/gpu.h"
#include "analysis/ranking.h"

/* Streams run side by side, so each time is that in which at least one such operation ran. */
struct report_gpu {
    uint32_t upid;
    int64_t number;
    int64_t busy_dur, idle_dur;
    int64_t durs[GPU_KINDS];
    int64_t overlap_dur; /* Of communication, while something was computed too. */
};

struct report_gpus {
    VEC(struct report_gpu) devices;
    /* These are sorted, and of all devices together. */
    struct ranking idle_causes; /* See gpu_add_gap_causes. */
    /* Operations by the name of their operator, whose slice is the example; or by their own name if they have
     * no launch. */
    struct ranking operators;
    struct ranking
        kernels; /* The same by operator (the key) and their own name. An example is an operation's slice. */
};

/* False when memory runs out. Free the result even then. */
bool report_gpus_make(const struct store *store, const struct slice_filter *filter, struct report_gpus *out);
void report_gpus_free(struct report_gpus *gpus);
/* The row of `kernels` with most of an operator's time. */
const struct ranking_row *report_gpus_main_kernel(const struct report_gpus *gpus,
                                                  const struct ranking_row *operator_row);

#endif
