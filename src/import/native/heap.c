/* See heap.h. */
#include "import/native/heap.h"

#define LARGEST_BYTES ((uint64_t)1 << 56) /* Only damage gives more. */

/* Reads a value of `bytes`, and the stack if there is one. */
static bool read_value(struct code_index *code, struct model *model, struct field_reader fields, void *value,
                       size_t bytes, uint32_t *stack) {
    bool found = false;
    *stack = NO_STACK;
    for (struct wire_field field; field_read(&fields, &field);) {
        if (field.role == ROLE_STACK && field.text) {
            *stack = code_stack(code, model, (struct text){field.text, field.text_bytes});
        } else if (field.role == ROLE_VALUE && field.text && field.text_bytes >= bytes) {
            memcpy(value, field.text, bytes);
            found = true;
        }
    }
    return found;
}

/* NULL when memory runs out. */
static struct heap_peak *peak_of(struct heap_records *heap, struct model *model, uint32_t number) {
    const uint32_t index = map_get(&heap->peak_of_heap, number, 0);
    if (index != MAP_ABSENT)
        return &heap->peaks.items[index];
    const bool added = vec_push(&heap->peaks, (struct heap_peak){0}) &&
                       map_put(&heap->peak_of_heap, number, 0, (uint32_t)heap->peaks.count - 1);
    return model_require(model, added) ? vec_last(&heap->peaks) : NULL;
}

static void add_size(struct model *model, uint32_t utid, int64_t ts, uint64_t total) {
    const uint32_t track = track_named(model, TRACK_COUNTER, OWNER_PROCESS, thread_at(model, utid)->upid,
                                       model_string(model, TEXT("heap")));
    if (track != NO_ROW && track_at(model, track)->unit == STRING_NONE)
        track_at(model, track)->unit = model_string(model, TEXT("bytes"));
    counter_add_int(model, track, ts, (int64_t)total);
}

bool heap_add_change(struct heap_records *heap, struct code_index *code, struct model *model,
                     enum record_kind kind, struct field_reader fields, int64_t ts, uint32_t utid) {
    struct heap_change change;
    uint32_t stack;
    if (!read_value(code, model, fields, &change, sizeof change, &stack) || change.total > LARGEST_BYTES ||
        change.detail > LARGEST_BYTES)
        return false;
    if (heap->allocations.capacity + heap->frees.capacity == 0)
        heap->allocations.space = heap->frees.space = model_space(model);
    struct heap_peak *peak = peak_of(heap, model, change.heap);
    if (peak &&
        (change.total > peak->total || (change.total == peak->total && change.serial < peak->serial))) {
        peak->total = change.total;
        peak->serial = change.serial;
    }
    add_size(model, utid, ts, change.total);
    const struct heap_allocation allocation = {ts,          (int64_t)change.detail, change.serial, UINT64_MAX,
                                               change.heap, change.tally,           stack,         utid};
    model_require(
        model, kind == RECORD_ALLOC
                   ? vec_push(&heap->allocations, allocation)
                   : vec_push(&heap->frees, (struct heap_free){change.serial, change.detail, change.heap}));
    return true;
}

struct heap_sum *heap_define_tally(struct heap_records *heap, struct code_index *code, struct model *model,
                                   uint32_t id, struct field_reader fields) {
    struct heap_sum sum = {.utid = NO_ROW};
    if (!read_value(code, model, fields, &sum.tally, sizeof sum.tally, &sum.stack) ||
        sum.tally.live > LARGEST_BYTES || sum.tally.at_peak > LARGEST_BYTES)
        return NULL;
    struct heap_peak *peak = peak_of(heap, model, sum.tally.heap);
    if (peak)
        peak->epoch = MAX(peak->epoch, sum.tally.heap_epoch);
    const bool added =
        vec_push(&heap->sums, sum) && map_put(&heap->sum_of_id, id, 0, (uint32_t)heap->sums.count - 1);
    return model_require(model, added) ? vec_last(&heap->sums) : NULL;
}

