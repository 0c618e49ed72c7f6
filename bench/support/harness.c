/* See harness.h. Commands run below tools/run_measured, which explains why. */
#include "bench/support/harness.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    MAX_ARGUMENTS = 64,
    REPORT_DESCRIPTOR = 3,
    WATCH_INTERVAL_US = 5000
};

struct kept_path {
    struct kept_path *next;
    char text[PATH_MAX];
};

static struct kept_path *kept_paths;
static char last_output[1 << 16];
static int missed_targets;

static double clock_s(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

double bench_wall_s(void) {
    return clock_s(CLOCK_MONOTONIC);
}

double bench_thread_cpu_s(void) {
    return clock_s(CLOCK_THREAD_CPUTIME_ID);
}

static double positive_setting(const char *variable, double usual) {
    const char *text = getenv(variable);
    if (!text || !*text)
        return usual;
    char *end;
    const double value = strtod(text, &end);
    if (*end || !(value > 0))
        bench_fail("%s must be a positive number, not '%s'", variable, text);
    return value;
}

int bench_runs(int usual) {
    return (int)ceil(positive_setting("WEFT_BENCH_RUNS", usual));
}

uint64_t bench_scaled(uint64_t usual) {
    return (uint64_t)fmax(1, round((double)usual * positive_setting("WEFT_BENCH_SCALE", 1)));
}

void bench_keep_best(struct bench_sample *best, struct bench_sample sample) {
    if (best->wall_s == 0)
        *best = sample;
    best->wall_s = fmin(best->wall_s, sample.wall_s);
    best->cpu_s = fmin(best->cpu_s, sample.cpu_s);
    if (sample.peak_bytes > best->peak_bytes)
        best->peak_bytes = sample.peak_bytes;
}

struct bench_sample bench_function(int runs, void (*function)(void *context), void *context) {
    struct bench_sample best = {0};
    for (int run = 0; run < runs; run++) {
        const double cpu_s = clock_s(CLOCK_PROCESS_CPUTIME_ID);
        const double wall_s = bench_wall_s();
        function(context);
        struct bench_sample sample = {.wall_s = bench_wall_s() - wall_s};
        sample.cpu_s = clock_s(CLOCK_PROCESS_CPUTIME_ID) - cpu_s;
        bench_keep_best(&best, sample);
    }
    return best;
}

static int memory_file(void) {
    const int file = memfd_create("bench", MFD_CLOEXEC);
    if (file < 0)
        bench_fail("memfd_create: %s", strerror(errno));
    return file;
}

static void take_text(int file, char *text, size_t capacity) {
    const ssize_t length = pread(file, text, capacity - 1, 0);
    text[length > 0 ? length : 0] = '\0';
    close(file);
}

/* Returns whether the command succeeded. */
static bool spawn_measured(const char *const argv[], int output, int errors, int report) {
    const char *launch[MAX_ARGUMENTS + 2] = {WEFT_BUILD_DIR "/bench/run_measured"};
    for (int i = 0; argv[i]; i++) {
        if (i == MAX_ARGUMENTS)
            bench_fail("%s has too many arguments", argv[0]);
        launch[i + 1] = argv[i];
    }
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
    posix_spawn_file_actions_adddup2(&actions, report, REPORT_DESCRIPTOR);
    pid_t child;
    const int error = posix_spawn(&child, launch[0], &actions, NULL, (char *const *)launch, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error)
        bench_fail("%s: %s", launch[0], strerror(error));
    int status;
    return waitpid(child, &status, 0) == child && status == 0;
}

static struct bench_sample run_once(const char *const argv[]) {
    const int output = memory_file(), errors = memory_file(), report = memory_file();
    struct bench_sample sample = {0};
    char error_text[4096];
    const bool succeeded = spawn_measured(argv, output, errors, report) &&
                           pread(report, &sample, sizeof sample, 0) == (ssize_t)sizeof sample;
    close(report);
    take_text(output, last_output, sizeof last_output);
    take_text(errors, error_text, sizeof error_text);
    if (!succeeded)
        bench_fail("%s failed:\n%s", argv[0], error_text);
    return sample;
}

struct bench_sample bench_command(int runs, const char *const argv[]) {
    struct bench_sample best = {0};
    for (int run = 0; run < runs; run++)
        bench_keep_best(&best, run_once(argv));
    return best;
}

struct bench_sample bench_shell(int runs, const char *format, ...) {
    char *command;
    va_list arguments;
    va_start(arguments, format);
    const int length = vasprintf(&command, format, arguments);
    va_end(arguments);
    if (length < 0)
        bench_fail("out of memory");
    const struct bench_sample best = bench_command(runs, (const char *[]){"sh", "-c", command, NULL});
    free(command);
    return best;
}

const char *bench_output(void) {
    return last_output;
}

struct bench_sample bench_import(int runs, const char *trace, const char *table, uint64_t rows) {
    static const char weft[] = BENCH_WEFT;
    char sql[256];
    snprintf(sql, sizeof sql, "select count(*) from %s", table);
    const struct bench_sample best = bench_command(
        runs, (const char *[]){weft, "query", trace, sql, "--format", "csv", "--no-cache", NULL});
    const char *header_end = strchr(last_output, '\n');
    if (!header_end || strtoull(header_end + 1, NULL, 10) != rows)
        bench_fail("%s should have %" PRIu64 " rows in %s, but gave:\n%s", trace, rows, table, last_output);
    return best;
}

bool bench_have_program(const char *name) {
    if (strchr(name, '/'))
        return access(name, X_OK) == 0;
    for (const char *folder = getenv("PATH"); folder && *folder;) {
        const size_t length = strcspn(folder, ":");
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%.*s/%s", (int)length, folder, name);
        if (access(path, X_OK) == 0)
            return true;
        folder += length + (folder[length] == ':');
    }
    return false;
}

const char *bench_data_path(const char *format, ...) {
    const char *folder = getenv("WEFT_BENCH_DATA");
    if (!folder || !*folder)
        folder = WEFT_BUILD_DIR "/bench/data";
    if (mkdir(folder, 0777) != 0 && errno != EEXIST)
        bench_fail("%s: %s", folder, strerror(errno));

    char name[NAME_MAX + 1];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(name, sizeof name, format, arguments);
    va_end(arguments);

    struct kept_path *path = malloc(sizeof *path);
    if (!path)
        bench_fail("out of memory");
    snprintf(path->text, sizeof path->text, "%s/%s", folder, name);
    path->next = kept_paths;
    kept_paths = path;
    return path->text;
}

uint64_t bench_file_bytes(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0)
        bench_fail("%s: %s", path, strerror(errno));
    return (uint64_t)status.st_size;
}

