/* CREATE VIRTUAL TABLE w USING window(start, dur, quantum): that stretch of time in equal parts, for
 * SPAN_JOIN. */
#include "base/decimal.h"
#include "sql/connection.h"

/* The columns, of which the last three are also the module's arguments. */
enum {
    WINDOW_COLUMN_TS,
    WINDOW_COLUMN_DUR,
    WINDOW_COLUMN_NUMBER,
    WINDOW_COLUMN_START,
    WINDOW_COLUMN_LENGTH,
    WINDOW_COLUMN_QUANTUM,
    WINDOW_COLUMNS
};

#define FIRST_ARGUMENT 3 /* After the names of the module, the database and the table. */

struct window_table {
    sqlite3_vtab base;
    int64_t cells[WINDOW_COLUMNS]; /* Of the first row. */
    int64_t rows;
};

struct window_cursor {
    sqlite3_vtab_cursor base;
    int64_t row;
};

static int connect_table(sqlite3 *sqlite, void *context, int argc, const char *const *argv,
                         sqlite3_vtab **out, char **message) {
    (void)message;
    struct window_table window = {0};
    int64_t *cells = window.cells;
    bool is_sound = argc == FIRST_ARGUMENT + WINDOW_COLUMNS - WINDOW_COLUMN_START;
    for (int i = FIRST_ARGUMENT; is_sound && i < argc; i++)
        is_sound = decimal_to_int(text_of(argv[i]), &cells[WINDOW_COLUMN_START + i - FIRST_ARGUMENT]);
    const int64_t length = cells[WINDOW_COLUMN_LENGTH];
    if (!is_sound || length < 0 || cells[WINDOW_COLUMN_QUANTUM] < 0 ||
        __builtin_add_overflow(cells[WINDOW_COLUMN_START], length, &(int64_t){0}))
        return sql_fail(
            context, "window takes three integers: a start, a duration, and the duration of each part or 0");
    cells[WINDOW_COLUMN_TS] = cells[WINDOW_COLUMN_START];
    cells[WINDOW_COLUMN_DUR] = cells[WINDOW_COLUMN_QUANTUM] ? cells[WINDOW_COLUMN_QUANTUM] : length;
    window.rows = length ? (length - 1) / cells[WINDOW_COLUMN_DUR] + 1 : 0;
    const int code = sqlite3_declare_vtab(
        sqlite, "create table x(ts INT, dur INT, quantum_ts INT, window_start INT HIDDEN, "
                "window_dur INT HIDDEN, quantum INT HIDDEN)");
    struct window_table *table = code == SQLITE_OK ? mem_alloc(sizeof *table) : NULL;
    if (!table)
        return code == SQLITE_OK ? sql_fail_memory(context) : code;
    *table = window;
    *out = &table->base;
    return SQLITE_OK;
}

/* With a function of its own for this, the module is not also a table. */
static int create_table(sqlite3 *sqlite, void *context, int argc, const char *const *argv, sqlite3_vtab **out,
                        char **message) {
    return connect_table(sqlite, context, argc, argv, out, message);
}

static int disconnect_table(sqlite3_vtab *table) {
    mem_free(table);
    return SQLITE_OK;
}

static int best_index(sqlite3_vtab *table, sqlite3_index_info *info) {
    info->estimatedRows = MAX(((struct window_table *)table)->rows, 1);
    info->estimatedCost = (double)info->estimatedRows;
    return SQLITE_OK;
}

static int open_cursor(sqlite3_vtab *table, sqlite3_vtab_cursor **out) {
    (void)table;
    *out = mem_zeroed(1, sizeof(struct window_cursor));
    return *out ? SQLITE_OK : SQLITE_NOMEM;
}

static int close_cursor(sqlite3_vtab_cursor *cursor) {
    mem_free(cursor);
    return SQLITE_OK;
}

static int filter(sqlite3_vtab_cursor *cursor, int number, const char *plan, int count,
                  sqlite3_value **operands) {
    (void)number, (void)plan, (void)count, (void)operands;
    ((struct window_cursor *)cursor)->row = 0;
    return SQLITE_OK;
}

static int next_row(sqlite3_vtab_cursor *cursor) {
    ((struct window_cursor *)cursor)->row++;
    return SQLITE_OK;
}

static int is_at_end(sqlite3_vtab_cursor *cursor) {
    return ((struct window_cursor *)cursor)->row >= ((struct window_table *)cursor->pVtab)->rows;
}

static int read_column(sqlite3_vtab_cursor *cursor, sqlite3_context *call, int column) {
    const int64_t *cells = ((struct window_table *)cursor->pVtab)->cells;
    const int64_t step =
        column == WINDOW_COLUMN_TS ? cells[WINDOW_COLUMN_DUR] : column == WINDOW_COLUMN_NUMBER;
    sqlite3_result_int64(call, cells[column] + ((struct window_cursor *)cursor)->row * step);
    return SQLITE_OK;
}

static int read_rowid(sqlite3_vtab_cursor *cursor, sqlite3_int64 *rowid) {
    *rowid = ((struct window_cursor *)cursor)->row;
    return SQLITE_OK;
}

int window_table_register(struct sql_connection *connection) {
    static const sqlite3_module module = {READ_ONLY_METHODS, .xCreate = create_table,
                                          .xDestroy = disconnect_table};
    return sqlite3_create_module(connection->sqlite, "window", &module, connection);
}
