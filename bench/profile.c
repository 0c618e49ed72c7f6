/* What `weft profile` costs, beside `perf record --call-graph dwarf`, on a synthetic program and on a
 * compiler.
 *
 * This program is also the synthetic one (`profile work N`), a crowd of sleeping threads (`profile sleep N`),
 * and the parent that measures the profiled command from inside the profiler (`profile measure FILE CMD…`).
 * The profiler's own CPU time is that of the whole run less the command's. */
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench/support/harness.h"

#define SELF WEFT_BUILD_DIR "/bench/profile"
#define WITHOUT_PERF WEFT_BUILD_DIR "/tests/kernel/without_perf"
#define NOINLINE __attribute__((noinline, used))
#define PERF_RECORD "perf record -q -e cpu-clock -F 997 --call-graph dwarf"
/* Root without its capabilities, which can still write the files. */
#define WITHOUT_PRIVILEGE "setpriv --bounding-set=-all --inh-caps=-all"
#define SLEEPERS 1000

/* ---- The programs that are profiled ---- */

static volatile uint64_t sink;

NOINLINE static void spin(int turns) {
    for (int i = 0; i < turns; i++)
        sink = sink * 3 + 1;
}

NOINLINE static void descend(int depth, int turns) { /* NOLINT(misc-no-recursion) */
    volatile char room[96];
    room[0] = 1;
    if (depth > 1)
        descend(depth - 1, turns);
    else
        spin(turns);
    sink += (uint64_t)room[0];
}

/* A fixed amount of work, of which a seventh is 200 frames deep. */
static int work(uint64_t rounds) {
    for (uint64_t i = 0; i < rounds; i++) {
        spin(600000);
        descend(200, 100000);
    }
    return 0;
}

static void *doze(void *unused) {
    for (;;)
        sleep(1);
    return unused;
}

static int sleep_in_a_crowd(unsigned seconds) {
    pthread_t thread;
    for (int i = 0; i < SLEEPERS; i++)
        if (pthread_create(&thread, NULL, doze, NULL) != 0)
            return 1;
    return (int)sleep(seconds);
}

static double seconds_of(struct timeval time) {
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

/* Of the command, but for the last two. */
struct cost {
    double wall_s, cpu_s, exit_s;
    double own_cpu_s, after_exit_s;
    uint64_t peak_bytes;
};

static int measure_command(const char *path, char **command) {
    const double start_s = bench_wall_s();
    const pid_t child = fork();
    if (child == 0) {
        execvp(command[0], command);
        _exit(127);
    }
    struct rusage usage;
    int status = 0;
    if (child < 0 || wait4(child, &status, 0, &usage) != child || status != 0)
        return 1;
    const double exit_s = bench_wall_s();
    const struct cost cost = {.wall_s = exit_s - start_s,
                              .cpu_s = seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime),
                              .exit_s = exit_s};
    FILE *file = fopen(path, "we");
    return !file || fwrite(&cost, sizeof cost, 1, file) != 1 || fclose(file) != 0;
}

/* ---- The benchmark ---- */

static double lesser(double best, double value) {
    return best == 0 || value < best ? value : best;
}

/* Runs "PROFILER COMMAND" once, and keeps the best of each figure. */
static void run_under(struct cost *best, const char *profiler, const char *command) {
    const char *path = bench_data_path("profile-cost");
    const struct bench_sample all =
        bench_shell(1, "exec %s '%s' measure '%s' %s 2>&1", profiler, SELF, path, command);
    const double end_s = bench_wall_s();
    struct cost cost;
    FILE *file = fopen(path, "re");
    if (!file || fread(&cost, sizeof cost, 1, file) != 1 || fclose(file) != 0)
        bench_fail("cannot read %s", path);
    *best = (struct cost){.wall_s = lesser(best->wall_s, cost.wall_s),
                          .cpu_s = lesser(best->cpu_s, cost.cpu_s),
                          .own_cpu_s = lesser(best->own_cpu_s, all.cpu_s - cost.cpu_s),
                          .after_exit_s = lesser(best->after_exit_s, end_s - cost.exit_s),
                          .peak_bytes = all.peak_bytes};
}

