/* Arrays that grow with the trace, and so may spill to disk. */
#ifndef ANALYSIS_SCRATCH_H
#define ANALYSIS_SCRATCH_H

#include <stdlib.h>

#include "analysis/interval.h"
#include "base/map.h"
#include "base/vec.h"
#include "store/store.h"

/* Gives an empty VEC `total` zeroed items in the store's space. False when memory runs out. */
#define scratch_make(vec, store, total)                                                                      \
    ((vec)->space = (store)->space,                                                                          \
     (vec)->items = space_alloc((vec)->space, ((size_t)(total) + 1) * sizeof *(vec)->items),                 \
     (vec)->capacity = (vec)->items ? (size_t)(total) + 1 : 0,                                               \
     (vec)->count = (vec)->items ? (size_t)(total) : 0, (vec)->items != NULL)

#define scratch_sort(vec, compare)                                                                           \
    ((vec)->count > 1 ? qsort((vec)->items, (vec)->count, sizeof *(vec)->items, compare) : (void)0)

static inline int compare_int64(const void *a, const void *b) {
    return ORDER_OF(*(const int64_t *)a, *(const int64_t *)b);
}

/* The index that a key has in a vector of `count` items, where a new key gets the next. NO_ROW on failure. */
static inline uint32_t index_of_key(struct map *indexes, uint64_t key, uint64_t subkey, size_t count) {
    uint32_t *index = map_slot(indexes, key, subkey);
    if (index && *index == MAP_ABSENT)
        *index = (uint32_t)count;
    return index ? *index : NO_ROW;
}

/* How an analysis ends: with damage that it met in the store, or else with whether it had the memory. */
static inline weft_status analysis_status(const struct store *store, bool had_memory, weft_error *err) {
    const weft_status status = store_check(store, err);
    return status != WEFT_OK || had_memory ? status : space_error(store->space, err);
}

#endif
