/* Collects a result: a vector at a time from the executor, or else a row at a time from SQLite. */
#include "db/result.h"

#include <strings.h>

#include "base/hash.h"
#include "base/map.h"
#include "db/cells.h"
#include "db/query.h"

struct collector {
    weft_result *result;
    struct sql_statement *statement;
    struct exec_answer *answer;
    struct map place_of_hash;
    VEC(uint32_t) place_of_id; /* By the executor's id of a text: its place plus one, or 0. */
    bool failed;               /* Memory ran out. */
};

/* ---- Texts ---- */

static const char *keep_text(struct collector *collector, struct text text) {
    char *copy = arena_alloc(&collector->result->arena, text.length + 1);
    collector->failed |= !copy;
    return copy && text.length ? memcpy(copy, text.data, text.length) : copy;
}

/* SQL can make a text of any bytes, and readers take only UTF-8. */
static uint32_t add_text(struct collector *collector, struct text text, weft_type type) {
    struct buffer mended = {0};
    if (type == WEFT_TYPE_TEXT && !text_is_utf8(text)) {
        buffer_add_utf8(&mended, text);
        text = buffer_text(&mended);
    }
    const struct text kept = {keep_text(collector, text), text.length};
    collector->failed |= mended.failed || !vec_push(&collector->result->texts, kept);
    buffer_free(&mended);
    return (uint32_t)collector->result->texts.count - 1;
}

static uint32_t place_of_text(struct collector *collector, struct text text, weft_type type) {
    const struct hash128 hash = hash_bytes_wide(text.length ? text.data : "", text.length);
    uint32_t *place = map_slot(&collector->place_of_hash, hash.low, hash.high ^ type);
    collector->failed |= !place;
    if (place && *place == MAP_ABSENT)
        *place = add_text(collector, text, type);
    return place ? *place : 0;
}

static uint32_t place_of_new_id(struct collector *collector, int64_t id) {
    while (collector->place_of_id.count <= (size_t)id && !collector->failed)
        collector->failed = !vec_push(&collector->place_of_id, 0);
    if (collector->failed)
        return 0;
    const uint32_t place = add_text(collector, exec_answer_text(collector->answer, id), WEFT_TYPE_TEXT);
    collector->place_of_id.items[id] = place + 1;
    return place;
}

static inline uint32_t place_of_id(struct collector *collector, int64_t id) {
    return LIKELY((size_t)id < collector->place_of_id.count && collector->place_of_id.items[id])
               ? collector->place_of_id.items[id] - 1
               : place_of_new_id(collector, id);
}

/* ---- Cells ---- */

/* From here on each cell has its own type. The column's may be that of a vector of NULLs, so it is found
 * anew. */
static bool note_types(struct result_column *column) {
    const weft_type type = column->type;
    column->type = WEFT_TYPE_NULL;
    for (size_t row = 0; row < column->cells.count; row++) {
        const bool is_null = column->cells.items[row] == CELL_NULL;
        column->type = is_null ? column->type : type;
        if (!vec_push(&column->types, (uint8_t)(is_null ? WEFT_TYPE_NULL : type)))
            return false;
    }
    return true;
}

static bool add_cell(struct result_column *column, weft_type type, int64_t cell) {
    const bool fits =
        type == WEFT_TYPE_NULL || (cell != CELL_NULL && (!column->type || column->type == type));
    if (!fits && !column->types.count && !note_types(column))
        return false;
    column->type = MAX(column->type, type); /* Each weft_type can hold those before it. */
    return ((fits && !column->types.count) || vec_push(&column->types, (uint8_t)type)) &&
           vec_push(&column->cells, type == WEFT_TYPE_NULL ? CELL_NULL : cell);
}

static weft_type type_of_exec(enum exec_type type) {
    static const weft_type types[] = {
        [EXEC_NULL] = WEFT_TYPE_NULL, [EXEC_INT] = WEFT_TYPE_INT,   [EXEC_REAL] = WEFT_TYPE_REAL,
        [EXEC_TEXT] = WEFT_TYPE_TEXT, [EXEC_BLOB] = WEFT_TYPE_BLOB, [EXEC_MIXED] = WEFT_TYPE_NULL};
    return types[type];
}