static const char *text_of_format(const char *format, const char *first, const char *second) {
    char *text;
    if (asprintf(&text, format, first, second) < 0)
        bench_fail("out of memory");
    return text;
}

static double query_number(const char *trace, const char *sql) {
    bench_shell(1, "'%s' query '%s' \"%s\" --format csv 2>/dev/null | tail -n 1", BENCH_WEFT, trace, sql);
    return strtod(bench_output(), NULL);
}

static void compare_with_perf(const struct cost *weft, const struct cost *perf, const char *trace,
                              const char *data) {
    /* On a large program it takes many minutes, and the ratio below is then a bound. */
    const struct bench_sample report =
        bench_shell(1, "timeout 20 perf report --stdio -i '%s' >/dev/null 2>&1 || [ $? = 124 ]", data);
    bench_figure("perf's own CPU time", perf->own_cpu_s * 1e3, "ms");
    bench_figure("perf report, stopped after 20 s", report.wall_s * 1e3, "ms");
    /* Two runs of one program differ by about this much. */
    bench_at_most("program's time under Weft / under perf", weft->wall_s / perf->wall_s, 1.01, "times");
    bench_at_most("Weft's own CPU time / perf's", weft->own_cpu_s / perf->own_cpu_s, 1, "times");
    bench_at_most("file / perf's", (double)bench_file_bytes(trace) / (double)bench_file_bytes(data), 0.01,
                  "times");
    bench_at_most("from exit to report / perf report", weft->after_exit_s / report.wall_s, 1, "times");
}

static void measure_profile(const char *title, const char *command, bool has_perf) {
    const char *trace = bench_data_path("profile.weft"), *data = bench_data_path("profile.data");
    const char *other = bench_data_path("profile-ptrace.weft");
    struct cost plain = {0}, recorded = {0}, profiled = {0}, perf = {0}, traced = {0}, unprivileged = {0};
    bench_title("%s", title);
    for (int run = bench_runs(3); run > 0; run--) {
        run_under(&plain, "", command);
        run_under(&recorded,
                  text_of_format("'%s' record --sample --waits --sched -o '%s' --", BENCH_WEFT, trace),
                  command);
        if (geteuid() == 0)
            run_under(&unprivileged,
                      text_of_format(WITHOUT_PRIVILEGE " '%s' record --sample --waits --sched -o '%s' --",
                                     BENCH_WEFT, other),
                      command);
        if (has_perf)
            run_under(&perf, text_of_format("%s -o '%s' --", PERF_RECORD, data), command);
    }
    run_under(&profiled, text_of_format("'%s' profile -o '%s' --", BENCH_WEFT, trace), command);
    run_under(&traced,
              text_of_format("'" WITHOUT_PERF "' '%s' record --sample --waits -o '%s' --", BENCH_WEFT, other),
              command);
    recorded.after_exit_s = profiled.after_exit_s;
    const double samples = query_number(trace, "select count(*) from sample where kind = 'cpu'");
    const double truncated = query_number(trace, "select value from stats where name = 'stacks_truncated'");
    bench_figure("program alone", plain.wall_s, "s");
    bench_figure("program's time under Weft / alone", recorded.wall_s / plain.wall_s, "times");
    bench_figure("Weft's own CPU time", recorded.own_cpu_s * 1e3, "ms");
    bench_figure("from exit to report", recorded.after_exit_s * 1e3, "ms");
    bench_figure("file", (double)bench_file_bytes(trace) / samples, "bytes a sample");
    bench_at_most("Weft's own CPU time / the program's", 100 * recorded.own_cpu_s / recorded.cpu_s, 3, "%");
    if (geteuid() == 0)
        bench_at_most("the same without root, and so without the kernel's frames",
                      100 * unprivileged.own_cpu_s / unprivileged.cpu_s, 3, "%");
    bench_at_most("stacks that miss their root", 100 * truncated / samples, 1, "%");
    if (has_perf)
        compare_with_perf(&recorded, &perf, trace, data);
    else
        bench_skipped("beside perf", "perf is not installed, or is refused");
    bench_figure("without perf events: program's time / alone", traced.wall_s / plain.wall_s, "times");
    bench_figure("without perf events: own CPU / the program's", 100 * traced.own_cpu_s / traced.cpu_s, "%");
}

