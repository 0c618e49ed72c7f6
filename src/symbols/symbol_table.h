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
    uint32_t shown_name; /* Where its demangled name is in `shown_names`, or 0. */
};

struct symbol_table {
    VEC(struct symbol) symbols;
    struct buffer shown_names;
};

/* Sorts the symbols. Of several names for one address it keeps the one that a programmer would have written:
 * malloc, not __libc_malloc. */
void symbol_table_finish(struct symbol_table *table);
/* The symbol that holds an address, or NULL. A symbol never names the nameless code after its end. */
const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t address);
/* Adds the demangled name of one of the table's symbols to `out`. Each is worked out once. */
void symbol_table_add_name(struct symbol_table *table, const struct symbol *symbol, struct buffer *out);
void symbol_table_free(struct symbol_table *table);

#endif
