/* The launcher outlives its command whatever polite signal comes: one from a terminal reaches the command by
 * itself, and any other is passed on. */
#include "capture/target.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/kernel/procfs.h"
#include "ring/system.h"

static const int caught_signals[] = {SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2};
static struct sigaction inherited_actions[COUNT_OF(caught_signals)];

/* For the signal handler. */
static void (*volatile wake_function)(void *context);
static void *volatile wake_context;
static volatile sig_atomic_t child_pid, interrupted, last_signal;

static void on_signal(int number, siginfo_t *info, void *context) {
    (void)context;
    const int saved_errno = errno;
    if (number != SIGCHLD) {
        interrupted = 1;
        last_signal = number;
        if (child_pid > 0 && (info->si_code <= 0 || number == SIGHUP) && info->si_pid != child_pid)
            kill(child_pid, number);
    }
    if (wake_function)
        wake_function(wake_context);
    errno = saved_errno;
}

void target_init(struct target *target) {
    const struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART};
    *target = (struct target){.gate = -1, .report = -1, .process_fd = -1};
    for (size_t i = 0; i < COUNT_OF(caught_signals); i++) {
        sigaction(caught_signals[i], NULL, &inherited_actions[i]);
        if (inherited_actions[i].sa_handler != SIG_IGN || caught_signals[i] == SIGCHLD)
            sigaction(caught_signals[i], &action, NULL);
    }
}

void target_wake_on_signals(void (*wake)(void *context), void *context) {
    wake_function = NULL;
    wake_context = context;
    wake_function = wake;
}

static void restore_signals(void) {
    for (size_t i = 0; i < COUNT_OF(caught_signals); i++)
        sigaction(caught_signals[i], &inherited_actions[i], NULL);
}

void target_close(struct target *target) {
    const int fds[] = {target->gate, target->report, target->process_fd};
    for (size_t i = 0; i < COUNT_OF(fds); i++)
        if (fds[i] >= 0)
            close(fds[i]);
    target_reap(target);
    restore_signals();
}

static _Noreturn void become_command(char *const *command, int gate, int report) {
    char go;
    restore_signals();
    if (read(gate, &go, 1) == 1) {
        execvp(command[0], command);
        const int error = errno;
        (void)system_write(report, &error, sizeof error);
    }
    _exit(127);
}

weft_status target_fork(struct target *target, char *const *command, weft_error *err) {
    int gate[2], report[2];
    if (pipe2(gate, O_CLOEXEC) != 0)
        return error_errno(err, NULL, "start the command");
    target->gate = gate[1];
    if (pipe2(report, O_CLOEXEC) != 0) {
        close(gate[0]);
        return error_errno(err, NULL, "start the command");
    }
    target->report = report[0];
    const pid_t child = fork();
    if (child == 0) {
        close(gate[1]);
        become_command(command, gate[0], report[1]);
    }
    const weft_status status = child < 0 ? error_errno(err, NULL, "start the command") : WEFT_OK;
    if (child > 0) {
        target->kind = TARGET_LAUNCHED;
        target->program = command[0];
        child_pid = target->pid = child;
    }
    close(gate[0]);
    close(report[1]);
    return status;
}

weft_status target_release(const struct target *target, int *exit_status, weft_error *err) {
    int error = 0;
    (void)system_write(target->gate, "", 1);
    if (read(target->report, &error, sizeof error) != sizeof error)
        return WEFT_OK;
    *exit_status = error == ENOENT ? 127 : 126;
    errno = error;
    return error_errno(err, target->program, "run it");
}

weft_status target_attach(struct target *target, pid_t pid, weft_error *err) {
    struct procfs_status status;
    char path[64];
    if (procfs_status(pid, &status)) { /* The id of any of its threads will do. */
        snprintf(path, sizeof path, "/proc/%d/stat", (int)status.pid);
        target->process_fd = open(path, O_RDONLY | O_CLOEXEC);
    }
    if (target->process_fd < 0)
        return error_set(err, WEFT_ERR_ARG, NULL, -1, "there is no process %d", (int)pid);
    target->kind = TARGET_ATTACHED;
    target->pid = status.pid;
    return WEFT_OK;
}

/* It only peeks, since a traced child's stops are for another thread to take. */
static bool child_has_ended(pid_t pid) {
    siginfo_t info = {0};
    if (waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0)
        return errno != EINTR;
    return info.si_pid != 0 && info.si_code != CLD_TRAPPED;
}

int target_adopt_orphans(struct target *target) {
    target->adopts_orphans = true;
    return prctl(PR_SET_CHILD_SUBREAPER, 1);
}

/* Reaps the orphans that have ended, and sends the others a signal unless that is 0. Returns whether there
 * are any others. A child keeps its pid until it is reaped, so the signal reaches no stranger. */
static bool tend_orphans(const struct target *target, int number) {
    char path[64], list[16384];
    snprintf(path, sizeof path, "/proc/self/task/%d/children", (int)getpid());
    system_read_file(path, list, sizeof list);
    bool remain = false;
    char *at = list;
    for (pid_t pid; (pid = (pid_t)strtol(at, &at, 10)) > 0 && *at == ' ';) {
        if (pid == target->pid)
            continue;
        remain = true; /* One that is reaped now may have left orphans of its own. */
        if (child_has_ended(pid))
            (void)waitpid(pid, NULL, WNOHANG | __WNOTHREAD);
        else if (number)
            kill(pid, number);
    }
    return remain;
}

/* A daemon has left the terminal, so every signal is passed on. */
static bool orphans_are_gone(struct target *target, bool overdue) {
    int number = last_signal;
    last_signal = 0;
    if (overdue && !target->orphans_terminated)
        number = SIGTERM;
    target->orphans_terminated = overdue;
    return !tend_orphans(target, number);
}

static bool is_over(struct target *target, bool overdue) {
    if (target->kind != TARGET_LAUNCHED)
        return overdue || interrupted ||
               (target->kind == TARGET_ATTACHED && procfs_process_has_ended(target->process_fd));
    if (child_has_ended(target->pid))
        return !target->adopts_orphans || orphans_are_gone(target, overdue);
    if (target->adopts_orphans)
        (void)tend_orphans(target, 0);
    if (overdue && !target->terminated)
        target->terminated = kill(target->pid, SIGTERM) == 0;
    return false;
}

bool target_is_over(struct target *target, bool overdue) {
    target->over_ns = is_over(target, overdue) ? system_now_ns() : 0;
    return target->over_ns != 0;
}

void target_reap(struct target *target) {
    child_pid = 0;
    if (target->kind == TARGET_LAUNCHED && !target->reaped)
        waitpid(target->pid, &target->wait_status, 0);
    target->reaped = true;
}

struct target_outcome target_outcome(struct target *target) {
    target_reap(target);
    const int signal = WIFSIGNALED(target->wait_status) ? WTERMSIG(target->wait_status) : 0;
    return (struct target_outcome){signal ? 128 + signal : WEXITSTATUS(target->wait_status), signal};
}
