#include "symbols/symbol_table.h"

#include "symbols/demangle.h"

#define DIGIT_BITS 11
#define DIGIT_VALUES (1U << DIGIT_BITS)

/* Less is better. */
static size_t alias_rank(const struct symbol *symbol) {
    size_t underscores = 0;
    while (underscores < 7 && symbol->name[underscores] == '_')
        underscores++;
    const char *version = strchrnul(symbol->name, '@');
    const bool is_old_version = version[0] && version[1] != '@';
    return (size_t)symbol->is_label << 24 | underscores << 20 | (size_t)is_old_version << 19 |
           (size_t)symbol->is_local << 18 | MIN((size_t)(version - symbol->name), 0xffff);
}

static bool is_better_alias(const struct symbol *a, const struct symbol *b) {
    const size_t rank_a = alias_rank(a), rank_b = alias_rank(b);
    return rank_a != rank_b ? rank_a < rank_b : strcmp(a->name, b->name) < 0;
}

/* A radix sort, over the bits in which the addresses differ. With qsort this was most of the time that a
 * short profile of a large program cost. */
static bool sort_by_start(struct symbol *symbols, size_t count) {
    size_t in_order = 1;
    while (in_order < count && symbols[in_order - 1].start <= symbols[in_order].start)
        in_order++;
    if (in_order == count)
        return true;
    struct symbol *scratch = mem_resize(NULL, count, sizeof *symbols), *from = symbols, *to = scratch;
    uint64_t differing = 0;
    for (size_t i = 0; i < count; i++)
        differing |= symbols[i].start ^ symbols[0].start;
    for (unsigned shift = 0; scratch && shift < 64 && differing >> shift; shift += DIGIT_BITS) {
        size_t places[DIGIT_VALUES + 1] = {0};
        for (size_t i = 0; i < count; i++)
            places[(from[i].start >> shift) % DIGIT_VALUES + 1]++;
        for (size_t digit = 1; digit < DIGIT_VALUES; digit++)
            places[digit] += places[digit - 1];
        for (size_t i = 0; i < count; i++)
            to[places[(from[i].start >> shift) % DIGIT_VALUES]++] = from[i];
        to = from;
        from = from == symbols ? scratch : symbols;
    }
    if (from != symbols)
        memcpy(symbols, from, count * sizeof *symbols);
    mem_free(scratch);
    return scratch != NULL;
}

/* A label or a second entry in the middle of a function must not cut that function short. */
static bool lies_within(const struct symbol *inner, const struct symbol *outer) {
    return !outer->is_label && inner->start < outer->end && (inner->is_label || inner->end <= outer->end);
}

void symbol_table_finish(struct symbol_table *table) {
    struct symbol *symbols = table->symbols.items;
    if (table->symbols.count == 0 || !sort_by_start(symbols, table->symbols.count)) {
        table->symbols.count = 0;
        return;
    }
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

void symbol_table_add_name(struct symbol_table *table, const struct symbol *symbol, struct buffer *out) {
    struct buffer *names = &table->shown_names;
    if (symbol->shown_name) {
        buffer_add_string(out, names->data + symbol->shown_name);
        return;
    }
    const size_t start = out->length;
    demangle_symbol(symbol->name, out);
    buffer_add_string(out, symbol->is_stub ? "@plt" : "");
    const size_t place = MAX(names->length, 1), bytes = out->length - start;
    if (out->failed || bytes == 0 || place > UINT32_MAX || !buffer_reserve(names, bytes + 2))
        return;
    memcpy(names->data + place, out->data + start, bytes);
    names->data[place + bytes] = '\0';
    names->length = place + bytes + 1;
    table->symbols.items[symbol - table->symbols.items].shown_name = (uint32_t)place;
}

void symbol_table_free(struct symbol_table *table) {
    buffer_free(&table->shown_names);
    vec_free(&table->symbols);
}
