/* The launcher outlives its command whatever polite signal comes: one from a terminal reaches the command by
 * itself, and any other is passed on. */
#include "capture/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"

static const int caught_signals[] = {SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2};

/* For the signal handler. */
static struct recorder *volatile current_recorder;
static volatile sig_atomic_t child_pid, interrupted;

struct launch {
    const struct launch_options *options;
    struct recorder *recorder;
    struct kernel_capture *kernel;
    struct sigaction inherited[COUNT_OF(caught_signals)];
    pid_t child;
    int gate, report; /* The child waits on one pipe, and says on the other why it could not exec. */
};

static void on_signal(int number, siginfo_t *info, void *context) {
    (void)context;
    const int saved_errno = errno;
    if (number != SIGCHLD) {
        interrupted = 1;
        if (child_pid > 0 && (info->si_code <= 0 || number == SIGHUP) && info->si_pid != child_pid)
            kill(child_pid, number);
    }
    if (current_recorder)
        recorder_wake(current_recorder);
    errno = saved_errno;
}

static void catch_signals(struct launch *launch) {
    const struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART};
    for (size_t i = 0; i < COUNT_OF(caught_signals); i++) {
        sigaction(caught_signals[i], NULL, &launch->inherited[i]);
        if (launch->inherited[i].sa_handler != SIG_IGN || caught_signals[i] == SIGCHLD)
            sigaction(caught_signals[i], &action, NULL);
    }
}

static void restore_signals(const struct launch *launch) {
    for (size_t i = 0; i < COUNT_OF(caught_signals); i++)
        sigaction(caught_signals[i], &launch->inherited[i], NULL);
}

static _Noreturn void become_command(const struct launch *launch, int gate, int report) {
    char go;
    restore_signals(launch);
    if (read(gate, &go, 1) == 1) {
        execvp(launch->options->command[0], launch->options->command);
        const int error = errno;
        (void)system_write(report, &error, sizeof error);
    }
    _exit(127);
}

static weft_status fork_command(struct launch *launch, weft_error *err) {
    int gate[2], report[2];
    if (setenv(RING_VARIABLE, recorder_address(launch->recorder), 1) != 0 || pipe2(gate, O_CLOEXEC) != 0)
        return error_errno(err, NULL, "start the command");
    launch->gate = gate[1];
    if (pipe2(report, O_CLOEXEC) != 0) {
        close(gate[0]);
        return error_errno(err, NULL, "start the command");
    }
    launch->report = report[0];
    launch->child = fork();
    if (launch->child == 0) {
        close(gate[1]);
        become_command(launch, gate[0], report[1]);
    }
    const weft_status status = launch->child < 0 ? error_errno(err, NULL, "start the command") : WEFT_OK;
    child_pid = launch->child;
    close(gate[0]);
    close(report[1]);
    return status;
}

static weft_status release_command(const struct launch *launch, struct launch_result *result,
                                   weft_error *err) {
    int error = 0;
    (void)system_write(launch->gate, "", 1);
    if (read(launch->report, &error, sizeof error) != sizeof error)
        return WEFT_OK;
    result->exit_status = error == ENOENT ? 127 : 126;
    errno = error;
    return error_errno(err, launch->options->command[0], "run it");
}

static void begin_recording(const struct launch *launch) {
    const struct launch_options *options = launch->options;
    struct buffer command = {0};
    for (char *const *word = options->command; *word; word++)
        buffer_printf(&command, "%s%s", word == options->command ? "" : " ", *word);
    int set_aside = 0;
    weft_error err;
    if (recorder_begin(launch->recorder, buffer_string(&command), &set_aside, &err) != WEFT_OK)
        options->warn("%s: %s; tracing is off", err.file, err.cause);
    if (set_aside > 0)
        options->warn("%s was left by a run that died, and is now %s.%d", options->recorder.output,
                      options->recorder.output, set_aside);
    buffer_free(&command);
}

/* Returns the command's wait status. */
static int record_until_end(struct launch *launch) {
    const int64_t duration_ns = launch->options->duration_ns, start_ns = system_now_ns();
    for (bool terminated = false;;) {
        int status = 0;
        const bool overdue = duration_ns > 0 && system_now_ns() - start_ns >= duration_ns;
        if (launch->child > 0 ? waitpid(launch->child, &status, WNOHANG) != 0 : overdue || interrupted) {
            child_pid = launch->child = 0;
            return status;
        }
        if (overdue && !terminated)
            terminated = kill(launch->child, SIGTERM) == 0;
        weft_error err;
        if (recorder_pump(launch->recorder, &err) != WEFT_OK)
            launch->options->warn("%s: %s; tracing is off, and the command goes on", err.file, err.cause);
    }
}

static weft_status run_to_end(struct launch *launch, struct launch_result *result, weft_error *err) {
    const bool has_command = launch->child > 0;
    result->ran = true;
    begin_recording(launch);
    const int status = record_until_end(launch);
    result->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    result->exit_status = result->signal ? 128 + result->signal : WEXITSTATUS(status);
    while (!kernel_capture_halt(launch->kernel)) { /* Its thread may need room, time after time. */
        recorder_wake(launch->recorder);
        (void)recorder_pump(launch->recorder, NULL);
    }
    result->kernel_events_lost = kernel_capture_stop(launch->kernel);
    launch->kernel = NULL;
    const enum run_ending ending = !has_command     ? ENDING_STOPPED
                                   : result->signal ? ENDING_SIGNAL
                                                    : ENDING_EXITED;
    return recorder_finish(launch->recorder, ending, result->signal ? result->signal : result->exit_status,
                           &result->totals, err);
}

static weft_status prepare_launch(struct launch *launch, weft_error *err) {
    const struct launch_options *options = launch->options;
    weft_status status = recorder_create(&options->recorder, &launch->recorder, err);
    if (status != WEFT_OK)
        return status;
    current_recorder = launch->recorder;
    if (!recorder_ring_is_in_memory(launch->recorder))
        options->warn("the ring %s is not on a memory file system, so writeback can stall trace points",
                      recorder_ring_path(launch->recorder));
    if (options->command[0])
        status = fork_command(launch, err);
    if (status == WEFT_OK && (options->kernel.sched || options->kernel.system))
        status = kernel_capture_start(options->kernel, launch->child, recorder_write_kernel, launch->recorder,
                                      &launch->kernel, err);
    if (kernel_capture_warning(launch->kernel))
        options->warn("%s", kernel_capture_warning(launch->kernel));
    return status;
}

weft_status launch_run(const struct launch_options *options, struct launch_result *result, weft_error *err) {
    struct launch launch = {.options = options, .gate = -1, .report = -1};
    *result = (struct launch_result){.exit_status = 1};
    catch_signals(&launch);
    weft_status status = prepare_launch(&launch, err);
    if (status == WEFT_OK && launch.child > 0)
        status = release_command(&launch, result, err);
    if (status == WEFT_OK)
        status = run_to_end(&launch, result, err);

    (void)kernel_capture_stop(launch.kernel);
    if (launch.gate >= 0)
        close(launch.gate);
    if (launch.report >= 0)
        close(launch.report);
    child_pid = 0;
    if (launch.child > 0)
        waitpid(launch.child, NULL, 0);
    current_recorder = NULL;
    recorder_destroy(launch.recorder);
    restore_signals(&launch);
    return status;
}
