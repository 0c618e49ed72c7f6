/* Writes every track's rows, for formats in which a row can be written on its own: blocks of rows are turned
 * into bytes on all cores, and written out in order. */
#ifndef EXPORT_BLOCKS_H
#define EXPORT_BLOCKS_H

#include "export/arg_tree.h"

#define BLOCK_ROWS 1024

/* Some rows of one track. It belongs to one thread. */
struct export_block {
    uint32_t track, first_row, count;
    bool is_counter;
    /* Of a slice, the columns up to SLICE_THREAD_DUR but its track and parent; of a sample, all stored ones.
     */
    int64_t cells[SLICE_THREAD_DUR + 1][BLOCK_ROWS];
    uint32_t roots[BLOCK_ROWS]; /* Each slice's outermost ancestor, or itself. */
    struct buffer bytes;
    struct arg_leaves leaves; /* For the writer's use. */
};

typedef void block_writer(const void *context, struct export_block *block);

/* Returns false when memory runs out. */
bool blocks_write(const struct export_job *job, block_writer *write, const void *context);

#endif
