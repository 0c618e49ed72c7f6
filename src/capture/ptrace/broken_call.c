/* On x86-64 a call's number is in orig_rax, its arguments in rdi, rsi, rdx, r10, r8 and r9, and its result in
 * rax. signal(7) lists the calls that a stop makes fail. */
#include "capture/ptrace/broken_call.h"

#ifdef __x86_64__

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <sys/xattr.h>

#include "ring/system.h"
#include "symbols/process_files.h"

/* The kernel's own result for "call again, unless a handler runs first: then fail with EINTR". */
#define RESTART_UNLESS_HANDLED (-514)
#define SYSCALL_INSTRUCTION_BYTES 2
#define RED_ZONE_BYTES 128
#define CODE_SEGMENT_64 0x33
/* Of /dev/zero and /dev/urandom, which fill a read of any length. */
#define MEMORY_DEVICES 1
/* The kernel cuts every transfer to this. */
#define MAX_TRANSFER_BYTES 0x7ffff000U

static void set_registers(int32_t tid, const struct user_regs_struct *registers) {
    (void)ptrace(PTRACE_SETREGS, tid, NULL, registers);
}

static bool stat_descriptor(int32_t tid, uint64_t fd, struct stat *status) {
    char link[64];
    snprintf(link, sizeof link, "/proc/%d/fd/%d", (int)tid, (int)fd);
    return stat(link, status) == 0;
}

/* A stop does not cut short a write to a file, so there a short count has another cause. */
static bool is_stream(int32_t tid, uint64_t fd) {
    struct stat status;
    return stat_descriptor(tid, fd, &status) && !S_ISREG(status.st_mode);
}

static bool is_endless(int32_t tid, uint64_t fd) {
    struct stat status;
    return stat_descriptor(tid, fd, &status) && S_ISCHR(status.st_mode) &&
           major(status.st_rdev) == MEMORY_DEVICES;
}

/* Other sockets keep messages apart, so there a short one is whole. The kernel names the protocol in an
 * attribute. */
static bool is_stream_socket(int32_t tid, uint64_t fd) {
    char link[64], protocol[32] = "";
    snprintf(link, sizeof link, "/proc/%d/fd/%d", (int)tid, (int)fd);
    (void)getxattr(link, "system.sockprotoname", protocol, sizeof protocol - 1);
    return strncmp(protocol, "TCP", 3) == 0 || strcmp(protocol, "UNIX-STREAM") == 0;
}

/* Makes `rest` a plain call for what is left of the piece that the transfer has reached. */
static bool plan_piece(struct broken_call *call, int32_t tid, uint64_t pieces, uint64_t count, long plain) {
    struct iovec vector[IOV_MAX];
    uint64_t done = call->broken.rax;
    count = process_read_memory(tid, pieces, vector, MIN(count, IOV_MAX) * sizeof *vector) / sizeof *vector;
    for (size_t i = 0; i < count; done -= vector[i++].iov_len) {
        if (done >= vector[i].iov_len)
            continue;
        call->rest.orig_rax = (uint64_t)plain;
        call->rest.rsi = (uintptr_t)vector[i].iov_base + done;
        call->wanted = call->rest.rdx = vector[i].iov_len - done;
        return is_stream(tid, call->broken.rdi);
    }
    return false;
}

static bool plan_message(struct broken_call *call, int32_t tid) {
    struct msghdr message;
    call->rest.r10 = call->broken.rdx;
    call->rest.r8 = call->rest.r9 = 0;
    return process_read_memory(tid, call->broken.rsi, &message, sizeof message) == sizeof message &&
           plan_piece(call, tid, (uintptr_t)message.msg_iov, message.msg_iovlen, SYS_sendto);
}

/* `buffer` may be NULL. */
static bool plan_remainder(struct broken_call *call, unsigned long long *buffer, unsigned long long *bytes) {
    const uint64_t done = call->broken.rax, all = MIN(*bytes, MAX_TRANSFER_BYTES);
    if (buffer)
        *buffer += done;
    call->wanted = *bytes = all - done;
    return done < all;
}

