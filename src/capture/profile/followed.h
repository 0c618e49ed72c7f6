/* The threads and processes that are being profiled, as the sources share them. Whichever source sees the
 * forks, execs and exits reports them here, and that keeps the profiler informed. */
#ifndef CAPTURE_PROFILE_FOLLOWED_H
#define CAPTURE_PROFILE_FOLLOWED_H

#include "capture/id_table.h"
#include "capture/kernel/thread_table.h"
#include "capture/profile/profiler.h"
#include "capture/profile/stack_tap.h"

#define FD_NOT_OPEN (-1)

enum activity {
    ACTIVITY_UNKNOWN, /* Not blocked, but it has not been seen to take a CPU. */
    ACTIVITY_RUNNING,
    ACTIVITY_RUNNABLE,
    ACTIVITY_BLOCKED
};

/* Of a thread whose every switch is seen: see switch_times.h. */
struct switch_times {
    int64_t unsampled_ns; /* Time on a CPU that no sample stands for yet. */
    uint32_t cpu;
    bool is_assumed; /* It was taken to be blocked at the start, and no switch has been seen since. */
    bool was_tried;  /* In this sleep. */
    int64_t seen_ns; /* When the reading of this sleep's stack was over, or 0. */
    int64_t longest_seen_ns;

    /* For wake_times.h. */
    bool knows_delay;           /* The next is up to date. */
    int64_t explained_delay_ns; /* How much of its time waiting for a CPU is accounted for. */
    bool is_settling;           /* The next two are set. */
    int64_t unexplained_delay_ns, room_ns;
};

struct ended_sleep {
    int32_t tid;
    int64_t start_ns, seen_ns, end_ns; /* seen_ns is 0 if it was not. */
    bool is_held;                      /* It was a stop for the tracer. */
};

struct tracer_hold {
    int32_t tid;
    int64_t ts;
};

/* Of a thread whose clocks are polled: see polled_times.h. */
struct polled_times {
    int64_t run_ns, delay_ns, turns; /* As they were last read: see struct procfs_schedstat. */
    int64_t sampled_run_ns;          /* How much of run_ns samples stand for. */
    int64_t origin_ns;               /* The time less its clocks is how long it has slept, unaccounted. */
    int64_t runnable_ns;
    int64_t looked_ns, active_ns, next_look_ns;
    int64_t named_ns;
    int64_t interrupted_ns; /* When it was asked to stop for a sample, or 0. */
    bool is_estimate;       /* The present sleep stands for unseen ones too. */
};

struct followed_thread {
    int32_t pid, tid;
    enum activity activity;
    int64_t since_ns;
    int64_t last_sleep_ns, woken_ns; /* The length of the sleep before that, and its end. */
    bool is_announced;               /* The present sleep has been written as an open one. */
    int syscall_fd, schedstat_fd;
    union {
        struct switch_times switches;
        struct polled_times polled;
    };
};

struct followed_process {
    size_t threads;
    bool is_waiting; /* It is the launcher's child, and has not become the command yet. */
    bool is_traced;  /* The ptrace source describes it. */
    bool has_mappings;
    int64_t mappings_ns, code_pages; /* When its mappings were last read, and what was mapped then. */
    int statm_fd;
    uint64_t command_hash; /* Of the command line that was last recorded. */
};

struct followed {
    struct profiler *profiler;
    struct kernel_batch *batch;
    struct thread_table *known;
    struct id_table threads, processes;
    VEC(int32_t) to_sample; /* Threads that the ptrace source is to stop. */
    VEC(struct ended_sleep) ended;
    VEC(struct tracer_hold) holds;
    int64_t period_ns; /* Between samples on the CPU; 0 for none. */
    bool waits;
    bool writes_wakes;  /* The recording has switches, and no wake-ups from elsewhere. */
    bool sees_switches; /* Perf events report them, and the lives and mappings too. */
    bool sees_kernel;   /* The samples include time in the kernel. */
    uint64_t random;
    struct stack_tap tap;
    char stack[128 << 10];
};

static inline struct followed_thread *followed_thread(const struct followed *followed, int32_t tid) {
    return id_table_find(&followed->threads, tid);
}

static inline struct followed_process *followed_process(const struct followed *followed, int32_t pid) {
    return id_table_find(&followed->processes, pid);
}

/* Adds a thread, and its process, unless they are there. NULL when memory runs out. */
struct followed_thread *followed_add(struct followed *followed, int32_t pid, int32_t tid, int64_t ts);
/* The same for one that `parent_pid` has just made. */
struct followed_thread *followed_fork(struct followed *followed, int32_t parent_pid, int32_t pid, int32_t tid,
                                      int64_t ts);
/* The process runs a new program, and has only its main thread left. */
void followed_exec(struct followed *followed, int32_t pid, int64_t ts);
/* Forgets a thread, and with the last one its process. */
void followed_exit(struct followed *followed, int32_t pid, int32_t tid);
void followed_free(struct followed *followed);

/* Reads the process's command line, and records it or that it was missed. */
void followed_describe(struct followed *followed, int32_t pid, int64_t ts);
/* The same, but only if it can be read and is a new one. */
void followed_describe_if_changed(struct followed *followed, int32_t pid, int64_t ts);
/* Tells the profiler of the mappings of a thread's process, unless it is up to date. */
void followed_update_mappings(struct followed *followed, int32_t pid, int32_t tid, int64_t now_ns);
/* Has them read again when they are next needed. */
void followed_doubt_mappings(struct followed *followed);

enum thread_look followed_look(struct followed_thread *thread, struct blocked_call *call);
/* Gives the profiler the stack and the cause of that call. */
void followed_observe_blocked(struct followed *followed, const struct followed_thread *thread,
                              const struct blocked_call *call);
/* Writes the thread's present sleep, up to `until_ns`. */
void followed_observe_wait(struct followed *followed, struct followed_thread *thread, int64_t until_ns,
                           enum wait_sighting sighting);
/* A length of time that is `mean_ns` on average, so that looks keep in step with nothing. */
int64_t followed_jitter(struct followed *followed, int64_t mean_ns);

#endif
