/* libweft-db: open a trace of any format, and query it with SQL.
 *
 *     weft_db *db;
 *     weft_query *query;
 *     bool has_row;
 *     weft_db_open("app.weft", NULL, &db, &err);
 *     weft_db_query(db, "select name, dur from slice", NULL, &query, &err);
 *     while (weft_query_step(query, &has_row, &err) == WEFT_OK && has_row)
 *         puts(weft_query_text(query, 0, NULL));
 *     weft_query_close(query);
 *     weft_db_close(db);
 *
 * One thread at a time may use a database and its queries; only weft_db_interrupt may be called from another.
 * Every `err` may be NULL. The library prints nothing and never exits. */
#ifndef WEFT_DB_H
#define WEFT_DB_H

#include <stdbool.h>
#include <stddef.h>
#include <weft/status.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct weft_db weft_db;
typedef struct weft_query weft_query;
typedef struct weft_result weft_result;

/* Neither read nor write the cache of large traces. */
#define WEFT_DB_NO_CACHE 1U
/* Leave every aggregate query to SQLite. The rows are the same, and come more slowly. */
#define WEFT_DB_NO_FAST_PATH 2U
/* For SQL from others: it can read the trace, and cannot create, change or attach anything. */
#define WEFT_DB_SANDBOX 4U
/* The traces show one run, so equal pids and tids in them are one process and one thread. */
#define WEFT_DB_SAME_RUN 8U

/* Called on any one thread at a time while a file is read. total_bytes is 0 when it is unknown. */
typedef void weft_db_progress(void *context, const char *path, uint64_t done_bytes, uint64_t total_bytes);

/* Zero selects each default. */
typedef struct weft_db_opts {
    size_t size;                /* sizeof(weft_db_opts) */
    size_t max_store_bytes;     /* Memory to use before spilling to a temporary file. */
    size_t flags;               /* WEFT_DB_ flags. */
    const int64_t *offsets_ns;  /* For each path, a time to add to its timestamps. */
    weft_db_progress *progress; /* Is given progress_context. */
    void *progress_context;
    const char *symbols_dir; /* Binaries and debug files, to name the frames of stripped ones. */
} weft_db_opts;

typedef enum weft_type {
    WEFT_TYPE_NULL,
    WEFT_TYPE_INT,
    WEFT_TYPE_REAL,
    WEFT_TYPE_TEXT,
    WEFT_TYPE_BLOB
} weft_type;

/* Reads the trace at `path` ("-" is standard input) and keeps no argument; opts may be NULL. The caller
 * closes *out, which is NULL on failure. What was skipped or repaired is in the table `stats`. */
WEFT_API weft_status weft_db_open(const char *path, const weft_db_opts *opts, weft_db **out, weft_error *err);
/* The same for several traces, merged on one timeline. */
WEFT_API weft_status weft_db_open_all(const char *const *paths, size_t count, const weft_db_opts *opts,
                                      weft_db **out, weft_error *err);
/* Close its queries first. Does nothing to NULL. */
WEFT_API void weft_db_close(weft_db *db);
/* Makes the queries that are open fail with WEFT_ERR_CANCELLED; later ones run as usual. Any thread, or a
 * signal handler, may call it while the database is open. */
WEFT_API void weft_db_interrupt(weft_db *db);
/* Adds a folder in which INCLUDE PERFETTO MODULE looks: after those added earlier, and before Weft's own. */
WEFT_API weft_status weft_db_add_sql_path(weft_db *db, const char *folder, weft_error *err);

/* Prepares the first statement of `sql`, and keeps no argument. *rest is set to the text after it; if rest is
 * NULL, a second statement is an error. The caller closes *out, which is NULL on failure and when the text
 * holds no statement. For a mistake in the text, err->offset is its place there, if that is known. */
WEFT_API weft_status weft_db_query(weft_db *db, const char *sql, const char **rest, weft_query **out,
                                   weft_error *err);
/* Runs the statement up to its next row, or to its end, where *has_row becomes false. */
WEFT_API weft_status weft_query_step(weft_query *query, bool *has_row, weft_error *err);
/* Does nothing to NULL. */
WEFT_API void weft_query_close(weft_query *query);

/* Columns count from 0. A name lives as long as the query. */
WEFT_API int weft_query_columns(const weft_query *query);
WEFT_API const char *weft_query_name(const weft_query *query, int column);

/* The cells of the current row. Ask for the type first: the others convert, as SQLite does. */
WEFT_API weft_type weft_query_type(const weft_query *query, int column);
WEFT_API int64_t weft_query_int(const weft_query *query, int column);
WEFT_API double weft_query_real(const weft_query *query, int column);
/* NULL for a NULL cell. The text is followed by a NUL, may hold others, and lives until the next step.
 * `bytes` may be NULL. */
WEFT_API const char *weft_query_text(const weft_query *query, int column, size_t *bytes);

/* Parameters, such as ? and :name, count from 1. A name has its first character, and is NULL for a plain ?.
 */
WEFT_API int weft_query_parameters(const weft_query *query);
WEFT_API const char *weft_query_parameter_name(const weft_query *query, int number);

/* As the length of a text: it ends at its first NUL. */
#define WEFT_UNTIL_NUL SIZE_MAX
/* Bind before the first step; a parameter that is left out is NULL. Texts and blobs are copied, and a NULL
 * pointer binds NULL. */
WEFT_API weft_status weft_query_bind_null(weft_query *query, int number, weft_error *err);
WEFT_API weft_status weft_query_bind_int(weft_query *query, int number, int64_t value, weft_error *err);
WEFT_API weft_status weft_query_bind_real(weft_query *query, int number, double value, weft_error *err);
WEFT_API weft_status weft_query_bind_text(weft_query *query, int number, const char *text, size_t bytes,
                                          weft_error *err);
WEFT_API weft_status weft_query_bind_blob(weft_query *query, int number, const void *data, size_t bytes,
                                          weft_error *err);

/* Runs the query to its end, and keeps the rows that have not been stepped over. That is far faster than
 * stepping. The caller closes *out, which is NULL on failure. It outlives the query and the database, and any
 * number of threads may read it. <weft/arrow.h> hands it to other libraries. */
WEFT_API weft_status weft_query_collect(weft_query *query, weft_result **out, weft_error *err);
/* Does nothing to NULL. */
WEFT_API void weft_result_close(weft_result *result);

/* Only the members of its type are set. `text` also holds a blob; a NUL follows it. */
typedef struct weft_cell {
    weft_type type;
    int64_t integer;
    double real;
    const char *text;
    size_t bytes;
} weft_cell;

/* Rows and columns count from 0, and one that is not there is NULL. Names and texts live as long as the
 * result. */
WEFT_API int64_t weft_result_rows(const weft_result *result);
WEFT_API int weft_result_columns(const weft_result *result);
WEFT_API const char *weft_result_name(const weft_result *result, int column);
WEFT_API weft_cell weft_result_cell(const weft_result *result, int64_t row, int column);

#ifdef __cplusplus
}
#endif

#endif