static bool plan_transfer(struct broken_call *call, int32_t tid) {
    struct user_regs_struct *rest = &call->rest;
    *rest = call->broken;
    if ((int64_t)call->broken.rax <= 0 || call->broken.rax >= MAX_TRANSFER_BYTES)
        return false;
    switch (rest->orig_rax) {
    case SYS_write:
    case SYS_sendto:
        return plan_remainder(call, &rest->rsi, &rest->rdx) && is_stream(tid, rest->rdi);
    case SYS_read:
    case SYS_pread64:
        return plan_remainder(call, &rest->rsi, &rest->rdx) && is_endless(tid, rest->rdi);
    case SYS_recvfrom:
        return (rest->r10 & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL &&
               plan_remainder(call, &rest->rsi, &rest->rdx) && is_stream_socket(tid, rest->rdi);
    case SYS_getrandom:
        return plan_remainder(call, &rest->rdi, &rest->rsi);
    case SYS_sendfile:
        return plan_remainder(call, NULL, &rest->r10);
    case SYS_writev:
        return plan_piece(call, tid, rest->rsi, rest->rdx, SYS_write);
    case SYS_sendmsg:
        return plan_message(call, tid);
    default:
        return false;
    }
}

/* The program's own timeout is left as it is: the shorter one goes below its stack. */
static bool shorten_timespec(int32_t tid, uint64_t sp, unsigned long long *pointer, int64_t waited_ns) {
    struct timespec timeout;
    if (!*pointer || process_read_memory(tid, *pointer, &timeout, sizeof timeout) != sizeof timeout ||
        timeout.tv_sec < 0 || timeout.tv_sec > INT32_MAX)
        return false;
    const int64_t left_ns = MAX(timeout.tv_sec * NS_PER_S + timeout.tv_nsec - waited_ns, 0);
    *pointer = (sp - RED_ZONE_BYTES - sizeof timeout) & ~(uint64_t)7;
    return ptrace(PTRACE_POKEDATA, tid, *pointer, left_ns / NS_PER_S) == 0 &&
           ptrace(PTRACE_POKEDATA, tid, *pointer + sizeof timeout.tv_sec, left_ns % NS_PER_S) == 0;
}

/* Otherwise a stream of ignored signals would put the timeout off for ever. */
static bool plan_shorter_wait(struct broken_call *call, int32_t tid, int64_t slept_ns) {
    struct user_regs_struct *rest = &call->rest;
    const int64_t now_ns = system_now_ns();
    if (!call->is_broken_again)
        call->began_ns = now_ns - slept_ns;
    const int64_t waited_ns = now_ns - call->began_ns;
    *rest = call->broken;
    call->wanted = 0;
    if (waited_ns == 0)
        return false;
    switch (rest->orig_rax) {
    case SYS_epoll_wait:
    case SYS_epoll_pwait:
        rest->r10 = (uint64_t)MAX((int)rest->r10 - waited_ns / NS_PER_MS, 0);
        return (int)call->broken.r10 > 0;
    case SYS_rt_sigtimedwait:
        return shorten_timespec(tid, rest->rsp, &rest->rdx, waited_ns);
    case SYS_semtimedop:
    case SYS_epoll_pwait2:
        return shorten_timespec(tid, rest->rsp, &rest->r10, waited_ns);
    case SYS_io_getevents:
        return shorten_timespec(tid, rest->rsp, &rest->r8, waited_ns);
    default:
        return false;
    }
}

static void rewind_call(struct broken_call *call, int32_t tid) {
    struct user_regs_struct before = call->broken;
    before.rip -= SYSCALL_INSTRUCTION_BYTES;
    before.rax = before.orig_rax;
    set_registers(tid, &before);
    call->stage = MENDING_REWOUND;
}

/* False unless the thread is returning from a call that may be made again. The instruction leaves its return
 * address in rcx. A descriptor is closed even if close fails. */
static bool read_call(struct broken_call *call, int32_t tid) {
    struct user_regs_struct *broken = &call->broken;
    return ptrace(PTRACE_GETREGS, tid, NULL, broken) == 0 && (int64_t)broken->orig_rax >= 0 &&
           broken->cs == CODE_SEGMENT_64 && broken->rcx == broken->rip && broken->orig_rax != SYS_close;
}

void broken_call_begin(struct broken_call *call, int32_t tid, int64_t slept_ns) {
    struct user_regs_struct *broken = &call->broken;
    if (!read_call(call, tid))
        return;
    const bool failed = (int64_t)broken->rax == -EINTR;
    if (failed)
        broken->rax = (uint64_t)RESTART_UNLESS_HANDLED;
    if ((int64_t)broken->rax == RESTART_UNLESS_HANDLED ? plan_shorter_wait(call, tid, slept_ns)
                                                       : plan_transfer(call, tid))
        rewind_call(call, tid);
    else if (failed)
        set_registers(tid, broken);
}

void broken_call_step(struct broken_call *call, int32_t tid) {
    struct user_regs_struct now;
    if (call->stage == MENDING_NONE || ptrace(PTRACE_GETREGS, tid, NULL, &now) != 0)
        return;
    if (call->stage == MENDING_REWOUND) {
        call->rest.rax = now.rax;
        set_registers(tid, &call->rest);
        call->stage = MENDING_INSIDE;
        return;
    }
    call->stage = MENDING_NONE;
    call->is_broken_again = !call->wanted && (int64_t)now.rax == -EINTR;
    if (!call->wanted)
        call->broken.rax = now.rax;
    else if ((int64_t)now.rax > 0)
        call->broken.rax += now.rax;
    if (call->wanted && now.rax == call->wanted && plan_transfer(call, tid))
        rewind_call(call, tid);
    else
        set_registers(tid, &call->broken);
}

void broken_call_cancel(struct broken_call *call, int32_t tid) {
    if (call->stage == MENDING_REWOUND)
        set_registers(tid, &call->broken);
    call->is_broken_again |= call->stage == MENDING_REWOUND && !call->wanted;
    call->stage = MENDING_NONE;
}

void broken_call_abandon(struct broken_call *call, int32_t tid) {
    broken_call_cancel(call, tid);
    if (read_call(call, tid) && (int64_t)call->broken.rax == -EINTR)
        rewind_call(call, tid);
    call->stage = MENDING_NONE;
}

#else

void broken_call_begin(struct broken_call *call, int32_t tid, int64_t slept_ns) {
    (void)call, (void)tid, (void)slept_ns;
}

void broken_call_step(struct broken_call *call, int32_t tid) {
    (void)call, (void)tid;
}

void broken_call_cancel(struct broken_call *call, int32_t tid) {
    (void)call, (void)tid;
}

void broken_call_abandon(struct broken_call *call, int32_t tid) {
    (void)call, (void)tid;
}

#endif
