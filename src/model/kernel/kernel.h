/* What the kernel saw, whichever format carried it: switches, wake-ups, the lives of threads, markers.
 *
 * Calls may come in any order of time. They are only queued: model_end_file applies them in time order, and
 * that is when a tid comes to mean a thread, so a tid that is used again gives a new one. Threads and
 * processes that the importer made itself are adopted, and keep the names that it gave them. */
#ifndef MODEL_KERNEL_KERNEL_H
#define MODEL_KERNEL_KERNEL_H

#include "model/model.h"

/* An event on a higher CPU is counted and skipped. CPU_UNKNOWN suits all but switches and CPU counters. */
#define CPU_UNKNOWN ((uint32_t)0xffffff)
#define PID_UNKNOWN (-1)
#define PRIORITY_UNKNOWN INT32_MIN
/* Stands for whichever thread the event's CPU was running, if that is known. */
#define REF_CURRENT 0

/* A ref is how an event refers to a thread: its tid, and what else the event says of it. pid may be
 * PID_UNKNOWN, and `comm`, a string id, STRING_NONE. Tid 0 is the idle thread. Equal arguments give the same
 * ref, for as long as the file lasts, so importers may cache it. */
uint32_t kernel_ref(struct model *model, int64_t tid, int64_t pid, uint32_t comm);
/* The same for a name that was looked up at another time: it only serves a thread that has none. */
uint32_t kernel_ref_guessed(struct model *model, int64_t tid, int64_t pid, uint32_t comm);

/* A ref for a thread that the file will name only later, if at all. Until it is settled to be the same as
 * another ref, it is the idle thread. */
uint32_t kernel_ref_unsettled(struct model *model);
void kernel_ref_settle(struct model *model, uint32_t unsettled, uint32_t ref);

/* When and where an event happened, and the thread that was running. */
struct kernel_site {
    int64_t ts;
    uint32_t cpu, ref;
};

/* ---- The scheduler ---- */

/* The state in which a thread left a CPU: from its letters ("R+", "S", "D", "X"), or from the kernel's
 * bits. What the bits mean depends on the kernel's version, which is guessed unless it is given. */
#define END_STATE_UNKNOWN 0
uint32_t kernel_state_of_text(struct model *model, struct text letters);
uint32_t kernel_state_of_bits(int64_t bits);
/* `release` is as uname gives it: "5.10.43-android12". It may come at any point of the file. */
void kernel_set_release(struct model *model, struct text release);

/* site.ref leaves the CPU, and `next` takes it. */
void kernel_switch(struct model *model, struct kernel_site site, uint32_t end_state, uint32_t next,
                   int32_t next_priority);
/* Half a switch, from a source that follows only some threads: site.ref takes the CPU, or leaves it. */
void kernel_switch_in(struct model *model, struct kernel_site site);
void kernel_switch_out(struct model *model, struct kernel_site site, bool preempted);

enum wake_kind {
    WAKE_WAKING,   /* sched_waking or sched_wakeup_new: site.ref is the waker. */
    WAKE_WAKEUP,   /* sched_wakeup: the same, and ignored if a sched_waking came before it. */
    WAKE_NO_WAKER, /* The format does not say who did it. */
    /* One of these may be added to those. */
    WAKE_IN_INTERRUPT = 4,   /* An interrupt did it, while site.ref was running. */
    WAKE_CONTEXT_UNKNOWN = 8 /* The format does not say whether one did. */
};
void kernel_wake(struct model *model, struct kernel_site site, enum wake_kind kind, uint32_t woken);

/* Events of this CPU (of all, for CPU_UNKNOWN) are missing before ts, back to its previous event.
 * count is 0 when unknown. */
void kernel_lost(struct model *model, int64_t ts, uint32_t cpu, int64_t count);

/* This CPU's events before ts were overwritten, so until then any thread may have run there unseen. What the
 * other CPUs ran is kept, but no wait is claimed for that time. Begins and ends that lie in it may have lost
 * their partners, so they are counted and skipped. */
void kernel_overwritten_until(struct model *model, int64_t ts, uint32_t cpu);
/* For formats whose own rule is stricter: switches and wake-ups before ts, on any CPU, are skipped too. */
void kernel_valid_from(struct model *model, int64_t ts);

/* Why site.ref's latest sleep began, as sched_blocked_reason tells when it ends. `function` is a string id.
 */
enum io_wait {
    IO_WAIT_UNKNOWN,
    IO_WAIT_NO,
    IO_WAIT_YES
};
struct blocked_reason {
    uint32_t function;
    enum io_wait io_wait;
};
void kernel_blocked_reason(struct model *model, struct kernel_site site, struct blocked_reason reason);

/* For kernels that report each change of a thread's state instead of switches: site.ref is now in `state`,
 * which is "Running", "Created" or Linux's letters. To run, it needs a CPU. */
void kernel_state_change(struct model *model, struct kernel_site site, struct text state, int32_t priority);

/* For formats that state a thread's time instead of its switches: a row of thread_state. `state` is
 * "Running" or the kernel's letters, and dur is -1 if the state never ended. "Running" with a CPU is a row
 * of sched too. */
void kernel_thread_state(struct model *model, uint32_t utid, int64_t ts, int64_t dur, struct text state,
                         uint32_t cpu, struct blocked_reason reason);

