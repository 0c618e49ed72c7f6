/* The tracer only looks: every signal is delivered as it came, so handlers, the exit status and the core dump
 * are the program's own. signal(7) has the default actions. */
#include "capture/ptrace/signals.h"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>

#include "capture/kernel/procfs.h"

/* A handler that raises its signal again has done so by then. */
#define HANDLER_MAX_NS (30 * NS_PER_S)
#define PAGE_BYTES 4096

bool tracee_registers(int32_t tid, struct registers *registers) {
    struct user_regs_struct raw;
    struct iovec view = {&raw, sizeof raw};
    if (ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &view) != 0 || view.iov_len != sizeof raw)
        return false;
    *registers = registers_of_ptrace(MACHINE_NATIVE, &raw);
    return true;
}

static enum signal_effect effect_of(int32_t tid, int signal, bool is_forced) {
    struct procfs_signals signals;
    const uint64_t bit = (uint64_t)1 << (signal - 1);
    if (!procfs_signals(tid, &signals) || signals.caught & bit)
        return SIGNAL_HANDLED;
    if (signals.ignored & bit || signal == SIGCHLD || signal == SIGCONT || signal == SIGURG ||
        signal == SIGWINCH)
        return SIGNAL_IGNORED;
    if (signals.is_init && signal != SIGSTOP)
        return is_forced ? SIGNAL_KILLS_UNTRACED : SIGNAL_IGNORED;
    if (signal == SIGSTOP || signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU)
        return SIGNAL_STOPS;
    return SIGNAL_KILLS;
}

/* After an overflow the stack pointer lies below the stack, whose first pages then cannot be read. */
static struct stack_copy copy_crashed_stack(struct followed *followed, const struct handled_fault *crash) {
    struct registers from = crash->registers;
    uint64_t *sp = &from.values[machine_stack_pointer(from.machine)];
    size_t gap = 0;
    struct stack_copy stack = stack_copy_of_thread(crash->tid, from, followed->stack, sizeof followed->stack);
    while (stack.memory.length == 0 && gap < sizeof followed->stack / 2) {
        const size_t step = PAGE_BYTES - *sp % PAGE_BYTES;
        memset(followed->stack + gap, 0, step);
        gap += step;
        *sp += step;
        stack = stack_copy_of_thread(crash->tid, from, followed->stack + gap, sizeof followed->stack - gap);
    }
    stack.registers = crash->registers;
    stack.memory = (struct text){followed->stack, gap + stack.memory.length};
    return stack;
}

static void record_crash(struct followed *followed, const struct handled_fault *crash) {
    struct followed_process *process = followed_process(followed, crash->pid);
    if (process) /* perf's records of the last mappings may be yet to come. */
        process->has_mappings = false;
    followed_update_mappings(followed, crash->pid, crash->tid, crash->ts);
    const struct stack_copy stack = copy_crashed_stack(followed, crash);
    profiler_add(followed->profiler, &(struct observation){.kind = OBSERVED_CRASH,
                                                           .pid = crash->pid,
                                                           .tid = crash->tid,
                                                           .cpu = KERNEL_NO_CPU,
                                                           .ts = crash->ts,
                                                           .value = 1,
                                                           .stack = &stack,
                                                           .crash = crash->cause});
}

enum signal_effect signal_examine(struct followed *followed, struct handled_fault *last, int32_t pid,
                                  int32_t tid, int signal) {
    struct handled_fault now = {.pid = pid, .tid = tid, .ts = system_now_ns()};
    siginfo_t info;
    if (ptrace(PTRACE_GETSIGINFO, tid, NULL, &info) != 0)
        return effect_of(tid, signal, false);
    now.cause = crash_cause_of(&info);
    const bool is_fault = crash_is_fault(&now.cause);
    const bool is_trap = now.cause.code > 0 && (signal == SIGTRAP || signal == SIGSYS);
    const enum signal_effect effect = effect_of(tid, signal, is_fault || is_trap);
    const bool kills = effect == SIGNAL_KILLS || effect == SIGNAL_KILLS_UNTRACED;
    if ((!kills && !is_fault) || !tracee_registers(tid, &now.registers))
        return effect;
    const bool repeats = now.cause.sender_pid == pid && last->pid == pid && last->cause.signal == signal &&
                         now.ts - last->ts < HANDLER_MAX_NS;
    if (kills)
        record_crash(followed, repeats ? last : &now);
    else
        *last = now;
    return effect;
}

void signal_record_kill(struct followed *followed, int32_t pid) {
    struct handled_fault now = {.pid = pid, .tid = pid, .ts = system_now_ns(), .cause.signal = SIGKILL};
    if (tracee_registers(pid, &now.registers))
        record_crash(followed, &now);
}
