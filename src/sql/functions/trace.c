/* The SQL functions that read the trace, and percentile. */
#include <math.h>

#include "sql/connection.h"
#include "sql/functions/percentile.h"
#include "store/args.h"

#define MOST_ARG_QUERIES 64

static const struct store *store_of(sqlite3_context *context) {
    return ((const struct sql_connection *)sqlite3_user_data(context))->store;
}

/* SQLite keeps the query of a constant name. If it keeps asking for new ones, the name changes with the row.
 */
static uint32_t find_arg(sqlite3_context *context, int64_t arg_set_id, sqlite3_value *name) {
    struct sql_connection *connection = sqlite3_user_data(context);
    struct arg_query *query = sqlite3_get_auxdata(context, 1);
    if (query)
        return args_find(connection->store, arg_set_id, query);
    if (connection->arg_queries < MOST_ARG_QUERIES && (query = sqlite3_malloc(sizeof *query))) {
        connection->arg_queries++;
        *query = args_query(connection->store, sql_value(name).text);
        sqlite3_set_auxdata(context, 1, query, sqlite3_free);
    }
    return args_find_by_name(connection->store, arg_set_id, sql_value(name).text);
}

static void extract_arg(sqlite3_context *context, int count, sqlite3_value **arguments) {
    (void)count;
    const struct store *store = store_of(context);
    if (sqlite3_value_type(arguments[1]) == SQLITE_NULL)
        return;
    if (sqlite3_value_type(arguments[1]) != SQLITE_TEXT) {
        sql_fail_call(context,
                      "extract_arg takes an arg_set_id and a name, as in extract_arg(arg_set_id, 'size')");
        return;
    }
    if (sqlite3_value_type(arguments[0]) != SQLITE_INTEGER)
        return;
    const uint32_t row = find_arg(context, sqlite3_value_int64(arguments[0]), arguments[1]);
    if (row != NO_ROW)
        sql_return(context, arg_value(store, args_get(store, row)), false);
}

static struct text frame_name(const struct store *store, uint32_t callsite) {
    const uint32_t frame = store_get_row(store, TABLE_CALLSITE, CALLSITE_FRAME_ID, callsite);
    const struct text name = store_text(store, TABLE_FRAME, FRAME_NAME, frame);
    return name.data ? name : TEXT("[unknown]");
}

/* A call site knows only its caller, so the text is measured first and then filled from its end. */
static void callsite_stack(sqlite3_context *context, int count, sqlite3_value **arguments) {
    (void)count;
    const struct store *store = store_of(context);
    const uint32_t leaf = cell_to_row(sqlite3_value_int64(arguments[0]));
    if (sqlite3_value_type(arguments[0]) != SQLITE_INTEGER || leaf >= store_rows(store, TABLE_CALLSITE))
        return;
    size_t bytes = 0;
    for (uint32_t row = leaf; row != NO_ROW; row = store_callsite_parent(store, row))
        bytes += frame_name(store, row).length + 1;
    char *text = sqlite3_malloc64(bytes);
    if (!text) {
        sqlite3_result_error_nomem(context);
        return;
    }
    size_t left = bytes;
    for (uint32_t row = leaf; row != NO_ROW && left; row = store_callsite_parent(store, row)) {
        const struct text name = frame_name(store, row);
        text[--left] = ';';
        const size_t length = MIN(name.length, left); /* A store that is overwritten may read differently. */
        memcpy(text + (left -= length), name.data, length);
    }
    sqlite3_result_text64(context, text, bytes - 1, sqlite3_free, SQLITE_UTF8);
}

static void trace_start(sqlite3_context *context, int count, sqlite3_value **arguments) {
    (void)count, (void)arguments;
    sqlite3_result_int64(context, store_start_ts(store_of(context)));
}

static void trace_end(sqlite3_context *context, int count, sqlite3_value **arguments) {
    (void)count, (void)arguments;
    sqlite3_result_int64(context, store_end_ts(store_of(context)));
}

static void trace_dur(sqlite3_context *context, int count, sqlite3_value **arguments) {
    (void)count, (void)arguments;
    const struct store *store = store_of(context);
    sqlite3_result_int64(context, (int64_t)((uint64_t)store_end_ts(store) - (uint64_t)store_start_ts(store)));
}

/* ---- percentile(value, percent), which interpolates between the two nearest values ---- */

struct percentile_input {
    VEC(int64_t) keys; /* Of the values, by key_of_real. */
    double percent;
};

static bool is_number(sqlite3_value *value) {
    return sqlite3_value_type(value) == SQLITE_INTEGER || sqlite3_value_type(value) == SQLITE_FLOAT;
}

static int add_to_input(struct sql_connection *connection, struct percentile_input *input,
                        sqlite3_value **arguments) {
    const double percent = sqlite3_value_double(arguments[1]);
    if (!is_number(arguments[1]) || percent < 0 || percent > 100 ||
        (input->keys.count && percent != input->percent))
        return sql_fail(connection,
                        "percentile takes one percentage from 0 to 100, as in percentile(dur, 99)");
    if (sqlite3_value_type(arguments[0]) == SQLITE_NULL)
        return SQLITE_OK;
    const double value = sqlite3_value_double(arguments[0]);
    if (!is_number(arguments[0]) || isinf(value))
        return sql_fail(connection, "percentile was given a value that is not a finite number");
    input->percent = percent;
    input->keys.space = connection->store->space;
    return vec_push(&input->keys, key_of_real(value)) ? SQLITE_OK : sql_fail_memory(connection);
}

static void percentile_step(sqlite3_context *context, int count, sqlite3_value **arguments) {
    (void)count;
    struct percentile_input *input = sqlite3_aggregate_context(context, sizeof *input);
    const int code = input ? add_to_input(sqlite3_user_data(context), input, arguments) : SQLITE_NOMEM;
    if (code != SQLITE_OK)
        sqlite3_result_error_code(context, code);
}

static void percentile_final(sqlite3_context *context) {
    struct percentile_input *input = sqlite3_aggregate_context(context, 0);
    if (!input || !input->keys.count)
        return;
    sqlite3_result_double(context, percentile_between(input->keys.items, input->keys.count, input->percent));
    vec_free(&input->keys);
}

int functions_register(struct sql_connection *connection) {
    static const struct sql_function scalars[] = {{"extract_arg", 2, extract_arg},
                                                  {"callsite_stack", 1, callsite_stack},
                                                  {"trace_start", 0, trace_start},
                                                  {"trace_end", 0, trace_end},
                                                  {"trace_dur", 0, trace_dur}};
    const int code = sqlite3_create_function(connection->sqlite, "percentile", 2, PURE_FUNCTION_FLAGS,
                                             connection, NULL, percentile_step, percentile_final);
    return code == SQLITE_OK ? sql_add_functions(connection, scalars, COUNT_OF(scalars)) : code;
}
