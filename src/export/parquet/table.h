/* Writes one table as one Parquet file. */
#ifndef EXPORT_PARQUET_TABLE_H
#define EXPORT_PARQUET_TABLE_H

#include "base/output.h"
#include "export/parquet/field.h"

/* Returns false when memory runs out. The caller commits the output, or aborts it. */
bool parquet_write_table(const struct field_table *table, struct output *output);

#endif
