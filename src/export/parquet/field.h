/* What the Parquet writer is given: a table as a list of fields, each of which can read its own cells. */
#ifndef EXPORT_PARQUET_FIELD_H
#define EXPORT_PARQUET_FIELD_H

#include "store/column.h"

/* The numbers are Parquet's physical types. */
enum field_type {
    FIELD_INT = 2,
    FIELD_REAL = 5,
    FIELD_TEXT = 6
};

/* Any cell may be CELL_NULL. A real's cell is its bits. Both functions may run on any thread. */
struct parquet_field {
    const char *name;
    enum field_type type;
    const void *source;
    void (*read)(const void *source, uint32_t first, uint32_t count, int64_t *cells);
    /* For FIELD_TEXT: what a cell stands for. The result may lie in `scratch`, which is given empty. */
    struct text (*text)(const void *source, int64_t cell, struct buffer *scratch);
    bool is_binary; /* The text need not be UTF-8. */
};

struct field_table {
    const char *name;
    uint32_t rows;
    size_t field_count;
    const struct parquet_field *fields;
};

#endif
