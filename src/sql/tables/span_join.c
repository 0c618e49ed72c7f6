/* CREATE VIRTUAL TABLE x USING SPAN_JOIN(a [PARTITIONED p], b [PARTITIONED p]), and its left and outer forms.
 * Its columns are ts, dur, the partition, and the others of both tables. A statement reads the inputs once,
 * however many cursors it opens.
 */
#include <stdlib.h>

#include "sql/parser/tokens.h"
#include "sql/tables/lookup.h"
#include "sql/tables/rows.h"
#include "sql/tables/spans.h"

enum {
    COLUMN_TS,
    COLUMN_DUR,
    COLUMN_PARTITION
};

struct span_join_input {
    char *table, *partition; /* The table as SQL names it; the partition's name, or NULL. */
    bool has_dur;
};

struct span_join_column {
    char *name;
    int side; /* -1 for the join's own. */
};

struct span_join {
    sqlite3_vtab base;
    struct sql_connection *connection;
    bool keeps_side[2]; /* Also where the other has no span. */
    struct span_join_input inputs[2];
    const char *partition;
    VEC(struct span_join_column) columns;
    bool is_reading;
    /* Kept until the last cursor closes. A correlated subquery opens its next before it closes its last. */
    struct span_join_result *results;
    int cursors;
};

struct span_join_result {
    struct span_join_result *next;
    const struct span_join *join;
    uint64_t statement, columns_used;
    struct sql_rows rows[2];
    VEC(size_t) cell_indexes; /* Of each column among the rows of its side. */
    span_overlap_list overlaps;
    struct lookup lookup;
};

struct span_join_cursor {
    struct lookup_cursor head;
    struct span_join_result *result;
};

/* ---- Declaring ---- */

static int parse_input(struct span_join *join, struct span_join_input *input, const char *argument) {
    token_list tokens = {0};
    int code = tokens_read(argument, &tokens) ? SQLITE_OK : SQLITE_NOMEM;
    const struct token *words = tokens.items;
    const bool is_partitioned = code == SQLITE_OK && tokens.count == 4 && token_is(words + 1, "partitioned");
    if (code == SQLITE_OK && !(token_is_name(words) && (tokens.count == 2 || is_partitioned)))
        code = sql_fail(join->connection, "SPAN_JOIN: expected TABLE or TABLE PARTITIONED COLUMN, not \"%s\"",
                        argument);
    if (code == SQLITE_OK) {
        input->table = sqlite3_mprintf("%.*s", (int)words->text.length, words->text.data);
        if (is_partitioned)
            input->partition =
                sqlite3_mprintf("%.*s", (int)token_name(words + 2).length, token_name(words + 2).data);
        code = input->table && (input->partition || !is_partitioned) ? SQLITE_OK : SQLITE_NOMEM;
    }
    vec_free(&tokens);
    return code;
}

static int add_column(struct span_join *join, sqlite3_str *declaration, const char *name, const char *type,
                      int side) {
    for (size_t i = 0; i < join->columns.count; i++)
        if (sqlite3_stricmp(join->columns.items[i].name, name) == 0)
            return sql_fail(
                join->connection,
                "SPAN_JOIN: the column %s would be there twice; rename it in a view of %s or of %s", name,
                join->inputs[0].table, join->inputs[1].table);
    sqlite3_str_appendf(declaration, "%s\"%w\" %s", join->columns.count ? ", " : "create table x(", name,
                        type ? type : "");
    char *copy = sqlite3_mprintf("%s", name);
    if (copy && vec_push(&join->columns, (struct span_join_column){copy, side}))
        return SQLITE_OK;
    sqlite3_free(copy);
    return SQLITE_NOMEM;
}

/* The message of a statement within a statement would be lost. */
static int keep_error(struct sql_connection *connection, int code) {
    return code == SQLITE_ERROR && connection->failure == WEFT_OK
               ? sql_fail(connection, "SPAN_JOIN: %s", sqlite3_errmsg(connection->sqlite))
               : code;
}

static int prepare(struct sql_connection *connection, char *sql, sqlite3_stmt **query) {
    const int code = sql ? sqlite3_prepare_v2(connection->sqlite, sql, -1, query, NULL) : SQLITE_NOMEM;
    sqlite3_free(sql);
    return keep_error(connection, code);
}

