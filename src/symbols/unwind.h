/* Follows a thread's stack from its registers to its first function, with no need of frame pointers. */
#ifndef SYMBOLS_UNWIND_H
#define SYMBOLS_UNWIND_H

#include "symbols/address_space.h"
#include "symbols/machine.h"

/* Where the words of the stack come from. */
struct stack_memory {
    const void *copy; /* What lay from the stack pointer up; may be NULL. */
    size_t copy_bytes;
    /* Beyond the copy, read the process itself. That is only true to the registers while the thread is
     * stopped or blocked. */
    bool read_live;
};

enum unwind_end {
    UNWIND_ROOT,         /* The last frame is the thread's first function. */
    UNWIND_OUT_OF_STACK, /* The stack goes on beyond the memory that was given. */
    UNWIND_TOO_DEEP,     /* There are more frames than there was room for. */
    UNWIND_UNMAPPED,     /* It led to an address at which no code is known: the space may be out of date. */
    UNWIND_LOST          /* The last frame has neither unwinding rules nor a frame pointer. */
};

struct unwind_result {
    size_t count;
    enum unwind_end end;
    uint64_t stack_top; /* How far up the stack was followed: from sp to here is what a copy has to hold. */
};

/* Fills `frames`, innermost first. A caller's address is that of the last byte of its call instruction, so
 * that it has the call's line. Only the stack pointer and the pc are required: a frame pointer that is not
 * given is recovered from the stack when a frame needs it. */
struct unwind_result unwind_stack(struct address_space *space, const struct registers *registers,
                                  struct stack_memory memory, struct code_address *frames, size_t capacity);

#endif
