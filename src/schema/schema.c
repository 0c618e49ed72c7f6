/* Turns the declarations of tables.def into data. */
#include "schema/schema.h"

#include "schema/checked.h"

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses): these arguments are names and designators. */
#define TABLE(id, prefix, name, ...) __VA_ARGS__
#define COMPUTED(id, name, role, by, ...) extern const struct column_formula by;
#include "schema/expand.h"

#define SPEC_INTEGER .role = HOLDS_VALUE, .type = COLUMN_INT
#define SPEC_REAL .role = HOLDS_VALUE, .type = COLUMN_REAL
#define SPEC_NUMBER .role = HOLDS_VALUE, .type = COLUMN_NUMBER
#define SPEC_TIME .role = HOLDS_TIME, .type = COLUMN_INT
#define SPEC_DURATION .role = HOLDS_DURATION, .type = COLUMN_INT
#define SPEC_STRING .role = HOLDS_STRING, .type = COLUMN_TEXT
#define SPEC_ARG_SET .role = HOLDS_ARG_SET, .type = COLUMN_INT
#define SPEC_ROW(table) .role = HOLDS_ROW, .type = COLUMN_INT
#define TABLE(id, prefix, name, ...) static const struct column_spec columns_of_##id[] = {__VA_ARGS__};
#define COLUMN(id, called, role, ...) \
    [id] = {.name = called, .target = (enum table_id)TARGET_OF(id), SPEC_##role, __VA_ARGS__},
#include "schema/expand.h"

static const struct table_spec tables[TABLE_COUNT] = {
#define TABLE(id, prefix, called, ...) \
    [id] = {.name = called, .columns = columns_of_##id, .column_count = prefix##_COLUMNS, \
            .stored_count = prefix##_STORED, __VA_ARGS__},
#define PROPERTIES(...) __VA_ARGS__,
#define GROUPED_BY(column, first_row) \
    .is_grouped = true, .group_column = column, .first_row_column = COLUMN_OF(TARGET_OF(column), first_row),
#define ORDERED_BY(column) .is_ordered = true, .order_column = column,
#include "schema/expand.h"
};
/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */

const struct table_spec *schema_table(enum table_id id) {
    return &tables[id];
}

int schema_find_owner(const struct table_spec *spec) {
    for (int column = 0; column < spec->stored_count; column++) {
        const enum table_id target = spec->columns[column].target;
        if (target == TABLE_THREAD || target == TABLE_PROCESS || target == TABLE_TRACK)
            return column;
    }
    return NO_COLUMN;
}

int schema_find_file(const struct table_spec *spec) {
    for (int column = 0; column < spec->column_count; column++)
        if (spec->columns[column].target == TABLE_FILE)
            return column;
    return NO_COLUMN;
}

struct schema_timing schema_timing(const struct table_spec *spec) {
    struct schema_timing timing = {0, NO_COLUMN, NO_COLUMN};
    for (int column = spec->stored_count - 1; column >= 0; column--) {
        if (spec->columns[column].role == HOLDS_TIME) {
            timing.time_count++;
            timing.time_column = column;
        } else if (spec->columns[column].role == HOLDS_DURATION) {
            timing.duration_column = column;
        }
    }
    if (timing.time_count != 1)
        timing.duration_column = NO_COLUMN;
    return timing;
}