void bench_title(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    putchar('\n');
    vprintf(format, arguments);
    putchar('\n');
    va_end(arguments);
    fflush(stdout);
}

/* Prints a row, with at least three significant digits in the value. */
static void print_row(const char *label, double value, const char *unit, const char *verdict) {
    const int decimals = value == 0 ? 0 : (int)fmin(9, fmax(0, 2 - floor(log10(fabs(value)))));
    printf("  %-58s %12.*f %-*s%s\n", label, decimals, value, *verdict ? 14 : 0, unit, verdict);
    fflush(stdout);
}

static void print_target(const char *label, double value, const char *unit, const char *bound, double target,
                         bool met) {
    char verdict[64];
    snprintf(verdict, sizeof verdict, " target %s %g: %s", bound, target, met ? "met" : "MISSED");
    print_row(label, value, unit, verdict);
    missed_targets += !met;
}

void bench_figure(const char *label, double value, const char *unit) {
    print_row(label, value, unit, "");
}

void bench_at_most(const char *label, double value, double target, const char *unit) {
    print_target(label, value, unit, "at most", target, value <= target);
}

void bench_at_least(const char *label, double value, double target, const char *unit) {
    print_target(label, value, unit, "at least", target, value >= target);
}

void bench_skipped(const char *label, const char *reason) {
    printf("  %-58s %12s (%s)\n", label, "skipped", reason);
    fflush(stdout);
}

void bench_fail(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "%s: ", program_invocation_short_name);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    exit(2);
}

int bench_finish(void) {
    return missed_targets > 0;
}

static double anonymous_bytes(pid_t process) {
    static const char field[] = "RssAnon:";
    char line[256];
    double bytes = 0;
    snprintf(line, sizeof line, "/proc/%d/status", process);
    FILE *status = fopen(line, "re");
    while (status && fgets(line, sizeof line, status))
        if (strncmp(line, field, strlen(field)) == 0)
            bytes = strtod(line + strlen(field), NULL) * 1024;
    if (status)
        fclose(status);
    return bytes;
}

double bench_watch_anonymous_bytes(pid_t child) {
    double peak = 0;
    int status = 0;
    for (; waitpid(child, &status, WNOHANG) == 0; usleep(WATCH_INTERVAL_US)) {
        const double bytes = anonymous_bytes(child);
        peak = bytes > peak ? bytes : peak;
    }
    if (status != 0)
        bench_fail("the command whose memory was watched failed");
    return peak;
}

double bench_peak_anonymous_bytes(const char *const argv[]) {
    fflush(NULL);
    const pid_t child = fork();
    if (child == 0) {
        if (freopen("/dev/null", "w", stdout) && freopen("/dev/null", "w", stderr))
            execv(argv[0], (char *const *)argv);
        _exit(1);
    }
    if (child < 0)
        bench_fail("cannot start a process");
    return bench_watch_anonymous_bytes(child);
}