static int add_columns_of(struct span_join *join, sqlite3_str *declaration, int side) {
    struct span_join_input *input = &join->inputs[side];
    sqlite3_stmt *query = NULL;
    int code = prepare(join->connection, sqlite3_mprintf("select * from %s", input->table), &query);
    bool has_ts = false;
    bool has_partition = !input->partition;
    for (int i = 0; code == SQLITE_OK && i < sqlite3_column_count(query); i++) {
        const char *name = sqlite3_column_name(query, i);
        if (!name)
            code = SQLITE_NOMEM;
        else if (sqlite3_stricmp(name, "ts") == 0)
            has_ts = true;
        else if (sqlite3_stricmp(name, "dur") == 0)
            input->has_dur = true;
        else if (sqlite3_stricmp(name, input->partition) == 0)
            has_partition = true;
        else
            code = add_column(join, declaration, name, sqlite3_column_decltype(query, i), side);
    }
    sqlite3_finalize(query);
    if (code == SQLITE_OK && (!has_ts || !has_partition))
        return sql_fail(join->connection, "SPAN_JOIN: %s has no column %s", input->table,
                        has_ts ? input->partition : "ts");
    return code;
}

static int declare(struct span_join *join) {
    const struct span_join_input *inputs = join->inputs;
    join->partition = inputs[0].partition ? inputs[0].partition : inputs[1].partition;
    if (inputs[1].partition && sqlite3_stricmp(join->partition, inputs[1].partition) != 0)
        return sql_fail(join->connection,
                        "SPAN_JOIN: the tables are partitioned by different columns, %s and %s",
                        join->partition, inputs[1].partition);
    sqlite3_str *declaration = sqlite3_str_new(NULL);
    const char *const own[] = {"ts", "dur", join->partition, NULL};
    int code = SQLITE_OK;
    for (int i = 0; own[i] && code == SQLITE_OK; i++)
        code = add_column(join, declaration, own[i], "INT", -1);
    for (int side = 0; side < 2 && code == SQLITE_OK; side++)
        code = add_columns_of(join, declaration, side);
    if (code == SQLITE_OK && !inputs[0].has_dur && !inputs[1].has_dur)
        code = sql_fail(join->connection, "SPAN_JOIN: neither %s nor %s has a column dur", inputs[0].table,
                        inputs[1].table);
    sqlite3_str_appendall(declaration, ")");
    char *sql = sqlite3_str_finish(declaration);
    if (code == SQLITE_OK)
        code = sql ? sqlite3_declare_vtab(join->connection->sqlite, sql) : SQLITE_NOMEM;
    sqlite3_free(sql);
    return code;
}

static int disconnect_table(sqlite3_vtab *base) {
    struct span_join *join = (struct span_join *)base;
    for (int side = 0; side < 2; side++) {
        sqlite3_free(join->inputs[side].table);
        sqlite3_free(join->inputs[side].partition);
    }
    for (size_t i = 0; i < join->columns.count; i++)
        sqlite3_free(join->columns.items[i].name);
    vec_free(&join->columns);
    mem_free(join);
    return SQLITE_OK;
}

static int connect_table(sqlite3 *sqlite, void *context, int argc, const char *const *argv,
                         sqlite3_vtab **out, char **message) {
    (void)sqlite, (void)message;
    if (argc != 5)
        return sql_fail(context, "SPAN_JOIN takes two tables: CREATE VIRTUAL TABLE x USING SPAN_JOIN(a, b)");
    struct span_join *join = mem_zeroed(1, sizeof *join);
    if (!join)
        return SQLITE_NOMEM;
    join->connection = context;
    join->keeps_side[0] = sqlite3_stricmp(argv[0], "span_join") != 0;
    join->keeps_side[1] = sqlite3_stricmp(argv[0], "span_outer_join") == 0;
    int code = SQLITE_OK;
    for (int side = 0; side < 2 && code == SQLITE_OK; side++)
        code = parse_input(join, &join->inputs[side], argv[3 + side]);
    if (code == SQLITE_OK)
        code = declare(join);
    if (code == SQLITE_OK)
        *out = &join->base;
    else
        disconnect_table(&join->base);
    return code;
}

/* ---- Reading the inputs ---- */

static char *select_input(const struct span_join *join, struct span_join_result *result, int side) {
    const struct span_join_input *input = &join->inputs[side];
    sqlite3_str *sql = sqlite3_str_new(NULL);
    sqlite3_str_appendf(sql, "select ts, %s, ", input->has_dur ? "dur" : "0");
    sqlite3_str_appendf(sql, input->partition ? "\"%w\"" : "0", input->partition);
    size_t place = 0;
    for (size_t i = 0; i < join->columns.count; i++) {
        if (join->columns.items[i].side == side && (result->columns_used >> MIN(i, 63) & 1)) {
            sqlite3_str_appendf(sql, ", \"%w\"", join->columns.items[i].name);
            result->cell_indexes.items[i] = place++;
        }
    }
    result->rows[side].columns = place;
    sqlite3_str_appendf(sql, " from %s order by %s1", input->table, input->partition ? "3, " : "");
    return sqlite3_str_finish(sql);
}

