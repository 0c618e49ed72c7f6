/* The running kernel's functions. */
#ifndef SYMBOLS_KERNEL_SYMBOLS_H
#define SYMBOLS_KERNEL_SYMBOLS_H

#include "symbols/symbol_table.h"

/* Adds those of /proc/kallsyms to an unfinished table; none if their addresses are hidden from this user.
 * The names point into `text`, which must not change afterwards. */
void kernel_symbols_read(struct buffer *text, struct symbol_table *table);

#endif
