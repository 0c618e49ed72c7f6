/* signal(7) lists the calls that a stop makes fail. */
#include "capture/ptrace/broken_call.h"

#include <limits.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "ring/system.h"
#include "symbols/process_files.h"

/* A function may keep data this far below its stack pointer. */
#define RED_ZONE_BYTES 128
/* Of /dev/zero and /dev/urandom, which fill a read of any length. */
#define MEMORY_DEVICES 1

/* The kernel cuts every transfer to this. */
static uint64_t max_transfer_bytes(void) {
    return (uint64_t)INT_MAX + 1 - (uint64_t)sysconf(_SC_PAGESIZE);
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
    uint64_t done = (uint64_t)call->broken.result;
    count = process_read_memory(tid, pieces, vector, MIN(count, IOV_MAX) * sizeof *vector) / sizeof *vector;
    for (size_t i = 0; i < count; done -= vector[i++].iov_len) {
        if (done >= vector[i].iov_len)
            continue;
        call->rest.number = (uint64_t)plain;
        call->rest.args[1] = (uintptr_t)vector[i].iov_base + done;
        call->wanted = call->rest.args[2] = vector[i].iov_len - done;
        return is_stream(tid, call->broken.args[0]);
    }
    return false;
}

static bool plan_message(struct broken_call *call, int32_t tid) {
    struct msghdr message;
    call->rest.args[3] = call->broken.args[2];
    call->rest.args[4] = call->rest.args[5] = 0;
    return process_read_memory(tid, call->broken.args[1], &message, sizeof message) == sizeof message &&
           plan_piece(call, tid, (uintptr_t)message.msg_iov, message.msg_iovlen, SYS_sendto);
}

/* `buffer` may be NULL. */
static bool plan_remainder(struct broken_call *call, uint64_t *buffer, uint64_t *bytes) {
    const uint64_t done = (uint64_t)call->broken.result, all = MIN(*bytes, max_transfer_bytes());
    if (buffer)
        *buffer += done;
    call->wanted = *bytes = all - done;
    return done < all;
}

