/* Reads the files that proc(5) describes. */
#include "capture/kernel/procfs.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "ring/system.h"

/* The kernel gives its first pid namespace this inode number. */
#define HOST_PID_NAMESPACE 0xeffffffcU
/* PF_FORKNOEXEC, among a thread's flags. */
#define FORKED_NO_EXEC 0x40U

static bool read_of_task(int32_t tid, const char *name, char *text, size_t capacity) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", (int)tid, name);
    return system_read_file(path, text, capacity);
}

static int32_t number_after(const char *text, const char *label) {
    const char *found = strstr(text, label);
    return found ? (int32_t)strtol(found + strlen(label), NULL, 10) : 0;
}

bool procfs_thread_name(int32_t tid, char name[static COMM_BYTES]) {
    if (!read_of_task(tid, "comm", name, COMM_BYTES))
        return false;
    name[strcspn(name, "\n")] = '\0';
    return true;
}

bool procfs_status(int32_t tid, struct procfs_status *status) {
    char text[512];
    if (!read_of_task(tid, "status", text, sizeof text) || !procfs_thread_name(tid, status->comm))
        return false;
    status->pid = number_after(text, "\nTgid:");
    status->parent_pid = number_after(text, "\nPPid:");
    return status->pid > 0;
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

void procfs_list_threads(int32_t pid, struct id_list *list) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task", (int)pid);
    DIR *folder = opendir(path);
    list->ids.count = 0;
    for (const struct dirent *entry; folder && (entry = readdir(folder)) != NULL;)
        if (entry->d_name[0] != '.')
            (void)vec_push(&list->ids, (int32_t)strtol(entry->d_name, NULL, 10));
    if (folder)
        closedir(folder);
}

void procfs_list_children(int32_t pid, int32_t tid, struct id_list *list) {
    char name[64], text[8192];
    snprintf(name, sizeof name, "task/%d/children", (int)tid);
    list->ids.count = 0;
    if (!read_of_task(pid, name, text, sizeof text))
        return;
    char *at = text;
    for (int32_t child; (child = (int32_t)strtol(at, &at, 10)) > 0 && *at == ' ';)
        (void)vec_push(&list->ids, child);
}

/* The last of the ids that it has in the namespaces from ours down to its own. */
static int32_t innermost_id(int32_t tid) {
    char text[4096];
    char *at = read_of_task(tid, "status", text, sizeof text) ? strstr(text, "\nNSpid:") : NULL;
    int32_t id = tid;
    for (at = at ? at + strlen("\nNSpid:") : NULL; at && *at == '\t';)
        id = (int32_t)strtol(at, &at, 10);
    return id;
}

int32_t procfs_find_thread(int32_t pid, int32_t own_tid) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task/%d", (int)pid, (int)own_tid);
    if (access(path, F_OK) == 0)
        return own_tid;
    struct id_list threads = {0};
    int32_t found = 0;
    if (own_tid > 0 && innermost_id(pid) != pid)
        procfs_list_threads(pid, &threads);
    for (size_t i = 0; i < threads.ids.count && !found; i++)
        found = innermost_id(threads.ids.items[i]) == own_tid ? threads.ids.items[i] : 0;
    vec_free(&threads.ids);
    return found;
}

/* The thread's own stat, where /proc/TID/stat would sum up its whole process. */
static bool read_thread_stat(int32_t tid, char *text, size_t capacity) {
    char name[64];
    snprintf(name, sizeof name, "task/%d/stat", (int)tid);
    return read_of_task(tid, name, text, capacity);
}

char procfs_thread_state(int32_t tid) {
    char stat[128] = "";
    (void)read_thread_stat(tid, stat, sizeof stat);
    return *stat_field(stat, 3);
}

bool procfs_is_traced(int32_t tid) {
    char text[512];
    return read_of_task(tid, "status", text, sizeof text) && number_after(text, "\nTracerPid:") != 0;
}

