/* Results as streams of Apache Arrow's C interface, which DuckDB, Polars, pyarrow and many more read. It
 * needs no Arrow library. The three structs are that interface's ABI, under the guards that it prescribes, so
 * Arrow's own headers may be included before or after this one. */
#ifndef WEFT_ARROW_H
#define WEFT_ARROW_H

#include <weft/db.h>

#ifdef __cplusplus
extern "C" {
#endif

#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE
#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
    const char *format, *name, *metadata;
    int64_t flags, n_children;
    struct ArrowSchema **children, *dictionary;
    void (*release)(struct ArrowSchema *);
    void *private_data;
};

struct ArrowArray {
    int64_t length, null_count, offset, n_buffers, n_children;
    const void **buffers;
    struct ArrowArray **children, *dictionary;
    void (*release)(struct ArrowArray *);
    void *private_data;
};
#endif

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE
struct ArrowArrayStream {
    int (*get_schema)(struct ArrowArrayStream *, struct ArrowSchema *out);
    int (*get_next)(struct ArrowArrayStream *, struct ArrowArray *out);
    const char *(*get_last_error)(struct ArrowArrayStream *);
    void (*release)(struct ArrowArrayStream *);
    void *private_data;
};
#endif

/* Starts a stream of all the result's rows; there may be any number. The caller releases it, and each schema
 * and batch that it gives, in any order and on any thread. They outlive the result. On failure out->release
 * is NULL.
 *
 * A column is int64, float64, utf8 or binary: the first of these that can hold all its cells. */
WEFT_API weft_status weft_result_arrow(const weft_result *result, struct ArrowArrayStream *out,
                                       weft_error *err);
/* weft_query_collect and weft_result_arrow in one. The stream outlives the query and the database. */
WEFT_API weft_status weft_query_arrow(weft_query *query, struct ArrowArrayStream *out, weft_error *err);

#ifdef __cplusplus
}
#endif

#endif
