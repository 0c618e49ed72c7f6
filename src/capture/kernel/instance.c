/* A guard process, started before anything is changed, waits for this one to close a pipe and then undoes it
 * all. So there is one way out, and SIGKILL takes it too. Should the guard be killed as well, the next
 * recording removes the instance. */
#include "capture/kernel/instance.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <tracefs.h>
#include <unistd.h>

#include "ring/system.h"

#define NAME_PREFIX "weft-"
#define BUFFER_KB "4096"
#define REMOVE_TRIES 500

static bool write_file(const char *path, const char *text) {
    const int fd = open(path, O_WRONLY | O_TRUNC | O_CLOEXEC);
    const bool ok = fd >= 0 && write(fd, text, strlen(text)) >= 0;
    if (fd >= 0)
        close(fd);
    return ok;
}

/* The files of a process that was killed close a moment after its pipe does. */
static void undo(const struct instance *instance) {
    for (size_t i = 0; i < instance->saved_count; i++)
        write_file(instance->saved[i].path, instance->saved[i].value);
    for (int i = 0; i < REMOVE_TRIES && rmdir(instance->path) != 0 && errno == EBUSY; i++)
        nanosleep(&(struct timespec){.tv_nsec = 10000000}, NULL);
}

/* The parent may have threads, so this makes only calls that are safe in a signal handler. */
static void run_guard(const struct instance *instance, int pipe_fd, long fd_limit) {
    sigset_t all;
    char byte;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    setsid();
    prctl(PR_SET_NAME, "tracefs-guard");
    for (int fd = 0; fd < fd_limit; fd++)
        if (fd != pipe_fd && fd != instance->lock_fd)
            close(fd);
    while (read(pipe_fd, &byte, 1) < 0 && errno == EINTR)
        continue;
    undo(instance);
    _exit(0);
}

static weft_status start_guard(struct instance *instance, weft_error *err) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return error_errno(err, NULL, "make a pipe");
    const long fd_limit = MAX(MIN(sysconf(_SC_OPEN_MAX), 1024), MAX(ends[0], ends[1]) + 1);
    /* A child that sends no signal at its end is hidden from the launcher's wait for the command. */
    instance->guard = (pid_t)syscall(SYS_clone, 0L, 0L, 0L, 0L, 0L);
    if (instance->guard == 0)
        run_guard(instance, ends[0], fd_limit);
    const weft_status status = instance->guard < 0 ? error_errno(err, NULL, "start a process") : WEFT_OK;
    close(ends[0]);
    instance->guard_fd = ends[1];
    return status;
}

static void top_level_path(const char *name, char path[static PATH_MAX]) {
    snprintf(path, PATH_MAX, "%s/%s", tracefs_tracing_dir(), name);
}

static bool top_level_has(const char *name, const char *part) {
    char path[PATH_MAX], text[512];
    top_level_path(name, path);
    return system_read_file(path, text, sizeof text) && strstr(text, part);
}

static bool top_level_is_unused(void) {
    char name[64];
    const long cpus = sysconf(_SC_NPROCESSORS_CONF);
    for (long cpu = 0; cpu < cpus; cpu++) {
        snprintf(name, sizeof name, "per_cpu/cpu%ld/stats", cpu);
        if (top_level_has(name, "entries: ") && !top_level_has(name, "entries: 0\n"))
            return false;
    }
    return top_level_has("current_tracer", "nop") && top_level_has("events/enable", "0");
}

/* Of a list such as "[local] global", it keeps the word in brackets. */
static bool save_setting(struct instance *instance, const char *name) {
    struct saved_setting *saved = &instance->saved[instance->saved_count];
    char text[256];
    top_level_path(name, saved->path);
    if (!system_read_file(saved->path, text, sizeof text))
        return false;
    const char *value = strchr(text, '[') ? strchr(text, '[') + 1 : text;
    snprintf(saved->value, sizeof saved->value, "%.*s", (int)strcspn(value, "]\n"), value);
    instance->saved_count++;
    return true;
}

static enum marker_route choose_marker_route(struct instance *instance) {
    char path[PATH_MAX];
    if (tracefs_file_exists(NULL, "options/copy_trace_marker"))
        return MARKERS_COPIED;
    top_level_path("trace_marker", path);
    instance->lock_fd = open(path, O_WRONLY | O_CLOEXEC);
    if (instance->lock_fd < 0 || flock(instance->lock_fd, LOCK_EX | LOCK_NB) != 0)
        return MARKERS_MISSED;
    if (top_level_is_unused() && save_setting(instance, "tracing_on") &&
        save_setting(instance, "trace_clock"))
        return MARKERS_BORROWED;
    instance->saved_count = 0;
    flock(instance->lock_fd, LOCK_UN);
    return top_level_has("tracing_on", "1") ? MARKERS_SHARED : MARKERS_MISSED;
}