bool procfs_has_run_exec(int32_t pid) {
    char stat[256];
    return read_thread_stat(pid, stat, sizeof stat) &&
           !(strtoul(stat_field(stat, 9), NULL, 10) & FORKED_NO_EXEC);
}

struct text procfs_command_line(int32_t pid, char *text, size_t capacity) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/cmdline", (int)pid);
    size_t length = system_read_file(path, text, capacity);
    while (length > 0 && (text[length - 1] == '\0' || text[length - 1] == ' '))
        length--;
    for (size_t i = 0; i < length; i++)
        if (text[i] == '\0')
            text[i] = ' ';
    return (struct text){text, length};
}

bool procfs_signals(int32_t tid, struct procfs_signals *signals) {
    char text[8192];
    if (!read_of_task(tid, "status", text, sizeof text))
        return false;
    const char *ignored = strstr(text, "\nSigIgn:"), *caught = strstr(text, "\nSigCgt:");
    const char *ids = strstr(text, "\nNStgid:"), *ids_end = ids ? strchr(ids + 1, '\n') : NULL;
    if (ignored && caught)
        *signals = (struct procfs_signals){.ignored = strtoull(ignored + strlen("\nSigIgn:"), NULL, 16),
                                           .caught = strtoull(caught + strlen("\nSigCgt:"), NULL, 16),
                                           .is_init = ids_end && strncmp(ids_end - 2, "\t1", 2) == 0,
                                           .dumps_core = number_after(text, "\nCoreDumping:") != 0};
    return ignored && caught;
}

int procfs_keep_open(int *fd, int32_t pid, int32_t tid, const char *name) {
    char path[64];
    if (*fd < 0) {
        snprintf(path, sizeof path, "/proc/%d/task/%d/%s", (int)pid, (int)tid, name);
        *fd = open(path, O_RDONLY | O_CLOEXEC);
    }
    return *fd;
}

static bool read_numbers(int fd, int64_t *numbers, size_t count) {
    char text[160] = "", *at = text;
    if (fd < 0 || pread(fd, text, sizeof text - 1, 0) <= 0)
        return false;
    for (size_t i = 0; i < count; i++)
        numbers[i] = strtoll(at, &at, 10);
    return true;
}

bool procfs_schedstat(int schedstat_fd, struct procfs_schedstat *stat) {
    int64_t numbers[3];
    if (!read_numbers(schedstat_fd, numbers, COUNT_OF(numbers)))
        return false;
    *stat = (struct procfs_schedstat){numbers[0], numbers[1], numbers[2]};
    return true;
}

bool procfs_memory(int statm_fd, int64_t *resident_bytes, int64_t *mapped_bytes) {
    int64_t pages[2];
    if (!read_numbers(statm_fd, pages, COUNT_OF(pages)))
        return false;
    *mapped_bytes = pages[0] * getpagesize();
    *resident_bytes = pages[1] * getpagesize();
    return pages[0] > 0; /* A zombie has none. */
}

int64_t procfs_code_pages(int statm_fd) {
    int64_t pages[6]; /* All, resident, shared, text, an unused one, and data with the stack. */
    return read_numbers(statm_fd, pages, COUNT_OF(pages)) ? pages[0] - pages[5] : 0;
}

const char *procfs_how_to_allow_ptrace(bool is_descendant) {
    char scope[16] = "";
    (void)system_read_file("/proc/sys/kernel/yama/ptrace_scope", scope, sizeof scope);
    if (strtol(scope, NULL, 10) > (is_descendant ? 1 : 0))
        return is_descendant ? "allow it with `sudo sysctl kernel.yama.ptrace_scope=1`"
                             : "run Weft as root, or allow it with `sudo sysctl kernel.yama.ptrace_scope=0`";
    return is_descendant ? "the seccomp profile must allow ptrace (Docker: --cap-add SYS_PTRACE)"
                         : "run Weft as the process's user or as root (Docker: --cap-add SYS_PTRACE)";
}

bool procfs_has_host_pids(void) {
    struct stat info;
    return stat("/proc/self/ns/pid", &info) != 0 || info.st_ino == HOST_PID_NAMESPACE;
}
