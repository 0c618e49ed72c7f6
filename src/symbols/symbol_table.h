/* Names by address: the functions or the variables of one binary. Add them all, finish, then look up. */
#ifndef SYMBOLS_SYMBOL_TABLE_H
#define SYMBOLS_SYMBOL_TABLE_H

#include <stdint.h>

#include "base/text.h"
#include "base/vec.h"

struct symbol {
    uint64_t start, end;
    const char *name; /* It must outlast the table. */
    bool is_local;
    bool is_label; /* It has no size: `end` is only a limit, and the next symbol ends it. */
    bool is_stub;  /* An entry of the procedure linkage table, which jumps to the function of this name. */
};

struct symbol_table {
    VEC(struct symbol) symbols;
};

/* Sorts the symbols. Of several names for one address it keeps the one that a programmer would have written:
 * malloc, not __libc_malloc. */
void symbol_table_finish(struct symbol_table *table);
/* The symbol that holds an address, or NULL. A symbol never names the nameless code after its end. */
const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t address);
void symbol_table_free(struct symbol_table *table);

#endif
