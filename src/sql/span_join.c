/* CREATE VIRTUAL TABLE x USING SPAN_JOIN(a [PARTITIONED p], b [PARTITIONED p]), and its left and outer forms.
 * Its columns are ts, dur, the partition, and the others of both tables. Each cursor reads its inputs once.
 */
#include <stdlib.h>

#include "sql/connection.h"
#include "sql/rows.h"
#include "sql/spans.h"
#include "sql/tokens.h"

enum {
    COLUMN_TS,
    COLUMN_DUR,
    COLUMN_PARTITION
};

struct join_input {
    char *table, *partition; /* The table as SQL names it; the partition's name, or NULL. */
    bool has_dur;
};

struct join_column {
    char *name;
    int side; /* -1 for the join's own. */
};

struct join {
    sqlite3_vtab base;
    struct sql_connection *connection;
    bool keeps_side[2]; /* Also where the other has no span. */
    struct join_input inputs[2];
    const char *partition;
    VEC(struct join_column) columns;
    bool is_reading;
};

struct cursor {
    sqlite3_vtab_cursor base;
    bool is_joined;
    uint64_t columns_used;
    struct sql_rows rows[2];
    VEC(size_t) places; /* Of each column among the rows of its side. */
    overlap_list overlaps;
    size_t at, end;
};

/* ---- Declaring ---- */

