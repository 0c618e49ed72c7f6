/* Copies the plain tables, knowing only their declarations. schema/schema.h gives the rules. */
#ifndef TRANSFORM_COPY_ROWS_H
#define TRANSFORM_COPY_ROWS_H

#include "transform/copy_state.h"

/* Copies the rows of the current file, which the model has just ended, and moves their times by move_ns. */
void copy_file_rows(struct store_copy *copy, int64_t move_ns);

#endif
