/* Binds values to a query's parameters. The statement keeps them, so that the executor can read them too. */
#include "db/query.h"

int weft_query_parameters(const weft_query *query) {
    return query ? sqlite3_bind_parameter_count(query->statement.prepared) : 0;
}

const char *weft_query_parameter_name(const weft_query *query, int number) {
    return query ? sqlite3_bind_parameter_name(query->statement.prepared, number) : NULL;
}

static int bind_in_sqlite(sqlite3_stmt *prepared, int number, struct value value, bool is_blob) {
    if (value.type == VALUE_INT)
        return sqlite3_bind_int64(prepared, number, value.integer);
    if (value.type == VALUE_REAL)
        return sqlite3_bind_double(prepared, number, value.real);
    if (value.type == VALUE_NULL)
        return sqlite3_bind_null(prepared, number);
    return is_blob ? sqlite3_bind_blob64(prepared, number, value.text.data, value.text.length, SQLITE_STATIC)
                   : sqlite3_bind_text64(prepared, number, value.text.data, value.text.length, SQLITE_STATIC,
                                         SQLITE_UTF8);
}

static weft_status bind_value(weft_query *query, int number, struct value value, bool is_blob,
                              weft_error *err) {
    const int count = weft_query_parameters(query);
    if (number < 1 || number > count)
        return error_set(err, WEFT_ERR_ARG, NULL, -1,
                         "the statement has %d parameters, and none has the number %d", count, number);
    struct sql_statement *statement = &query->statement;
    if (statement->state != STATEMENT_NEW)
        return error_set(err, WEFT_ERR_ARG, NULL, -1, "parameters must be bound before the first step");
    while (statement->parameters.count < (size_t)count)
        if (!vec_push(&statement->parameters, (struct value){.type = VALUE_NULL}))
            return error_nomem(err);
    char *copy = value.type == VALUE_TEXT ? mem_zeroed(value.text.length + 1, 1) : NULL;
    if (value.type == VALUE_TEXT && !copy)
        return error_nomem(err);
    if (copy)
        value.text.data = memcpy(copy, value.text.data, value.text.length);
    const int code = bind_in_sqlite(statement->prepared, number, value, is_blob);
    struct value *kept = &statement->parameters.items[number - 1];
    if (kept->type == VALUE_TEXT)
        mem_free((void *)kept->text.data);
    *kept = code == SQLITE_OK ? value : (struct value){.type = VALUE_NULL};
    if (code != SQLITE_OK)
        mem_free(copy);
    statement->has_blob_parameter |= is_blob;
    return sql_status(statement->connection, code, err);
}

weft_status weft_query_bind_null(weft_query *query, int number, weft_error *err) {
    return bind_value(query, number, (struct value){.type = VALUE_NULL}, false, err);
}

weft_status weft_query_bind_int(weft_query *query, int number, int64_t value, weft_error *err) {
    return bind_value(query, number, (struct value){.type = VALUE_INT, .integer = value}, false, err);
}

weft_status weft_query_bind_real(weft_query *query, int number, double value, weft_error *err) {
    return bind_value(query, number,
                      (struct value){.type = isnan(value) ? VALUE_NULL : VALUE_REAL, .real = value}, false,
                      err);
}

weft_status weft_query_bind_text(weft_query *query, int number, const char *text, size_t bytes,
                                 weft_error *err) {
    const struct text given = bytes == WEFT_UNTIL_NUL ? text_of(text) : (struct text){text, bytes};
    return bind_value(query, number, (struct value){.type = text ? VALUE_TEXT : VALUE_NULL, .text = given},
                      false, err);
}

weft_status weft_query_bind_blob(weft_query *query, int number, const void *data, size_t bytes,
                                 weft_error *err) {
    return bind_value(query, number,
                      (struct value){.type = data ? VALUE_TEXT : VALUE_NULL, .text = {data, bytes}}, true,
                      err);
}
