/* Quickselect. Pivots are scattered by a hash, so that no ordinary order of input is slow. */
#include "analysis/percentile.h"

#include "base/hash.h"

/* Moves the values below `limit` to the front, without a branch that depends on them. Returns how many. */
static size_t partition(int64_t *values, size_t count, int64_t limit) {
    size_t below = 0;
    for (size_t i = 0; i < count; i++) {
        const int64_t value = values[i];
        values[i] = values[below];
        values[below] = value;
        below += value < limit;
    }
    return below;
}

int64_t percentile_select(int64_t *values, size_t count, size_t rank) {
    while (count > 1) {
        const int64_t pivot = values[hash_pair(count, rank) % count];
        size_t passed = partition(values, count, pivot);
        if (rank < passed) {
            count = passed;
            continue;
        }
        if (passed == 0) { /* The pivot is the least: set all its copies aside. */
            passed = pivot == INT64_MAX ? count : partition(values, count, pivot + 1);
            if (rank < passed)
                return pivot;
        }
        values += passed;
        count -= passed;
        rank -= passed;
    }
    return values[0];
}
