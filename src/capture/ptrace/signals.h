/* What a signal will do to a traced thread that has stopped to take it, and the record of a fatal one. */
#ifndef CAPTURE_PTRACE_SIGNALS_H
#define CAPTURE_PTRACE_SIGNALS_H

#include "capture/profile/followed.h"

enum signal_effect {
    SIGNAL_IGNORED,
    SIGNAL_HANDLED,
    SIGNAL_STOPS,
    SIGNAL_KILLS,
    SIGNAL_KILLS_UNTRACED /* A fault in the first process of a pid namespace, which a tracer keeps alive. */
};

/* A fault that went to a handler. Many handlers print a message and then raise the signal again. */
struct handled_fault {
    int32_t pid, tid;
    int64_t ts;
    struct crash_cause cause;
    struct registers registers;
};

bool tracee_registers(int32_t tid, struct registers *registers);
/* Records a crash if the signal kills, and a fault in *last if that is handled. */
enum signal_effect signal_examine(struct followed *followed, struct handled_fault *last, int32_t pid,
                                  int32_t tid, int signal);
/* For the one signal that no tracer is asked about: call it when the main thread stops to exit. */
void signal_record_kill(struct followed *followed, int32_t pid);

#endif
