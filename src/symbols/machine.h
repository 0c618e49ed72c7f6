/* The processors whose stacks can be unwound, and their registers. Either can be unwound on the other. */
#ifndef SYMBOLS_MACHINE_H
#define SYMBOLS_MACHINE_H

#include <stdbool.h>
#include <stdint.h>

enum machine {
    MACHINE_X86_64,
    MACHINE_AARCH64
};

#ifdef __aarch64__
#define MACHINE_NATIVE MACHINE_AARCH64
#else
#define MACHINE_NATIVE MACHINE_X86_64
#endif

/* Registers go by their DWARF numbers. On x86-64 those are rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp, r8 to r15
 * and the return address; on AArch64, x0 to x30 and sp. */
#define REGISTER_COUNT 32

struct registers {
    enum machine machine;
    uint32_t known; /* A bit for each of `values`. */
    uint64_t pc;
    uint64_t values[REGISTER_COUNT];
};

static inline unsigned machine_stack_pointer(enum machine machine) {
    return machine == MACHINE_X86_64 ? 7 : 31;
}

static inline unsigned machine_frame_pointer(enum machine machine) {
    return machine == MACHINE_X86_64 ? 6 : 29;
}

static inline unsigned machine_return_address(enum machine machine) {
    return machine == MACHINE_X86_64 ? 16 : 30;
}

static inline bool registers_have(const struct registers *registers, unsigned number) {
    return number < REGISTER_COUNT && registers->known >> number & 1;
}

static inline void registers_set(struct registers *registers, unsigned number, uint64_t value) {
    registers->values[number] = value;
    registers->known |= 1U << number;
}

/* All that /proc/PID/syscall tells of a blocked thread. */
struct registers registers_of_sp_and_pc(enum machine machine, uint64_t sp, uint64_t pc);
/* The registers that unwinding uses, as a mask for perf_event_attr's sample_regs_user. */
uint64_t registers_perf_mask(enum machine machine);
/* From a perf sample: `values` has 8 bytes, not aligned, for each bit of `mask`. */
struct registers registers_of_perf(enum machine machine, uint64_t mask, const void *values);
/* From a struct user_regs_struct, which PTRACE_GETREGSET gives for NT_PRSTATUS. */
struct registers registers_of_ptrace(enum machine machine, const void *user_regs);

#endif
