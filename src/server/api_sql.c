/* api/sql and api/csv: one statement, given as the body, on a sandboxed connection of its own. api/tables
 * lists what it can read.
 *
 * In JSON an integer is a string of digits in an array, which keeps every digit. A real is an object, with
 * the sign of an infinity beside a null. */
#include <math.h>
#include <stdio.h>

#include "db/cells.h"
#include "db/db.h"
#include "server/api.h"

#define MAX_ROWS 10000
#define MAX_JSON_BYTES ((size_t)32 << 20)
#define MAX_CSV_BYTES ((size_t)512 << 20)

typedef weft_status rows_writer(weft_query *query, struct buffer *out, weft_error *err);

static void add_json_cell(struct value value, struct buffer *out) {
    switch (value.type) {
    case VALUE_NULL:
        json_put_null(out, NULL);
        break;
    case VALUE_INT:
        json_put_open(out, NULL, '[');
        json_put_exact(out, NULL, value.integer);
        json_put_close(out, ']');
        break;
    case VALUE_REAL:
        json_put_open(out, NULL, '{');
        json_put_real(out, "real", value.real);
        if (isinf(value.real))
            json_put_int(out, "infinity", value.real > 0 ? 1 : -1);
        json_put_close(out, '}');
        break;
    case VALUE_TEXT:
        json_put_text(out, NULL, value.text.data ? value.text : TEXT(""));
        break;
    }
}

/* What each column's cells lead to: the table whose ids they are, "ts", "dur" or null. */
static void add_links(const weft_query *query, struct buffer *out) {
    json_put_open(out, "links", '[');
    for (int index = 0; index < weft_query_columns(query); index++) {
        const struct column *column = db_column_origin(query, index);
        const char *link = NULL;
        if (column && column->spec->kind == COLUMN_ROW_ID)
            link = column->table->spec->name;
        else if (column && column->spec->role == HOLDS_ROW)
            link = schema_table(column->spec->target)->name;
        else if (column && (column->spec->role == HOLDS_TIME || column->spec->role == HOLDS_DURATION))
            link = strcmp(column->spec->name, "ts") == 0 || strcmp(column->spec->name, "dur") == 0
                       ? column->spec->name
                       : NULL;
        json_put_text(out, NULL, text_of(link));
    }
    json_put_close(out, ']');
}

static void add_columns(const weft_query *query, struct buffer *out) {
    json_put_open(out, "columns", '[');
    for (int column = 0; column < weft_query_columns(query); column++)
        json_put_text(out, NULL, text_of(weft_query_name(query, column)));
    json_put_close(out, ']');
}

static weft_status write_json(weft_query *query, struct buffer *out, weft_error *err) {
    const int columns = weft_query_columns(query);
    json_put_open(out, NULL, '{');
    add_columns(query, out);
    add_links(query, out);
    json_put_open(out, "rows", '[');
    bool has_row = false;
    weft_status status;
    for (size_t rows = 0; (status = weft_query_step(query, &has_row, err)) == WEFT_OK && has_row; rows++) {
        if (rows == MAX_ROWS || out->length > MAX_JSON_BYTES)
            break;
        json_put_open(out, NULL, '[');
        for (int column = 0; column < columns; column++)
            add_json_cell(db_value(query, column), out);
        json_put_close(out, ']');
    }
    json_put_close(out, ']');
    json_put_bool(out, "more", has_row);
    json_put_close(out, '}');
    return status;
}

static weft_status write_csv(weft_query *query, struct buffer *out, weft_error *err) {
    const int columns = weft_query_columns(query);
    for (int column = 0; column < columns; column++) {
        cell_add_csv(out, (struct value){.type = VALUE_TEXT, .text = text_of(weft_query_name(query, column))},
                     true);
        buffer_add_char(out, column + 1 < columns ? ',' : '\n');
    }
    bool has_row;
    weft_status status;
    while ((status = weft_query_step(query, &has_row, err)) == WEFT_OK && has_row && !out->failed) {
        if (out->length > MAX_CSV_BYTES)
            return error_set(err, WEFT_ERR_ARG, NULL, -1,
                             "the result is over %zu MB: use `weft query --format csv`", MAX_CSV_BYTES >> 20);
        for (int column = 0; column < columns; column++) {
            cell_add_csv(out, db_value(query, column), true);
            buffer_add_char(out, column + 1 < columns ? ',' : '\n');
        }
    }
    return status;
}

/* Puts the line and the column of that byte of the text before the cause. Columns count characters. */
static void add_place(const char *text, int64_t offset, weft_error *err) {
    int line = 1, column = 1;
    for (const char *at = text; *at && at < text + offset; at++) {
        line += *at == '\n';
        column = *at == '\n' ? 1 : column + ((*at & 0xc0) != 0x80);
    }
    const weft_error plain = *err;
    error_set(err, WEFT_ERR_SQL, NULL, -1, "line %d, column %d: %s", line, column, plain.cause);
}

/* Runs each statement, so that INCLUDE PERFETTO MODULE may come first, and keeps the rows of the last. */
static weft_status run(const struct api_request *request, rows_writer *write, struct buffer *out,
                       weft_error *err) {
    weft_db *db = NULL;
    weft_status status = db_connect(request->store, WEFT_DB_SANDBOX, &db, err);
    if (status != WEFT_OK)
        return status;
    db_watch(db, request->abandoned, request->context);
    bool any = false;
    for (const char *sql = request->body.data; status == WEFT_OK && *sql;) {
        weft_query *query = NULL;
        const int64_t before = sql - request->body.data;
        status = weft_db_query(db, sql, &sql, &query, err);
        if (status == WEFT_ERR_SQL && err->offset >= 0)
            add_place(request->body.data, before + err->offset, err);
        if (!query)
            break;
        any = true;
        out->length = 0;
        status = write(query, out, err);
        weft_query_close(query);
    }
    weft_db_close(db);
    return status != WEFT_OK || any ? status
                                    : error_set(err, WEFT_ERR_ARG, NULL, -1, "there is no query to run");
}

weft_status api_sql(const struct api_request *request, struct buffer *out, weft_error *err) {
    return run(request, write_json, out, err);
}

weft_status api_csv(const struct api_request *request, struct buffer *out, weft_error *err) {
    return run(request, write_csv, out, err);
}

/* A table function may not be prepared without its arguments, and is then listed without columns. */
weft_status api_tables(const struct api_request *request, struct buffer *out, weft_error *err) {
    weft_db *db = NULL;
    weft_status status = db_connect(request->store, WEFT_DB_SANDBOX, &db, err);
    json_put_open(out, NULL, '[');
    for (size_t i = 0; status == WEFT_OK && db_table_name(i); i++) {
        char sql[128];
        weft_query *query = NULL;
        (void)snprintf(sql, sizeof sql, "select * from %s", db_table_name(i));
        if (weft_db_query(db, sql, NULL, &query, err) == WEFT_ERR_NOMEM)
            status = WEFT_ERR_NOMEM;
        json_put_open(out, NULL, '{');
        json_put_text(out, "name", text_of(db_table_name(i)));
        add_columns(query, out);
        json_put_close(out, '}');
        weft_query_close(query);
    }
    json_put_close(out, ']');
    weft_db_close(db);
    return status;
}
