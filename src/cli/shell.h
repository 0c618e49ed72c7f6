/* The SQL shell of `weft query`. */
#ifndef CLI_SHELL_H
#define CLI_SHELL_H

#include "cli/results.h"

/* Runs statements and dot commands, up to the first that fails. `file` is where they came from, or NULL.
 * These return the exit status. */
int shell_run_script(weft_db *db, const char *text, const char *file, struct printer *printer);
/* Takes them from standard input: on a terminal with a prompt and line editing, and otherwise as a script. */
int shell_run(weft_db *db, struct printer *printer);

#endif
