/* Records shell commands for `weft diff --run`, each in turn into one temporary file. Functions that return
 * an int give the exit status, and have printed the reason unless it is EXIT_DONE. */
#ifndef CLI_DIFF_RUNNER_H
#define CLI_DIFF_RUNNER_H

#include "cli/cli.h"

struct diff_runner {
    struct buffer folder, trace, log; /* Paths. */
};

/* Close it even after a failure. Until then SIGINT, SIGTERM and SIGHUP only make recording fail. */
int diff_runner_open(struct diff_runner *runner);
/* The command gets no input. Its output is shown only if it fails, which is an error. */
int diff_runner_record(struct diff_runner *runner, const char *command);
void diff_runner_close(struct diff_runner *runner);

#endif