/* ---- Threads and processes ---- */

enum fork_kind {
    FORK_PROCESS,
    FORK_THREAD,
    FORK_UNKNOWN /* The child's pid tells, if any event gives it. */
};
/* site.ref makes `child`. task_newtask and sched_process_fork may both report one fork. */
void kernel_fork(struct model *model, struct kernel_site site, enum fork_kind kind, uint32_t child);
/* site.ref runs a new program, whose name it and its process take; `name` may be STRING_NONE.
 * old_tid is the tid that it had before, which differs if it was not the main thread. */
void kernel_exec(struct model *model, struct kernel_site site, int64_t old_tid, uint32_t name);
/* site.ref takes the name, a string id. */
void kernel_rename(struct model *model, struct kernel_site site, uint32_t name);
/* site.ref has begun to exit; it may still run for a while. */
void kernel_exit(struct model *model, struct kernel_site site);
/* site.ref is gone, and its tid is free: sched_process_free. */
void kernel_free(struct model *model, struct kernel_site site);
/* Says that a thread which the importer made was alive at ts, which tells it from others with its tid.
 * Call it after the file's last kernel event. */
void kernel_claim(struct model *model, int64_t ts, uint32_t utid);
/* What a list of processes said at ts: `ref` exists, with its pid and comm. It does not stretch the trace.
 * For a main thread, process_name (or STRING_NONE) and parent_pid (or PID_UNKNOWN) describe its process. */
void kernel_describe(struct model *model, int64_t ts, uint32_t ref, uint32_t process_name,
                     int64_t parent_pid);
/* More that such a list says of the ref's process. cmdline is a string id, and uid may be UID_UNKNOWN. */
#define UID_UNKNOWN UINT32_MAX
void kernel_describe_command(struct model *model, int64_t ts, uint32_t ref, uint32_t cmdline, uint32_t uid);

/* ---- What a profiler adds ---- */

/* A sample of site.ref, whose other members are as in struct profile_sample. */
void kernel_sample(struct model *model, struct kernel_site site, uint32_t type, uint32_t callsite,
                   int64_t weight, uint32_t args);
/* From ts on, the ref's process has this command line: a string id, or STRING_NONE if it is not known. A
 * process that has one, or whose parent has, also gets a slice for its life. */
void kernel_command_line(struct model *model, int64_t ts, uint32_t ref, uint32_t command_line);
/* The ref's thread and process began at ts, though no fork says so. */
void kernel_process_start(struct model *model, int64_t ts, uint32_t ref);
/* The ref's process, which had its pid at ts, ended with this status, as a shell gives it. */
void kernel_exit_status(struct model *model, int64_t ts, uint32_t ref, uint32_t status);

/* ---- Counters ---- */

/* The tracks "cpufreq" and "cpuidle" of a CPU. A state of 4294967295 means that it left idle. */
void kernel_frequency(struct model *model, int64_t ts, uint32_t cpu, int64_t khz);
void kernel_idle(struct model *model, int64_t ts, uint32_t cpu, int64_t state);
/* A counter's value for the ref's process (OWNER_PROCESS) or thread (OWNER_THREAD). name and unit are string
 * ids. */
void kernel_counter(struct model *model, int64_t ts, uint32_t ref, enum track_owner owner, uint32_t name,
                    uint32_t unit, int64_t value);

/* ---- Markers and other events ---- */

/* Text that site.ref wrote to trace_marker. atrace's "B|pid|name" and its kin become slices and counters,
 * and other text a "print" event. A newline at the end is ignored. */
void kernel_marker(struct model *model, struct kernel_site site, struct text text);
/* A row of ftrace_event. name is a string id, and args a set whose keys are the fields' bare names. */
void kernel_event(struct model *model, struct kernel_site site, uint32_t name, uint32_t args);
/* A row of android_logs. tag and message are string ids. */
void kernel_log(struct model *model, int64_t ts, uint32_t ref, int32_t priority, uint32_t tag,
                uint32_t message);
/* Whether a tracepoint's field of this name holds the address of a kernel function. */
bool kernel_field_is_function(struct text name);
/* A row of ftrace_event, and whatever else a tracepoint of this name stands for: binder's transactions, the
 * typed markers of drivers, or the reason for a sleep. Fields may be named as in the kernel's format or as it
 * prints them. */
void kernel_tracepoint(struct model *model, struct kernel_site site, uint32_t name, const struct arg *fields,
                       size_t count);

/* ---- Calls of kernel functions, from the function_graph tracer ---- */

/* site.ref enters or leaves a function, with `depth` traced calls around it. `name` is a string id, which a
 * return may leave STRING_NONE. dur is how long the call took by the tracer's own count, or -1 if unknown. It
 * is kept exactly, and times that were rounded down are moved up as far as needed for the calls to nest. */
void kernel_call(struct model *model, struct kernel_site site, uint32_t depth, uint32_t name);
void kernel_return(struct model *model, struct kernel_site site, uint32_t depth, uint32_t name, int64_t dur);

/* ---- For the model itself ---- */

/* Applies the file's events. Its shift must be known, and its slices not yet paired. */
void kernel_end_file(struct model *model);
void kernel_destroy(struct model *model);

#endif
