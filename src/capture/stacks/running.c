/* See running.h. */
#include "capture/stacks/running.h"

#include <sys/ptrace.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "capture/kernel/procfs.h"
#include "capture/ptrace/broken_call.h"
#include "capture/ptrace/signals.h"

#define SAMPLE_PERIOD_NS 500000
#define SYSCALL_STOP (SIGTRAP | 0x80)
#define STOP_PATIENCE_NS (2 * NS_PER_S)

bool running_watch(struct perf_events *events, int32_t tid) {
    const struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof attributes,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = SAMPLE_PERIOD_NS,
        .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .sample_regs_user = registers_perf_mask(MACHINE_NATIVE),
        .sample_stack_user = PERF_EVENTS_STACK_BYTES,
        .exclude_kernel = geteuid() != 0,
        .exclude_hv = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
    };
    return (events->buffers.count ? perf_events_add_thread(events, tid, NULL)
                                  : perf_events_open(events, &attributes, tid, NULL)) == WEFT_OK;
}

struct sample_visit {
    running_visitor *visit;
    void *context;
};

static void visit_sample(void *context, const struct perf_record *record) {
    const struct sample_visit *visit = context;
    if (record->type != PERF_RECORD_SAMPLE || record->sample.registers.count == 0)
        return;
    const struct stack_copy copy = stack_copy_of_sample(&record->sample);
    visit->visit(visit->context, record->tid, &copy);
}

void running_collect(struct perf_events *events, running_visitor *visit, void *context) {
    perf_events_read(events, system_now_ns(), visit_sample, &(struct sample_visit){visit, context});
}

/* The code of the thread's next stop, as ptrace(2) has it; 0 if it has ended or takes too long. It only
 * peeks: the thread may be the launcher's own child, whose exit status is for another thread to take. */
static int await_stop(int32_t tid) {
    for (const int64_t until_ns = system_now_ns() + STOP_PATIENCE_NS; system_now_ns() < until_ns;
         usleep(20)) {
        siginfo_t info = {0};
        if (waitid(P_PID, (id_t)tid, &info, WEXITED | WSTOPPED | WNOHANG | WNOWAIT | __WALL) != 0)
            return 0;
        if (info.si_pid != 0)
            return info.si_code == CLD_TRAPPED ? info.si_status : 0;
    }
    return 0;
}

/* Returns the stop that the thread is left in. A transfer that is still not done by the end of the patience
 * is cut short after all. */
static int finish_call(int32_t tid, int stop) {
    struct broken_call call = {0};
    broken_call_begin(&call, tid, 0);
    while (call.stage != MENDING_NONE && ptrace(PTRACE_SYSCALL, tid, NULL, NULL) == 0) {
        stop = await_stop(tid);
        if (stop == 0 && ptrace(PTRACE_INTERRUPT, tid, NULL, NULL) == 0)
            stop = await_stop(tid);
        if (stop == SYSCALL_STOP)
            broken_call_step(&call, tid);
        else
            broken_call_cancel(&call, tid);
    }
    return stop;
}

void running_stop_briefly(int32_t tid, void *memory, size_t capacity, running_visitor *visit, void *context) {
    struct procfs_signals signals;
    if (procfs_signals(tid, &signals) && signals.dumps_core)
        return;
    if (ptrace(PTRACE_SEIZE, tid, NULL, PTRACE_O_TRACESYSGOOD) != 0)
        return;
    int stop = ptrace(PTRACE_INTERRUPT, tid, NULL, NULL) == 0 ? await_stop(tid) : 0;
    struct registers registers;
    struct stack_copy copy = {0};
    if (stop && tracee_registers(tid, &registers))
        copy = stack_copy_of_thread(tid, registers, memory, capacity);
    if (stop == (PTRACE_EVENT_STOP << 8 | SIGTRAP))
        stop = finish_call(tid, stop);
    const bool is_signal = stop >> 8 == 0 && stop != SYSCALL_STOP;
    (void)ptrace(PTRACE_DETACH, tid, NULL, (long)(is_signal ? stop : 0));
    if (copy.has_registers)
        visit(context, tid, &copy);
}
