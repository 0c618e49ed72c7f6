/* The kernel's orders of registers, turned into DWARF's. */
#include "symbols/machine.h"

#include "base/word.h"

#define PC 62      /* In the tables below: the program counter, */
#define SKIPPED 63 /* and a register that unwinding has no use for. */

/* By enum perf_event_x86_regs: ax, bx, cx, dx, si, di, bp, sp, ip, flags, six segments, r8 to r15. */
static const uint8_t x86_64_of_perf[] = {0,  3,       2,       1,       4,       5,       6,       7,
                                         PC, SKIPPED, SKIPPED, SKIPPED, SKIPPED, SKIPPED, SKIPPED, SKIPPED,
                                         8,  9,       10,      11,      12,      13,      14,      15};
#define X86_64_PERF_MASK 0xff01ffU /* Those of them that are not skipped. */
/* By struct user_regs_struct: r15 to r12, bp, bx, r11 to r8, ax, cx, dx, si, di, orig_ax, ip, cs, flags, sp.
 */
static const uint8_t x86_64_of_ptrace[] = {15, 14, 13, 12, 6, 3,       11, 10,      9,       8,
                                           0,  2,  1,  4,  5, SKIPPED, PC, SKIPPED, SKIPPED, 7};

/* perf and ptrace agree: x0 to x30, sp, pc. */
#define AARCH64_WORDS 33

static unsigned aarch64_number(unsigned index) {
    return index < REGISTER_COUNT ? index : index == REGISTER_COUNT ? PC : SKIPPED;
}

static unsigned number_of_perf(enum machine machine, unsigned index) {
    if (machine == MACHINE_AARCH64)
        return aarch64_number(index);
    return index < COUNT_OF(x86_64_of_perf) ? x86_64_of_perf[index] : SKIPPED;
}

static void store(struct registers *registers, unsigned number, const char *word) {
    if (number == PC)
        registers->pc = load_word(word);
    else if (number != SKIPPED)
        registers_set(registers, number, load_word(word));
}

struct registers registers_of_sp_and_pc(enum machine machine, uint64_t sp, uint64_t pc) {
    struct registers registers = {.machine = machine, .pc = pc};
    registers_set(&registers, machine_stack_pointer(machine), sp);
    return registers;
}

uint64_t registers_perf_mask(enum machine machine) {
    return machine == MACHINE_AARCH64 ? (UINT64_C(1) << AARCH64_WORDS) - 1 : X86_64_PERF_MASK;
}

struct registers registers_of_perf(enum machine machine, uint64_t mask, const void *values) {
    struct registers registers = {.machine = machine};
    for (const char *word = values; mask; mask &= mask - 1, word += 8)
        store(&registers, number_of_perf(machine, (unsigned)__builtin_ctzll(mask)), word);
    return registers;
}

struct registers registers_of_ptrace(enum machine machine, const void *user_regs) {
    struct registers registers = {.machine = machine};
    const bool is_x86 = machine == MACHINE_X86_64;
    for (unsigned index = 0; index < (is_x86 ? COUNT_OF(x86_64_of_ptrace) : AARCH64_WORDS); index++)
        store(&registers, is_x86 ? x86_64_of_ptrace[index] : aarch64_number(index),
              (const char *)user_regs + (size_t)index * 8);
    return registers;
}
