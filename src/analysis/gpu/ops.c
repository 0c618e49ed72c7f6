/* Finds the operations of GPUs and their launches, and what a call of the runtime waited for. */
#include "analysis/filter.h"
#include "analysis/gpu/gpu.h"
#include "analysis/scratch.h"
#include "store/args.h"

#define BLOCK_ROWS 1024
/* By how much the clocks of a device and its host may disagree. */
#define CLOCK_SLACK_NS 2000

/* What a label's slices are. The first are the kinds of operations. */
enum gpu_role {
    ROLE_CALL = GPU_KINDS,
    ROLE_SYNC, /* Shows on a stream that a call waited for it. */
    ROLE_NONE
};

static int role_of(struct text category, struct text name) {
    static const struct {
        const char *category;
        int role;
    } roles[] = {{"kernel", GPU_COMPUTE},     {"Kernel", GPU_COMPUTE},    {"gpu_memcpy", GPU_COPY},
                 {"Memcpy", GPU_COPY},        {"gpu_memset", GPU_COPY},   {"Memset", GPU_COPY},
                 {"cuda_runtime", ROLE_CALL}, {"cuda_driver", ROLE_CALL}, {"Runtime", ROLE_CALL},
                 {"cuda_sync", ROLE_SYNC}};
    for (size_t i = 0; i < COUNT_OF(roles); i++) {
        if (!text_equal(category, text_of(roles[i].category)))
            continue;
        const bool communicates =
            filter_pattern_matches(TEXT("*nccl*"), name) || filter_pattern_matches(TEXT("*rccl*"), name);
        return roles[i].role == GPU_COMPUTE && communicates ? GPU_COMMUNICATION : roles[i].role;
    }
    return ROLE_NONE;
}

static int role_of_slice(const struct store *store, uint32_t slice) {
    return role_of(store_text(store, TABLE_SLICE, SLICE_CATEGORY, slice),
                   store_text(store, TABLE_SLICE, SLICE_NAME, slice));
}

static bool is_named(const struct store *store, uint32_t slice, struct text pattern) {
    return filter_pattern_matches(pattern, store_text(store, TABLE_SLICE, SLICE_NAME, slice));
}

bool gpu_is_op(const struct store *store, uint32_t slice) {
    return role_of_slice(store, slice) < GPU_KINDS &&
           args_find_by_name(store, store_get(store, TABLE_SLICE, SLICE_ARG_SET_ID, slice), TEXT("stream")) !=
               NO_ROW;
}

bool gpu_call_may_wait(const struct store *store, uint32_t slice) {
    const struct text name = store_text(store, TABLE_SLICE, SLICE_NAME, slice);
    return (text_starts_with(name, TEXT("cu")) || text_starts_with(name, TEXT("hip"))) &&
           role_of_slice(store, slice) == ROLE_CALL &&
           (is_named(store, slice, TEXT("*Synchronize*")) || is_named(store, slice, TEXT("*Memcpy*")));
}

struct op_reader {
    struct gpu_trace *out;
    struct arg_query correlation, stream, device;
    VEC(uint8_t) roles; /* For each label. */
    VEC(uint32_t) syncs;
    struct map call_of_correlation;
};

static int64_t number_of(const struct store *store, uint32_t slice, const struct arg_query *query) {
    const uint32_t row = args_find(store, store_get(store, TABLE_SLICE, SLICE_ARG_SET_ID, slice), query);
    return row != NO_ROW && (args_get(store, row).type == ARG_INT || args_get(store, row).type == ARG_UINT)
               ? args_get(store, row).bits
               : CELL_NULL;
}

static uint32_t call_of(const struct op_reader *reader, uint32_t slice) {
    const struct store *store = reader->out->store;
    return map_get(&reader->call_of_correlation, (uint64_t)number_of(store, slice, &reader->correlation),
                   (uint64_t)store_get(store, TABLE_SLICE, SLICE_FILE_ID, slice));
}