/* The C++ library's templates give the compiler deep and varied stacks. */
static const char *compiler_command(void) {
    const char *path = bench_data_path("profile.cc");
    FILE *file = fopen(path, "we");
    if (!file ||
        fputs("#include <regex>\n"
              "bool narrow(const char *text) { return std::regex_match(text, std::regex(text)); }\n"
              "bool wide(const wchar_t *text) { return std::regex_match(text, std::wregex(text)); }\n",
              file) < 0 ||
        fclose(file) != 0)
        bench_fail("cannot write %s", path);
    return text_of_format("env CCACHE_DISABLE=1 c++ -O2 -c '%s' -o %s", path, "/dev/null");
}

static const char *own_command(const char *mode, uint64_t number) {
    char *text;
    if (asprintf(&text, "'%s' %s %" PRIu64, SELF, mode, number) < 0)
        bench_fail("out of memory");
    return text;
}

static void measure_sleepers(void) {
    const char *trace = bench_data_path("profile.weft"), *command = own_command("sleep", bench_scaled(20));
    struct cost with_perf = {0}, without = {0};
    bench_title("--waits on %d threads that each sleep a second at a time", SLEEPERS);
    run_under(&with_perf, text_of_format("'%s' record --waits -o '%s' --", BENCH_WEFT, trace), command);
    bench_at_most("Weft's own CPU time", 100 * with_perf.own_cpu_s / with_perf.wall_s, 2, "% of a core");
    run_under(&without,
              text_of_format("'" WITHOUT_PERF "' '%s' record --waits -o '%s' --", BENCH_WEFT, trace),
              command);
    bench_figure("without perf events", 100 * without.own_cpu_s / without.wall_s, "% of a core");
}

static void measure_memory(uint64_t rounds) {
    const char *profiler = text_of_format("'%s' record --sample --waits --sched --buffer 256K -o '%s' --",
                                          BENCH_WEFT, bench_data_path("profile.weft"));
    struct cost brief = {0}, lasting = {0};
    bench_title("memory, once the buffer has been filled");
    run_under(&brief, profiler, own_command("work", rounds));
    run_under(&lasting, profiler, own_command("work", 5 * rounds));
    bench_figure("peak", (double)lasting.peak_bytes / 1e6, "MB");
    bench_at_most("five times as long / once", (double)lasting.peak_bytes / (double)brief.peak_bytes, 1.1,
                  "times");
}

/* How many rounds of the synthetic program take about that long on this machine. */
static uint64_t rounds_for(double seconds) {
    const double start_s = bench_thread_cpu_s();
    work(100);
    return (uint64_t)(100 * seconds / (bench_thread_cpu_s() - start_s));
}

int main(int argc, char **argv) {
    if (argc > 3 && strcmp(argv[1], "measure") == 0)
        return measure_command(argv[2], argv + 3);
    if (argc > 2 && strcmp(argv[1], "work") == 0)
        return work(strtoull(argv[2], NULL, 10));
    if (argc > 2 && strcmp(argv[1], "sleep") == 0)
        return sleep_in_a_crowd((unsigned)strtoul(argv[2], NULL, 10));

    bench_shell(1, "%s -o '%s' -- true >/dev/null 2>&1 && echo works; true", PERF_RECORD,
                bench_data_path("profile.data"));
    const bool has_perf = *bench_output() != '\0';
    const uint64_t rounds = bench_scaled(rounds_for(10));
    measure_profile("a synthetic program", own_command("work", rounds), has_perf);
    measure_profile("the C++ compiler", compiler_command(), has_perf);
    measure_sleepers();
    measure_memory(rounds / 5);
    return bench_finish();
}
