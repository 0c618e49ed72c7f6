/* The SQL function percentile, which interpolates between the two nearest values. */
#ifndef SQL_FUNCTIONS_PERCENTILE_H
#define SQL_FUNCTIONS_PERCENTILE_H

#include "analysis/percentile.h"
#include "sql/tables/relation.h"

/* The keys are those of key_of_real, at least one. It reorders them. */
static inline double percentile_between(int64_t *keys, size_t count, double percent) {
    const double place = percent * (double)(count - 1) / 100;
    const size_t rank = MIN((size_t)place, count - 1);
    const double share = place - (double)rank;
    const double low = real_of_key(percentile_select(keys, count, rank));
    const double high =
        share > 0 ? real_of_key(percentile_select(keys, count, MIN(rank + 1, count - 1))) : low;
    return low + (high - low) * share;
}

#endif