static bool add_slice(struct op_reader *reader, uint32_t slice, int role) {
    const struct store *store = reader->out->store;
    if (role == ROLE_SYNC)
        return !is_named(store, slice, TEXT("Stream Sync")) || vec_push(&reader->syncs, slice);
    if (role == ROLE_CALL) {
        const int64_t id = number_of(store, slice, &reader->correlation);
        return id == CELL_NULL ||
               map_put(&reader->call_of_correlation, (uint64_t)id,
                       (uint64_t)store_get(store, TABLE_SLICE, SLICE_FILE_ID, slice), slice);
    }
    /* Other programs have a category "kernel" too, but no streams. */
    const uint32_t stream = store_get_row(store, TABLE_SLICE, SLICE_UTID, slice);
    if (stream == NO_ROW ||
        args_find(store, store_get(store, TABLE_SLICE, SLICE_ARG_SET_ID, slice), &reader->stream) == NO_ROW)
        return true;
    return vec_push(&reader->out->ops,
                    (struct gpu_op){slice_interval(store, slice), slice,
                                    store_get_row(store, TABLE_THREAD, THREAD_UPID, stream), stream, NO_ROW,
                                    (enum gpu_kind)role});
}

static bool read_slices(struct op_reader *reader) {
    const struct store *store = reader->out->store;
    bool any = false;
    for (uint32_t label = 0; label < reader->roles.count; label++) {
        reader->roles.items[label] = (uint8_t)role_of(store_text(store, TABLE_LABEL, LABEL_CATEGORY, label),
                                                      store_text(store, TABLE_LABEL, LABEL_NAME, label));
        any |= reader->roles.items[label] < GPU_KINDS;
    }
    int64_t labels[BLOCK_ROWS];
    for (uint32_t first = 0, count; any && first < store_rows(store, TABLE_SLICE); first += count) {
        count = MIN(store_rows(store, TABLE_SLICE) - first, BLOCK_ROWS);
        column_read(store_column(store, TABLE_SLICE, SLICE_LABEL), first, count, labels);
        for (uint32_t i = 0; i < count; i++) {
            const int role =
                (uint64_t)labels[i] < reader->roles.count ? reader->roles.items[labels[i]] : ROLE_NONE;
            if (role != ROLE_NONE && !add_slice(reader, first + i, role))
                return false;
        }
    }
    return true;
}

static int compare_ops(const void *left, const void *right) {
    const struct gpu_op *a = left;
    const struct gpu_op *b = right;
    if (a->upid != b->upid)
        return ORDER_OF(a->upid, b->upid);
    return a->time.ts != b->time.ts ? ORDER_OF(a->time.ts, b->time.ts) : ORDER_OF(a->slice, b->slice);
}

static bool list_devices(const struct op_reader *reader) {
    struct gpu_trace *gpu = reader->out;
    scratch_sort(&gpu->ops, compare_ops);
    for (uint32_t i = 0; i < gpu->ops.count; i++) {
        struct gpu_op *op = &gpu->ops.items[i];
        if (!i || op->upid != op[-1].upid) {
            const int64_t number = number_of(gpu->store, op->slice, &reader->device);
            if (!vec_push(
                    &gpu->devices,
                    (struct gpu_device){
                        op->upid, number == CELL_NULL ? (int64_t)gpu->devices.count : number, {i, i}, 0}))
                return false;
        }
        struct gpu_device *device = vec_last(&gpu->devices);
        device->ops.end++;
        device->longest_dur = MAX(device->longest_dur, interval_length(op->time));
        op->launch = call_of(reader, op->slice);
    }
    return true;
}

bool gpu_trace_read(const struct store *store, struct gpu_trace *out) {
    *out = (struct gpu_trace){.store = store, .ops.space = store->space};
    struct op_reader reader = {
        .out = out, .stream = args_query(store, TEXT("stream")), .call_of_correlation.space = store->space};
    if (!reader.stream.count)
        return true;
    reader.correlation = args_query(store, TEXT("correlation"));
    reader.device = args_query(store, TEXT("device"));
    bool ok = scratch_make(&reader.roles, store, store_rows(store, TABLE_LABEL)) && read_slices(&reader) &&
              list_devices(&reader);
    for (size_t i = 0; ok && i < reader.syncs.count; i++)
        ok = map_put(&out->stream_of_call, call_of(&reader, reader.syncs.items[i]), 0,
                     store_get_row(store, TABLE_SLICE, SLICE_UTID, reader.syncs.items[i]));
    vec_free(&reader.roles);
    vec_free(&reader.syncs);
    map_free(&reader.call_of_correlation);
    return ok;
}

