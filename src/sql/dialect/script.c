#include "sql/dialect/script.h"

#include <stdarg.h>
#include <stdio.h>

weft_status script_refuse(const struct dialect_creation *creation, const struct token *at, const char *format,
                          ...) {
    char cause[sizeof creation->err->cause];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    return error_set(creation->err, WEFT_ERR_SQL, NULL, at->text.data - creation->start, "%s", cause);
}

weft_status script_check_select(const struct dialect_creation *creation, const struct token *first,
                                sqlite3_stmt **query) {
    *query = NULL;
    if (!token_is_any(first, "select with values"))
        return script_refuse(creation, first, "expected a SELECT after AS");
    const weft_status status =
        sql_prepare(creation->connection, first->text.data, query, NULL, creation->err);
    if (status == WEFT_ERR_SQL && creation->err && creation->err->offset >= 0)
        creation->err->offset += first->text.data - creation->start;
    return status == WEFT_OK && !sqlite3_stmt_readonly(*query)
               ? script_refuse(creation, first, "expected a SELECT after AS")
               : status;
}

int script_add_names(struct buffer *sql, const struct token *list) {
    int count = 0;
    for (struct token_range left = token_range_inside(list), item; token_range_next_item(&left, &item);
         count++) {
        const char *quote = item.first->kind == TOKEN_WORD ? "`" : ""; /* It may be a keyword. */
        buffer_printf(sql, "%s%s%.*s%s", count ? ", " : "", quote, (int)item.first->text.length,
                      item.first->text.data, quote);
    }
    return count;
}

void script_free(struct dialect_script *script) {
    buffer_free(&script->sql);
    buffer_free(&script->creation);
}