static int parse_input(struct join *join, struct join_input *input, const char *argument) {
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

static int add_column(struct join *join, sqlite3_str *declaration, const char *name, const char *type,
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
    if (copy && vec_push(&join->columns, (struct join_column){copy, side}))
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

static int add_columns_of(struct join *join, sqlite3_str *declaration, int side) {
    struct join_input *input = &join->inputs[side];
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

static int declare(struct join *join) {
    const struct join_input *inputs = join->inputs;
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
    struct join *join = (struct join *)base;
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
    struct join *join = mem_zeroed(1, sizeof *join);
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

static char *select_input(const struct join *join, struct cursor *cursor, int side) {
    const struct join_input *input = &join->inputs[side];
    sqlite3_str *sql = sqlite3_str_new(NULL);
    sqlite3_str_appendf(sql, "select ts, %s, ", input->has_dur ? "dur" : "0");
    sqlite3_str_appendf(sql, input->partition ? "\"%w\"" : "0", input->partition);
    size_t place = 0;
    for (size_t i = 0; i < join->columns.count; i++) {
        if (join->columns.items[i].side == side && (cursor->columns_used >> MIN(i, 63) & 1)) {
            sqlite3_str_appendf(sql, ", \"%w\"", join->columns.items[i].name);
            cursor->places.items[i] = place++;
        }
    }
    cursor->rows[side].columns = place;
    sqlite3_str_appendf(sql, " from %s order by %s1", input->table, input->partition ? "3, " : "");
    return sqlite3_str_finish(sql);
}

static int add_span(const struct join *join, sqlite3_stmt *query, struct span_side *side,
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
    struct span span = {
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

static int read_input(const struct join *join, struct cursor *cursor, int side, struct span_side *spans) {
    sqlite3_stmt *query = NULL;
    spans->spans.space = join->connection->store->space;
    spans->partitioned = join->inputs[side].partition != NULL;
    spans->fills_gaps = join->keeps_side[!side];
    int code = prepare(join->connection, select_input(join, cursor, side), &query);
    while (code == SQLITE_OK && (code = sqlite3_step(query)) == SQLITE_ROW)
        code = add_span(join, query, spans, &cursor->rows[side]);
    code = code == SQLITE_DONE ? SQLITE_OK : keep_error(join->connection, code);
    sqlite3_finalize(query);
    return code;
}

static bool is_stopped(void *connection) {
    return sql_stopped(connection);
}

static int join_inputs(struct join *join, struct cursor *cursor) {
    struct sql_connection *connection = join->connection;
    if (join->is_reading)
        return sql_fail(connection, "SPAN_JOIN: a table cannot be its own input");
    struct span_side sides[2] = {0};
    int code = vec_reserve(&cursor->places, join->columns.count) ? SQLITE_OK : SQLITE_NOMEM;
    join->is_reading = true;
    for (int side = 0; side < 2 && code == SQLITE_OK; side++)
        code = read_input(join, cursor, side, &sides[side]);
    join->is_reading = false;
    if (code == SQLITE_OK && !spans_join(sides, &cursor->overlaps, is_stopped, connection))
        code = sql_stopped(connection) ? SQLITE_INTERRUPT : sql_fail_memory(connection);
    for (int side = 0; side < 2; side++)
        vec_free(&sides[side].spans);
    cursor->is_joined = code == SQLITE_OK;
    return code;
}

/* ---- The cursor ---- */

/* The plan is the mask of the columns that are used. Its one operand, if it has one, is a partition. */
static int best_index(sqlite3_vtab *base, sqlite3_index_info *info) {
    const struct join *join = (struct join *)base;
    info->estimatedRows = 1000000;
    for (int i = 0; join->partition && i < info->nConstraint; i++) {
        if (info->aConstraint[i].usable && info->aConstraint[i].iColumn == COLUMN_PARTITION &&
            info->aConstraint[i].op == SQLITE_INDEX_CONSTRAINT_EQ) {
            info->aConstraintUsage[i].argvIndex = 1;
            info->estimatedRows /= 100;
            break;
        }
    }
    info->estimatedCost = (double)info->estimatedRows;
    const int order[] = {join->partition ? COLUMN_PARTITION : COLUMN_TS, COLUMN_TS};
    info->orderByConsumed = info->nOrderBy > 0 && info->nOrderBy <= 2;
    for (int i = 0; info->orderByConsumed && i < MIN(info->nOrderBy, 2); i++)
        info->orderByConsumed = info->aOrderBy[i].iColumn == order[i] && !info->aOrderBy[i].desc;
    info->idxStr = sqlite3_mprintf("%llx", info->colUsed);
    info->needToFreeIdxStr = true;
    return info->idxStr ? SQLITE_OK : SQLITE_NOMEM;
}

static int open_cursor(sqlite3_vtab *base, sqlite3_vtab_cursor **out) {
    struct space *space = ((struct join *)base)->connection->store->space;
    struct cursor *cursor = mem_zeroed(1, sizeof *cursor);
    if (!cursor)
        return SQLITE_NOMEM;
    for (int side = 0; side < 2; side++)
        sql_rows_init(&cursor->rows[side], space, 0);
    cursor->overlaps.space = space;
    *out = &cursor->base;
    return SQLITE_OK;
}

static int close_cursor(sqlite3_vtab_cursor *base) {
    struct cursor *cursor = (struct cursor *)base;
    for (int side = 0; side < 2; side++)
        sql_rows_clear(&cursor->rows[side]);
    vec_free(&cursor->places);
    vec_free(&cursor->overlaps);
    mem_free(cursor);
    return SQLITE_OK;
}

/* The first overlap of that partition or a later one; or, with `after`, of a later one. */
static size_t find_partition(const overlap_list *overlaps, int64_t partition, bool after) {
    size_t first = 0;
    for (size_t end = overlaps->count; first < end;) {
        const size_t middle = first + (end - first) / 2;
        if (overlaps->items[middle].partition < partition ||
            (after && overlaps->items[middle].partition == partition))
            first = middle + 1;
        else
            end = middle;
    }
    return first;
}

static int filter(sqlite3_vtab_cursor *base, int number, const char *plan, int count,
                  sqlite3_value **operands) {
    (void)number;
    struct cursor *cursor = (struct cursor *)base;
    cursor->columns_used = strtoull(plan, NULL, 16);
    const int code = cursor->is_joined ? SQLITE_OK : join_inputs((struct join *)base->pVtab, cursor);
    cursor->at = 0;
    cursor->end = cursor->overlaps.count;
    if (count && sqlite3_value_type(operands[0]) == SQLITE_INTEGER) {
        cursor->at = find_partition(&cursor->overlaps, sqlite3_value_int64(operands[0]), false);
        cursor->end = find_partition(&cursor->overlaps, sqlite3_value_int64(operands[0]), true);
    }
    return code;
}

static int next_row(sqlite3_vtab_cursor *base) {
    ((struct cursor *)base)->at++;
    return SQLITE_OK;
}

static int is_at_end(sqlite3_vtab_cursor *base) {
    return ((struct cursor *)base)->at >= ((struct cursor *)base)->end;
}

static int read_column(sqlite3_vtab_cursor *base, sqlite3_context *context, int column) {
    const struct cursor *cursor = (struct cursor *)base;
    const struct overlap *overlap = &cursor->overlaps.items[cursor->at];
    const int side = ((struct join *)base->pVtab)->columns.items[column].side;
    if (side < 0)
        sqlite3_result_int64(context, column == COLUMN_TS    ? overlap->ts
                                      : column == COLUMN_DUR ? overlap->dur
                                                             : overlap->partition);
    else if (overlap->rows[side] != NO_ROW && (cursor->columns_used >> MIN(column, 63) & 1))
        sql_return(context,
                   sql_rows_at(&cursor->rows[side], overlap->rows[side])[cursor->places.items[column]], true);
    return SQLITE_OK;
}

static int read_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *rowid) {
    *rowid = (sqlite3_int64)((struct cursor *)base)->at;
    return SQLITE_OK;
}

int span_join_register(struct sql_connection *connection) {
    static const sqlite3_module module = {
        .xCreate = connect_table, .xDestroy = disconnect_table, READ_ONLY_METHODS};
    static const char *const names[] = {"span_join", "span_left_join", "span_outer_join"};
    int code = SQLITE_OK;
    for (size_t i = 0; i < COUNT_OF(names) && code == SQLITE_OK; i++)
        code = sqlite3_create_module(connection->sqlite, names[i], &module, connection);
    return code;
}
