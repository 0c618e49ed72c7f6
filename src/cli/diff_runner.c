/* Starts this program again as `weft record`, so that a run is recorded exactly as a user would record it. */
#include "cli/diff_runner.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define SHOWN_LOG_BYTES 2000

static const int ending_signals[] = {SIGINT, SIGTERM, SIGHUP};
static struct sigaction earlier_actions[COUNT_OF(ending_signals)];
static volatile sig_atomic_t received_signal;

static void note_signal(int number) {
    received_signal = number;
}

int diff_runner_open(struct diff_runner *runner) {
    *runner = (struct diff_runner){0};
    for (size_t i = 0; i < COUNT_OF(ending_signals); i++) {
        sigaction(ending_signals[i], NULL, &earlier_actions[i]);
        if (earlier_actions[i].sa_handler != SIG_IGN)
            sigaction(ending_signals[i], &(struct sigaction){.sa_handler = note_signal}, NULL);
    }
    const char *parent = getenv("TMPDIR");
    buffer_printf(&runner->folder, "%s/weft-diff-XXXXXX", parent && *parent ? parent : "/tmp");
    if (*buffer_string(&runner->folder) && !mkdtemp(runner->folder.data))
        return cli_error("%s: cannot make it: %s", runner->folder.data, strerror(errno));
    buffer_printf(&runner->trace, "%s/run.weft", buffer_string(&runner->folder));
    buffer_printf(&runner->log, "%s/output", buffer_string(&runner->folder));
    return !runner->folder.failed && *buffer_string(&runner->trace) && *buffer_string(&runner->log)
               ? EXIT_DONE
               : cli_error("out of memory");
}

static void show_end_of_log(const char *path) {
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    if (fseek(file, -SHOWN_LOG_BYTES, SEEK_END) != 0)
        fseek(file, 0, SEEK_SET);
    for (char line[SHOWN_LOG_BYTES]; fgets(line, sizeof line, file);) {
        if (!text_starts_with(text_of(line), TEXT("weft: saved")))
            cli_note("| %.*s", (int)strcspn(line, "\n"), line);
    }
    fclose(file);
}

/* Returns 0, or an errno. */
static int start(const struct diff_runner *runner, const char *command, pid_t *child) {
    const char *const words[] = {"weft", "record",  "--sched", "--sample", "-o", runner->trace.data,
                                 "--",   "/bin/sh", "-c",      command,    NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, runner->log.data, O_WRONLY | O_CREAT | O_TRUNC,
                                     0600);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    const int error = posix_spawn(child, "/proc/self/exe", &actions, NULL, (char *const *)words, environ);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

int diff_runner_record(struct diff_runner *runner, const char *command) {
    pid_t child;
    if (received_signal)
        return EXIT_INTERRUPTED;
    const int error = start(runner, command, &child);
    if (error)
        return cli_error("cannot start `weft record`: %s", strerror(error));
    int status = 0;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
        if (received_signal)
            kill(child, received_signal);
    }
    if (received_signal)
        return EXIT_INTERRUPTED;
    if (status == 0)
        return EXIT_DONE;
    show_end_of_log(runner->log.data);
    return cli_error("\"%s\" ended with status %d, so its runs cannot be compared", command,
                     WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
}

void diff_runner_close(struct diff_runner *runner) {
    unlink(buffer_string(&runner->trace));
    unlink(buffer_string(&runner->log));
    rmdir(buffer_string(&runner->folder));
    buffer_free(&runner->trace);
    buffer_free(&runner->log);
    buffer_free(&runner->folder);
    for (size_t i = 0; i < COUNT_OF(ending_signals); i++)
        sigaction(ending_signals[i], &earlier_actions[i], NULL);
}