static int add_span(const struct span_join *join, sqlite3_stmt *query, struct span_side *side,
                    struct sql_rows *rows) {
    int64_t cells[3];
    for (int i = 0; i < 3; i++) {
        const struct value value = sql_value(sqlite3_column_value(query, i));
        if (value.type == VALUE_NULL && i != COLUMN_DUR)
            return SQLITE_OK;
        const bool is_whole = value.type == VALUE_REAL && value.real > -0x1p63 && value.real < 0x1p63 &&
                              value.real == (double)(int64_t)value.real;
        if (value.type != VALUE_INT && value.type != VALUE_NULL && !is_whole)
            return sql_fail(join->connection, "SPAN_JOIN: %s must be an integer",
                            join->columns.items[i].name);
        cells[i] = sqlite3_column_int64(query, i);
    }
    struct span_interval span = {
        .partition = cells[COLUMN_PARTITION], .ts = cells[COLUMN_TS], .row = (uint32_t)side->spans.count};
    if (__builtin_add_overflow(span.ts, cells[COLUMN_DUR], &span.end))
        span.end = cells[COLUMN_DUR] > 0 ? INT64_MAX : span.ts;
    for (int i = 3; i < sqlite3_column_count(query); i++) {
        const struct value value = sql_value(sqlite3_column_value(query, i));
        if (value.type == VALUE_TEXT)
            sql_add_text(rows, value.text);
        else
            sql_add_value(rows, value);
    }
    return span.row != NO_ROW && !rows->failed && vec_push(&side->spans, span)
               ? SQLITE_OK
               : sql_fail_memory(join->connection);
}

static int read_input(const struct span_join *join, struct span_join_result *result, int side,
                      struct span_side *spans) {
    sqlite3_stmt *query = NULL;
    spans->spans.space = join->connection->store->space;
    spans->partitioned = join->inputs[side].partition != NULL;
    spans->fills_gaps = join->keeps_side[!side];
    int code = prepare(join->connection, select_input(join, result, side), &query);
    while (code == SQLITE_OK && (code = sqlite3_step(query)) == SQLITE_ROW)
        code = add_span(join, query, spans, &result->rows[side]);
    code = code == SQLITE_DONE ? SQLITE_OK : keep_error(join->connection, code);
    sqlite3_finalize(query);
    return code;
}

static bool is_stopped(void *connection) {
    return sql_stopped(connection);
}

static int join_inputs(struct span_join *join, struct span_join_result *result) {
    struct sql_connection *connection = join->connection;
    if (join->is_reading)
        return sql_fail(connection, "SPAN_JOIN: a table cannot be its own input");
    struct span_side sides[2] = {0};
    int code = vec_reserve(&result->cell_indexes, join->columns.count) ? SQLITE_OK : SQLITE_NOMEM;
    join->is_reading = true;
    for (int side = 0; side < 2 && code == SQLITE_OK; side++)
        code = read_input(join, result, side, &sides[side]);
    join->is_reading = false;
    if (code == SQLITE_OK && !spans_join(sides, &result->overlaps, is_stopped, connection))
        code = sql_give_up(connection);
    for (int side = 0; side < 2; side++)
        vec_free(&sides[side].spans);
    return code;
}

static struct value cell_of_result(const void *table, size_t row, int column) {
    const struct span_join_result *result = table;
    const struct span_overlap *overlap = &result->overlaps.items[row];
    const int side = result->join->columns.items[column].side;
    if (side < 0)
        return (struct value){.type = VALUE_INT,
                              .integer = column == COLUMN_TS    ? overlap->ts
                                         : column == COLUMN_DUR ? overlap->dur
                                                                : overlap->partition};
    if (overlap->rows[side] == NO_ROW || !(result->columns_used >> MIN(column, 63) & 1))
        return (struct value){.type = VALUE_NULL};
    return sql_rows_at(&result->rows[side], overlap->rows[side])[result->cell_indexes.items[column]];
}

static void result_destroy(struct span_join_result *result) {
    for (int side = 0; side < 2; side++)
        sql_rows_clear(&result->rows[side]);
    vec_free(&result->cell_indexes);
    vec_free(&result->overlaps);
    lookup_free(&result->lookup);
    mem_free(result);
}