/* ---- At the end ---- */

static void match_frees(struct heap_records *heap, struct model *model) {
    struct map index_of_serial = {.space = model_space(model)};
    for (size_t i = 0; i < heap->allocations.count && model_ok(model); i++)
        model_require(model, map_put(&index_of_serial, heap->allocations.items[i].serial,
                                     heap->allocations.items[i].heap, (uint32_t)i));
    for (size_t i = 0; i < heap->frees.count; i++) {
        const struct heap_free *freed = &heap->frees.items[i];
        const uint32_t allocated = map_get(&index_of_serial, freed->allocation_serial, freed->heap);
        if (allocated != MAP_ABSENT)
            heap->allocations.items[allocated].freed_serial = freed->serial;
    }
    map_free(&index_of_serial);
}

static uint32_t type_named(struct model *model, const char *kind) {
    return profile_sample_type(model, model_string(model, text_of(kind)), model_string(model, TEXT("bytes")));
}

static void add_sample(struct model *model, struct profile_sample sample, uint32_t type, int64_t weight) {
    sample.type = type;
    sample.weight = weight;
    if (weight > 0)
        profile_add_sample(model, &sample);
}

static struct profile_sample sample_of_sum(const struct code_index *code, const struct heap_sum *sum) {
    return (struct profile_sample){
        .ts = CELL_NULL, .callsite = code_callsite(code, sum->stack), .utid = sum->utid, .cpu = NO_ROW};
}

/* A ring may have an allocation and have lost its free, in another thread's block. The tally knows better. */
static int64_t take_from_tally(struct heap_records *heap, const struct heap_allocation *allocation) {
    const uint32_t index = map_get(&heap->sum_of_id, allocation->tally, 0);
    if (index == MAP_ABSENT)
        return allocation->weight;
    uint64_t *live = &heap->sums.items[index].tally.live;
    const uint64_t taken = MIN(*live, (uint64_t)allocation->weight);
    *live -= taken;
    return (int64_t)taken;
}

void heap_finish(struct heap_records *heap, const struct code_index *code, struct model *model,
                 bool wrapped) {
    if (heap->peaks.count == 0)
        return;
    const uint32_t alloc = type_named(model, "alloc"), live = type_named(model, "live"),
                   peak = type_named(model, "peak");
    match_frees(heap, model);
    for (size_t i = 0; wrapped && i < heap->sums.count && model_ok(model); i++) {
        const struct heap_tally *tally = &heap->sums.items[i].tally;
        const bool has_changed = tally->epoch == peak_of(heap, model, tally->heap)->epoch;
        add_sample(model, sample_of_sum(code, &heap->sums.items[i]), peak,
                   (int64_t)(has_changed ? tally->at_peak : tally->live));
    }
    for (size_t i = heap->allocations.count; i-- > 0 && model_ok(model);) {
        const struct heap_allocation *one = &heap->allocations.items[i];
        const struct profile_sample sample = {
            .ts = one->ts, .callsite = code_callsite(code, one->stack), .utid = one->utid, .cpu = NO_ROW};
        const uint64_t peak_serial = peak_of(heap, model, one->heap)->serial;
        add_sample(model, sample, alloc, one->weight);
        if (one->freed_serial == UINT64_MAX)
            add_sample(model, sample, live, wrapped ? take_from_tally(heap, one) : one->weight);
        if (!wrapped && one->serial <= peak_serial && peak_serial < one->freed_serial)
            add_sample(model, sample, peak, one->weight);
    }
    for (size_t i = 0; wrapped && i < heap->sums.count; i++)
        add_sample(model, sample_of_sum(code, &heap->sums.items[i]), live,
                   (int64_t)heap->sums.items[i].tally.live);
}

void heap_records_free(struct heap_records *heap) {
    vec_free(&heap->allocations);
    vec_free(&heap->frees);
    vec_free(&heap->peaks);
    vec_free(&heap->sums);
    map_free(&heap->peak_of_heap);
    map_free(&heap->sum_of_id);
}
