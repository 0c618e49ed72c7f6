#include "import/perf/stacks.h"

#include <inttypes.h>
#include <stdio.h>

#include "model/profile/naming.h"
#include "symbols/kernel_symbols.h"
#include "symbols/unwind.h"

#define KERNEL_PATH "[kernel.kallsyms]"
#define IN_KERNEL                                                                                            \
    UINT32_MAX /* For a code_address's binary. Which part of the kernel is worked out later.                 \
                */

void perf_stacks_free(struct perf_stacks *stacks) {
    for (size_t i = 0; i < stacks->spaces.count; i++)
        address_space_destroy(stacks->spaces.items[i]);
    vec_free(&stacks->spaces);
    vec_free(&stacks->kernel_parts);
    map_free(&stacks->space_ids);
    map_free(&stacks->frames);
    map_free(&stacks->callsites);
}

/* Where the process's space is kept. NULL after a failure. */
static struct address_space **space_slot(struct perf_stacks *stacks, int32_t pid) {
    uint32_t *index = map_slot(&stacks->space_ids, (uint64_t)pid, 0);
    if (index && *index == MAP_ABSENT && vec_push(&stacks->spaces, NULL))
        *index = (uint32_t)stacks->spaces.count - 1;
    return model_require(stacks->description->model, index && *index != MAP_ABSENT)
               ? &stacks->spaces.items[*index]
               : NULL;
}

static struct address_space *space_of(struct perf_stacks *stacks, int32_t pid) {
    struct model *model = stacks->description->model;
    struct address_space **slot = space_slot(stacks, pid);
    if (slot && !*slot && profile_symbols(model))
        model_require(model, (*slot = address_space_create(profile_symbols(model), pid, PROCESS_RECORDED)));
    return slot ? *slot : NULL;
}

void perf_stacks_start_process(struct perf_stacks *stacks, int32_t pid, int32_t parent_pid) {
    const struct address_space *parent = parent_pid > 0 ? space_of(stacks, parent_pid) : NULL;
    struct address_space *copy = parent ? address_space_copy(parent, pid) : NULL;
    struct address_space **slot = space_slot(stacks, pid);
    model_require(stacks->description->model, copy || !parent);
    address_space_destroy(slot ? *slot : copy);
    if (slot)
        *slot = copy;
}

static uint32_t build_id_of(const struct perf_stacks *stacks, const struct perf_mapping *mapping,
                            struct text path) {
    struct model *model = stacks->description->model;
    if (mapping->build_id.length)
        return perf_build_id_string(model, mapping->build_id);
    const uint32_t listed = map_get(&stacks->description->build_ids, model_string(model, path), 0);
    return listed == MAP_ABSENT ? STRING_NONE : listed;
}

/* The kernel's own path ends in a symbol, whose address stands in place of the file offset. That tells how
 * far the kernel has moved, if it is the running one after a reboot. Modules move each by its own distance.
 */
static void map_kernel_part(struct perf_stacks *stacks, const struct perf_mapping *mapping) {
    struct model *model = stacks->description->model;
    const bool is_module = !text_starts_with(mapping->path, TEXT(KERNEL_PATH));
    const uint32_t build_id = build_id_of(stacks, mapping, is_module ? mapping->path : TEXT(KERNEL_PATH));
    struct perf_kernel_part part = {mapping->start, mapping->start + MIN(mapping->bytes, ~mapping->start),
                                    is_module ? mapping->start : 0,
                                    model_string(model, is_module ? mapping->path : TEXT("[kernel]")),
                                    .is_running = is_module && stacks->same_boot};
    part.mapping = profile_mapping(model, part.name, build_id);
    if (!is_module && build_id && kernel_has_build_id(model_string_text(model, build_id)) &&
        profile_symbols(model)) {
        const uint64_t now =
            symbols_kernel_symbol(profile_symbols(model), mapping->path.data + sizeof KERNEL_PATH - 1);
        part.is_running = now && mapping->file_offset;
        part.bias = part.is_running ? mapping->file_offset - now : 0;
        stacks->same_boot = part.is_running && part.bias == 0;
    }
    model_require(model, vec_push(&stacks->kernel_parts, part));
}

void perf_stacks_map(struct perf_stacks *stacks, const struct perf_record *record) {
    struct model *model = stacks->description->model;
    const struct perf_mapping *mapping = &record->mapping;
    const unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    if (mode == PERF_RECORD_MISC_KERNEL)
        map_kernel_part(stacks, mapping);
    struct address_space *space =
        mapping->executable && mode != PERF_RECORD_MISC_KERNEL && mode < PERF_RECORD_MISC_GUEST_KERNEL
            ? space_of(stacks, record->pid)
            : NULL;
    if (!space)
        return;
    char build_id[64];
    const struct text id = model_string_text(model, build_id_of(stacks, mapping, mapping->path));
    snprintf(build_id, sizeof build_id, "%.*s", (int)id.length, id.length ? id.data : "");
    model_require(model, address_space_map(
                             space, &(struct code_mapping){mapping->start, mapping->start + mapping->bytes,
                                                           mapping->file_offset, mapping->path.data,
                                                           mapping->inode, id.length ? build_id : NULL}));
}

