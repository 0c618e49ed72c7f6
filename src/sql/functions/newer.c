/* The functions that Perfetto's queries take from a newer SQLite than some systems have: concat, concat_ws,
 * if, string_agg and unhex. Each is added only if the loaded SQLite lacks it. */
#include "sql/connection.h"

static void return_buffer(sqlite3_context *call, const struct buffer *text, size_t from) {
    if (text->failed)
        sqlite3_result_error_nomem(call);
    else
        sql_return(
            call,
            (struct value){.type = VALUE_TEXT, .text = {buffer_text(text).data + from, text->length - from}},
            true);
}

static void join_texts(sqlite3_context *call, struct text separator, int count, sqlite3_value **arguments) {
    sqlite3_str *joined = sqlite3_str_new(sqlite3_context_db_handle(call)); /* It keeps to SQLite's limit. */
    for (int i = 0, added = 0; i < count; i++) {
        const struct text text = sql_text(arguments[i]);
        if (!text.data)
            continue;
        sqlite3_str_append(joined, separator.data, added++ ? (int)separator.length : 0);
        sqlite3_str_append(joined, text.data, (int)text.length);
    }
    const size_t length = (size_t)sqlite3_str_length(joined);
    if (!count)
        sql_fail_call(call, "concat and concat_ws need a value to join");
    else if (sqlite3_str_errcode(joined) != SQLITE_OK)
        sqlite3_result_error_code(call, sqlite3_str_errcode(joined));
    else
        sql_return(
            call,
            (struct value){.type = VALUE_TEXT, .text = {length ? sqlite3_str_value(joined) : "", length}},
            true);
    sqlite3_free(sqlite3_str_finish(joined));
}

static void concat(sqlite3_context *call, int count, sqlite3_value **arguments) {
    join_texts(call, TEXT(""), count, arguments);
}

static void concat_ws(sqlite3_context *call, int count, sqlite3_value **arguments) {
    const struct text separator = count ? sql_text(arguments[0]) : TEXT("");
    if (separator.data)
        join_texts(call, separator, MAX(count - 1, 0), arguments + (count > 0));
}

/* if(condition, value, ... [, otherwise]) */
static void choose(sqlite3_context *call, int count, sqlite3_value **arguments) {
    int at = 0;
    while (at + 1 < count && sqlite3_value_double(arguments[at]) == 0)
        at += 2;
    if (count < 2)
        sql_fail_call(call, "if takes a condition and a value, as in if(dur > 5, 'long', 'short')");
    else if (at < count)
        sqlite3_result_value(call, arguments[MIN(at + 1, count - 1)]);
}

static int hex_digit(char c) {
    const char *digits = "0123456789abcdef";
    const char *found = c ? strchr(digits, c >= 'A' && c <= 'F' ? c | 0x20 : c) : NULL;
    return found ? (int)(found - digits) : -1;
}

/* unhex(text[, ignored]): the characters to ignore may stand between pairs of digits. */
static void unhex(sqlite3_context *call, int count, sqlite3_value **arguments) {
    const struct text text = sql_text(arguments[0]);
    const struct text ignored = count > 1 ? sql_text(arguments[1]) : TEXT("");
    struct buffer bytes = {0};
    bool is_sound = text.data && ignored.data;
    for (const char *at = text.data; is_sound && *at;) {
        size_t length = hex_digit(*at) < 0 ? 1 : 2;
        if (length == 2) {
            is_sound = hex_digit(at[1]) >= 0;
            buffer_add_char(&bytes, (char)(hex_digit(at[0]) * 16 + hex_digit(at[1])));
        } else {
            while ((at[length] & 0xc0) == 0x80)
                length++;
            is_sound = memmem(ignored.data, ignored.length, at, length);
        }
        at += length;
    }
    if (bytes.failed)
        sqlite3_result_error_nomem(call);
    else if (is_sound) /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        sqlite3_result_blob(call, buffer_text(&bytes).data, (int)bytes.length, SQLITE_TRANSIENT);
    buffer_free(&bytes);
}

/* ---- string_agg(value, separator), also over a window ---- */

struct string_aggregate {
    struct buffer text;
    VEC(size_t) starts; /* Of each value in the text. */
    size_t dropped;     /* How many of those have left the window. */
};

static void string_agg_step(sqlite3_context *call, int count, sqlite3_value **arguments) {
    (void)count;
    struct string_aggregate *state = sqlite3_aggregate_context(call, sizeof *state);
    const struct text text = sql_text(arguments[0]);
    if (!state || !text.data)
        return;
    buffer_add_text(&state->text, sql_text(arguments[1]));
    state->text.failed |= !vec_push(&state->starts, state->text.length);
    buffer_add_text(&state->text, text);
    if (state->text.failed)
        sqlite3_result_error_nomem(call);
    else if (state->text.length - state->starts.items[state->dropped] >
             (size_t)sqlite3_limit(sqlite3_context_db_handle(call), SQLITE_LIMIT_LENGTH, -1))
        sqlite3_result_error_toobig(call);
}

static void string_agg_drop(sqlite3_context *call, int count, sqlite3_value **arguments) {
    (void)count;
    struct string_aggregate *state = sqlite3_aggregate_context(call, 0);
    if (state && sqlite3_value_type(arguments[0]) != SQLITE_NULL)
        state->dropped++;
}

static void string_agg_value(sqlite3_context *call) {
    const struct string_aggregate *state = sqlite3_aggregate_context(call, 0);
    if (state && state->dropped < state->starts.count)
        return_buffer(call, &state->text, state->starts.items[state->dropped]);
}

static void string_agg_final(sqlite3_context *call) {
    struct string_aggregate *state = sqlite3_aggregate_context(call, 0);
    string_agg_value(call);
    if (state) {
        buffer_free(&state->text);
        vec_free(&state->starts);
    }
}

int newer_functions_register(struct sql_connection *connection) {
    static const struct {
        int since;
        struct sql_function function;
    } functions[] = {{3041000, {"unhex", 1, unhex}},    {3041000, {"unhex", 2, unhex}},
                     {3044000, {"concat", -1, concat}}, {3044000, {"concat_ws", -1, concat_ws}},
                     {3048000, {"if", -1, choose}},     {3048000, {"iif", 2, choose}}};
    int code = SQLITE_OK;
    for (size_t i = 0; code == SQLITE_OK && i < COUNT_OF(functions); i++)
        if (sqlite3_libversion_number() < functions[i].since)
            code = sql_add_functions(connection, &functions[i].function, 1);
    if (code != SQLITE_OK || sqlite3_libversion_number() >= 3044000)
        return code;
    return sqlite3_create_window_function(connection->sqlite, "string_agg", 2, PURE_FUNCTION_FLAGS,
                                          connection, string_agg_step, string_agg_final, string_agg_value,
                                          string_agg_drop, NULL);
}
