/* The model's ids for the strings, threads, stacks and so on of the source. */
#ifndef TRANSFORM_COPY_IDS_H
#define TRANSFORM_COPY_IDS_H

#include "transform/copy_state.h"

/* Returns false when memory runs out. Call copy_ids_free even then. */
bool copy_ids_start(struct store_copy *copy);
void copy_ids_free(struct store_copy *copy);

/* These take a cell of the source that refers to such a thing, or CELL_NULL. */
uint32_t copy_string(struct store_copy *copy, int64_t id);
uint32_t copy_label(struct store_copy *copy, int64_t id);
uint32_t copy_arg_set(struct store_copy *copy, int64_t id);
uint32_t copy_callsite(struct store_copy *copy, int64_t id);
uint32_t copy_process(struct store_copy *copy, int64_t upid);
uint32_t copy_thread(struct store_copy *copy, int64_t utid);
uint32_t copy_track(struct store_copy *copy, uint32_t track);

/* The model's cell for one of the source, by its column's role. A number or a time stays as it is. */
int64_t copy_reference(struct store_copy *copy, const struct column_spec *column, int64_t cell);
/* Whether a column that copy_reference is given may refer to rows of this table. */
bool copy_can_refer_to(enum table_id table);

/* Gives each process its parent, if that has been copied too. */
void copy_process_parents(struct store_copy *copy);

#endif
