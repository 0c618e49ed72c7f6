/* The cells of a result as text. */
#ifndef DB_CELLS_H
#define DB_CELLS_H

#include "store/column.h"

/* A field of RFC 4180, quoted only if it must be; NULL is empty. With `for_spreadsheet`, text that a
 * spreadsheet would take for a formula gets an apostrophe before it. */
void cell_add_csv(struct buffer *out, struct value value, bool for_spreadsheet);
/* An infinity, which JSON lacks, is a number too large for a double. */
void cell_add_json(struct buffer *out, struct value value);
/* For a terminal. */
void cell_add_printable(struct buffer *out, struct value value);

#endif
