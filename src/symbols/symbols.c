/* Puts a place's names together from the symbol table, DWARF and a JIT's map. */
#include "symbols/symbols.h"

#include <inttypes.h>

#include "symbols/binaries.h"
#include "symbols/demangle.h"
#include "symbols/kernel_symbols.h"

struct symbols *symbols_create(const char *folder) {
    struct symbols *symbols = mem_zeroed(1, sizeof *symbols);
    if (symbols && (!folder || (symbols->folder = mem_strdup(folder))) &&
        binaries_open_new(symbols, BINARY_FILE, "[unknown]") &&
        (symbols->kernel = binaries_open_new(symbols, BINARY_KERNEL, "[kernel]")))
        return symbols;
    symbols_destroy(symbols);
    return NULL;
}

void symbols_destroy(struct symbols *symbols) {
    if (!symbols)
        return;
    for (size_t i = 0; i < symbols->binaries.count; i++) {
        binary_close(symbols->binaries.items[i]);
        mem_free(symbols->binaries.items[i]->path);
        mem_free(symbols->binaries.items[i]);
    }
    vec_free(&symbols->binaries);
    map_free(&symbols->ids);
    buffer_free(&symbols->text);
    mem_free(symbols->folder);
    mem_free(symbols);
}

const char *symbols_binary_path(const struct symbols *symbols, uint32_t binary) {
    return symbols->binaries.items[binary]->path;
}

const char *symbols_binary_build_id(const struct symbols *symbols, uint32_t binary) {
    return symbols->binaries.items[binary]->build_id;
}

struct code_address symbols_kernel_address(struct symbols *symbols, uint64_t address) {
    return (struct code_address){symbols->kernel->id, 0, address};
}

uint64_t symbols_kernel_symbol(struct symbols *symbols, const char *name) {
    binary_function_at(symbols->kernel, 0);
    return kernel_symbols_find(&symbols->kernel->contents->kernel_text, name);
}

uint32_t symbols_find_binary(struct symbols *symbols, const char *path, const char *build_id) {
    const struct code_mapping mapping = {.start = UINT64_MAX, .path = path, .build_id = build_id};
    struct binary *binary = build_id[0] ? binaries_open_file(symbols, 0, &mapping) : NULL;
    if (binary && binary->contents->image)
        return binary->id; /* It stays open. */
    binaries_release(symbols, binary);
    return BINARY_UNKNOWN;
}

static bool add_symbol_name(struct binary *binary, uint64_t address, struct buffer *out) {
    const struct symbol *symbol = binary_function_at(binary, address);
    if (symbol)
        symbol_table_add_name(&binary->contents->functions, symbol, out);
    return symbol != NULL;
}

/* The symbol table comes first: it has the names that callers use, where DWARF has the C library's inner
 * ones. */
static bool add_function_name(struct binary *binary, struct code_address code,
                              const struct debug_frame *frame, bool is_inlined, struct buffer *out) {
    const struct text generated = perf_map_name(&binary->contents->perf_map, code.version);
    buffer_add_text(out, generated);
    if (generated.length || (is_inlined ? frame->own_copy && add_symbol_name(binary, frame->own_copy, out)
                                        : add_symbol_name(binary, code.address, out)))
        return true;
    if (frame->name && frame->name[0])
        demangle_symbol(frame->name, out);
    return frame->name && frame->name[0];
}

static void add_address_name(struct binary *binary, uint64_t address, struct buffer *out) {
    if (binary->id == BINARY_UNKNOWN && address == ADDRESS_OF_UNKNOWN_CALLER) {
        buffer_add_string(out, "[unknown caller]");
        return;
    }
    const uint64_t start = binary->contents ? binary_function_start(binary, address) : 0;
    buffer_printf(out, "%s+0x%" PRIx64, path_last_part(text_of(binary->path)).data, start ? start : address);
}

static void add_file_name(const struct debug_frame *frame, struct buffer *out) {
    if (!frame->file)
        return;
    if (frame->file[0] != '/' && frame->folder && frame->folder[0] == '/')
        buffer_printf(out, "%s/", frame->folder);
    buffer_add_string(out, frame->file);
}

size_t symbols_describe(struct symbols *symbols, struct code_address code,
                        struct source_frame frames[static SOURCE_FRAMES_MAX]) {
    struct binary *binary = symbols->binaries.items[code.binary];
    struct debug_frame found[SOURCE_FRAMES_MAX];
    struct debug_info *info = binary->contents ? binary_debug_info(binary) : NULL;
    size_t count = info ? debug_info_frames(info, code.address, found, SOURCE_FRAMES_MAX) : 0;
    if (count == 0)
        found[count++] = (struct debug_frame){0};

    struct buffer *text = &symbols->text;
    if (text->failed)
        buffer_free(text);
    text->length = 0;
    for (size_t i = 0; i < count; i++) {
        const size_t start = text->length;
        frames[i] = (struct source_frame){.line = found[i].line};
        frames[i].has_symbol = binary->contents && add_function_name(binary, code, &found[i], i > 0, text);
        if (!frames[i].has_symbol)
            add_address_name(binary, code.address, text);
        frames[i].function.length = text->length - start;
        add_file_name(&found[i], text);
        frames[i].file.length = text->length - start - frames[i].function.length;
    }
    /* The text has stopped moving. */
    const char *at = buffer_text(text).data;
    for (size_t i = 0; i < count; i++) {
        frames[i].function.data = at;
        at += frames[i].function.length;
        frames[i].file.data = frames[i].file.length ? at : NULL;
        at += frames[i].file.length;
    }
    return count;
}

bool symbols_described_whole(const struct symbols *symbols) {
    return !symbols->text.failed;
}
