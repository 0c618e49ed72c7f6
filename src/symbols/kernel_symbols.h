/* The running kernel's functions. */
#ifndef SYMBOLS_KERNEL_SYMBOLS_H
#define SYMBOLS_KERNEL_SYMBOLS_H

#include "symbols/symbol_table.h"

/* Adds those of /proc/kallsyms to an unfinished table; none if their addresses are hidden from this user.
 * The names point into `text`, which must not change afterwards. */
void kernel_symbols_read(struct buffer *text, struct symbol_table *table);
/* The address of a name in that text, or 0. The table has only one name for each address. */
uint64_t kernel_symbols_find(const struct buffer *text, const char *name);
/* Whether the running kernel has this build id, in hexadecimal. */
bool kernel_has_build_id(struct text build_id);

#endif