void gpu_trace_free(struct gpu_trace *gpu) {
    vec_free(&gpu->ops);
    vec_free(&gpu->devices);
    map_free(&gpu->stream_of_call);
}

/* The first of the rows that starts no earlier than `before` ahead of ts. */
static uint32_t first_from(const struct gpu_trace *gpu, struct rows rows, int64_t ts, int64_t before) {
    while (rows.first < rows.end) {
        const uint32_t middle = rows.first + (rows.end - rows.first) / 2;
        if (time_add(gpu->ops.items[middle].time.ts, before) >= ts)
            rows.end = middle;
        else
            rows.first = middle + 1;
    }
    return rows.first;
}

struct rows gpu_ops_around(const struct gpu_trace *gpu, const struct gpu_device *device,
                           struct interval time) {
    const uint32_t first = first_from(gpu, device->ops, time.ts, device->longest_dur);
    return (struct rows){first, first_from(gpu, (struct rows){first, device->ops.end}, time.end_ts, 0)};
}

uint32_t gpu_operator_of(const struct store *store, uint32_t launch) {
    for (uint32_t slice = launch; slice != NO_ROW; slice = slice_parent(store, slice)) {
        const struct text category = store_text(store, TABLE_SLICE, SLICE_CATEGORY, slice);
        if (text_equal(category, TEXT("cpu_op")) || text_equal(category, TEXT("Operator")))
            return slice;
    }
    return slice_parent(store, launch) != NO_ROW ? slice_parent(store, launch) : launch;
}

/* A call cannot have waited for what ended after it, was launched after it, or is another run's. */
static bool may_be_awaited(const struct store *store, const struct gpu_op *op, uint32_t call) {
    const struct interval time = slice_interval(store, call);
    return op->time.end_ts > time.ts && op->time.end_ts <= time_add(time.end_ts, CLOCK_SLACK_NS) &&
           (op->launch == NO_ROW || op->launch == call || slice_interval(store, op->launch).ts <= time.ts) &&
           store_get(store, TABLE_SLICE, SLICE_FILE_ID, op->slice) ==
               store_get(store, TABLE_SLICE, SLICE_FILE_ID, call);
}

/* A copy waits for its own operation. Any other call is taken to have waited for the last one that ended in
 * it. */
struct gpu_awaited gpu_find_awaited(const struct gpu_trace *gpu, uint32_t call) {
    const struct store *store = gpu->store;
    const bool is_copy = is_named(store, call, TEXT("*Memcpy*"));
    const uint32_t stream = map_get(&gpu->stream_of_call, call, 0);
    struct gpu_awaited awaited = {NULL, NO_ROW};
    int64_t last_ts = INT64_MIN;
    FOR_EACH_ITEM (device, &gpu->devices) {
        const struct rows rows = gpu_ops_around(gpu, device, slice_interval(store, call));
        for (const struct gpu_op *op = gpu->ops.items + rows.first; op < gpu->ops.items + rows.end; op++) {
            if (op->time.end_ts > last_ts && (!is_copy || op->launch == call) &&
                (stream == NO_ROW || op->stream == stream) && may_be_awaited(store, op, call)) {
                last_ts = op->time.end_ts;
                awaited = (struct gpu_awaited){device, op->stream};
            }
        }
    }
    if (is_named(store, call, TEXT("*DeviceSynchronize*")) || is_named(store, call, TEXT("*CtxSynchronize*")))
        awaited.stream = NO_ROW;
    return awaited;
}

bool gpu_op_is_awaited(const struct gpu_trace *gpu, const struct gpu_op *op, struct gpu_awaited awaited,
                       uint32_t call) {
    return (awaited.stream == NO_ROW || op->stream == awaited.stream) && may_be_awaited(gpu->store, op, call);
}
