/* A thread's stack: as it was copied, and as the addresses that unwinding finds in the copy. */
#ifndef CAPTURE_PROFILE_STACK_H
#define CAPTURE_PROFILE_STACK_H

#include "base/vec.h"
#include "capture/profile/writer.h"
#include "formats/perf/records.h"
#include "symbols/unwind.h"

#define STACK_MAX_FRAMES 2048

struct stack_copy {
    bool has_registers; /* A thread of the kernel has none. */
    struct registers registers;
    struct text memory;       /* From the stack pointer up. */
    struct perf_words kernel; /* perf's call chain in the kernel; may be empty. */
};

/* A zeroed one is empty. */
struct unwound_stack {
    VEC(struct code_address) frames; /* Innermost first. */
    bool truncated;
    uint32_t callsite; /* The last that it was given, or 0. */
};

/* Copies up to `capacity` bytes of the stack of a thread that is stopped or blocked. */
struct stack_copy stack_copy_of_thread(int32_t tid, struct registers registers, void *memory,
                                       size_t capacity);
/* Of a sample with the registers of registers_perf_mask. It points into the sample's record. */
struct stack_copy stack_copy_of_sample(const struct perf_sample *sample);
/* `space` may be NULL. */
void stack_unwind(struct unwound_stack *stack, const struct stack_copy *copy, struct symbols *symbols,
                  struct address_space *space);
/* The stack's call site, for one more sample. One that does not reach its root is marked and counted. */
uint32_t stack_write(struct unwound_stack *stack, struct profile_writer *writer);

#endif
