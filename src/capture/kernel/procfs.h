/* What /proc and the CPU clocks say of a process. Each call fails once the process is gone. */
#ifndef CAPTURE_KERNEL_PROCFS_H
#define CAPTURE_KERNEL_PROCFS_H

#include "base/text.h"

#define COMM_BYTES 16

struct procfs_status {
    int32_t pid, parent_pid;
    char comm[COMM_BYTES];
};

bool procfs_status(int32_t tid, struct procfs_status *status);
bool procfs_memory(int32_t pid, int64_t *resident_bytes, int64_t *mapped_bytes);
bool procfs_cpu_time(int32_t pid, int64_t *used_ns);
/* Takes an open /proc/PID/stat. A process that only waits to be reaped has ended. */
bool procfs_process_has_ended(int stat_fd);
/* Whether this process sees the pids that tracefs reports: it does not in most containers. */
bool procfs_has_host_pids(void);

#endif
