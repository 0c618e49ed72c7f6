/* The work of GPUs, as PyTorch's profiler (Kineto) records it for CUDA and ROCm.
 *
 * An "operation" is a kernel, a copy or a fill. It runs in a stream of a device; the trace shows a stream as
 * a thread, and a device as a process. A thread of the program launches it through a call of the runtime,
 * such as cudaLaunchKernel, which has the same correlation id. Annotations and waits that lie on a stream are
 * not work. */
#ifndef ANALYSIS_GPU_GPU_H
#define ANALYSIS_GPU_GPU_H

#include "analysis/timeline.h"
#include "base/vec.h"

enum gpu_kind {
    GPU_COMPUTE,
    GPU_COPY,          /* Or a fill. */
    GPU_COMMUNICATION, /* A kernel of NCCL or RCCL. */
    GPU_KINDS
};

struct gpu_op {
    struct interval time;
    uint32_t slice;
    uint32_t upid, stream; /* The device, and the stream's utid. */
    uint32_t launch;       /* The runtime's call, or NO_ROW. */
    enum gpu_kind kind;
};

struct gpu_device {
    uint32_t upid;
    int64_t number;
    struct rows ops;
    int64_t longest_dur; /* Of its operations. */
};

struct gpu_trace {
    const struct store *store;
    VEC(struct gpu_op) ops; /* Device by device, each in order of start. */
    VEC(struct gpu_device) devices;
    struct map stream_of_call; /* For a call that is recorded as waiting for one stream: that stream. */
};

/* It costs a pass over the labels, and one over the slices if there is a GPU. False when memory runs out;
 * free the result even then. */
bool gpu_trace_read(const struct store *store, struct gpu_trace *out);
void gpu_trace_free(struct gpu_trace *gpu);

/* These two look only at the slice, so they need no gpu_trace. */
bool gpu_is_op(const struct store *store, uint32_t slice);
/* Whether it is a call of the runtime that may wait for the device. */
bool gpu_call_may_wait(const struct store *store, uint32_t slice);

/* The operations that may overlap that time. */
struct rows gpu_ops_around(const struct gpu_trace *gpu, const struct gpu_device *device,
                           struct interval time);
/* The framework's operator in which a launch was made, such as aten::addmm; or else its parent, or itself. */
uint32_t gpu_operator_of(const struct store *store, uint32_t launch);

/* What a call waited for. A device of NULL stands for nothing, and a stream of NO_ROW for all of the
 * device's. */
struct gpu_awaited {
    const struct gpu_device *device;
    uint32_t stream;
};

struct gpu_awaited gpu_find_awaited(const struct gpu_trace *gpu, uint32_t call);
bool gpu_op_is_awaited(const struct gpu_trace *gpu, const struct gpu_op *op, struct gpu_awaited awaited,
                       uint32_t call);

/* A time in which a device ran nothing. */
struct gpu_gap {
    struct interval time;
    /* The call that launched the next operation; after the last one, that one's. Or NO_ROW. */
    uint32_t launch;
    /* Until when that call had not returned. After it, the device had its work and was waiting for something
     * else. */
    int64_t launched_ts;
};

struct gpu_gap_walk {
    const struct gpu_trace *gpu;
    struct rows ops;
    struct interval left;
    uint32_t last_launch;
};

/* The gaps in that part of the time of the device's file. */
struct gpu_gap_walk gpu_walk_gaps(const struct gpu_trace *gpu, const struct gpu_device *device,
                                  struct interval time);
bool gpu_next_gap(struct gpu_gap_walk *walk, struct gpu_gap *gap);

/* What kept a device idle: a slice of the launching thread, or one of these. */
#define GPU_IDLE_OUTSIDE_SLICES NO_ROW
#define GPU_IDLE_AFTER_LAUNCH (NO_ROW - 1)
#define GPU_IDLE_UNKNOWN (NO_ROW - 2)

/* Adds the gap's time to a ranking by the name of that cause. A row's example is the cause. */
struct ranking;
void gpu_add_gap_causes(const struct store *store, const struct gpu_gap *gap, struct ranking *causes);
/* The cause that has most of the gap. Gives false when memory runs out. */
bool gpu_find_gap_cause(const struct store *store, const struct gpu_gap *gap, uint32_t *cause, int64_t *dur);
/* The slice's name, or a few words. */
struct text gpu_idle_cause_name(const struct store *store, uint32_t cause);

#endif
