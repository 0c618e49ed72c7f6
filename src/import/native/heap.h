/* Turns the preloaded library's allocations and frees into the samples "alloc", "live" and "peak", and a
 * counter of each heap's size. Threads' records come in any order, so the last two are worked out at the end.
 */
#ifndef IMPORT_NATIVE_HEAP_H
#define IMPORT_NATIVE_HEAP_H

#include "import/native/code.h"
#include "wire/preload.h"

struct heap_allocation {
    int64_t ts, weight;
    uint64_t serial, freed_serial; /* UINT64_MAX while it lives. */
    uint32_t heap, tally, stack, utid;
};

struct heap_free {
    uint64_t serial, allocation_serial;
    uint32_t heap;
};

struct heap_peak {
    uint64_t total, serial;
    uint64_t epoch; /* From the heap's first tally. */
};

struct heap_sum {
    struct heap_tally tally;
    uint32_t stack, utid;
};

/* A zeroed one is ready. */
struct heap_records {
    VEC(struct heap_allocation) allocations;
    VEC(struct heap_free) frees;
    VEC(struct heap_peak) peaks;
    VEC(struct heap_sum) sums;
    struct map peak_of_heap, sum_of_id;
};

/* Takes a record's fields, and returns false if those are damaged. */
bool heap_add_change(struct heap_records *heap, struct code_index *code, struct model *model,
                     enum record_kind kind, struct field_reader fields, int64_t ts, uint32_t utid);
/* Returns the tally's sum, whose utid is the caller's to fill in; or NULL. */
struct heap_sum *heap_define_tally(struct heap_records *heap, struct code_index *code, struct model *model,
                                   uint32_t id, struct field_reader fields);

/* Call it after code_finish. In a ring that has wrapped, the tallies stand in for what was overwritten. */
void heap_finish(struct heap_records *heap, const struct code_index *code, struct model *model, bool wrapped);
void heap_records_free(struct heap_records *heap);

#endif
