#include "sql/executor/create_table.h"

#include "sql/executor/executor.h"
#include "sql/executor/state.h"

struct table_creation {
    const char *schema;
    struct token name;
    struct text select;
};

static bool read_creation(const token_list *tokens, struct table_creation *creation) {
    const struct token *at = tokens->items->after;
    const bool is_temporary = token_is_any(at, "temp temporary");
    at = is_temporary ? at->after : at;
    const struct token *name = at->after;
    if (!token_is(tokens->items, "create") || !token_is(at, "table") || !token_is_name(name) ||
        !token_is(name->after, "as") || name->after->after->kind == TOKEN_END)
        return false;
    const struct text bare = token_name(name);
    *creation =
        (struct table_creation){is_temporary ? "temp" : "main", *name,
                                token_range_text((struct token_range){name->after->after, vec_last(tokens)})};
    return name->kind == TOKEN_WORD || !memchr(bare.data, *name->text.data, bare.length);
}

/* Returns false if storing the values under that type would change any. */
static bool keeps_values(const char *type, const struct exec_column *column) {
    const unsigned seen = atomic_load(&column->types_seen);
    if (!type || !*type)
        return type;
    const enum exec_type own = strcmp(type, "TEXT") == 0   ? EXEC_TEXT
                               : strcmp(type, "REAL") == 0 ? EXEC_REAL
                                                           : EXEC_INT;
    return !(seen & ~EXEC_TYPE_BIT(own));
}

static bool copy_rows(struct sql_connection *connection, struct exec_answer *answer,
                      struct table_copy *copy) {
    bool ok = true;
    for (int i = 0; ok && i < copy->column_count; i++)
        ok = copy->is_read[i] = exec_column_resize(&copy->columns[i], connection->store->space, copy->rows);
    for (uint32_t first = 0, count; ok && first < copy->rows; first += count) {
        ok = exec_answer_next(answer, &count) == SQLITE_OK;
        for (int i = 0; ok && i < copy->column_count; i++)
            exec_column_write(&copy->columns[i], first, exec_answer_vector(answer, i), count);
    }
    for (int i = 0; ok && i < copy->column_count; i++)
        ok = keeps_values(exec_answer_declared_type(answer, i), &copy->columns[i]);
    connection->failure = WEFT_OK;
    return ok && store_check(connection->store, NULL) == WEFT_OK;
}

/* `names` has the columns as SQLite names those of a table that it makes from the query. */
static int declare(struct sql_connection *connection, const struct table_creation *creation, bool replaces,
                   sqlite3_stmt *names, const struct exec_answer *answer) {
    const struct text name = creation->name.text;
    sqlite3_str *text = sqlite3_str_new(connection->sqlite);
    if (replaces)
        sqlite3_str_appendf(text, "drop table if exists %.*s;", (int)name.length, name.data);
    sqlite3_str_appendf(text, "create table %s.%.*s", creation->schema, (int)name.length, name.data);
    for (int i = 0; i < sqlite3_column_count(names); i++)
        sqlite3_str_appendf(text, "%s\"%w\" %s", i ? ", " : "(", sqlite3_column_name(names, i),
                            exec_answer_declared_type(answer, i));
    sqlite3_str_appendall(text, ")");
    char *sql = sqlite3_str_finish(text);
    int code = sql ? sql_begin_change(connection) : SQLITE_NOMEM;
    if (code == SQLITE_OK)
        code = sql_end_change(connection, sqlite3_exec(connection->sqlite, sql, NULL, NULL, NULL));
    sqlite3_free(sql);
    return code;
}

static bool create_from(struct sql_connection *connection, const struct table_creation *creation,
                        bool replaces, sqlite3_stmt *names, struct exec_answer *answer, int *code) {
    struct executor *executor = connection->executor;
    struct table_copy copy = {.rows = exec_answer_rows(answer), .is_counted = true, .is_deferred = true};
    const bool ok =
        table_copy_init(&copy, creation->schema, token_name(&creation->name), sqlite3_column_count(names)) &&
        vec_reserve(&executor->copies.tables, executor->copies.tables.count + 1) &&
        copy_rows(connection, answer, &copy);
    if (ok && (*code = declare(connection, creation, replaces, names, answer)) == SQLITE_OK) {
        executor_forget_dropped(connection);
        table_copies_replace(&executor->copies, copy);
    } else {
        table_copy_free(&copy);
    }
    return ok;
}

bool executor_create_table(struct sql_connection *connection, const char *sql, bool replaces,
                           struct buffer *account, int *code) {
    token_list tokens = {0};
    struct table_creation creation;
    /* A rollback would not take deferred rows back. */
    const bool is_ours = !connection->options.no_fast_path &&
                         (!connection->options.sandbox || connection->trusted) &&
                         sqlite3_get_autocommit(connection->sqlite) && tokens_read(sql, &tokens) &&
                         read_creation(&tokens, &creation);
    vec_free(&tokens);
    if (!is_ours)
        return false;
    char *select = sqlite3_mprintf("%.*s", (int)creation.select.length, creation.select.data);
    char *wrapped = select ? sqlite3_mprintf("select * from (%s)", select) : NULL;
    sqlite3_stmt *names = NULL;
    struct exec_answer *answer = NULL;
    if (wrapped && sqlite3_prepare_v2(connection->sqlite, wrapped, -1, &names, NULL) == SQLITE_OK)
        answer =
            executor_answer(connection,
                            (struct exec_request){
                                .sql = select, .columns = sqlite3_column_count(names), .takes_listing = true},
                            account);
    connection->failure = WEFT_OK;
    const bool ok = answer && create_from(connection, &creation, replaces, names, answer, code);
    if (answer && !ok) {
        account->length = 0;
        buffer_add_string(account,
                          "in SQLite, because the types of the new table's columns could change its values");
    }
    exec_answer_close(answer);
    sqlite3_finalize(names);
    sqlite3_free(wrapped);
    sqlite3_free(select);
    return ok;
}

int executor_write_deferred(struct sql_connection *connection) {
    struct executor *executor = connection->executor;
    return table_copies_write_deferred(&executor->copies, connection, &executor->pool);
}

void executor_forget_dropped(struct sql_connection *connection) {
    table_copies_drop_missing(&connection->executor->copies, connection->sqlite);
}
