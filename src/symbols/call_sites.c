#include "symbols/call_sites.h"

#include <string.h>

#include "symbols/code_regions.h"
#include "symbols/elf_symbols.h"
#include "symbols/instructions.h"

#define INSTRUCTION_BYTES 4
/* In the C library semop jumps to semtimedop, and a program's wrapper may jump to semop. */
#define MAX_TAIL_CALLS 3
#define MAX_TARGETS 64
#define MAX_JUMPER_BYTES 4096

/* A function, by its address in its binary. */
struct function {
    struct binary *binary;
    uint64_t start;
};

/* The addresses in one binary that lead to a function. */
struct targets {
    uint64_t items[MAX_TARGETS];
    size_t count;
};

static bool has_target(const struct targets *targets, uint64_t address) {
    for (size_t i = 0; i < targets->count; i++)
        if (targets->items[i] == address)
            return true;
    return false;
}

static void add_target(struct targets *targets, uint64_t address) {
    if (address && targets->count < MAX_TARGETS && !has_target(targets, address))
        targets->items[targets->count++] = address;
}

static const struct elf_image *image_of(const struct binary *binary) {
    const struct elf_image *image = binary ? binary->contents->image : NULL;
    return image && image->header.e_machine == EM_AARCH64 ? image : NULL;
}

/* Where the function at an address begins, or 0. A static program has no index of its unwinding rules. */
static uint64_t start_of(struct binary *binary, uint64_t address) {
    const uint64_t start = elf_image_function_before(image_of(binary), address);
    const struct symbol *symbol = start ? NULL : binary_function_at(binary, address);
    return symbol ? symbol->start : start;
}

/* Adds the functions that jump to a target, or else with `returns` the addresses after calls of one. */
static void scan(struct binary *binary, struct targets *targets, struct call_site_cache *returns) {
    const struct elf_image *image = image_of(binary);
    const struct targets wanted = *targets;
    const enum branch_kind kind = returns ? BRANCH_CALL : BRANCH_JUMP;
    for (size_t i = 0; i < image->segments.count && wanted.count; i++) {
        const GElf_Phdr *segment = &image->segments.items[i];
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
            continue;
        const struct text code = elf_image_at(image, segment->p_vaddr);
        for (size_t at = 0; at + INSTRUCTION_BYTES <= code.length; at += INSTRUCTION_BYTES) {
            const uint64_t address = segment->p_vaddr + at;
            int64_t distance;
            if (instructions_aarch64_branch(code.data + at, &distance) != kind ||
                !has_target(&wanted, address + (uint64_t)distance))
                continue;
            if (returns)
                (void)vec_push(&returns->returns, address + INSTRUCTION_BYTES);
            else
                add_target(targets, start_of(binary, address));
        }
    }
}

static void add_jumpers(struct binary *binary, struct targets *targets) {
    for (size_t round = 0, before = 0; round < MAX_TAIL_CALLS && targets->count > before; round++) {
        before = targets->count;
        scan(binary, targets, NULL);
    }
}

/* A symbol table may give a name with its version, as "semop@@GLIBC_2.17". */
static bool is_same_name(const char *defined, const char *wanted) {
    const size_t length = strcspn(defined, "@");
    return strncmp(defined, wanted, length) == 0 && wanted[length] == '\0';
}

/* A function in its own binary: where it and those that jump to it begin, and all their names. */
struct entrances {
    bool is_read;
    struct targets own;
    struct symbol_table names;
};

static void read_entrances(struct entrances *entrances, struct function function) {
    const struct elf_image *image = image_of(function.binary);
    size_t count = 0;
    entrances->is_read = true;
    add_target(&entrances->own, function.start);
    add_jumpers(function.binary, &entrances->own);
    elf_symbols_read(image, SYMBOL_FUNCTIONS, &entrances->names);
    struct symbol *names = entrances->names.symbols.items;
    for (size_t i = 0; i < entrances->names.symbols.count; i++)
        if (!names[i].is_local && !names[i].is_stub && has_target(&entrances->own, names[i].start))
            names[count++] = names[i];
    entrances->names.symbols.count = count;
}

static void add_stubs(const struct elf_image *image, const struct symbol_table *names,
                      struct targets *targets) {
    struct symbol_table stubs = {0};
    if (names->symbols.count)
        elf_symbols_read(image, SYMBOL_STUBS, &stubs);
    for (size_t i = 0; i < stubs.symbols.count; i++)
        for (size_t k = 0; k < names->symbols.count; k++)
            if (is_same_name(names->symbols.items[k].name, stubs.symbols.items[i].name))
                add_target(targets, stubs.symbols.items[i].start);
    symbol_table_free(&stubs);
}

