/* The kernel's side of this is do_signal and rt_sigreturn, in its arch/arm64/kernel/signal.c. */
#include "capture/ptrace/handler_watch.h"

#if KERNEL_REMEMBERS_CALLS

void handler_watch_begin(struct handler_watch *watch, int32_t tid) {
    (void)watch, (void)tid;
}

void handler_watch_step(struct handler_watch *watch, int32_t tid) {
    (void)watch, (void)tid;
}

bool handler_watch_explains(struct handler_watch *watch, int32_t tid, const struct system_call *call) {
    (void)watch, (void)tid, (void)call;
    return false;
}

#else

#include <stddef.h>
#include <string.h>
#include <sys/syscall.h>

#include "symbols/process_files.h"

#define MAX_CALLS_IN_HANDLER 256
/* At a stop for a system call this register reads 0 on entry, and 1 on exit. */
#define DIRECTION_REGISTER 7
/* A signal frame takes 4.6 kB, and more with wide vector registers. */
#define MIN_FRAME_BYTES 4096
#define MAX_FRAME_BYTES 16384

/* The kernel makes these again by itself, so only a handler makes them fail. Most signals come during one. */
static bool restarts_by_itself(uint64_t number) {
    return number == SYS_futex || number == SYS_ppoll || number == SYS_pselect6 || number == SYS_nanosleep ||
           number == SYS_clock_nanosleep || number == SYS_restart_syscall || number == SYS_wait4 ||
           number == SYS_waitid || number == SYS_rt_sigsuspend;
}

/* A call that the kernel has rewound may yet fail, if the handler lacks SA_RESTART. */
static bool may_look_broken(int32_t tid, const struct system_call *call) {
    return !restarts_by_itself(call->number) &&
           (system_call_instruction_is_at(tid, call->pc) ||
            ((call->result == -EINTR || call->result > 0) && system_call_is_returning(tid, call)));
}

void handler_watch_begin(struct handler_watch *watch, int32_t tid) {
    struct system_call call;
    if (watch->handlers > 0)
        watch->handlers++;
    else if (system_call_read(tid, &call) && may_look_broken(tid, &call))
        *watch = (struct handler_watch){
            .handlers = 1, .calls_left = MAX_CALLS_IN_HANDLER, .broken_sp = call.sp, .has_seen_all = true};
}

void handler_watch_step(struct handler_watch *watch, int32_t tid) {
    struct system_call call;
    if (!handler_watch_is_on(watch) || !system_call_read(tid, &call) ||
        call.others.regs[DIRECTION_REGISTER] != 0)
        return;
    watch->has_returned = call.number == SYS_rt_sigreturn;
    if (watch->handlers == 0)
        return;
    if (watch->has_returned)
        watch->handlers--;
    else if (call.sp == watch->broken_sp)
        watch->handlers = 0;
    else if (--watch->calls_left == 0)
        *watch = (struct handler_watch){0};
}

/* A handler that has just returned has left its frame below the stack, with a copy of these very registers.
 */
static bool has_signal_frame(int32_t tid, const struct system_call *call) {
    char below[MAX_FRAME_BYTES];
    for (size_t bytes = sizeof below; bytes > MIN_FRAME_BYTES; bytes -= MIN_FRAME_BYTES / 4)
        if (process_read_memory(tid, call->sp - bytes, below, bytes) == bytes)
            return memmem(below, bytes, &call->others, offsetof(struct user_regs_struct, pstate)) != NULL;
    return false;
}

/* The tracer may have come in the middle of a handler. A frame may also be an old one, so it counts only
 * once.
 */
bool handler_watch_explains(struct handler_watch *watch, int32_t tid, const struct system_call *call) {
    if (restarts_by_itself(call->number))
        return true;
    if (!watch->has_seen_all)
        watch->has_returned = has_signal_frame(tid, call);
    watch->has_seen_all = true;
    return watch->has_returned;
}

#endif
