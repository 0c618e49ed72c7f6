/* Prints stacks, one to a line: how it was unwound, how that ended, and the frames from the root, all between
 * tabs. Each stack is unwound twice: from all "registers" and a copy of the stack, as perf gives them; and as
 * for a "blocked" thread, from the stack pointer and the pc alone.
 *
 *   stack_tool trap CMD…           at each SIGTRAP of the command, and at a SIGSEGV, with source lines
 *   stack_tool step CMD…           at each instruction between its first two SIGTRAPs
 *   stack_tool dumps BINARY        for each dump on standard input (see subjects/aarch64.c)
 *   stack_tool names BINARY        the frames of each address on standard input, with source lines
 *
 * SYMBOLS names a folder of debug files. */
#include <elf.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/map.h"
#include "symbols/unwind.h"

#define MAX_FRAMES 1024
#define COPY_BYTES (256 << 10)

static struct symbols *symbols;
static char stack_copy[COPY_BYTES];

static void print_frames(struct code_address code, bool with_lines) {
    struct source_frame frames[SOURCE_FRAMES_MAX];
    const size_t count = symbols_describe(symbols, code, frames);
    for (size_t i = 0; i < count; i++) {
        printf("\t%.*s", (int)frames[i].function.length, frames[i].function.data);
        if (with_lines && frames[i].file.data)
            printf(" at %.*s:%u", (int)frames[i].file.length, frames[i].file.data, frames[i].line);
    }
}

static void print_stack(struct address_space *space, const char *way, const struct registers *registers,
                        struct stack_memory memory, bool with_lines) {
    static const char *const ends[] = {"root", "out of stack", "too deep", "unmapped", "lost"};
    struct code_address frames[MAX_FRAMES];
    const struct unwind_result result = unwind_stack(space, registers, memory, frames, MAX_FRAMES);
    printf("%s\t%s", way, ends[result.end]);
    for (size_t i = result.count; i-- > 0;)
        print_frames(frames[i], with_lines);
    putchar('\n');
}

static void print_both_ways(struct address_space *space, const struct registers *registers, size_t copied,
                            bool is_live, bool with_lines) {
    const struct stack_memory copy = {stack_copy, copied, false}, live = {.read_live = true};
    const uint64_t sp = registers->values[machine_stack_pointer(registers->machine)];
    const struct registers few = registers_of_sp_and_pc(registers->machine, sp, registers->pc);
    print_stack(space, "registers", registers, copy, with_lines);
    print_stack(space, "blocked", &few, is_live ? live : copy, with_lines);
}

/* A step that has been printed is passed over. The vDSO reads the clock again until it gets through between
 * two ticks, which on a slow machine it otherwise never would. */
static bool is_new_step(uint64_t pc, uint64_t sp) {
    static struct map seen;
    return map_get(&seen, pc, sp) == MAP_ABSENT && map_put(&seen, pc, sp, 0);
}

static void print_stopped(struct address_space *space, pid_t pid, bool is_step) {
    uint64_t raw[64];
    struct iovec view = {raw, sizeof raw};
    ptrace(PTRACE_GETREGSET, pid, NT_PRSTATUS, &view);
    const struct registers registers = registers_of_ptrace(MACHINE_NATIVE, raw);
    const uint64_t sp = registers.values[machine_stack_pointer(MACHINE_NATIVE)];
    if (!is_step || is_new_step(registers.pc, sp))
        print_both_ways(space, &registers, address_space_read(space, sp, stack_copy, COPY_BYTES), true,
                        !is_step);
}

static int follow(char **command, bool stepping) {
    const pid_t pid = fork();
    if (pid == 0) {
        if (ptrace(PTRACE_TRACEME, 0, 0, 0) != 0)
            _exit(77);
        execvp(command[0], command);
        _exit(127);
    }
    struct address_space *space = address_space_create(symbols, pid, PROCESS_LIVE);
    int status = 0, traps = -1; /* The first comes with the exec. */
    while (waitpid(pid, &status, 0) == pid && WIFSTOPPED(status)) {
        siginfo_t info;
        ptrace(PTRACE_GETSIGINFO, pid, 0, &info);
        const bool is_trap = info.si_signo == SIGTRAP,
                   is_step = is_trap && info.si_code != SI_TKILL && traps == 1 && stepping;
        traps += is_trap && !is_step;
        if (!is_step && (traps > 0 || !is_trap))
            address_space_refresh(space);
        if (stepping ? is_step : is_trap ? traps > 0 : info.si_signo == SIGSEGV)
            print_stopped(space, pid, stepping);
        ptrace(stepping && traps == 1 ? PTRACE_SINGLESTEP : PTRACE_CONT, pid, 0,
               is_trap ? 0L : (long)info.si_signo);
    }
    address_space_destroy(space);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 0;
}

static struct address_space *space_with(const char *binary, uint64_t start, uint64_t file_offset) {
    struct address_space *space = address_space_create(symbols, 1, PROCESS_RECORDED);
    struct stat status;
    address_space_map(space, &(struct code_mapping){start, start + (1U << 28), file_offset, binary,
                                                    .inode = stat(binary, &status) == 0 ? status.st_ino : 0});
    return space;
}

static void print_dumps(const char *binary) {
    struct {
        uint64_t code_start, stack_bytes, registers[33];
    } dump;
    while (fread(&dump, sizeof dump, 1, stdin) == 1 &&
           fread(stack_copy, MIN(dump.stack_bytes, COPY_BYTES), 1, stdin) == 1) {
        struct address_space *space = space_with(binary, dump.code_start, 0);
        const struct registers registers = registers_of_ptrace(MACHINE_AARCH64, dump.registers);
        print_both_ways(space, &registers, dump.stack_bytes, false, false);
        address_space_destroy(space);
    }
}

static void print_names(const char *binary) {
    struct address_space *space = space_with(binary, UINT64_C(1) << 32, 0);
    struct code_address code = address_space_locate(space, UINT64_C(1) << 32);
    while (scanf("%" SCNx64, &code.address) == 1) {
        printf("%" PRIx64, code.address);
        print_frames(code, true);
        putchar('\n');
    }
    address_space_destroy(space);
}

int main(int count, char **words) {
    int status = 0;
    if (count < 3 || !(symbols = symbols_create(getenv("SYMBOLS"))))
        return 2;
    if (strcmp(words[1], "dumps") == 0)
        print_dumps(words[2]);
    else if (strcmp(words[1], "names") == 0)
        print_names(words[2]);
    else
        status = follow(words + 2, strcmp(words[1], "step") == 0);
    symbols_destroy(symbols);
    return status;
}