/* The list for one binary, or NULL when memory runs out. */
static const uint64_t *returns_in(struct binary *binary, struct function function,
                                  struct entrances *entrances) {
    struct call_site_cache *cache = &binary->contents->call_sites;
    uint32_t first = map_get(&cache->first, function.binary->id, function.start);
    if (first != MAP_ABSENT)
        return &cache->returns.items[first];
    if (!entrances->is_read)
        read_entrances(entrances, function);
    struct targets targets = {0};
    add_stubs(image_of(binary), &entrances->names, &targets);
    add_jumpers(binary, &targets);
    for (size_t i = 0; binary == function.binary && i < entrances->own.count; i++)
        add_target(&targets, entrances->own.items[i]);
    first = (uint32_t)cache->returns.count;
    scan(binary, &targets, cache);
    if (!vec_push(&cache->returns, 0))
        return NULL;
    (void)map_put(&cache->first, function.binary->id, function.start, first);
    return &cache->returns.items[first];
}

static struct function function_at(struct address_space *space, uint64_t address) {
    struct code_address code;
    struct binary *binary = address_space_find(space, address, &code);
    return (struct function){image_of(binary) ? binary : NULL, code.address};
}

void call_sites_find(struct address_space *space, uint64_t function, struct return_addresses *found) {
    const struct function callee = function_at(space, function);
    struct entrances entrances = {0};
    for (size_t i = 0; callee.binary && i < space->regions.count; i++) {
        const struct code_region *region = &space->regions.items[i];
        const uint64_t *returns =
            image_of(region->binary) ? returns_in(region->binary, callee, &entrances) : NULL;
        for (; returns && *returns; returns++)
            if (*returns + region->bias > region->start && *returns + region->bias <= region->end)
                (void)vec_push(&found->list, *returns + region->bias);
    }
    symbol_table_free(&entrances.names);
}

/* A function with a jump through a register may go anywhere. */
static enum call_verdict judge_jumps(struct address_space *space, uint64_t jumper, uint64_t function) {
    const struct function from = function_at(space, jumper);
    const struct elf_image *image = image_of(from.binary);
    const struct text code = image ? elf_image_at(image, from.start) : (struct text){0};
    enum call_verdict verdict = image ? CALL_LEADS_ELSEWHERE : CALL_MAY_LEAD_THERE;
    for (size_t at = 0; at + INSTRUCTION_BYTES <= MIN(code.length, MAX_JUMPER_BYTES);
         at += INSTRUCTION_BYTES) {
        int64_t distance;
        const enum branch_kind kind = instructions_aarch64_branch(code.data + at, &distance);
        if (kind != BRANCH_JUMP && kind != BRANCH_INDIRECT_JUMP)
            continue;
        if (start_of(from.binary, from.start + at) > from.start)
            break;
        const uint64_t target = from.start + at + (uint64_t)distance;
        if (kind == BRANCH_JUMP && jumper + (target - from.start) == function)
            return CALL_LEADS_THERE;
        if (kind == BRANCH_INDIRECT_JUMP || start_of(from.binary, target) != from.start)
            verdict = CALL_MAY_LEAD_THERE;
    }
    return verdict;
}

enum call_verdict call_sites_judge(struct address_space *space, uint64_t return_address, uint64_t function) {
    char call[INSTRUCTION_BYTES];
    int64_t distance;
    const uint64_t site = return_address - sizeof call;
    if (address_space_read_code(space, site, call, sizeof call) < sizeof call ||
        instructions_aarch64_branch(call, &distance) != BRANCH_CALL)
        return CALL_MAY_LEAD_THERE;
    const uint64_t target = site + (uint64_t)distance;
    if (target == function)
        return CALL_LEADS_THERE;
    const struct function stub = function_at(space, target), callee = function_at(space, function);
    const struct symbol *wanted = stub.binary ? binary_function_at(stub.binary, stub.start) : NULL;
    if (!wanted || !wanted->is_stub)
        return judge_jumps(space, target, function);
    const struct symbol *defined = callee.binary ? binary_function_at(callee.binary, callee.start) : NULL;
    return defined && is_same_name(defined->name, wanted->name) ? CALL_LEADS_THERE : CALL_MAY_LEAD_THERE;
}