static bool plan_transfer(struct broken_call *call, int32_t tid) {
    uint64_t *args = call->rest.args;
    call->rest = call->broken;
    if (call->broken.result <= 0 || (uint64_t)call->broken.result >= max_transfer_bytes())
        return false;
    switch (call->broken.number) {
    case SYS_write:
    case SYS_sendto:
        return plan_remainder(call, &args[1], &args[2]) && is_stream(tid, args[0]);
    case SYS_read:
    case SYS_pread64:
        return plan_remainder(call, &args[1], &args[2]) && is_endless(tid, args[0]);
    case SYS_recvfrom:
        return (args[3] & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL &&
               plan_remainder(call, &args[1], &args[2]) && is_stream_socket(tid, args[0]);
    case SYS_getrandom:
        return plan_remainder(call, &args[0], &args[1]);
    case SYS_sendfile:
        return plan_remainder(call, NULL, &args[3]);
    case SYS_writev:
        return plan_piece(call, tid, args[1], args[2], SYS_write);
    case SYS_sendmsg:
        return plan_message(call, tid);
    default:
        return false;
    }
}

/* The program's own timeout is left as it is: the shorter one goes below its stack. */
static bool shorten_timespec(int32_t tid, uint64_t sp, uint64_t *pointer, int64_t waited_ns) {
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
    uint64_t *args = call->rest.args;
    const int64_t now_ns = system_now_ns();
    if (!call->is_broken_again)
        call->began_ns = now_ns - slept_ns;
    const int64_t waited_ns = now_ns - call->began_ns;
    call->rest = call->broken;
    call->wanted = 0;
    if (waited_ns == 0)
        return false;
    switch (call->broken.number) {
#ifdef SYS_epoll_wait
    case SYS_epoll_wait:
#endif
    case SYS_epoll_pwait:
        args[3] = (uint64_t)MAX((int)args[3] - waited_ns / NS_PER_MS, 0);
        return (int)call->broken.args[3] > 0;
    case SYS_rt_sigtimedwait:
        return shorten_timespec(tid, call->broken.sp, &args[2], waited_ns);
    case SYS_semtimedop:
    case SYS_epoll_pwait2:
        return shorten_timespec(tid, call->broken.sp, &args[3], waited_ns);
    case SYS_io_getevents:
        return shorten_timespec(tid, call->broken.sp, &args[4], waited_ns);
    default:
        return false;
    }
}

static void rewind_call(struct broken_call *call, int32_t tid, enum mending_stage stage) {
    if (system_call_rewind(tid, &call->broken))
        call->stage = stage;
}

static bool may_be_broken(int64_t result) {
    return result > 0 || result == -EINTR || (KERNEL_REMEMBERS_CALLS && result == SYSTEM_CALL_INTERRUPTED);
}

/* False unless the thread is returning from a call that may be made again. A descriptor is closed even if
 * close fails. */
static bool read_call(struct broken_call *call, int32_t tid) {
    struct system_call now;
    if (!system_call_read(tid, &now) || now.number == SYS_close || !may_be_broken(now.result) ||
        !system_call_is_returning(tid, &now) || handler_watch_explains(&call->watch, tid, &now))
        return false;
    if (call->has_changed_first_argument)
        now.args[0] = call->broken.args[0];
    else if (!system_call_recover_arguments(tid, &now))
        return false;
    call->broken = now;
    return true;
}

void broken_call_begin(struct broken_call *call, int32_t tid, int64_t slept_ns) {
    struct system_call *broken = &call->broken;
    if (!read_call(call, tid))
        return;
    const bool failed = broken->result == -EINTR;
    if (failed)
        broken->result = SYSTEM_CALL_INTERRUPTED;
    if (broken->result == SYSTEM_CALL_INTERRUPTED ? plan_shorter_wait(call, tid, slept_ns)
                                                  : plan_transfer(call, tid))
        rewind_call(call, tid, MENDING_REWOUND);
    else if (failed && KERNEL_REMEMBERS_CALLS)
        system_call_return(tid, broken);
    else if (failed)
        rewind_call(call, tid, MENDING_REWOUND_UNCHANGED);
}

static void finish_rest(struct broken_call *call, int32_t tid) {
    struct system_call now;
    call->stage = MENDING_NONE;
    if (!system_call_read(tid, &now))
        return;
    call->has_changed_first_argument = !KERNEL_REMEMBERS_CALLS && call->rest.args[0] != call->broken.args[0];
    call->is_broken_again = !call->wanted && now.result == -EINTR;
    if (!call->wanted)
        call->broken.result = now.result;
    else if (now.result > 0)
        call->broken.result += now.result;
    if (call->wanted && (uint64_t)now.result == call->wanted && plan_transfer(call, tid))
        rewind_call(call, tid, MENDING_REWOUND);
    else
        system_call_return(tid, &call->broken);
}

void broken_call_step(struct broken_call *call, int32_t tid) {
    handler_watch_step(&call->watch, tid);
    call->has_changed_first_argument = false;
    if (call->stage == MENDING_INSIDE) {
        finish_rest(call, tid);
    } else if (call->stage == MENDING_REWOUND) {
        system_call_enter(tid, &call->rest);
        call->stage = MENDING_INSIDE;
    } else {
        call->stage = MENDING_NONE;
    }
}

void broken_call_cancel(struct broken_call *call, int32_t tid) {
    if (call->stage == MENDING_REWOUND || call->stage == MENDING_REWOUND_UNCHANGED)
        system_call_return(tid, &call->broken);
    call->is_broken_again |= call->stage == MENDING_REWOUND && !call->wanted;
    call->stage = MENDING_NONE;
}

void broken_call_abandon(struct broken_call *call, int32_t tid) {
    broken_call_cancel(call, tid);
    if (read_call(call, tid) && call->broken.result == -EINTR)
        rewind_call(call, tid, MENDING_NONE);
}
