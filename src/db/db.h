/* What Weft's own commands may do beyond <weft/db.h>: reach the store, and share one among connections. */
#ifndef DB_DB_H
#define DB_DB_H

#include <weft/db.h>

#include "store/store.h"

/* The store of these traces, by the quickest way that there is. opts is not NULL here. */
weft_status db_load(const char *const *paths, size_t count, const weft_db_opts *opts, struct store **out,
                    weft_error *err);
/* The same. If the traces are large and the cache could not keep them, *not_cached tells why; otherwise its
 * cause is empty. */
weft_status db_load_noting(const char *const *paths, size_t count, const weft_db_opts *opts,
                           struct store **out, weft_error *not_cached, weft_error *err);

/* A connection to a store, which must outlive it; weft_db_close closes it. Each thread that runs SQL needs
 * its own. `flags` are those of weft_db_opts, such as WEFT_DB_SANDBOX. */
weft_status db_connect(struct store *store, size_t flags, weft_db **out, weft_error *err);
struct store *db_store(const weft_db *db);

/* Has `should_stop` asked, on the thread that steps, every so often while a query runs. When it returns true
 * the query fails with WEFT_ERR_CANCELLED. NULL removes it. */
void db_watch(weft_db *db, bool (*should_stop)(void *context), void *context);

/* A cell of the current row. A blob comes as text, which need not be UTF-8. */
struct value db_value(const weft_query *query, int column);
/* The store's column whose cells this column of the result repeats, by SQLite's account. NULL if it is worked
 * out, or if its rows may come from several. */
const struct column *db_column_origin(const weft_query *query, int column);
/* Whether the native executor gave its rows; and for people, what ran where and why, which is empty for a
 * statement that the executor is not meant for. They are known after the first step. */
bool db_ran_natively(const weft_query *query);
struct text db_account(const weft_query *query);

/* The name of each built-in table and table function in turn, and then NULL. */
const char *db_table_name(size_t index);
/* The text from its first statement on, past comments and semicolons. */
const char *db_skip_blanks(const char *sql);

#endif
