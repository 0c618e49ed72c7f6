#include "sql/tables/rows.h"

void sql_rows_init(struct sql_rows *rows, struct space *space, size_t columns) {
    *rows = (struct sql_rows){.cells.space = space, .columns = columns};
    arena_init(&rows->text, space);
}

void sql_rows_clear(struct sql_rows *rows) {
    vec_free(&rows->cells);
    arena_clear(&rows->text);
    rows->failed = false;
}

void sql_add_value(struct sql_rows *rows, struct value value) {
    rows->failed |= !vec_push(&rows->cells, value);
}

void sql_add_int(struct sql_rows *rows, int64_t cell) {
    sql_add_value(rows, (struct value){.type = cell == CELL_NULL ? VALUE_NULL : VALUE_INT, .integer = cell});
}

void sql_add_text(struct sql_rows *rows, struct text text) {
    if (!text.data) {
        sql_add_value(rows, (struct value){.type = VALUE_NULL});
        return;
    }
    const char *copy = text.length ? arena_copy(&rows->text, text.data, text.length) : "";
    rows->failed |= !copy;
    sql_add_value(rows, (struct value){.type = copy ? VALUE_TEXT : VALUE_NULL, .text = {copy, text.length}});
}
