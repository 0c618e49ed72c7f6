/* The words of one thread's stack, from a copy or from the process. */
#ifndef SYMBOLS_STACK_READER_H
#define SYMBOLS_STACK_READER_H

#include "base/word.h"
#include "symbols/unwind.h"

#define STACK_WINDOW_BYTES 8192

struct stack_reader {
    struct address_space *space;
    struct stack_memory memory;
    uint64_t bottom; /* The stack pointer, where the copy begins. */
    bool missed;     /* A word above that was not to be had. */
    /* The part of a live stack that was read last. */
    uint64_t window_start;
    size_t window_bytes;
    char window[STACK_WINDOW_BYTES];
};

bool stack_reader_read_beyond_copy(struct stack_reader *stack, uint64_t address, uint64_t *word);

static inline bool stack_reader_read(struct stack_reader *stack, uint64_t address, uint64_t *word) {
    const uint64_t offset = address - stack->bottom;
    if (offset >= stack->memory.copy_bytes || stack->memory.copy_bytes - offset < sizeof *word)
        return stack_reader_read_beyond_copy(stack, address, word);
    *word = load_word((const char *)stack->memory.copy + offset);
    return true;
}

#endif
