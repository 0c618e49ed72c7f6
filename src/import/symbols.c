/* Adding symbols, and handing them to the model. */
#include "import/symbols.h"

#define FIRST_SLOTS 8192U
#define TIDY_ABOVE_SYMBOLS 32768
#define TIDY_ABOVE_BYTES ((size_t)4 << 20)

static void place(struct symbols *symbols, uint32_t id) {
    uint32_t at = symbols->all.items[id].hash;
    while (symbols->slots[at & symbols->slot_mask] != SYMBOL_NONE)
        at++;
    symbols->slots[at & symbols->slot_mask] = id;
}

static bool resize_slots(struct symbols *symbols, uint32_t count) {
    uint32_t *slots = mem_zeroed(count, sizeof *slots);
    if (!slots)
        return false;
    mem_free(symbols->slots);
    symbols->slots = slots;
    symbols->slot_mask = count - 1;
    for (uint32_t id = 1; id < symbols->all.count; id++)
        place(symbols, id);
    return true;
}

bool symbols_tidy(struct symbols *symbols) {
    if (symbols->slots && symbols->all.count <= TIDY_ABOVE_SYMBOLS &&
        symbols->text.length <= TIDY_ABOVE_BYTES)
        return !symbols->failed;
    symbols->all.count = symbols->text.length = 0;
    /* SYMBOL_NONE resolves to 0, which is the model's "none" too. */
    if (!vec_push(&symbols->all, (struct symbol){0}) || !buffer_reserve(&symbols->text, 0) ||
        !resize_slots(symbols, MAX(symbols->slot_mask + 1, FIRST_SLOTS)))
        symbols->failed = true;
    return !symbols->failed;
}

void symbols_free(struct symbols *symbols) {
    vec_free(&symbols->all);
    mem_free(symbols->slots);
    buffer_free(&symbols->text);
    buffer_free(&symbols->path);
}

uint32_t symbols_add(struct symbols *symbols, struct symbol symbol, const char *text) {
    const uint32_t id = (uint32_t)symbols->all.count;
    symbol.text_at = (uint32_t)symbols->text.length;
    buffer_add(&symbols->text, text, symbol.length);
    if (symbols->text.failed ||
        (id > symbols->slot_mask / 4 && !resize_slots(symbols, (symbols->slot_mask + 1) * 2)) ||
        !vec_push(&symbols->all, symbol)) {
        symbols->failed = true;
        return SYMBOL_NONE;
    }
    place(symbols, id);
    return id;
}

struct text symbols_text(const struct symbols *symbols, uint32_t id) {
    const struct symbol *symbol = &symbols->all.items[id];
    return id == SYMBOL_NONE ? (struct text){NULL, 0}
                             : (struct text){symbols->text.data + symbol->text_at, symbol->length};
}

/* Recurses as deep as arguments nest, which the parser limits. */
static void add_path(struct symbols *symbols, uint32_t id) {
    const uint32_t tag = symbols->all.items[id].tag, outer = tag >> 2;
    if (outer != SYMBOL_NONE)
        add_path(symbols, outer);
    if (tag == symbol_tag(SYMBOL_INDEX, outer)) {
        buffer_add_char(&symbols->path, '[');
        buffer_add_int(&symbols->path, (int64_t)symbols->all.items[id].head[0]);
        buffer_add_char(&symbols->path, ']');
        return;
    }
    if (outer != SYMBOL_NONE)
        buffer_add_char(&symbols->path, '.');
    buffer_add_text(&symbols->path, symbols_text(symbols, id));
}

struct text symbols_path(struct symbols *symbols, uint32_t id) {
    symbols->path.length = 0;
    add_path(symbols, id);
    symbols->failed |= symbols->path.failed;
    return buffer_text(&symbols->path);
}

uint32_t symbols_resolve_anew(struct symbols *symbols, struct model *model, uint32_t id) {
    struct symbol *symbol = &symbols->all.items[id];
    const enum symbol_kind kind = symbol->tag & 3;
    if (kind == SYMBOL_KEY || kind == SYMBOL_INDEX)
        return symbol->resolved = model_arg_key(model, model_string(model, symbols_path(symbols, id)));
    const uint32_t string = model_string(model, symbols_text(symbols, id));
    if (kind == SYMBOL_STRING)
        return symbol->resolved = string;
    const uint32_t category = model_string(model, symbols_text(symbols, symbol->tag >> 2));
    return symbol->resolved = model_label(model, category, string);
}
