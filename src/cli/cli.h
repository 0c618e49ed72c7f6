/* What all commands share: exit statuses, messages and standard output. Results go to stdout, and everything
 * else to stderr. */
#ifndef CLI_CLI_H
#define CLI_CLI_H

#include "base/text.h"

enum exit_status {
    EXIT_DONE = 0,
    EXIT_FAILED = 1,
    EXIT_USAGE = 2,
    EXIT_INTERRUPTED = 130, /* As a shell reports SIGINT and SIGPIPE. */
    EXIT_READER_LEFT = 141
};

/* A command gets its own name as argv[0], and returns the exit status. */
#define COMMAND(name, summary) int name##_command(int argc, char **argv);
#include "cli/commands.def"
#undef COMMAND

/* Prints "weft: MESSAGE" as one line on stderr, with control characters escaped. */
void cli_note(const char *format, ...) PRINTF_LIKE(1, 2);
/* The same, as "weft: warning: MESSAGE". */
void cli_warn(const char *format, ...) PRINTF_LIKE(1, 2);
/* These print "weft: error: MESSAGE" and return EXIT_FAILED. */
int cli_error(const char *format, ...) PRINTF_LIKE(1, 2);
int cli_fail(const weft_error *err);
/* Prints the message and where to find the command's help, and returns EXIT_USAGE. */
int cli_usage_error(const char *command, const char *format, ...) PRINTF_LIKE(2, 3);

/* Shows how far the work is, in place, if stderr is a terminal and the work has taken a while.
 * total_bytes is 0 when unknown. Any message clears the line, and so does cli_progress_clear. */
void cli_progress(const char *doing, const char *path, uint64_t done_bytes, uint64_t total_bytes);
void cli_progress_clear(void);
/* On the monotonic clock. */
int64_t cli_now_ms(void);

/* Writes a buffer to stdout and empties it. Returns false once stdout has failed, or if the buffer has:
 * stop then. cli_finish reports it, as it does for whatever was written through stdio. */
bool cli_write(struct buffer *buffer);

/* For main: before a command, and after it. cli_finish returns the status to exit with. */
void cli_start(void);
int cli_finish(int status);

#endif
