#include "symbols/binary.h"

#include <stdio.h>
#include <stdlib.h>

#include "symbols/debug_file.h"
#include "symbols/elf_symbols.h"
#include "symbols/kernel_symbols.h"

/* The separate debug file, or NULL. */
static struct elf_image *debug_image(struct binary *binary) {
    struct binary_contents *contents = binary->contents;
    if (!contents->has_debug_image && contents->image &&
        !elf_image_has_section(contents->image, ".debug_info")) {
        char root[32];
        snprintf(root, sizeof root, "/proc/%d/root", (int)binary->pid);
        const struct debug_search search = {binary->folder, binary->pid ? root : NULL, binary->path,
                                            binary->build_id};
        contents->debug_image = debug_file_find(&search, contents->image);
    }
    contents->has_debug_image = true;
    return contents->debug_image;
}

static void read_symbols(struct binary *binary, enum symbol_class wanted, struct symbol_table *table) {
    if (binary->kind == BINARY_KERNEL && wanted == SYMBOL_FUNCTIONS)
        kernel_symbols_read(&binary->contents->kernel_text, table);
    if (binary->contents->image)
        elf_symbols_read(binary->contents->image, wanted, table);
    if (debug_image(binary))
        elf_symbols_read(debug_image(binary), wanted, table);
    symbol_table_finish(table);
}

const struct symbol *binary_function_at(struct binary *binary, uint64_t address) {
    struct binary_contents *contents = binary->contents;
    if (!contents->has_functions)
        read_symbols(binary, SYMBOL_FUNCTIONS, &contents->functions);
    contents->has_functions = true;
    const struct symbol *symbol = symbol_table_find(&contents->functions, address);
    /* A label reaches as far as the next symbol, but not over the start of another function. */
    if (symbol && symbol->is_label && contents->image &&
        elf_image_function_before(contents->image, address) > symbol->start)
        return NULL;
    return symbol;
}

const struct symbol *binary_variable_at(struct binary *binary, uint64_t address) {
    struct binary_contents *contents = binary->contents;
    if (!contents->has_variables)
        read_symbols(binary, SYMBOL_VARIABLES, &contents->variables);
    contents->has_variables = true;
    return symbol_table_find(&contents->variables, address);
}

struct debug_info *binary_debug_info(struct binary *binary) {
    struct binary_contents *contents = binary->contents;
    if (!contents->has_debug_info && contents->image)
        contents->debug_info = debug_info_open(debug_image(binary) ? debug_image(binary) : contents->image);
    contents->has_debug_info = true;
    return contents->debug_info;
}

static Dwarf_CFI *eh_frame(struct binary_contents *contents) {
    if (!contents->has_eh_frame && contents->image)
        contents->eh_frame = dwarf_getcfi_elf(contents->image->elf);
    contents->has_eh_frame = true;
    return contents->eh_frame;
}

static Dwarf_CFI *debug_frame(struct binary *binary) {
    const struct elf_image *image = debug_image(binary) ? debug_image(binary) : binary->contents->image;
    if (!elf_image_has_section(image, ".debug_frame") && !elf_image_has_section(image, ".zdebug_frame"))
        return NULL;
    return binary_debug_info(binary) ? debug_info_frame_rules(binary_debug_info(binary)) : NULL;
}

/* Go's runtime moves to the thread's own stack in these. Their rules do not say so, and would lead to
 * whatever that stack held long ago. */
static bool switches_stacks(const struct symbol *function) {
    static const char *const names[] = {"runtime.mcall", "runtime.morestack", "runtime.systemstack"};
    for (size_t i = 0; function && i < COUNT_OF(names); i++) {
        const size_t length = strlen(names[i]);
        if (strncmp(function->name, names[i], length) == 0 &&
            (function->name[length] == '\0' || function->name[length] == '.'))
            return true;
    }
    return false;
}

bool binary_frame_rule(struct binary *binary, enum machine machine, uint64_t address,
                       struct frame_rule *rule) {
    struct binary_contents *contents = binary->contents;
    if (!contents->image ||
        contents->image->header.e_machine != (machine == MACHINE_X86_64 ? EM_X86_64 : EM_AARCH64))
        return false;
    if (frame_rule_from_cfi(&contents->rules, eh_frame(contents), machine, address, rule))
        return true;
    const bool found = frame_rule_from_cfi(&contents->rules, debug_frame(binary), machine, address, rule);
    if (found && switches_stacks(binary_function_at(binary, address)))
        *rule = (struct frame_rule){.kind = FRAME_ROOT};
    return found;
}

uint64_t binary_function_start(struct binary *binary, uint64_t address) {
    Dwarf_CFI *cfi = eh_frame(binary->contents);
    Dwarf_Frame *frame = NULL;
    if (!cfi || dwarf_cfi_addrframe(cfi, address, &frame) != 0)
        return 0;
    free(frame);
    return elf_image_function_before(binary->contents->image, address);
}

void binary_close(struct binary *binary) {
    struct binary_contents *contents = binary->contents;
    if (!contents)
        return;
    if (contents->eh_frame)
        dwarf_cfi_end(contents->eh_frame);
    debug_info_close(contents->debug_info);
    symbol_table_free(&contents->functions);
    symbol_table_free(&contents->variables);
    frame_rules_free(&contents->rules);
    map_free(&contents->call_sites.first);
    vec_free(&contents->call_sites.returns);
    perf_map_free(&contents->perf_map);
    buffer_free(&contents->kernel_text);
    elf_image_close(contents->debug_image);
    elf_image_close(contents->image);
    mem_free(contents);
    binary->contents = NULL;
}