/* The column has room for all rows. */
static void add_vector(struct collector *collector, struct result_column *column,
                       const struct exec_vector *vector, uint32_t count) {
    const weft_type type = type_of_exec(vector->type);
    if (type != WEFT_TYPE_NULL && type != WEFT_TYPE_BLOB && !column->types.count &&
        (!column->type || column->type == type)) {
        int64_t *cells = column->cells.items + column->cells.count;
        if (type != WEFT_TYPE_TEXT)
            memcpy(cells, vector->cells, count * sizeof *cells);
        for (uint32_t i = 0; type == WEFT_TYPE_TEXT && i < count; i++)
            cells[i] =
                vector->cells[i] == CELL_NULL ? CELL_NULL : (int64_t)place_of_id(collector, vector->cells[i]);
        column->cells.count += count;
        column->type = type;
        return;
    }
    for (uint32_t i = 0; i < count && !collector->failed; i++) {
        struct exec_value value = vector_get(vector, i);
        if (value.type == EXEC_TEXT)
            value.cell = place_of_id(collector, value.cell);
        else if (value.type == EXEC_BLOB)
            value.cell =
                place_of_text(collector, exec_answer_text(collector->answer, value.cell), WEFT_TYPE_BLOB);
        collector->failed |= !add_cell(column, type_of_exec(value.type), value.cell);
    }
}

static weft_status collect_vectors(struct collector *collector, weft_error *err) {
    weft_result *result = collector->result;
    struct sql_connection *connection = collector->statement->connection;
    collector->statement->state = STATEMENT_ENDED;
    for (int i = 0; i < result->column_count; i++)
        collector->failed |= !vec_reserve(&result->columns[i].cells, exec_answer_rows(collector->answer));
    int code = SQLITE_OK;
    for (uint32_t count = 0; !collector->failed; result->rows += count) {
        code = sql_stopped(connection) ? SQLITE_INTERRUPT : exec_answer_next(collector->answer, &count);
        if (code != SQLITE_OK || !count)
            break;
        for (int i = 0; i < result->column_count; i++)
            add_vector(collector, &result->columns[i], exec_answer_vector(collector->answer, i), count);
    }
    return sql_status(connection, code, err);
}

static weft_status collect_rows(struct collector *collector, weft_error *err) {
    weft_result *result = collector->result;
    weft_status status = WEFT_OK;
    for (bool has_row; !collector->failed &&
                       (status = statement_step(collector->statement, &has_row, err)) == WEFT_OK &&
                       has_row;) {
        if (result->rows++ == NO_ROW - 1)
            return error_set(err, WEFT_ERR_LIMIT, NULL, -1, "the result has more rows than Weft can hold");
        for (int i = 0; i < result->column_count; i++) {
            const weft_type type = query_type_of_sqlite(statement_type(collector->statement, i));
            const struct value value = statement_value(collector->statement, i);
            int64_t cell = value.integer;
            if (type == WEFT_TYPE_REAL)
                memcpy(&cell, &value.real, sizeof cell);
            else if (type >= WEFT_TYPE_TEXT)
                cell = place_of_text(collector, value.text, type);
            collector->failed |= !add_cell(&result->columns[i], type, cell);
        }
    }
    return status;
}

/* ---- Columns ---- */

static bool is_taken(const weft_result *result, int column, const char *name) {
    for (int i = 0; i < column; i++)
        if (strcasecmp(result->columns[i].unique_name, name) == 0)
            return true;
    return false;
}

static void name_column(struct collector *collector, int column, const char *name) {
    struct buffer unique = {0};
    buffer_add_utf8(&unique, text_of(name ? name : ""));
    const size_t length = unique.length;
    collector->result->columns[column].name = keep_text(collector, buffer_text(&unique));
    for (int repeat = 1; !unique.failed && is_taken(collector->result, column, buffer_string(&unique));
         repeat++) {
        unique.length = length;
        buffer_printf(&unique, "_%d", repeat);
    }
    collector->result->columns[column].unique_name = keep_text(collector, buffer_text(&unique));
    collector->failed |= unique.failed;
    buffer_free(&unique);
}

/* For a column without a value, so that an empty result has the types of a full one where SQL tells them. */
static weft_type declared_type(const char *declared) {
    if (!declared)
        return WEFT_TYPE_NULL;
    return strcasestr(declared, "INT")    ? WEFT_TYPE_INT
           : strcasestr(declared, "TEXT") ? WEFT_TYPE_TEXT
           : strcasestr(declared, "REAL") ? WEFT_TYPE_REAL
                                          : WEFT_TYPE_NULL;
}

