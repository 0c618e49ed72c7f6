/* Reading arguments. A nested argument is flat here: its key is a path such as "args.box.sides[1]". */
#ifndef STORE_ARGS_H
#define STORE_ARGS_H

#include "store/store.h"

/* Stores keep these numbers. */
enum arg_type {
    ARG_NULL,
    ARG_INT,
    ARG_UINT,
    ARG_REAL,
    ARG_BOOL,
    ARG_POINTER,
    ARG_STRING
};

struct arg {
    uint32_t key; /* A row of TABLE_ARG_KEY. */
    enum arg_type type;
    int64_t bits; /* The integer, the bits of the double, or the string id. */
};

/* store_set_args gives a set's rows. */
struct arg args_get(const struct store *store, uint32_t row);
/* What extract_arg returns for it. */
struct value arg_value(const struct store *store, struct arg arg);
/* Perfetto's value_type and display_value. */
const char *arg_type_name(enum arg_type type);
void arg_display(const struct store *store, struct arg arg, struct buffer *out);
/* A key without its "args." or "debug.". */
struct text arg_bare_key(struct text key);

/* The keys that answer to a name, the exact one first: NAME, args.NAME and debug.NAME find each other. */
struct arg_query {
    uint32_t keys[3];
    int count;
};

/* Costs a pass over the keys: do it once for each name. */
struct arg_query args_query(const struct store *store, struct text name);
/* The set's row for that name, or NO_ROW. */
uint32_t args_find(const struct store *store, int64_t arg_set_id, const struct arg_query *query);
/* The same row, for a name that is used once: it costs a pass over the set alone. */
uint32_t args_find_by_name(const struct store *store, int64_t arg_set_id, struct text name);
/* Its value, if that is a whole number or a boolean; otherwise CELL_NULL. */
int64_t args_find_number(const struct store *store, int64_t arg_set_id, struct text name);
/* Its value, if that is a string; otherwise no text at all. */
struct text args_find_text(const struct store *store, int64_t arg_set_id, struct text name);

#endif
