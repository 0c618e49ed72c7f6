/* Groups rows without working out their keys. A slice's name and category are looked up through its label,
 * and its thread and process through its track. If all keys follow from one such cell, so does the group, and
 * a small array can remember the group of each. */
#ifndef SQL_EXECUTOR_GROUP_SHORTCUT_H
#define SQL_EXECUTOR_GROUP_SHORTCUT_H

#include "sql/executor/batch.h"

/* One thread's. A zeroed one is never taken. */
struct group_shortcut {
    const struct column *column;
    int slot;
    uint32_t cell_count; /* The cells that are rows of another table. All others read alike, as NULL. */
    uint32_t *groups;    /* A number plus one for each of those, and for NULL; or 0. */
    int64_t cells[VECTOR_ROWS];
};

/* Returns false when memory runs out. */
bool group_shortcut_open(struct group_shortcut *shortcut, exec_expr_list keys);
void group_shortcut_close(struct group_shortcut *shortcut);
/* Returns whether it knew the groups of all rows. If not, find them, and then teach it. */
bool group_shortcut_take(struct group_shortcut *shortcut, const struct exec_batch *batch, uint32_t *numbers);
void group_shortcut_teach(struct group_shortcut *shortcut, const uint32_t *numbers, uint32_t count);
/* For when the groups get other numbers. */
void group_shortcut_forget(struct group_shortcut *shortcut);

#endif
