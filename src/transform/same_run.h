/* Finds the processes and threads that several files of one run have in common, such as a compiler's own JSON
 * and a recording of the build.
 *
 * Rows of different files are twins if they have the same pid, or the same tid in twin processes. Rows of one
 * file never are: where a file uses an id twice, the twin is the one whose life fits best. */
#ifndef TRANSFORM_SAME_RUN_H
#define TRANSFORM_SAME_RUN_H

#include "base/vec.h"
#include "store/store.h"

/* For each row of a table. A row without twins is its own leader and its own next. */
typedef VEC(struct twin {
    uint32_t leader; /* The twin that stands for them all. For threads, one with states if there is any. */
    uint32_t next;   /* These links form a circle. */
}) twin_list;

/* A zeroed one has no twins. */
struct same_run {
    twin_list processes, threads;
};

/* Returns false when memory runs out. Free it even then. */
bool same_run_find(const struct store *store, struct same_run *out);
void same_run_free(struct same_run *run);

static inline struct twin twin_of(const twin_list *twins, uint32_t row) {
    return row < twins->count ? twins->items[row] : (struct twin){row, row};
}

/* A thread that has slices in one file, and in another at the same time a twin with the scheduler's states or
 * with samples: a sign that the files show one run. NO_ROW if there is none. */
uint32_t same_run_evidence(const struct store *store);

#endif
