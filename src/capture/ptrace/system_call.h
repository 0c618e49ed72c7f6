/* The system call of a thread that ptrace has stopped, in the same terms on every machine. */
#ifndef CAPTURE_PTRACE_SYSTEM_CALL_H
#define CAPTURE_PTRACE_SYSTEM_CALL_H

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/user.h>

#ifdef __x86_64__
#define SYSTEM_CALL_INSTRUCTION 0x050f /* syscall */
#define SYSTEM_CALL_INSTRUCTION_BYTES 2
/* While a thread is stopped for a signal, the kernel still knows whether it was in a call. */
#define KERNEL_REMEMBERS_CALLS true
/* The kernel's own result for "call again, unless a handler runs first: then fail with EINTR". */
#define SYSTEM_CALL_INTERRUPTED (-514)
#else
#define SYSTEM_CALL_INSTRUCTION 0xd4000001 /* svc #0 */
#define SYSTEM_CALL_INSTRUCTION_BYTES 4
#define KERNEL_REMEMBERS_CALLS false
#define SYSTEM_CALL_INTERRUPTED (-EINTR)
#endif

struct system_call {
    uint64_t number, args[6];
    int64_t result;
    uint64_t sp, pc; /* The pc is that of the instruction after the call's. */
    struct user_regs_struct others;
};

/* Reads the registers as if they were a call's, whatever the thread is doing. False for a 32-bit program. */
bool system_call_read(int32_t tid, struct system_call *call);
bool system_call_instruction_is_at(int32_t tid, uint64_t address);
/* Whether the thread that was read is returning from its call. Where the kernel does not remember calls, it
 * may be returning there from a signal handler instead: see handler_watch.h. */
bool system_call_is_returning(int32_t tid, const struct system_call *call);
/* On AArch64 the result has taken the first argument's place. This fetches the kernel's copy. */
bool system_call_recover_arguments(int32_t tid, struct system_call *call);

/* Each of these sets all of the thread's registers. */
bool system_call_rewind(int32_t tid, const struct system_call *call); /* It is about to make the call. */
void system_call_enter(int32_t tid, const struct system_call *call);  /* For a stop at a call's entry. */
void system_call_return(int32_t tid, const struct system_call *call); /* It has made it, with that result. */

#endif
