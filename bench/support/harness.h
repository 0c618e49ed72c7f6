/* What every benchmark needs: clocks, best-of-N runs of a function or a command, and one way to print
 * figures and targets. Any failure ends the benchmark with a message and status 2.
 *
 * Environment: WEFT_BENCH_SCALE multiplies sizes, WEFT_BENCH_RUNS replaces the number of runs, and
 * WEFT_BENCH_DATA names the folder for generated files. */
#ifndef WEFT_BENCH_HARNESS_H
#define WEFT_BENCH_HARNESS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

#define BENCH_WEFT WEFT_BUILD_DIR "/weft"

/* The cost of one run. All zero means that nothing has run yet. */
struct bench_sample {
    double wall_s;
    double cpu_s;        /* User and system time of all threads. */
    uint64_t peak_bytes; /* Peak resident memory; for commands only. */
};

double bench_wall_s(void);
double bench_thread_cpu_s(void);

/* The usual number of runs, or the usual size, as the environment changes it. */
int bench_runs(int usual);
uint64_t bench_scaled(uint64_t usual);

/* Keeps the shortest times and the highest peak. Taking turns between Weft and its peer, one run at a
 * time, exposes both to the same noise. */
void bench_keep_best(struct bench_sample *best, struct bench_sample sample);

struct bench_sample bench_function(int runs, void (*function)(void *context), void *context);

/* Runs argv (ended by NULL, looked up in PATH), which must exit with status 0. */
struct bench_sample bench_command(int runs, const char *const argv[]);
struct bench_sample bench_shell(int runs, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The start of what the last command wrote to its standard output. */
const char *bench_output(void);

/* Times the whole of `weft query`, uncached, and fails unless it finds that many rows in the table. */
struct bench_sample bench_import(int runs, const char *trace, const char *table, uint64_t rows);

/* The most memory that a command, or a child until it ends, was seen to hold that no file backs. That is what
 * --memory limits: the resident size also counts pages of the spill, which the kernel may drop. */
double bench_peak_anonymous_bytes(const char *const argv[]);
double bench_watch_anonymous_bytes(pid_t child);

bool bench_have_program(const char *name);

/* A path in the folder for generated files. It stays valid until the program ends. */
const char *bench_data_path(const char *format, ...) __attribute__((format(printf, 1, 2)));
uint64_t bench_file_bytes(const char *path);

void bench_title(const char *format, ...) __attribute__((format(printf, 1, 2)));
void bench_figure(const char *label, double value, const char *unit);
void bench_at_most(const char *label, double value, double target, const char *unit);
void bench_at_least(const char *label, double value, double target, const char *unit);
void bench_skipped(const char *label, const char *reason);
void bench_fail(const char *format, ...) __attribute__((noreturn, format(printf, 1, 2)));

/* The status for main to return: 1 if a target was missed. */
int bench_finish(void);

#ifdef __cplusplus
}
#endif
#endif
