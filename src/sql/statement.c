#include "sql/statement.h"

const char *statement_skip_blanks(const char *sql) {
    struct token token = token_scan(sql);
    while (token.kind == TOKEN_END && token.text.length)
        token = token_scan(token.text.data + 1);
    return token.text.data;
}

static weft_status prepare_with_sqlite(struct sql_statement *statement, const char *sql, const char **rest,
                                       weft_error *err) {
    struct sql_connection *connection = statement->connection;
    connection->saw_random = false;
    const int code = sqlite3_prepare_v2(connection->sqlite, sql, -1, &statement->prepared, rest);
    const weft_status status = sql_status(connection, code, err);
#if SQLITE_VERSION_NUMBER >= 3038000
    if (status == WEFT_ERR_SQL && err)
        err->offset = sqlite3_error_offset(connection->sqlite);
#endif
    statement->may_aggregate = !connection->saw_random && !connection->options.no_fast_path;
    return status;
}

weft_status statement_prepare(struct sql_statement *statement, struct sql_connection *connection,
                              const char *sql, const char **rest, bool *found, weft_error *err) {
    const char *start = statement_skip_blanks(sql);
    *rest = start;
    *found = false;
    if (!*start)
        return WEFT_OK;
    *statement = (struct sql_statement){.connection = connection};
    if (!connection->open_statements++)
        atomic_store(&connection->interrupted, false);
    connection->statements++;
    connection->arg_queries = 0;
    connection->thread = pthread_self();

    token_list tokens = {0};
    bool is_script = false;
    weft_status status = tokens_read(start, &tokens) ? WEFT_OK : error_nomem(err);
    if (status == WEFT_OK) {
        const struct token_range whole = {tokens.items, vec_last(&tokens)};
        *rest = whole.end->text.data + whole.end->text.length;
        connection->saw_collate |= token_range_has(whole, "collate");
        connection->may_have_outer_join = statement->has_outer_join =
            token_range_has(whole, "left right full");
        status = dialect_translate(whole, &is_script, &statement->script, err);
    }
    vec_free(&tokens);
    if (status == WEFT_OK && !is_script)
        status = prepare_with_sqlite(statement, start, rest, err);
    if (status == WEFT_ERR_SQL && err && err->offset >= 0)
        err->offset += start - sql;
    *found = status == WEFT_OK;
    if (!*found)
        statement_close(statement);
    return status;
}

static int next_row(struct sql_statement *statement) {
    struct sql_connection *connection = statement->connection;
    if (statement->state == STATEMENT_NEW) {
        const bool answered =
            statement->may_aggregate &&
            aggregate_answer(connection, sqlite3_sql(statement->prepared), &statement->answer);
        statement->state = answered ? STATEMENT_ANSWERED : STATEMENT_STEPPING;
    }
    if (sql_stopped(connection))
        return SQLITE_INTERRUPT;
    if (statement->state == STATEMENT_STEPPING)
        return sqlite3_step(statement->prepared);
    statement->answer_taken += (size_t)sqlite3_column_count(statement->prepared);
    return statement->answer_taken <= statement->answer.count ? SQLITE_ROW : SQLITE_DONE;
}

weft_status statement_step(struct sql_statement *statement, bool *has_row, weft_error *err) {
    struct sql_connection *connection = statement->connection;
    *has_row = false;
    if (statement->state == STATEMENT_ENDED)
        return WEFT_OK;
    connection->thread = pthread_self();
    connection->may_have_outer_join = statement->has_outer_join; /* A step can plan the statement again. */
    weft_status status;
    if (statement->prepared) {
        const int code = next_row(statement);
        status = sql_status(connection, code, err);
        *has_row = status == WEFT_OK && code == SQLITE_ROW;
    } else {
        status = dialect_run(connection, &statement->script, err);
    }
    if (!*has_row)
        statement->state = STATEMENT_ENDED;
    return status;
}

sqlite3_value *statement_cell(const struct sql_statement *statement, int column) {
    const int columns = sqlite3_column_count(statement->prepared);
    if (column < 0 || column >= columns)
        return NULL;
    if (statement->state == STATEMENT_ANSWERED)
        return statement->answer.items[statement->answer_taken - (size_t)(columns - column)];
    return statement->state == STATEMENT_STEPPING ? sqlite3_column_value(statement->prepared, column) : NULL;
}

void statement_close(struct sql_statement *statement) {
    sqlite3_finalize(statement->prepared);
    buffer_free(&statement->script.sql);
    values_free(&statement->answer);
    statement->connection->open_statements--;
}
