/* The SQL shell of `weft query`. */
#ifndef CLI_SHELL_H
#define CLI_SHELL_H

#include "cli/results.h"

/* Reads statements and dot commands from standard input: on a terminal with a prompt and line editing, and
 * otherwise up to the first that fails. These return the exit status. */
int shell_run(weft_db *db, struct printer *printer);
/* Runs one dot command, such as ".tables". */
int shell_run_command(weft_db *db, const char *line, struct printer *printer);

#endif
