/* Sums by key. */
#include "analysis/ranking.h"

#include "analysis/interval.h"
#include "analysis/scratch.h"

struct ranking_row *ranking_add(struct ranking *ranking, uint64_t key, uint64_t subkey, int64_t weight,
                                uint32_t example) {
    const uint32_t index =
        ranking->failed ? NO_ROW : index_of_key(&ranking->row_of_key, key, subkey, ranking->rows.count);
    ranking->failed =
        index == NO_ROW ||
        (index == ranking->rows.count &&
         !vec_push(&ranking->rows, (struct ranking_row){key, subkey, 0, 0, weight, example, index}));
    if (ranking->failed)
        return NULL;
    struct ranking_row *row = &ranking->rows.items[index];
    row->weight = time_add(row->weight, weight);
    row->count++;
    if (weight > row->example_weight) {
        row->example = example;
        row->example_weight = weight;
    }
    return row;
}

const struct ranking_row *ranking_find(const struct ranking *ranking, uint64_t key, uint64_t subkey) {
    const uint32_t index = map_get(&ranking->row_of_key, key, subkey);
    return index < ranking->rows.count ? &ranking->rows.items[index] : NULL;
}

int64_t ranking_weight(const struct ranking *ranking, uint64_t key, uint64_t subkey) {
    const struct ranking_row *row = ranking_find(ranking, key, subkey);
    return row ? row->weight : 0;
}

static int compare_rows(const void *left, const void *right) {
    const struct ranking_row *a = left;
    const struct ranking_row *b = right;
    return a->weight != b->weight ? ORDER_OF(b->weight, a->weight) : ORDER_OF(a->arrival, b->arrival);
}

bool ranking_sort(struct ranking *ranking) {
    scratch_sort(&ranking->rows, compare_rows);
    for (uint32_t i = 0; !ranking->failed && i < ranking->rows.count; i++)
        ranking->failed =
            !map_put(&ranking->row_of_key, ranking->rows.items[i].key, ranking->rows.items[i].subkey, i);
    return !ranking->failed;
}

void ranking_free(struct ranking *ranking) {
    vec_free(&ranking->rows);
    map_free(&ranking->row_of_key);
    ranking->failed = false;
}
