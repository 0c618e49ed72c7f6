/* Which tables go to Parquet, and with which fields: those that SQL shows, under the same names. */
#ifndef EXPORT_PARQUET_DATASETS_H
#define EXPORT_PARQUET_DATASETS_H

#include "export/parquet/field.h"
#include "export/parquet/parquet.h"

#define MAX_DATASETS (TABLE_COUNT + 1)

struct datasets {
    size_t count;
    struct field_table tables[MAX_DATASETS];
    struct parquet_field fields[MAX_DATASETS][TABLE_MAX_COLUMNS];
};

/* The fields read from the store and the options, which must outlive them. */
void datasets_describe(struct datasets *datasets, const struct store *store,
                       const struct parquet_options *options);

#endif
