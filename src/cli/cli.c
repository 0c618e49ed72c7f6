/* Messages, the progress line and standard output. No text reaches stderr with its control characters. */
#include "cli/cli.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#define PROGRESS_DELAY_MS 500
#define PROGRESS_PERIOD_MS 100

static struct {
    int64_t due_ms; /* 0 before the first report. */
    bool shown;
} progress;

static int output_errno;

static void print_message(const char *kind, const char *format, va_list arguments) {
    char message[2048];
    struct buffer line = {0};
    (void)vsnprintf(message, sizeof message, format, arguments);
    buffer_add_printable(&line, text_of(message));
    cli_progress_clear();
    (void)fprintf(stderr, "weft: %s%s\n", kind, line.failed ? "out of memory" : buffer_string(&line));
    buffer_free(&line);
}

void cli_note(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_message("", format, arguments);
    va_end(arguments);
}

void cli_warn(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_message("warning: ", format, arguments);
    va_end(arguments);
}

int cli_error(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_message("error: ", format, arguments);
    va_end(arguments);
    return EXIT_FAILED;
}

int cli_fail(const weft_error *err) {
    if (strcmp(err->file, "standard output") == 0 && strstr(err->cause, strerror(EPIPE)))
        return EXIT_READER_LEFT;
    char text[ERROR_TEXT_BYTES];
    return cli_error("%s", error_describe(err, text));
}

int cli_usage_error(const char *command, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_message("error: ", format, arguments);
    va_end(arguments);
    (void)fprintf(stderr, "See `weft %s%s--help`.\n", command, *command ? " " : "");
    return EXIT_USAGE;
}

int64_t cli_now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static bool progress_is_due(void) {
    const int64_t now_ms = cli_now_ms();
    if (!progress.due_ms)
        progress.due_ms = now_ms + PROGRESS_DELAY_MS;
    if (now_ms < progress.due_ms)
        return false;
    progress.due_ms = now_ms + PROGRESS_PERIOD_MS;
    return isatty(STDERR_FILENO);
}

void cli_progress(const char *doing, const char *path, uint64_t done_bytes, uint64_t total_bytes) {
    if (!progress_is_due())
        return;
    struct buffer line = {0};
    if (total_bytes)
        buffer_printf(&line, "%3.0f%% ", 100 * (double)MIN(done_bytes, total_bytes) / (double)total_bytes);
    buffer_add_size(&line, done_bytes);
    buffer_printf(&line, "  %s ", doing);
    buffer_add_printable(&line, text_of(path));
    /* A line that wraps could not be overwritten. */
    struct winsize window = {0};
    size_t length = ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col ? window.ws_col - 1U : 79;
    while (length && length < line.length && (line.data[length] & 0xc0) == 0x80)
        length--;
    (void)fprintf(stderr, "\r%.*s\033[K", (int)length, buffer_string(&line));
    progress.shown = true;
    buffer_free(&line);
}

void cli_progress_clear(void) {
    if (progress.shown)
        (void)fputs("\r\033[K", stderr);
    progress.shown = false;
}

bool cli_write(struct buffer *buffer) {
    if (!output_errno && buffer->failed)
        output_errno = ENOMEM;
    if (!output_errno && buffer->length &&
        (fwrite(buffer->data, 1, buffer->length, stdout) != buffer->length || fflush(stdout) != 0))
        output_errno = errno;
    buffer->length = 0;
    return !output_errno;
}

static void do_nothing(int signal_number) {
    (void)signal_number;
}

/* Turns a signal into the error of the write that raised it. Unlike SIG_IGN, a handler is not inherited by
 * the programs that Weft starts. */
static void survive(int signal_number) {
    struct sigaction action;
    if (sigaction(signal_number, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
        return;
    action = (struct sigaction){.sa_handler = do_nothing, .sa_flags = SA_RESTART};
    sigaction(signal_number, &action, NULL);
}

void cli_start(void) {
    /* A closed standard descriptor is filled with one that fails, or the next file would take its number. */
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            (void)open("/dev/null", (fd == STDIN_FILENO ? O_WRONLY : O_RDONLY) | O_CLOEXEC);
    survive(SIGPIPE);
    survive(SIGXFSZ);
}

int cli_finish(int status) {
    cli_progress_clear();
    if (!output_errno && (fflush(stdout) != 0 || ferror(stdout)))
        output_errno = errno ? errno : EIO;
    if (output_errno == EPIPE)
        return EXIT_READER_LEFT;
    return output_errno ? cli_error("cannot write to standard output: %s", strerror(output_errno)) : status;
}
