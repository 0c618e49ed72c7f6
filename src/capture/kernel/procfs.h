/* What /proc and the CPU clocks say of a process. Each call fails once the process is gone. */
#ifndef CAPTURE_KERNEL_PROCFS_H
#define CAPTURE_KERNEL_PROCFS_H

#include "base/text.h"
#include "base/vec.h"

#define COMM_BYTES 16

struct procfs_status {
    int32_t pid, parent_pid;
    char comm[COMM_BYTES];
};

bool procfs_status(int32_t tid, struct procfs_status *status);
bool procfs_cpu_time(int32_t pid, int64_t *used_ns);
/* Takes an open /proc/PID/stat. A process that only waits to be reaped has ended. */
bool procfs_process_has_ended(int stat_fd);

struct id_list {
    VEC(int32_t) ids;
};

/* These two replace what the list holds. Children are those that the one thread has made. */
void procfs_list_threads(int32_t pid, struct id_list *list);
void procfs_list_children(int32_t pid, int32_t tid, struct id_list *list);
/* Our id of the process's thread that it knows by this one, which differs in a container; 0 if it has none.
 */
int32_t procfs_find_thread(int32_t pid, int32_t own_tid);
bool procfs_thread_name(int32_t tid, char name[static COMM_BYTES]);
/* The letter that ps shows, or 0. */
char procfs_thread_state(int32_t tid);
bool procfs_is_traced(int32_t tid);
/* Whether it has run a new program since its fork. */
bool procfs_has_run_exec(int32_t pid);
/* The arguments with spaces between them, in `text`; empty if they cannot be read. */
struct text procfs_command_line(int32_t pid, char *text, size_t capacity);

/* Bit N - 1 stands for signal N. */
struct procfs_signals {
    uint64_t ignored, caught;
    bool is_init;    /* Its process is the first of a pid namespace, which no signal kills by default. */
    bool dumps_core; /* Any request to stop would cut the dump short. */
};

bool procfs_signals(int32_t tid, struct procfs_signals *signals);

/* Opens a file of a thread into *fd, unless that is open, and returns *fd. The next three take such files. */
int procfs_keep_open(int *fd, int32_t pid, int32_t tid, const char *name);

struct procfs_schedstat {
    int64_t run_ns, delay_ns; /* On a CPU, and waiting for one. */
    int64_t turns;            /* How often it has taken one. */
};

bool procfs_schedstat(int schedstat_fd, struct procfs_schedstat *stat);
bool procfs_memory(int statm_fd, int64_t *resident_bytes, int64_t *mapped_bytes);
/* The pages that are mapped other than for data, which change when code is loaded; 0 after a failure. */
int64_t procfs_code_pages(int statm_fd);

/* What to change if ptrace, or a file that takes the same right, is refused. */
const char *procfs_how_to_allow_ptrace(bool is_descendant);
/* Whether this process sees the pids that tracefs reports: it does not in most containers. */
bool procfs_has_host_pids(void);

#endif
