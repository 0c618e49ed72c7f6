/* The rows of a step's source that may match each row of a batch, handed out a few at a time. */
#ifndef SQL_EXECUTOR_JOIN_MATCHES_H
#define SQL_EXECUTOR_JOIN_MATCHES_H

#include "sql/executor/join/plan.h"

struct join_matches {
    const struct join_step *step;
    struct join_way_matches {
        const struct join_index *index; /* NULL if the candidates are rows themselves. */
        struct join_index own_index;    /* For this batch alone. */
        struct join_candidates candidates[VECTOR_ROWS];
    } * ways;
    /* With several ways, the matches of one row at a time are pooled. */
    VEC(struct keyed) pooled;
    size_t pooled_taken;
    uint32_t pooled_input;
};

/* Close them even after a failure. Returns exec_goes_on. */
bool join_matches_open(struct join_matches *matches, struct exec_worker *worker, const struct join_step *step,
                       const struct exec_batch *batch);
void join_matches_close(struct join_matches *matches);

uint32_t join_matches_take_pooled(struct exec_context *context, struct join_matches *matches, uint32_t input,
                                  uint32_t most, uint32_t *rows);

/* Takes up to `most` for one row of the batch, and returns how many. Fewer than that are its last. With
 * several ways, take all of one row before any of the next. */
static inline uint32_t join_way_take(struct join_way_matches *way, uint32_t input, uint32_t most,
                                     uint32_t *rows) {
    struct join_candidates *candidates = &way->candidates[input];
    if (way->index && way->index->search->tree_bound.inner)
        return join_index_take(way->index, candidates, most, rows);
    const uint32_t count = MIN(most, candidates->end - candidates->at);
    for (uint32_t i = 0; i < count; i++)
        rows[i] = way->index ? way->index->rows.items[candidates->at + i] : candidates->at + i;
    candidates->at += count;
    return count;
}

static inline uint32_t join_matches_take(struct exec_context *context, struct join_matches *matches,
                                         uint32_t input, uint32_t most, uint32_t *rows) {
    return matches->step->way_count == 1 ? join_way_take(matches->ways, input, most, rows)
                                         : join_matches_take_pooled(context, matches, input, most, rows);
}

#endif
