/* The public face of the SQL layer. */
#include "db/db.h"

#include "db/query.h"
#include "sql/dialect/modules.h"
#include "sql/tables/computed.h"
#include "sql/tables/relation.h"

#define KNOWN_FLAGS (WEFT_DB_NO_CACHE | WEFT_DB_NO_FAST_PATH | WEFT_DB_SANDBOX | WEFT_DB_SAME_RUN)

struct weft_db {
    struct sql_connection connection;
    bool owns_store;
};

weft_status db_connect(struct store *store, size_t flags, weft_db **out, weft_error *err) {
    weft_db *db = *out = mem_zeroed(1, sizeof *db);
    if (!db)
        return error_nomem(err);
    const struct sql_options options = {.sandbox = flags & WEFT_DB_SANDBOX,
                                        .no_fast_path = flags & WEFT_DB_NO_FAST_PATH};
    const weft_status status = sql_open(&db->connection, store, options, err);
    if (status != WEFT_OK) {
        weft_db_close(db);
        *out = NULL;
    }
    return status;
}

/* The caller's options may be those of an older or a newer release. */
static weft_status read_options(const weft_db_opts *given, weft_db_opts *opts, weft_error *err) {
    *opts = (weft_db_opts){0};
    if (given && given->size < sizeof given->size)
        return error_set(err, WEFT_ERR_ARG, NULL, -1, "weft_db_opts.size is not set");
    if (given)
        memcpy(opts, given, MIN(given->size, sizeof *opts));
    bool is_known = !(opts->flags & ~(size_t)KNOWN_FLAGS);
    for (size_t at = sizeof *opts; given && at < given->size; at++)
        is_known &= !((const char *)given)[at];
    opts->size = sizeof *opts;
    return is_known ? WEFT_OK
                    : error_set(err, WEFT_ERR_ARG, NULL, -1, "weft_db_opts has options of a newer Weft");
}

weft_status weft_db_open_all(const char *const *paths, size_t count, const weft_db_opts *opts, weft_db **out,
                             weft_error *err) {
    *out = NULL;
    bool has_paths = paths && count;
    for (size_t i = 0; has_paths && i < count; i++)
        has_paths = paths[i] != NULL;
    if (!has_paths)
        return error_set(err, WEFT_ERR_ARG, NULL, -1, "no trace was named");
    weft_db_opts known;
    struct store *store = NULL;
    weft_status status = read_options(opts, &known, err);
    if (status == WEFT_OK)
        status = db_load(paths, count, &known, &store, err);
    if (status == WEFT_OK)
        status = db_connect(store, known.flags, out, err);
    if (*out)
        (*out)->owns_store = true;
    else
        store_destroy(store);
    return status;
}

weft_status weft_db_open(const char *path, const weft_db_opts *opts, weft_db **out, weft_error *err) {
    return weft_db_open_all(&path, 1, opts, out, err);
}

void weft_db_close(weft_db *db) {
    if (!db)
        return;
    sql_close(&db->connection);
    if (db->owns_store)
        store_destroy(db->connection.store);
    mem_free(db);
}

void weft_db_interrupt(weft_db *db) {
    atomic_store(&db->connection.interrupted, true);
}

struct store *db_store(const weft_db *db) {
    return db->connection.store;
}

weft_status weft_db_add_sql_path(weft_db *db, const char *folder, weft_error *err) {
    return modules_add_folder(&db->connection.definitions, folder, err);
}

void db_watch(weft_db *db, bool (*should_stop)(void *context), void *context) {
    db->connection.should_stop = should_stop;
    db->connection.stop_context = context;
}

const char *db_table_name(size_t index) {
    return index < catalog_count() ? catalog_at(index)->name : computed_table_name(index - catalog_count());
}

const char *db_skip_blanks(const char *sql) {
    return dialect_skip_blanks(sql);
}