static int result_get(struct span_join *join, uint64_t columns_used, struct span_join_result **out) {
    for (*out = join->results; *out; *out = (*out)->next)
        if ((*out)->statement == join->connection->statements && !(columns_used & ~(*out)->columns_used))
            return SQLITE_OK;
    struct space *space = join->connection->store->space;
    struct span_join_result *result = mem_alloc(sizeof *result);
    if (!result)
        return SQLITE_NOMEM;
    *result = (struct span_join_result){.join = join,
                                        .statement = join->connection->statements,
                                        .columns_used = columns_used,
                                        .overlaps.space = space};
    for (int side = 0; side < 2; side++)
        sql_rows_init(&result->rows[side], space, 0);
    const int code = join_inputs(join, result);
    if (code != SQLITE_OK) {
        result_destroy(result);
        return code;
    }
    result->lookup = (struct lookup){.connection = join->connection,
                                     .rows = result->overlaps.count,
                                     .cell = cell_of_result,
                                     .table = result};
    result->next = join->results;
    *out = join->results = result;
    return SQLITE_OK;
}

/* ---- The cursor ---- */

/* The plan is the mask of the columns that are used, and then that of the lookup. */
static int best_index(sqlite3_vtab *base, sqlite3_index_info *info) {
    const struct span_join *join = (struct span_join *)base;
    sqlite3_str *plan = sqlite3_str_new(NULL);
    sqlite3_str_appendf(plan, "%llx", info->colUsed);
    info->estimatedRows = 1000000 >> 4 * lookup_plan(join->connection, info, plan);
    info->estimatedCost = (double)info->estimatedRows;
    const int order[] = {join->partition ? COLUMN_PARTITION : COLUMN_TS, COLUMN_TS};
    info->orderByConsumed = info->nOrderBy > 0 && info->nOrderBy <= 2;
    for (int i = 0; info->orderByConsumed && i < MIN(info->nOrderBy, 2); i++)
        info->orderByConsumed = info->aOrderBy[i].iColumn == order[i] && !info->aOrderBy[i].desc;
    info->idxStr = sqlite3_str_finish(plan);
    info->needToFreeIdxStr = true;
    return info->idxStr ? SQLITE_OK : SQLITE_NOMEM;
}

static int open_cursor(sqlite3_vtab *base, sqlite3_vtab_cursor **out) {
    struct span_join_cursor *cursor = mem_zeroed(1, sizeof *cursor);
    if (!cursor)
        return SQLITE_NOMEM;
    ((struct span_join *)base)->cursors++;
    *out = &cursor->head.base;
    return SQLITE_OK;
}

static int close_cursor(sqlite3_vtab_cursor *base) {
    struct span_join *join = (struct span_join *)base->pVtab;
    for (join->cursors--; !join->cursors && join->results;) {
        struct span_join_result *result = join->results;
        join->results = result->next;
        result_destroy(result);
    }
    mem_free(base);
    return SQLITE_OK;
}

static int filter(sqlite3_vtab_cursor *base, int number, const char *plan, int count,
                  sqlite3_value **operands) {
    (void)number, (void)count;
    struct span_join_cursor *cursor = (struct span_join_cursor *)base;
    struct span_join *join = (struct span_join *)base->pVtab;
    char *equalities;
    const uint64_t columns_used = strtoull(plan, &equalities, 16);
    const int code = cursor->result ? SQLITE_OK : result_get(join, columns_used, &cursor->result);
    if (code == SQLITE_OK && !lookup_find(&cursor->result->lookup, equalities, operands, &cursor->head.found))
        return sql_give_up(join->connection);
    return code;
}

static int read_column(sqlite3_vtab_cursor *base, sqlite3_context *context, int column) {
    const struct span_join_cursor *cursor = (struct span_join_cursor *)base;
    sql_return(context, cell_of_result(cursor->result, lookup_row(&cursor->head), column), true);
    return SQLITE_OK;
}

int span_join_register(struct sql_connection *connection) {
    static const sqlite3_module module = {
        .xCreate = connect_table, .xDestroy = disconnect_table, LOOKUP_METHODS};
    static const char *const names[] = {"span_join", "span_left_join", "span_outer_join"};
    int code = SQLITE_OK;
    for (size_t i = 0; i < COUNT_OF(names) && code == SQLITE_OK; i++)
        code = sqlite3_create_module(connection->sqlite, names[i], &module, connection);
    return code;
}