static weft_result *result_create(int column_count) {
    weft_result *result = mem_zeroed(1, sizeof *result);
    if (!result || !(result->space = space_create(0, NULL))) {
        mem_free(result);
        return NULL;
    }
    result->users = 1;
    result->texts.space = result->space;
    arena_init(&result->arena, result->space);
    if (!(result->columns = mem_zeroed((size_t)column_count + 1, sizeof *result->columns))) {
        weft_result_close(result);
        return NULL;
    }
    for (; result->column_count < column_count; result->column_count++)
        result->columns[result->column_count] = (struct result_column){
            .result = result, .cells.space = result->space, .types.space = result->space};
    return result;
}

weft_status weft_query_collect(weft_query *query, weft_result **out, weft_error *err) {
    weft_result *result = *out = result_create(weft_query_columns(query));
    if (!result || !query)
        return result ? WEFT_OK : error_nomem(err);
    struct collector collector = {result, &query->statement, .place_of_hash.space = result->space,
                                  .place_of_id.space = result->space};
    for (int i = 0; i < result->column_count && !collector.failed; i++)
        name_column(&collector, i, weft_query_name(query, i));
    collector.answer = statement_take_vectors(&query->statement);
    weft_status status = collector.answer ? collect_vectors(&collector, err) : collect_rows(&collector, err);
    if (status == WEFT_OK && collector.failed)
        status = space_error(result->space, err);
    for (int i = 0; i < result->column_count; i++)
        if (result->columns[i].type == WEFT_TYPE_NULL)
            result->columns[i].type = declared_type(sqlite3_column_decltype(query->statement.prepared, i));
    map_free(&collector.place_of_hash);
    vec_free(&collector.place_of_id);
    if (status != WEFT_OK) {
        weft_result_close(result);
        *out = NULL;
    }
    return status;
}

/* ---- Reading ---- */

weft_result *result_share(const weft_result *result) {
    weft_result *shared = (weft_result *)result;
    atomic_fetch_add(&shared->users, 1);
    return shared;
}

void weft_result_close(weft_result *result) {
    if (!result || atomic_fetch_sub(&result->users, 1) > 1)
        return;
    for (int i = 0; i < result->column_count; i++) {
        vec_free(&result->columns[i].cells);
        vec_free(&result->columns[i].types);
    }
    mem_free(result->columns);
    vec_free(&result->texts);
    arena_clear(&result->arena);
    space_destroy(result->space);
    mem_free(result);
}

int64_t weft_result_rows(const weft_result *result) {
    return result->rows;
}

int weft_result_columns(const weft_result *result) {
    return result->column_count;
}

const char *weft_result_name(const weft_result *result, int column) {
    return column >= 0 && column < result->column_count ? result->columns[column].name : NULL;
}

weft_cell weft_result_cell(const weft_result *result, int64_t row, int column) {
    if (row < 0 || row >= result->rows || column < 0 || column >= result->column_count)
        return (weft_cell){.type = WEFT_TYPE_NULL};
    const int64_t bits = result->columns[column].cells.items[row];
    weft_cell cell = {.type = result_cell_type(&result->columns[column], (uint32_t)row)};
    if (cell.type == WEFT_TYPE_INT) {
        cell.integer = bits;
    } else if (cell.type == WEFT_TYPE_REAL) {
        cell.real = cell_to_real(bits);
    } else if (cell.type != WEFT_TYPE_NULL) {
        cell.text = result->texts.items[bits].data;
        cell.bytes = result->texts.items[bits].length;
    }
    return cell;
}

double result_cell_real(const struct result_column *column, uint32_t row) {
    const int64_t cell = column->cells.items[row];
    return result_cell_type(column, row) == WEFT_TYPE_INT ? (double)cell : cell_to_real(cell);
}

struct text result_cell_text(const struct result_column *column, uint32_t row, struct buffer *scratch) {
    const int64_t cell = column->cells.items[row];
    const weft_type type = result_cell_type(column, row);
    if (type >= WEFT_TYPE_TEXT)
        return column->result->texts.items[cell];
    scratch->length = 0;
    cell_add_csv(scratch,
                 type == WEFT_TYPE_INT ? (struct value){.type = VALUE_INT, .integer = cell}
                                       : (struct value){.type = VALUE_REAL, .real = cell_to_real(cell)},
                 false);
    return buffer_text(scratch);
}
