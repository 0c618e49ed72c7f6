/* Puts a siginfo_t into words. sigaction(2) lists the codes. */
#include "capture/profile/crash.h"

#include <stdio.h>

static const struct {
    int signal, code;
    const char *words;
} faults[] = {
    {SIGSEGV, SEGV_MAPERR, "address not mapped"},
    {SIGSEGV, SEGV_ACCERR, "access not permitted"},
    {SIGSEGV, SI_KERNEL, "invalid address or protected instruction"},
    {SIGBUS, BUS_ADRALN, "misaligned address"},
    {SIGBUS, BUS_ADRERR, "nothing behind the address, as past the end of a mapped file"},
    {SIGFPE, FPE_INTDIV, "integer division by zero"},
    {SIGFPE, FPE_INTOVF, "integer overflow"},
    {SIGFPE, FPE_FLTDIV, "floating-point division by zero"},
    {SIGFPE, FPE_FLTOVF, "floating-point overflow"},
    {SIGFPE, FPE_FLTINV, "invalid floating-point operation"},
    {SIGILL, ILL_ILLOPC, "illegal instruction"},
    {SIGILL, ILL_ILLOPN, "illegal instruction"},
    {SIGILL, ILL_PRVOPC, "privileged instruction"},
};

bool crash_is_fault(const struct crash_cause *cause) {
    const int signal = cause->signal;
    return cause->code > 0 && (signal == SIGSEGV || signal == SIGBUS || signal == SIGFPE || signal == SIGILL);
}

struct crash_cause crash_cause_of(const siginfo_t *info) {
    struct crash_cause cause = {.signal = info->si_signo, .code = info->si_code};
    if (crash_is_fault(&cause))
        cause.address = (uintptr_t)info->si_addr;
    else if (cause.code == SI_USER || cause.code == SI_TKILL || cause.code == SI_QUEUE)
        cause.sender_pid = info->si_pid;
    return cause;
}

uint32_t crash_cause_write(const struct crash_cause *cause, struct profile_writer *writer) {
    char name[16];
    const char *abbreviation = sigabbrev_np(cause->signal);
    if (abbreviation)
        snprintf(name, sizeof name, "SIG%s", abbreviation);
    else
        snprintf(name, sizeof name, "signal %d", cause->signal);
    struct profile_arg args[5] = {{"signal", PROFILE_ARG_INT, .number = (uint64_t)cause->signal},
                                  {"signal_name", PROFILE_ARG_STRING, .string = name}};
    size_t count = 2;
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        if (faults[i].signal == cause->signal && faults[i].code == cause->code)
            args[count++] = (struct profile_arg){"cause", PROFILE_ARG_STRING, .string = faults[i].words};
    if (crash_is_fault(cause) && cause->code != SI_KERNEL) /* The processor gives no address for those. */
        args[count++] = (struct profile_arg){"address", PROFILE_ARG_POINTER, .number = cause->address};
    if (cause->sender_pid)
        args[count++] =
            (struct profile_arg){"sender_pid", PROFILE_ARG_INT, .number = (uint64_t)cause->sender_pid};
    return profile_writer_args(writer, args, count);
}
