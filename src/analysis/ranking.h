/* Sums weights by key, and then lists the keys by weight. A zeroed ranking is empty. When memory runs out
 * `failed` is set and stays set, so check it once, last. */
#ifndef ANALYSIS_RANKING_H
#define ANALYSIS_RANKING_H

#include "base/map.h"
#include "base/vec.h"

struct ranking_row {
    uint64_t key, subkey;
    int64_t weight, count;
    int64_t example_weight;
    uint32_t example; /* The one that came with the largest single weight. */
    uint32_t arrival; /* How many keys came before this one. */
};

struct ranking {
    VEC(struct ranking_row) rows;
    struct map row_of_key;
    bool failed;
};

/* Returns the key's row, which lasts until the next call; or NULL after a failure. */
struct ranking_row *ranking_add(struct ranking *ranking, uint64_t key, uint64_t subkey, int64_t weight,
                                uint32_t example);
/* NULL if the key has no row. */
const struct ranking_row *ranking_find(const struct ranking *ranking, uint64_t key, uint64_t subkey);
/* 0 if it has none. */
int64_t ranking_weight(const struct ranking *ranking, uint64_t key, uint64_t subkey);
/* The heaviest first; equal weights stay in order of arrival. Returns false after any failure. */
bool ranking_sort(struct ranking *ranking);
void ranking_free(struct ranking *ranking);

#endif
