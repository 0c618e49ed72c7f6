#include "sql/executor/executor.h"

#include "sql/executor/bind/select.h"
#include "sql/executor/evaluate/callout.h"
#include "sql/executor/evaluate/evaluate.h"
#include "sql/executor/run.h"
#include "sql/executor/source_scan.h"
#include "sql/executor/state.h"

/* The copies are dropped with the pool once that has more texts than this, and than they have rows. */
#define FEW_TEXTS (1U << 16)

struct exec_answer {
    struct executor *executor;
    struct exec_context context;
    const struct exec_query *query;
    struct row_list rows;
    /* Constants and the columns of the store are read as they are asked for. All other outputs are worked out
     * beforehand, since they could still make the executor give up. */
    exec_expr_list held;
    struct exec_column *columns;
    struct exec_vector *vectors; /* Of those columns. */
    const struct exec_vector **outputs;
    struct exec_worker worker;
    struct exec_batch batch;
    uint32_t next_row;
};

static void destroy_executor(void *context) {
    struct executor *executor = context;
    table_copies_free(&executor->copies);
    pool_clear(&executor->pool);
    mem_free(executor);
}

int executor_register(struct sql_connection *connection) {
    struct executor *executor = connection->executor = mem_zeroed(1, sizeof *executor);
    if (!executor)
        return SQLITE_NOMEM;
    pool_init(&executor->pool, connection->store);
    return callout_register(connection, executor, destroy_executor);
}

void executor_forget_tables(struct sql_connection *connection) {
    connection->executor->are_copies_stale = true;
}

static void drop_what_is_stale(struct executor *executor) {
    uint64_t cells = 0;
    for (size_t i = 0; i < executor->copies.tables.count; i++)
        cells += (uint64_t)executor->copies.tables.items[i].rows *
                 (uint64_t)executor->copies.tables.items[i].column_count;
    if (executor->are_copies_stale || atomic_load(&executor->pool.count) > FEW_TEXTS + cells)
        table_copies_forget(&executor->copies);
    if (!executor->copies.tables.count && !executor->open_answers)
        pool_clear(&executor->pool);
    executor->are_copies_stale = false;
    atomic_store(&executor->pool.failed, false); /* Only the statement that failed had the wrong id. */
}

/* ---- What SQLite does as well or better ---- */

static bool is_listing(const struct exec_query *query) {
    return query->sources.count == 1 && !query->is_grouped && !query->windows.count && !query->is_distinct;
}

/* Weft's tables test and order rows for SQLite as fast as for the executor, and SQLite gives the first at
 * once. */
static bool table_does_all(struct exec_context *context, const struct exec_query *query) {
    bool does_all = true;
    for (int i = 0; i < query->order_by.count; i++) {
        const struct exec_sort_key key = query->order_by.items[i];
        does_all &=
            expr_field(key.expr) && field_has_cells(expr_field(key.expr)) && key.nulls_last == key.descending;
    }
    for (int i = 0; i < query->where.count; i++) {
        const struct exec_expr *condition = query->where.items[i];
        for (int j = 0; condition->op != OP_IN && j < condition->operands.count; j++)
            does_all &= condition->operands.items[j]->op != OP_ADD;
    }
    struct source_scan scan;
    source_scan_open(&scan, context, query->sources.items[0], query->where);
    does_all &= !scan.untaken.count;
    source_scan_close(&scan);
    return does_all;
}

static bool is_worth_running(struct exec_context *context, const struct exec_query *query,
                             bool takes_listing) {
    const struct exec_source *only = NULL;
    int tables = 0;
    for (int i = 0; i < context->sources.count; i++)
        if (context->sources.items[i]->kind <= SOURCE_SQLITE && ++tables)
            only = context->sources.items[i];
    if (!tables)
        return exec_give_up(context, "it reads no table");
    if (tables > 1 || only->kind == SOURCE_RELATION)
        return true;
    const struct table_copy *copy =
        table_copies_find(&context->connection->executor->copies, only->table.schema, only->table.name.data);
    const bool searches = only->table.has_index && query->where.count;
    if (!(copy && copy->is_deferred) &&
        (only->table.is_virtual || searches || (is_listing(query) && !takes_listing)))
        return exec_give_up(context, "it reads one table, which SQLite holds");
    return true;
}

static bool has_work_for_columns(struct exec_context *context, const struct exec_query *query) {
    bool has = !is_listing(query) || !query->sources.items[0]->relation;
    for (int i = 0; i < query->outputs.count; i++)
        has |= query->outputs.items[i]->has_subquery;
    return has || !table_does_all(context, query) || exec_give_up(context, "it only lists rows of one table");
}

/* ---- Running ---- */

static bool hold_outputs(struct exec_answer *answer) {
    struct exec_context *context = &answer->context;
    const exec_expr_list outputs = answer->query->outputs;
    const size_t count = (size_t)outputs.count;
    answer->held.items = exec_alloc(context, count, sizeof(struct exec_expr *));
    answer->columns = exec_alloc(context, count, sizeof *answer->columns);
    answer->vectors = exec_alloc(context, count, sizeof *answer->vectors);
    answer->outputs = exec_alloc(context, count, sizeof(struct exec_vector *));
    if (!exec_goes_on(context))
        return false;
    answer->held.count = outputs.count;
    for (int i = 0; i < outputs.count; i++)
        if (outputs.items[i]->op != OP_CONSTANT && !expr_field(outputs.items[i]))
            answer->held.items[i] = outputs.items[i];
    return row_list_evaluate(context, &answer->rows, answer->held, answer->columns) &&
           exec_batch_open(context, &answer->batch, answer->rows.slots);
}

