/* Reads the files that proc(5) describes. */
#include "capture/kernel/procfs.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "ring/system.h"

/* The kernel gives its first pid namespace this inode number. */
#define HOST_PID_NAMESPACE 0xeffffffcU

static bool read_of_task(int32_t tid, const char *name, char *text, size_t capacity) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", (int)tid, name);
    return system_read_file(path, text, capacity);
}

static int32_t number_after(const char *text, const char *label) {
    const char *found = strstr(text, label);
    return found ? (int32_t)strtol(found + strlen(label), NULL, 10) : 0;
}

bool procfs_status(int32_t tid, struct procfs_status *status) {
    char text[512];
    if (!read_of_task(tid, "status", text, sizeof text) ||
        !read_of_task(tid, "comm", status->comm, COMM_BYTES))
        return false;
    status->comm[strcspn(status->comm, "\n")] = '\0';
    status->pid = number_after(text, "\nTgid:");
    status->parent_pid = number_after(text, "\nPPid:");
    return status->pid > 0;
}

bool procfs_memory(int32_t pid, int64_t *resident_bytes, int64_t *mapped_bytes) {
    char text[128], *rest;
    if (!read_of_task(pid, "statm", text, sizeof text))
        return false;
    const long page_bytes = sysconf(_SC_PAGESIZE);
    *mapped_bytes = strtoll(text, &rest, 10) * page_bytes;
    *resident_bytes = strtoll(rest, NULL, 10) * page_bytes;
    return *mapped_bytes > 0;
}

bool procfs_cpu_time(int32_t pid, int64_t *used_ns) {
    clockid_t clock;
    struct timespec used;
    if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &used) != 0)
        return false;
    *used_ns = (int64_t)used.tv_sec * NS_PER_S + used.tv_nsec;
    return true;
}

/* A field of a stat file, numbered as in proc(5), from 3. The name before those may hold anything. */
static const char *stat_field(const char *stat, int number) {
    const char *at = strrchr(stat, ')');
    for (int i = 2; at && i < number; i++)
        at = strchr(at + 1, ' ');
    return at ? at + 1 : "";
}

bool procfs_process_has_ended(int stat_fd) {
    char stat[512] = "";
    if (pread(stat_fd, stat, sizeof stat - 1, 0) <= 0)
        return true;
    /* The main thread is a zombie as soon as it exits, though others may go on. */
    return *stat_field(stat, 3) == 'Z' && strtol(stat_field(stat, 20), NULL, 10) <= 1;
}

bool procfs_has_host_pids(void) {
    struct stat info;
    return stat("/proc/self/ns/pid", &info) != 0 || info.st_ino == HOST_PID_NAMESPACE;
}
