#include "sql/statement.h"

weft_status statement_prepare(struct sql_statement *statement, struct sql_connection *connection,
                              const char *sql, const char **rest, bool *found, weft_error *err) {
    const char *start = dialect_skip_blanks(sql);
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

    const weft_status status = dialect_prepare(connection, start, rest, &statement->plain, err);
    statement->prepared = statement->plain.prepared;
    if (status == WEFT_ERR_SQL && err && err->offset >= 0)
        err->offset += start - sql;
    *found = status == WEFT_OK;
    if (!*found)
        statement_close(statement);
    return status;
}

static bool is_query(const struct sql_statement *statement) {
    const struct token first = token_scan(sqlite3_sql(statement->prepared));
    return token_is_any(&first, "select with values") && sqlite3_stmt_readonly(statement->prepared);
}

static void choose_runner(struct sql_statement *statement, bool takes_listing) {
    const struct exec_request request = {.sql = sqlite3_sql(statement->prepared),
                                         .columns = sqlite3_column_count(statement->prepared),
                                         .takes_listing = takes_listing,
                                         .prepared =
                                             statement->has_blob_parameter ? NULL : statement->prepared,
                                         .parameters = statement->parameters.items,
                                         .parameter_count = statement->parameters.count};
    if (is_query(statement)) {
        statement->plain.keeps_tables = true;
        if (statement->connection->options.no_fast_path)
            buffer_add_string(&statement->account, "in SQLite, as asked");
        else
            statement->answer = executor_answer(statement->connection, request, &statement->account);
    }
    statement->state = statement->answer ? STATEMENT_ANSWERED : STATEMENT_CHOSEN;
}

struct exec_answer *statement_take_vectors(struct sql_statement *statement) {
    if (!statement->prepared || statement->state != STATEMENT_NEW)
        return NULL;
    statement->connection->thread = pthread_self();
    choose_runner(statement, true);
    return statement->answer;
}

static int next_row(struct sql_statement *statement) {
    if (statement->state == STATEMENT_NEW)
        choose_runner(statement, false);
    if (sql_stopped(statement->connection))
        return SQLITE_INTERRUPT;
    if (statement->state == STATEMENT_CHOSEN) {
        statement->state = STATEMENT_STEPPING;
        return dialect_begin(statement->connection, statement->prepared, &statement->account);
    }
    if (statement->state == STATEMENT_STEPPING)
        return sqlite3_step(statement->prepared);
    if (statement->is_echoed)
        sqlite3_reset(statement->echo);
    statement->is_echoed = false;
    if (++statement->row < statement->row_count)
        return SQLITE_ROW;
    statement->row = 0;
    const int code = exec_answer_next(statement->answer, &statement->row_count);
    return code != SQLITE_OK ? code : statement->row_count ? SQLITE_ROW : SQLITE_DONE;
}

weft_status statement_step(struct sql_statement *statement, bool *has_row, weft_error *err) {
    struct sql_connection *connection = statement->connection;
    *has_row = false;
    if (statement->state == STATEMENT_ENDED)
        return WEFT_OK;
    connection->thread = pthread_self();
    connection->may_have_outer_join =
        statement->plain.has_outer_join; /* A step can plan the statement again. */
    weft_status status;
    if (statement->prepared) {
        const int code = next_row(statement);
        status = sql_status(connection, code, err);
        *has_row = status == WEFT_OK && code == SQLITE_ROW;
    } else {
        status = sql_status(connection,
                            dialect_run(connection, &statement->plain.script, &statement->account), err);
    }
    if (!statement->plain.keeps_tables || status != WEFT_OK) /* A failure can roll a transaction back. */
        executor_forget_tables(connection);
    if (!*has_row)
        statement->state = STATEMENT_ENDED;
    return status;
}

static bool has_cell(const struct sql_statement *statement, int column) {
    return column >= 0 && column < sqlite3_column_count(statement->prepared) &&
           (statement->state == STATEMENT_STEPPING ||
            (statement->state == STATEMENT_ANSWERED && statement->row < statement->row_count));
}

static struct exec_value answered_value(const struct sql_statement *statement, int column) {
    return vector_get(exec_answer_vector(statement->answer, column), statement->row);
}

int statement_type(const struct sql_statement *statement, int column) {
    static const int types[] = {[EXEC_NULL] = SQLITE_NULL,
                                [EXEC_INT] = SQLITE_INTEGER,
                                [EXEC_REAL] = SQLITE_FLOAT,
                                [EXEC_TEXT] = SQLITE_TEXT,
                                [EXEC_BLOB] = SQLITE_BLOB};
    if (!has_cell(statement, column))
        return SQLITE_NULL;
    return statement->answer ? types[answered_value(statement, column).type]
                             : sqlite3_column_type(statement->prepared, column);
}

struct value statement_value(const struct sql_statement *statement, int column) {
    if (!has_cell(statement, column))
        return (struct value){.type = VALUE_NULL};
    if (!statement->answer)
        return sql_value(sqlite3_column_value(statement->prepared, column));
    const struct exec_value value = answered_value(statement, column);
    if (value.type >= EXEC_TEXT)
        return (struct value){.type = VALUE_TEXT, .text = exec_answer_text(statement->answer, value.cell)};
    if (value.type == EXEC_REAL)
        return (struct value){.type = VALUE_REAL, .real = cell_to_real(value.cell)};
    return (struct value){.type = value.type == EXEC_INT ? VALUE_INT : VALUE_NULL, .integer = value.cell};
}

static bool echo_row(struct sql_statement *statement) {
    sqlite3 *sqlite = statement->connection->sqlite;
    if (!statement->echo) {
        sqlite3_str *text = sqlite3_str_new(sqlite);
        for (int i = 0; i < sqlite3_column_count(statement->prepared); i++)
            sqlite3_str_appendall(text, i ? ", ?" : "select ?");
        char *sql = sqlite3_str_finish(text);
        if (sql)
            sqlite3_prepare_v2(sqlite, sql, -1, &statement->echo, NULL);
        sqlite3_free(sql);
    }
    return statement->echo &&
           exec_answer_bind_row(statement->answer, statement->row, statement->echo) == SQLITE_OK &&
           sqlite3_step(statement->echo) == SQLITE_ROW;
}

sqlite3_value *statement_cell(struct sql_statement *statement, int column) {
    if (!has_cell(statement, column))
        return NULL;
    if (!statement->answer)
        return sqlite3_column_value(statement->prepared, column);
    statement->is_echoed = statement->is_echoed || echo_row(statement);
    return statement->is_echoed ? sqlite3_column_value(statement->echo, column) : NULL;
}

void statement_close(struct sql_statement *statement) {
    dialect_close(&statement->plain);
    sqlite3_finalize(statement->echo);
    exec_answer_close(statement->answer);
    buffer_free(&statement->account);
    for (size_t i = 0; i < statement->parameters.count; i++)
        if (statement->parameters.items[i].type == VALUE_TEXT)
            mem_free((void *)statement->parameters.items[i].text.data);
    vec_free(&statement->parameters);
    statement->connection->open_statements--;
}
