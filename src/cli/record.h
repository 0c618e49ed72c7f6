/* What `weft record` and `weft profile` share: the flags, the run, and the lines that tell how it went. */
#ifndef CLI_RECORD_H
#define CLI_RECORD_H

#include "cli/flags.h"

/* `profiles` turns on --sample, --waits and --sched. Returns the exit status, and sets *saved to the
 * recording's path if one was saved. */
int record_run(const struct command_help *help, bool profiles, int argc, char **argv, const char **saved);

#endif
