/* Putting the rows of a finished table in order. */
#ifndef STORE_REORDER_H
#define STORE_REORDER_H

#include "store/store.h"

/* Sorts by one stored column and then by another. Equal rows keep their order, and NULL comes first. Rows get
 * new numbers, so nothing may refer to them. `major` may be NO_COLUMN. When it returns false, space_error
 * says why. */
bool table_reorder(struct table *table, int major, int minor);

#endif