/* Until it is first used, the top level's buffer has its least size, and shows "7 (expanded: 1408)". */
static void expand_top_level(void) {
    char path[PATH_MAX], text[64];
    top_level_path("buffer_size_kb", path);
    char *size = system_read_file(path, text, sizeof text) ? strstr(text, "expanded: ") : NULL;
    if (size) {
        size[strcspn(size, ")")] = '\0';
        write_file(path, size + strlen("expanded: "));
    }
}

static bool set_file(struct tracefs_instance *tracefs, const char *name, const char *value) {
    return tracefs_instance_file_write(tracefs, name, value) >= 0;
}

static bool route_markers(struct instance *instance) {
    if (instance->markers == MARKERS_COPIED)
        return set_file(instance->tracefs, "options/copy_trace_marker", "1");
    if (instance->markers == MARKERS_MISSED)
        return false;
    expand_top_level();
    return instance->markers == MARKERS_SHARED ||
           (set_file(NULL, "trace_clock", "mono") && set_file(NULL, "tracing_on", "1"));
}

/* A recording that lives holds its buffers open, and then the kernel refuses to remove them. */
static void remove_abandoned(void) {
    char **names = tracefs_instances("^" NAME_PREFIX "[0-9][0-9]*$");
    for (char **name = names; name && *name; name++) {
        char path[PATH_MAX];
        const pid_t owner = (pid_t)strtol(*name + strlen(NAME_PREFIX), NULL, 10);
        snprintf(path, sizeof path, "%s/instances/%s", tracefs_tracing_dir(), *name);
        if (owner == getpid() || (kill(owner, 0) != 0 && errno == ESRCH))
            rmdir(path);
    }
    tracefs_list_free(names);
}

static weft_status check_access(weft_error *err) {
    char path[PATH_MAX] = "";
    if (tracefs_tracing_dir())
        top_level_path("instances", path);
    if (path[0] && access(path, W_OK | X_OK) == 0)
        return WEFT_OK;
    if (geteuid() != 0)
        return error_set(
            err, WEFT_ERR_IO, NULL, -1,
            "--system needs root: use sudo, or use --sched, which follows the command without it");
    return error_set(err, WEFT_ERR_IO, NULL, -1,
                     "--system needs tracefs, mounted for writing on /sys/kernel/tracing; "
                     "--sched follows the command without it");
}

weft_status instance_open(struct instance *instance, weft_error *err) {
    char name[32];
    *instance = (struct instance){.lock_fd = -1, .guard_fd = -1, .guard = -1};
    weft_status status = check_access(err);
    if (status != WEFT_OK)
        return status;
    remove_abandoned();
    snprintf(name, sizeof name, NAME_PREFIX "%ld", (long)getpid());
    snprintf(instance->path, sizeof instance->path, "%s/instances/%s", tracefs_tracing_dir(), name);
    if (tracefs_instance_exists(name))
        return error_set(err, WEFT_ERR_IO, instance->path, -1, "another recording is using this instance");
    instance->markers = choose_marker_route(instance);
    status = start_guard(instance, err);
    if (status != WEFT_OK)
        return status;
    instance->tracefs = tracefs_instance_create(name);
    if (!instance->tracefs)
        return error_errno(err, instance->path, "make a tracing instance");
    if (!set_file(instance->tracefs, "tracing_on", "0") ||
        !set_file(instance->tracefs, "trace_clock", "mono"))
        return error_errno(err, instance->path, "set the trace clock");
    set_file(instance->tracefs, "buffer_size_kb", BUFFER_KB); /* Without the memory, the default serves. */
    if (!route_markers(instance))
        instance->markers = MARKERS_MISSED;
    return WEFT_OK;
}

void instance_close(struct instance *instance) {
    int ending = 0;
    tracefs_instance_free(instance->tracefs);
    if (instance->guard_fd >= 0)
        close(instance->guard_fd);
    while (instance->guard > 0 && waitpid(instance->guard, &ending, __WALL) < 0 && errno == EINTR)
        continue;
    if (ending != 0)
        undo(instance);
    if (instance->lock_fd >= 0)
        close(instance->lock_fd);
    *instance = (struct instance){.lock_fd = -1, .guard_fd = -1, .guard = -1};
}