weft_status weft_db_query(weft_db *db, const char *sql, const char **rest, weft_query **out,
                          weft_error *err) {
    *out = NULL;
    if (!db || !sql)
        return error_set(err, WEFT_ERR_ARG, NULL, -1, "a query needs a database and its text");
    weft_query *query = mem_zeroed(1, sizeof *query);
    if (!query)
        return error_nomem(err);
    const char *after;
    bool found;
    const weft_status status =
        statement_prepare(&query->statement, &db->connection, sql, rest ? rest : &after, &found, err);
    if (!found) {
        mem_free(query);
        return status;
    }
    if (!rest && *dialect_skip_blanks(after)) {
        weft_query_close(query);
        return error_set(err, WEFT_ERR_SQL, NULL, dialect_skip_blanks(after) - sql,
                         "only one statement can be run here");
    }
    *out = query;
    return WEFT_OK;
}

weft_status weft_query_step(weft_query *query, bool *has_row, weft_error *err) {
    *has_row = false;
    return query ? statement_step(&query->statement, has_row, err) : WEFT_OK;
}

void weft_query_close(weft_query *query) {
    if (query)
        statement_close(&query->statement);
    mem_free(query);
}

int weft_query_columns(const weft_query *query) {
    return query ? sqlite3_column_count(query->statement.prepared) : 0;
}

const char *weft_query_name(const weft_query *query, int column) {
    return column >= 0 && column < weft_query_columns(query)
               ? sqlite3_column_name(query->statement.prepared, column)
               : NULL;
}

/* For SQLite's conversions, which leave the row as it is. NULL if there is no such cell. */
static sqlite3_value *cell_at(const weft_query *query, int column) {
    return query ? statement_cell((struct sql_statement *)&query->statement, column) : NULL;
}

weft_type weft_query_type(const weft_query *query, int column) {
    return query ? query_type_of_sqlite(statement_type(&query->statement, column)) : WEFT_TYPE_NULL;
}

int64_t weft_query_int(const weft_query *query, int column) {
    if (weft_query_type(query, column) == WEFT_TYPE_INT)
        return db_value(query, column).integer;
    sqlite3_value *cell = cell_at(query, column);
    return cell ? sqlite3_value_int64(cell) : 0;
}

double weft_query_real(const weft_query *query, int column) {
    if (weft_query_type(query, column) == WEFT_TYPE_REAL)
        return db_value(query, column).real;
    sqlite3_value *cell = cell_at(query, column);
    return cell ? sqlite3_value_double(cell) : 0;
}

const char *weft_query_text(const weft_query *query, int column, size_t *bytes) {
    if (query && query->statement.answer && weft_query_type(query, column) == WEFT_TYPE_TEXT) {
        const struct text text = db_value(query, column).text;
        if (bytes)
            *bytes = text.length;
        return text.data;
    }
    sqlite3_value *cell = cell_at(query, column);
    const char *text = cell ? (const char *)sqlite3_value_text(cell) : NULL;
    if (bytes)
        *bytes = text ? (size_t)sqlite3_value_bytes(cell) : 0;
    return text;
}

struct value db_value(const weft_query *query, int column) {
    return query ? statement_value(&query->statement, column) : (struct value){.type = VALUE_NULL};
}

const struct column *db_column_origin(const weft_query *query, int column) {
    sqlite3_stmt *prepared = query->statement.prepared;
    const char *table = prepared ? sqlite3_column_table_name(prepared, column) : NULL;
    const size_t entry = table ? catalog_find(text_of(table)) : catalog_count();
    if (entry == catalog_count())
        return NULL;
    /* Of a union, SQLite names the table of one part only. */
    for (struct token token = token_scan(sqlite3_sql(prepared)); token.text.length;
         token = token_scan(token.text.data + token.text.length))
        if (token_is(&token, "union"))
            return NULL;
    struct relation *relation;
    if (relation_get(query->statement.connection, entry, &relation, NULL) != WEFT_OK)
        return NULL;
    const struct sql_field *field =
        relation_find(relation, text_of(sqlite3_column_origin_name(prepared, column)));
    return field && !field->addend ? field->path[field->steps - 1] : NULL;
}

bool db_ran_natively(const weft_query *query) {
    return query->statement.answer != NULL;
}

struct text db_account(const weft_query *query) {
    return buffer_text(&query->statement.account);
}
