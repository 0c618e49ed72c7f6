/* The columns that are worked out from stored ones, for schema.c. */
#ifndef STORE_COMPUTED_H
#define STORE_COMPUTED_H

#include "store/column.h"

typedef void column_formula(const struct table *table, uint32_t first, uint32_t count, int64_t *cells);

column_formula slice_end_ts_cells, slice_parent_stack_id_cells;
column_formula counter_value_cells, counter_int_value_cells, counter_dur_cells;
column_formula counter_delta_cells, counter_int_delta_cells;

#endif
