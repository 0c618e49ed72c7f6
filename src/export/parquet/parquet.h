/* Adds a trace to a folder of Parquet datasets: one for each table, each with a partition for each trace,
 * as FOLDER/TABLE/trace=NAME/part-0.parquet. Any number of processes may add traces at once. */
#ifndef EXPORT_PARQUET_PARQUET_H
#define EXPORT_PARQUET_PARQUET_H

#include "store/store.h"

struct parquet_tag {
    struct text key, value;
};

struct parquet_options {
    const struct parquet_tag *tags; /* The rows of the dataset `tag`. */
    size_t tag_count;
};

/* NAME is that of the trace's file, and a digest of its content: so different traces never share one, and a
 * trace that is added twice replaces itself. No file appears until all are written. */
weft_status parquet_write(const struct store *store, const char *folder,
                          const struct parquet_options *options, weft_error *err);

#endif
