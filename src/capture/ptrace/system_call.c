/* syscall(2) has each machine's registers. */
#include "capture/ptrace/system_call.h"

#include <elf.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

static bool get_registers(int32_t tid, struct user_regs_struct *registers) {
    struct iovec view = {registers, sizeof *registers};
    return ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &view) == 0 && view.iov_len == sizeof *registers;
}

static bool set_registers(int32_t tid, struct user_regs_struct registers) {
    return ptrace(PTRACE_SETREGSET, tid, NT_PRSTATUS, &(struct iovec){&registers, sizeof registers}) == 0;
}

/* ptrace reads even code that may only be executed. An aligned word lies within one page. */
bool system_call_instruction_is_at(int32_t tid, uint64_t address) {
    const uint64_t word = (uint64_t)ptrace(PTRACE_PEEKTEXT, tid, address & ~(uint64_t)7, NULL);
    const uint64_t mask = (UINT64_C(1) << 8 * SYSTEM_CALL_INSTRUCTION_BYTES) - 1;
    return (word >> address % 8 * 8 & mask) == SYSTEM_CALL_INSTRUCTION;
}

#ifdef __x86_64__

bool system_call_read(int32_t tid, struct system_call *call) {
    struct user_regs_struct raw;
    if (!get_registers(tid, &raw))
        return false;
    *call = (struct system_call){.number = raw.orig_rax,
                                 .args = {raw.rdi, raw.rsi, raw.rdx, raw.r10, raw.r8, raw.r9},
                                 .result = (int64_t)raw.rax,
                                 .sp = raw.rsp,
                                 .pc = raw.rip,
                                 .others = raw};
    return true;
}

/* The instruction leaves its return address in rcx, which int 0x80, with its other numbers, does not. */
bool system_call_is_returning(int32_t tid, const struct system_call *call) {
    (void)tid;
    return (int64_t)call->number >= 0 && call->others.rcx == call->pc;
}

bool system_call_recover_arguments(int32_t tid, struct system_call *call) {
    (void)tid, (void)call;
    return true;
}

static bool set_call(int32_t tid, const struct system_call *call, uint64_t rax, uint64_t rip) {
    struct user_regs_struct raw = call->others;
    raw.orig_rax = call->number;
    raw.rdi = call->args[0];
    raw.rsi = call->args[1];
    raw.rdx = call->args[2];
    raw.r10 = call->args[3];
    raw.r8 = call->args[4];
    raw.r9 = call->args[5];
    raw.rax = rax;
    raw.rip = rip;
    return set_registers(tid, raw);
}

bool system_call_rewind(int32_t tid, const struct system_call *call) {
    return set_call(tid, call, call->number, call->pc - SYSTEM_CALL_INSTRUCTION_BYTES);
}

void system_call_enter(int32_t tid, const struct system_call *call) {
    (void)set_call(tid, call, (uint64_t)-ENOSYS, call->pc);
}

void system_call_return(int32_t tid, const struct system_call *call) {
    (void)set_call(tid, call, (uint64_t)call->result, call->pc);
}

#else

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "capture/profile/blocked.h"

#define NUMBER_REGISTER 8
#define NO_CALL (-1)

bool system_call_read(int32_t tid, struct system_call *call) {
    struct user_regs_struct raw;
    if (!get_registers(tid, &raw))
        return false;
    *call = (struct system_call){.number = raw.regs[NUMBER_REGISTER],
                                 .result = (int64_t)raw.regs[0],
                                 .sp = raw.sp,
                                 .pc = raw.pc,
                                 .others = raw};
    memcpy(call->args, raw.regs, sizeof call->args);
    return true;
}

bool system_call_is_returning(int32_t tid, const struct system_call *call) {
    return system_call_instruction_is_at(tid, call->pc - SYSTEM_CALL_INSTRUCTION_BYTES);
}

/* The kernel keeps the number of the call in progress apart from the registers. */
static bool set_number(int32_t tid, int number) {
    return ptrace(PTRACE_SETREGSET, tid, NT_ARM_SYSTEM_CALL, &(struct iovec){&number, sizeof number}) == 0;
}

/* /proc shows the copy while the thread has a call's number. This is only for kernels before 5.3: newer ones
 * may overwrite the copy when the number is set. */
static bool recover_from_proc(int32_t tid, struct system_call *call) {
    char path[64];
    struct blocked_call shown = {0};
    snprintf(path, sizeof path, "/proc/%d/syscall", (int)tid);
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    const bool is_shown = set_number(tid, (int)call->number) && blocked_read_call(fd, &shown) == LOOK_BLOCKED;
    (void)set_number(tid, NO_CALL);
    close(fd);
    call->args[0] = shown.args[0];
    return is_shown;
}

/* PTRACE_GET_SYSCALL_INFO gives the copy at a stop for seccomp. It knows the kind of stop only by the stop's
 * siginfo, which a tracer may replace and put back. */
bool system_call_recover_arguments(int32_t tid, struct system_call *call) {
    const siginfo_t seccomp = {.si_signo = SIGTRAP, .si_code = SIGTRAP | PTRACE_EVENT_SECCOMP << 8};
    siginfo_t real;
    struct __ptrace_syscall_info info = {0};
    if (ptrace(PTRACE_GETSIGINFO, tid, NULL, &real) != 0 ||
        ptrace(PTRACE_SETSIGINFO, tid, NULL, &seccomp) != 0)
        return false;
    const bool is_known = ptrace(PTRACE_GET_SYSCALL_INFO, tid, sizeof info, &info) > 0;
    (void)ptrace(PTRACE_SETSIGINFO, tid, NULL, &real);
    if (!is_known)
        return recover_from_proc(tid, call);
    call->args[0] = info.seccomp.args[0];
    return info.op == PTRACE_SYSCALL_INFO_SECCOMP;
}

static bool set_call(int32_t tid, const struct system_call *call, uint64_t x0, uint64_t pc) {
    struct user_regs_struct raw = call->others;
    memcpy(raw.regs, call->args, sizeof call->args);
    raw.regs[0] = x0;
    raw.regs[NUMBER_REGISTER] = call->number;
    raw.pc = pc;
    return set_registers(tid, raw);
}

/* With no call in progress, the kernel will not take the first argument for a result. */
bool system_call_rewind(int32_t tid, const struct system_call *call) {
    return set_number(tid, NO_CALL) &&
           set_call(tid, call, call->args[0], call->pc - SYSTEM_CALL_INSTRUCTION_BYTES);
}

void system_call_enter(int32_t tid, const struct system_call *call) {
    if (set_call(tid, call, call->args[0], call->pc))
        (void)set_number(tid, (int)call->number);
}

void system_call_return(int32_t tid, const struct system_call *call) {
    (void)set_call(tid, call, (uint64_t)call->result, call->pc);
}

#endif
