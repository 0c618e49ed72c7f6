/* Reading arguments. */
#include "store/args.h"

#include <inttypes.h>
#include <math.h>

struct arg args_get(const struct store *store, uint32_t row) {
    const struct column *columns = store->tables[TABLE_ARG].columns;
    const uint32_t type = column_get_row(&columns[ARG_TYPE], row);
    return (struct arg){.key = column_get_row(&columns[ARG_KEY_ID], row),
                        .type = type <= ARG_STRING ? (enum arg_type)type : ARG_NULL,
                        .bits = column_get(&columns[ARG_BITS], row)};
}

struct value arg_value(const struct store *store, struct arg arg) {
    if (arg.type == ARG_STRING) {
        const struct text text = strings_get(store, arg.bits);
        return (struct value){.type = text.data ? VALUE_TEXT : VALUE_NULL, .text = text};
    }
    if (arg.type == ARG_REAL) {
        const double real = cell_to_real(arg.bits);
        return (struct value){.type = isnan(real) ? VALUE_NULL : VALUE_REAL, .real = real};
    }
    return (struct value){.type = arg.type == ARG_NULL ? VALUE_NULL : VALUE_INT, .integer = arg.bits};
}

const char *arg_type_name(enum arg_type type) {
    static const char *const names[] = {"null", "int", "uint", "real", "bool", "pointer", "string"};
    return names[type];
}

void arg_display(const struct store *store, struct arg arg, struct buffer *out) {
    switch (arg.type) {
    case ARG_NULL:
        buffer_add_string(out, "NULL");
        break;
    case ARG_INT:
        buffer_add_int(out, arg.bits);
        break;
    case ARG_UINT:
        buffer_printf(out, "%" PRIu64, (uint64_t)arg.bits);
        break;
    case ARG_REAL:
        buffer_add_real(out, cell_to_real(arg.bits));
        break;
    case ARG_BOOL:
        buffer_add_string(out, arg.bits ? "true" : "false");
        break;
    case ARG_POINTER:
        buffer_printf(out, "0x%" PRIx64, (uint64_t)arg.bits);
        break;
    case ARG_STRING:
        buffer_add_text(out, strings_get(store, arg.bits));
        break;
    }
}

struct text arg_bare_key(struct text key) {
    const size_t prefix = text_starts_with(key, TEXT("args."))    ? 5
                          : text_starts_with(key, TEXT("debug.")) ? 6
                                                                  : 0;
    return prefix ? (struct text){key.data + prefix, key.length - prefix} : key;
}

struct arg_query args_query(const struct store *store, struct text name) {
    const struct text bare = arg_bare_key(name);
    struct arg_query query = {0};
    for (uint32_t row = 0; row < store_rows(store, TABLE_ARG_KEY) && query.count < (int)COUNT_OF(query.keys);
         row++) {
        const struct text key = store_text(store, TABLE_ARG_KEY, ARG_KEY_KEY, row);
        if (!key.data || !text_equal(arg_bare_key(key), bare))
            continue;
        const int at = text_equal(key, name) ? 0 : query.count;
        memmove(query.keys + at + 1, query.keys + at, (size_t)(query.count++ - at) * sizeof *query.keys);
        query.keys[at] = row;
    }
    return query;
}

uint32_t args_find_by_name(const struct store *store, int64_t arg_set_id, struct text name) {
    const struct text bare = arg_bare_key(name);
    const struct rows rows = store_set_args(store, arg_set_id);
    uint32_t found = NO_ROW, found_key = NO_ROW;
    for (uint32_t row = rows.first; row < rows.end; row++) {
        const uint32_t id = store_get_row(store, TABLE_ARG, ARG_KEY_ID, row);
        const struct text key = store_text(store, TABLE_ARG_KEY, ARG_KEY_KEY, id);
        if (!key.data || !text_equal(arg_bare_key(key), bare))
            continue;
        if (text_equal(key, name))
            return row;
        found = id < found_key ? row : found;
        found_key = MIN(found_key, id);
    }
    return found;
}

uint32_t args_find(const struct store *store, int64_t arg_set_id, const struct arg_query *query) {
    if (arg_set_id == CELL_NULL)
        return NO_ROW;
    const struct column *keys = store_column(store, TABLE_ARG, ARG_KEY_ID);
    const struct rows rows = store_set_args(store, arg_set_id);
    for (int i = 0; i < query->count; i++)
        for (uint32_t row = rows.first; row < rows.end; row++)
            if (column_get(keys, row) == query->keys[i])
                return row;
    return NO_ROW;
}

static struct arg find_argument(const struct store *store, int64_t arg_set_id, struct text name) {
    const uint32_t row = args_find_by_name(store, arg_set_id, name);
    return row == NO_ROW ? (struct arg){.type = ARG_NULL} : args_get(store, row);
}

int64_t args_find_number(const struct store *store, int64_t arg_set_id, struct text name) {
    const struct arg arg = find_argument(store, arg_set_id, name);
    return arg.type == ARG_NULL || arg.type == ARG_STRING || arg.type == ARG_REAL ? CELL_NULL : arg.bits;
}

struct text args_find_text(const struct store *store, int64_t arg_set_id, struct text name) {
    const struct arg arg = find_argument(store, arg_set_id, name);
    return arg.type == ARG_STRING ? strings_get(store, arg.bits) : (struct text){0};
}
