/* Joins the kernel's frames, which perf has found already, to the program's. */
#include "capture/profile/stack.h"

#include "symbols/process_files.h"

struct stack_copy stack_copy_of_thread(int32_t tid, struct registers registers, void *memory,
                                       size_t capacity) {
    const uint64_t sp = registers.values[machine_stack_pointer(registers.machine)];
    return (struct stack_copy){.has_registers = true,
                               .registers = registers,
                               .memory = {memory, process_read_memory(tid, sp, memory, capacity)}};
}

struct stack_copy stack_copy_of_sample(const struct perf_sample *sample) {
    struct stack_copy copy = {.has_registers = sample->registers.count > 0, .kernel = sample->callchain};
    if (copy.has_registers)
        copy.registers =
            registers_of_perf(MACHINE_NATIVE, registers_perf_mask(MACHINE_NATIVE), sample->registers.data);
    if (sample->registers_abi ==
        PERF_SAMPLE_REGS_ABI_64) /* A 32-bit program keeps only its innermost frame. */
        copy.memory = sample->stack;
    return copy;
}

static size_t add_kernel_frames(struct code_address *frames, struct perf_words chain,
                                struct symbols *symbols) {
    size_t count = 0;
    for (size_t i = 0; i < chain.count && count < STACK_MAX_FRAMES / 2; i++) {
        const uint64_t address = perf_word_at(chain, i);
        if (address >= (uint64_t)PERF_CONTEXT_MAX)
            continue;
        frames[count] =
            symbols_kernel_address(symbols, address - (count > 0)); /* A caller's is past its call. */
        count++;
    }
    return count;
}

void stack_unwind(struct unwound_stack *stack, const struct stack_copy *copy, struct symbols *symbols,
                  struct address_space *space) {
    struct code_address frames[STACK_MAX_FRAMES];
    size_t count = add_kernel_frames(frames, copy->kernel, symbols);
    stack->truncated = count == 0;
    if (copy->has_registers && space) {
        const struct stack_memory memory = {copy->memory.data, copy->memory.length, false};
        const struct unwind_result user =
            unwind_stack(space, &copy->registers, memory, frames + count, STACK_MAX_FRAMES - count);
        /* In the middle of an exec or an exit there is no program, and so the kernel's frames are all. */
        const bool has_program =
            count == 0 || (memory.copy_bytes && user.count && frames[count].binary != BINARY_UNKNOWN);
        stack->truncated = has_program && user.end != UNWIND_ROOT;
        count += has_program ? user.count : 0;
    }
    stack->callsite = 0;
    stack->frames.count = vec_reserve(&stack->frames, count) ? count : 0;
    stack->truncated |= stack->frames.count == 0;
    if (stack->frames.count)
        memcpy(stack->frames.items, frames, count * sizeof *frames);
}

uint32_t stack_write(struct unwound_stack *stack, struct profile_writer *writer) {
    if (!stack->callsite || !profile_writer_has(writer, stack->callsite))
        stack->callsite = profile_writer_callsite(
            writer, stack->truncated ? profile_writer_label(writer, "[truncated]") : 0, stack->frames.items,
            stack->frames.count);
    profile_writer_count(writer, PROFILE_STACKS_TRUNCATED, stack->truncated);
    return stack->callsite;
}
