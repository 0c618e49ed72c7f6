#include "symbols/symbol_table.h"

#include <stdlib.h>

/* Less is better. */
static size_t alias_rank(const struct symbol *symbol) {
    const size_t underscores = MIN(strspn(symbol->name, "_"), 7);
    const bool is_old_version = strchr(symbol->name, '@') && !strstr(symbol->name, "@@");
    return (size_t)symbol->is_label << 24 | underscores << 20 | (size_t)is_old_version << 19 |
           (size_t)symbol->is_local << 18 | MIN(strcspn(symbol->name, "@"), 0xffff);
}

static int compare_starts(const void *left, const void *right) {
    const struct symbol *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

static bool is_better_alias(const struct symbol *a, const struct symbol *b) {
    const size_t rank_a = alias_rank(a), rank_b = alias_rank(b);
    return rank_a != rank_b ? rank_a < rank_b : strcmp(a->name, b->name) < 0;
}

/* A label or a second entry in the middle of a function must not cut that function short. */
static bool lies_within(const struct symbol *inner, const struct symbol *outer) {
    return !outer->is_label && inner->start < outer->end && (inner->is_label || inner->end <= outer->end);
}

void symbol_table_finish(struct symbol_table *table) {
    struct symbol *symbols = table->symbols.items;
    if (table->symbols.count == 0)
        return;
    qsort(symbols, table->symbols.count, sizeof *symbols, compare_starts);
    size_t kept = 1;
    for (size_t i = 1; i < table->symbols.count; i++) {
        struct symbol *last = &symbols[kept - 1];
        const struct symbol *next = &symbols[i];
        if (next->start == last->start) {
            if (is_better_alias(next, last))
                *last = *next;
        } else if (!lies_within(next, last)) {
            symbols[kept++] = *next;
        }
    }
    table->symbols.count = kept;
}

const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t address) {
    size_t low = 0, high = table->symbols.count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (table->symbols.items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 && address < table->symbols.items[low - 1].end ? &table->symbols.items[low - 1] : NULL;
}

void symbol_table_free(struct symbol_table *table) {
    vec_free(&table->symbols);
}
