#include "sql/executor/group/shortcut.h"

#include "sql/executor/evaluate/fields.h"

#define MOST_CELLS (1U << 16)
#define MOST_KEY_HEIGHT 6

static bool follows_from_cell(struct group_shortcut *shortcut, const struct exec_expr *expr) {
    if (expr->op != OP_COLUMN) {
        bool follows = expr->height <= MOST_KEY_HEIGHT;
        for (int i = 0; follows && i < expr->operands.count; i++)
            follows = follows_from_cell(shortcut, expr->operands.items[i]);
        return follows;
    }
    const struct sql_field *field = expr_field(expr);
    if (!field || field->steps == 1 || field->formula)
        return false;
    if (!shortcut->column) {
        shortcut->column = field->path[0];
        shortcut->slot = expr->source->slot;
        shortcut->cell_count = field->path[1]->rows;
    }
    return field->path[0] == shortcut->column && expr->source->slot == shortcut->slot;
}

bool group_shortcut_open(struct group_shortcut *shortcut, exec_expr_list keys) {
    bool follows = true;
    for (int i = 0; follows && i < keys.count; i++)
        follows = follows_from_cell(shortcut, keys.items[i]);
    if (!follows || !shortcut->column || shortcut->cell_count > MOST_CELLS)
        return true;
    return (shortcut->groups = mem_zeroed((size_t)shortcut->cell_count + 1, sizeof *shortcut->groups)) !=
           NULL;
}

void group_shortcut_close(struct group_shortcut *shortcut) {
    mem_free(shortcut->groups);
}

bool group_shortcut_take(struct group_shortcut *shortcut, const struct exec_batch *batch,
                         uint32_t *restrict numbers) {
    const uint32_t *groups = shortcut->groups;
    const uint64_t last = shortcut->cell_count;
    if (!groups)
        return false;
    const struct row_choice rows = {batch->rows[shortcut->slot], batch->count,
                                    batch->rising_slots & SLOT_BIT(shortcut->slot)};
    fields_read_column(shortcut->column, rows, shortcut->cells);
    if (cells_are_equal(shortcut->cells, rows.count)) {
        const uint32_t number = groups[MIN((uint64_t)shortcut->cells[0], last)] - 1;
        for (uint32_t i = 0; i < rows.count; i++)
            numbers[i] = number;
        return number != NO_ROW;
    }
    uint32_t all_bits = 0;
    for (uint32_t i = 0; i < rows.count; i++)
        all_bits |= numbers[i] = groups[MIN((uint64_t)shortcut->cells[i], last)] - 1;
    return all_bits != NO_ROW;
}

void group_shortcut_teach(struct group_shortcut *shortcut, const uint32_t *numbers, uint32_t count) {
    for (uint32_t i = 0; shortcut->groups && i < count; i++)
        shortcut->groups[MIN((uint64_t)shortcut->cells[i], shortcut->cell_count)] = numbers[i] + 1;
}

void group_shortcut_forget(struct group_shortcut *shortcut) {
    if (shortcut->groups)
        memset(shortcut->groups, 0, ((size_t)shortcut->cell_count + 1) * sizeof *shortcut->groups);
}
