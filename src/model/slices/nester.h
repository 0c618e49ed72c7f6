/* Turns staged slices into rows of the slice table, all but their track. A nester fills one range of rows,
 * a track after another, and several may run side by side. */
#ifndef MODEL_SLICES_NESTER_H
#define MODEL_SLICES_NESTER_H

#include "model/trackers.h"

/* One chunk of every stored column, unpacked. */
struct slice_cells {
    int64_t columns[SLICE_STORED][CELLS_STRIDE];
};

/* A slice that may still gain children. */
struct open_slice {
    int64_t over_at;
    uint64_t stack_id;
    int64_t row;
    int64_t *self_dur;
};

/* A chunk of self times that waits for its outermost open slice, at that place in the stack. */
struct waiting_chunk {
    int64_t *self_durs;
    size_t place;
    uint32_t index;
};

struct nester {
    struct model *model;
    uint32_t next_row, end_row;
    /* The chunks at either end of the range, if it shares them with a neighbour: the caller seals those. */
    struct slice_cells *shared_first, *shared_last;
    int64_t unfinished; /* How many slices never ended. */
    uint32_t max_depth; /* Of the last track. */

    /* The rest starts zeroed. */
    struct slice_cells *cells, *own_cells; /* `cells` is NULL between chunks. */
    int64_t *self_durs, *spare_self_durs;
    VEC(struct open_slice) stack; /* Its first few entries stand for "no parent". */
    VEC(struct waiting_chunk) waiting;
    struct sorter *misfits;
    int64_t shift_ns, file_end_ts;
};

/* The slices of one track: those of a sorter, or else an array that is in order. */
struct nester_input {
    struct sorter *sorter;
    const struct event *slices;
    size_t count;
};

/* Moves the slices into the next rows. Those that overlap another without nesting go to `misfits` instead.
 * Returns false when memory runs out. */
bool nester_add_track(struct nester *nester, struct nester_input input, const struct source_file *file,
                      struct sorter *misfits);
void nester_free(struct nester *nester);
bool nester_seal_shared(struct model *model, uint32_t index, const struct slice_cells *cells);

#endif