static bool run(struct exec_answer *answer, struct exec_request request) {
    struct exec_context *context = &answer->context;
    const struct exec_query *query = answer->query = bind_statement(context, &request);
    if (query && query->outputs.count != request.columns)
        return exec_give_up(context, "its tables have changed");
    return query && is_worth_running(context, query, request.takes_listing) &&
           run_prepare(context, &answer->executor->copies, query) &&
           (request.takes_listing || has_work_for_columns(context, query)) &&
           run_rows(context, query, !request.takes_listing, &answer->rows) && hold_outputs(answer);
}

static void name_once(struct buffer *names, struct text name, const char *suffix) {
    struct buffer item = {0};
    buffer_printf(&item, ", %.*s%s,", (int)name.length, name.data, suffix);
    buffer_add_string(names, names->length ? "" : ",");
    if (!strstr(buffer_string(names), buffer_string(&item)))
        buffer_add_string(names, buffer_string(&item) + !item.failed);
    buffer_free(&item);
}

static void add_names(struct buffer *account, const char *verb, struct buffer *names) {
    if (names->length > 2)
        buffer_printf(account, "; SQLite %s%.*s", verb, (int)names->length - 2, names->data + 1);
    buffer_free(names);
}

static void give_account(const struct exec_context *context, struct buffer *account) {
    struct buffer tables = {0};
    struct buffer functions = {0};
    for (int i = 0; i < context->sources.count; i++)
        if (context->sources.items[i]->was_read_out)
            name_once(&tables, context->sources.items[i]->table.name, "");
    for (int i = 0; i < context->exprs.count; i++) {
        const struct exec_expr *expr = context->exprs.items[i];
        const struct text name = text_of(expr->spelling.before);
        if (expr->op == OP_CALL && expr->state)
            name_once(&functions, name.length ? name : TEXT("||"), name.length > 1 ? ")" : "");
    }
    buffer_add_string(account, "on the columns");
    add_names(account, "read out", &tables);
    add_names(account, "worked out", &functions);
}

struct exec_answer *executor_answer(struct sql_connection *connection, struct exec_request request,
                                    struct buffer *account) {
    struct executor *executor = connection->executor;
    struct exec_answer *answer = executor->is_running ? NULL : mem_zeroed(1, sizeof *answer);
    if (!answer) {
        buffer_add_string(account, "in SQLite");
        return NULL;
    }
    drop_what_is_stale(executor);
    answer->executor = executor;
    answer->worker.context = &answer->context;
    exec_context_init(&answer->context, connection, &executor->pool);
    executor->open_answers++;
    executor->is_running = true;
    const bool ok = run(answer, request) && exec_goes_on(&answer->context);
    if (ok)
        give_account(&answer->context, account);
    else
        buffer_printf(account, "in SQLite, because %s", answer->context.tree.reason);
    exec_context_release_work(&answer->context);
    executor->is_running = false;
    connection->failure = WEFT_OK;
    if (ok)
        return answer;
    exec_answer_close(answer);
    return NULL;
}

void exec_answer_close(struct exec_answer *answer) {
    if (!answer)
        return;
    for (int i = 0; i < answer->held.count; i++)
        exec_column_free(&answer->columns[i]);
    exec_batch_close(&answer->batch);
    exec_worker_free(&answer->worker);
    row_list_free(&answer->rows);
    exec_context_free(&answer->context);
    answer->executor->open_answers--;
    mem_free(answer);
}

/* ---- Reading ---- */

int exec_answer_next(struct exec_answer *answer, uint32_t *count) {
    const uint32_t first = answer->next_row;
    *count = MIN(VECTOR_ROWS, answer->rows.count - first);
    answer->next_row += *count;
    if (!*count)
        return SQLITE_OK;
    row_list_read(&answer->context, &answer->rows, (struct rows){first, answer->next_row}, &answer->batch);
    for (int i = 0; i < answer->held.count; i++) {
        answer->outputs[i] = &answer->vectors[i];
        if (answer->held.items[i])
            exec_column_read_from(&answer->columns[i], first, &answer->vectors[i]);
        else
            answer->outputs[i] =
                exec_evaluate(&answer->worker, answer->query->outputs.items[i], &answer->batch);
    }
    return exec_goes_on(&answer->context) ? SQLITE_OK : sql_give_up(answer->context.connection);
}

uint32_t exec_answer_rows(const struct exec_answer *answer) {
    return answer->rows.count;
}

const struct exec_vector *exec_answer_vector(const struct exec_answer *answer, int column) {
    return answer->outputs[column];
}

struct text exec_answer_text(const struct exec_answer *answer, int64_t cell) {
    return pool_text(answer->context.pool, cell);
}

int exec_answer_bind_row(const struct exec_answer *answer, uint32_t row, sqlite3_stmt *statement) {
    int code = SQLITE_OK;
    for (int i = 0; code == SQLITE_OK && i < answer->held.count; i++)
        code = pool_bind(answer->context.pool, statement, i + 1, vector_get(answer->outputs[i], row));
    return code;
}

void exec_answer_return(const struct exec_answer *answer, uint32_t row, int column, sqlite3_context *call) {
    pool_return(answer->context.pool, call, vector_get(answer->outputs[column], row), true);
}

const char *exec_answer_declared_type(const struct exec_answer *answer, int column) {
    static const char *const types[] = {
        [AFFINITY_NONE] = "",       [AFFINITY_BLOB] = "",       [AFFINITY_TEXT] = "TEXT",
        [AFFINITY_NUMERIC] = "NUM", [AFFINITY_INTEGER] = "INT", [AFFINITY_REAL] = "REAL",
        [AFFINITY_UNSURE] = NULL};
    return types[answer->query->outputs.items[column]->affinity];
}
