/* _numbers(count) gives 0 to count - 1. With it the modules need no recursive query to repeat a row, and such
 * a query would leave the whole statement to SQLite. */
#include "sql/tables/computed.h"

static weft_status fill(struct store *store, const struct value *arguments, struct stop *stop,
                        struct sql_rows *rows, weft_error *err) {
    (void)store;
    (void)err;
    const int64_t count = arguments[0].type == VALUE_INT ? arguments[0].integer : 0;
    for (int64_t number = 0; number < count && !rows->failed && !stop_ask_at(stop, (uint64_t)number);
         number++)
        sql_add_int(rows, number);
    return WEFT_OK;
}

const struct computed_table numbers_table = {"_numbers", "number INT, count INT HIDDEN", fill};
