/* Writes its own registers and stack to standard output, for a machine of another kind to unwind: where its
 * code starts, the size of the stack, x0 to x30, sp, pc, and the stack. Link it statically. */
#define _GNU_SOURCE
#include <alloca.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <ucontext.h>
#include <unistd.h>

#include "subject.h"

extern char __executable_start[];
static char *stack_top;

static void dump(int number, siginfo_t *info, void *context) {
    mcontext_t *registers = &((ucontext_t *)context)->uc_mcontext;
    const uint64_t header[] = {(uint64_t)__executable_start, (uint64_t)stack_top - registers->sp};
    (void)number;
    (void)info;
    if (write(1, header, sizeof header) < 0 || write(1, registers->regs, 33 * 8) < 0 ||
        write(1, (void *)registers->sp, header[1]) < 0)
        _exit(1);
    registers->pc += 4;
}

FUNCTION void leaf(void) {
    __asm__ volatile("brk #0");
}

FUNCTION int compare(const void *a, const void *b) {
    leaf();
    return *(const int *)a - *(const int *)b;
}

FUNCTION void with_alloca(size_t bytes) {
    int *volatile numbers = alloca(bytes);
    qsort(numbers, 2, sizeof *numbers, compare);
    KEEP_FRAME();
}

FUNCTION void handler(int number) {
    (void)number;
    leaf();
    KEEP_FRAME();
}

int main(int count, char **words) {
    stack_top = (char *)words;
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = dump, .sa_flags = SA_SIGINFO}, NULL);
    with_alloca(1000 + (size_t)count);
    signal(SIGUSR1, handler);
    raise(SIGUSR1);
    KEEP_FRAME();
    return 0;
}