static uint32_t kernel_frame(struct perf_stacks *stacks, uint64_t address) {
    struct model *model = stacks->description->model;
    struct perf_kernel_part part = {.name = model_string(model, TEXT("[kernel]")), .mapping = NO_ROW};
    for (size_t i = 0; i < stacks->kernel_parts.count; i++)
        if (stacks->kernel_parts.items[i].start <= address && address < stacks->kernel_parts.items[i].end)
            part = stacks->kernel_parts.items[i];
    struct profile_frame frame = {
        .mapping = part.mapping != NO_ROW ? part.mapping : profile_mapping(model, part.name, STRING_NONE),
        .rel_pc = (int64_t)(address - part.bias)};
    struct source_frame named[SOURCE_FRAMES_MAX];
    struct symbols *symbols = part.is_running ? profile_symbols(model) : NULL;
    if (symbols &&
        symbols_describe(symbols,
                         symbols_kernel_address(symbols, stacks->same_boot ? address : address - part.bias),
                         named) &&
        named[0].has_symbol)
        frame.name = model_string(model, named[0].function);
    else
        frame.name = profile_address_name(model, model_string_text(model, part.name), address - part.bias);
    return profile_frame(model, &frame);
}

static uint32_t frame_of(struct perf_stacks *stacks, struct code_address code) {
    struct model *model = stacks->description->model;
    const uint64_t binary = (uint64_t)code.binary << 32 | code.version;
    uint32_t frame = map_get(&stacks->frames, code.address, binary);
    if (frame == MAP_ABSENT) {
        frame = code.binary == IN_KERNEL ? kernel_frame(stacks, code.address)
                                         : profile_frame_of_code(model, code);
        model_require(model, map_put(&stacks->frames, code.address, binary, frame));
    }
    return frame;
}

static uint32_t callsite_of(struct perf_stacks *stacks, uint32_t caller, struct code_address code) {
    const uint64_t context = (uint64_t)caller << 32 | code.binary;
    uint32_t callsite = code.version ? MAP_ABSENT : map_get(&stacks->callsites, code.address, context);
    if (callsite != MAP_ABSENT)
        return callsite;
    callsite = profile_callsite(stacks->description->model, caller, frame_of(stacks, code));
    if (!code.version)
        model_require(stacks->description->model,
                      map_put(&stacks->callsites, code.address, context, callsite));
    return callsite;
}

static struct code_address locate(struct address_space *space, uint64_t context, uint64_t address) {
    if (context == (uint64_t)PERF_CONTEXT_USER)
        return address_space_locate(space, address);
    return (struct code_address){context == (uint64_t)PERF_CONTEXT_KERNEL ? IN_KERNEL : BINARY_UNKNOWN, 0,
                                 address};
}

static uint64_t context_of_sample(const struct perf_record *record) {
    const unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    return (uint64_t)(mode == PERF_RECORD_MISC_KERNEL ? PERF_CONTEXT_KERNEL
                      : mode == PERF_RECORD_MISC_USER || mode == PERF_RECORD_MISC_CPUMODE_UNKNOWN
                          ? PERF_CONTEXT_USER
                          : PERF_CONTEXT_GUEST);
}

/* All but the first address of each context are return addresses, which lie one byte past their calls. */
static size_t read_callchain(struct perf_stacks *stacks, struct address_space *space,
                             const struct perf_record *record, bool *has_user) {
    uint64_t context = context_of_sample(record);
    size_t count = 0;
    bool is_first = true;
    for (size_t i = 0; i < record->sample.callchain.count && count < PERF_MAX_FRAMES; i++) {
        const uint64_t address = perf_word_at(record->sample.callchain, i);
        const bool is_marker = address >= (uint64_t)PERF_CONTEXT_MAX;
        if (is_marker)
            context = address;
        else
            stacks->stack[count++] = locate(space, context, address - (!is_first && address));
        *has_user |= !is_marker && context == (uint64_t)PERF_CONTEXT_USER;
        is_first = is_marker;
    }
    return count;
}

static size_t unwind_copy(struct perf_stacks *stacks, struct address_space *space,
                          const struct perf_counter *counter, const struct perf_sample *sample,
                          size_t count) {
    struct model *model = stacks->description->model;
    const struct text name = model_string_text(model, stacks->description->machine);
    const bool is_arm = text_equal(name, TEXT("aarch64")) || text_equal(name, TEXT("arm64"));
    if (sample->registers_abi != PERF_SAMPLE_REGS_ABI_64 ||
        (name.length && !is_arm && !text_equal(name, TEXT("x86_64")))) {
        model_count(model, STAT_perf_stack_cut, 1);
        return 0;
    }
    const enum machine machine = is_arm ? MACHINE_AARCH64 : name.length ? MACHINE_X86_64 : MACHINE_NATIVE;
    const struct registers registers =
        registers_of_perf(machine, counter->layout.sample_regs_user, sample->registers.data);
    const struct unwind_result result = unwind_stack(
        space, &registers, (struct stack_memory){sample->stack.data, sample->stack.length, false},
        stacks->stack + count, PERF_MAX_FRAMES - count);
    model_count(model, STAT_perf_stack_cut, result.end != UNWIND_ROOT);
    return result.count;
}

uint32_t perf_stacks_callsite(struct perf_stacks *stacks, const struct perf_counter *counter,
                              const struct perf_record *record) {
    struct address_space *space = space_of(stacks, record->pid);
    bool has_user = false;
    if (!space)
        return NO_ROW;
    size_t count = read_callchain(stacks, space, record, &has_user);
    const bool has_ip = counter->layout.sample_type & PERF_SAMPLE_IP;
    if (count == 0 && has_ip && context_of_sample(record) != (uint64_t)PERF_CONTEXT_USER)
        stacks->stack[count++] = locate(space, context_of_sample(record), record->sample.ip);
    if (!has_user && record->sample.registers.count && counter->layout.sample_type & PERF_SAMPLE_STACK_USER)
        count += unwind_copy(stacks, space, counter, &record->sample, count);
    if (count == 0 && has_ip)
        stacks->stack[count++] = address_space_locate(space, record->sample.ip);
    uint32_t callsite = NO_ROW;
    while (count > 0)
        callsite = callsite_of(stacks, callsite, stacks->stack[--count]);
    return callsite;
}
