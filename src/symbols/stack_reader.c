#include "symbols/stack_reader.h"

static bool window_holds(const struct stack_reader *stack, uint64_t address) {
    const uint64_t offset = address - stack->window_start;
    return offset < stack->window_bytes && stack->window_bytes - offset >= sizeof(uint64_t);
}

bool stack_reader_read_beyond_copy(struct stack_reader *stack, uint64_t address, uint64_t *word) {
    if (stack->memory.read_live && !window_holds(stack, address)) {
        /* A frame's saved registers are read in no particular order, so the window starts a little lower. */
        stack->window_start = address & ~UINT64_C(511);
        stack->window_bytes =
            address_space_read(stack->space, stack->window_start, stack->window, sizeof stack->window);
    }
    if (!window_holds(stack, address)) {
        stack->missed = true;
        return false;
    }
    *word = load_word(stack->window + (address - stack->window_start));
    return true;
}
