/* weft diff --run as a gate on a busy machine: gzip beside four busy loops, on two cores. A regression is an
 * input that is a tenth longer. Each trial is one whole `weft diff --run`, with its defaults but for a
 * budget. */
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench/support/harness.h"

#define BUSY_LOOPS 4
#define CORES 2
#define LINES 200000

enum verdict {
    PASSED = 0,
    FAILED = 1,
    INCONCLUSIVE = 3
};

static void keep_to_two_cores(void) {
    cpu_set_t allowed;
    cpu_set_t kept;
    CPU_ZERO(&kept);
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        bench_fail("cannot read the CPUs");
    for (int cpu = 0; cpu < CPU_SETSIZE && CPU_COUNT(&kept) < CORES; cpu++) {
        if (CPU_ISSET(cpu, &allowed))
            CPU_SET(cpu, &kept);
    }
    if (sched_setaffinity(0, sizeof kept, &kept) != 0)
        bench_fail("cannot choose CPUs");
}

static pid_t start_busy_loop(void) {
    const pid_t parent = getpid();
    const pid_t child = fork();
    if (child < 0)
        bench_fail("cannot start a busy loop");
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        for (volatile unsigned spin = 1; spin % (1U << 24) || getppid() == parent; spin++) {
        }
        _exit(0);
    }
    return child;
}

static const char *make_input(const char *name, int lines) {
    const char *path = bench_data_path("%s", name);
    bench_shell(1, "awk 'BEGIN { srand(1); for (i = 0; i < %d; i++) print int(rand() * 1e9) }' >'%s'", lines,
                path);
    return path;
}

/* Counts the verdict, and returns how long it took. */
static double run_trial(const char *before, const char *after, int *verdicts) {
    /* An error has the status of a failed gate, but prints no answer. */
    const struct bench_sample cost =
        bench_shell(1,
                    "answer=$('%s' diff --run \"gzip <'%s' >/dev/null\" \"gzip <'%s' >/dev/null\" "
                    "--fail-unsure --budget 120s); echo $?; test -n \"$answer\"",
                    BENCH_WEFT, before, after);
    const long status = strtol(bench_output(), NULL, 10);
    if (status != PASSED && status != FAILED && status != INCONCLUSIVE)
        bench_fail("weft diff ended with status %ld", status);
    verdicts[status]++;
    return cost.wall_s;
}

int main(void) {
    const int trials = bench_runs(20);
    bench_title("diff --run: %d trials each way, of gzip beside %d busy loops on %d cores", trials,
                BUSY_LOOPS, CORES);
    const char *usual = make_input("gate-usual.txt", LINES);
    const char *longer = make_input("gate-longer.txt", LINES + LINES / 10);
    keep_to_two_cores();
    pid_t loops[BUSY_LOOPS];
    for (int i = 0; i < BUSY_LOOPS; i++)
        loops[i] = start_busy_loop();
    int regressed[INCONCLUSIVE + 1] = {0};
    int equal[INCONCLUSIVE + 1] = {0};
    double wall_s = 0;
    for (int trial = 0; trial < trials; trial++)
        wall_s += run_trial(usual, longer, regressed) + run_trial(usual, usual, equal);
    for (int i = 0; i < BUSY_LOOPS; i++) {
        kill(loops[i], SIGKILL);
        waitpid(loops[i], NULL, 0);
    }
    bench_at_least("regressions of 10% caught", 100.0 * regressed[FAILED] / trials, 90, "%");
    bench_figure("regressions passed", 100.0 * regressed[PASSED] / trials, "%");
    bench_at_most("false alarms", 100.0 * equal[FAILED] / trials, 5, "%");
    bench_figure("equal commands left inconclusive", 100.0 * equal[INCONCLUSIVE] / trials, "%");
    bench_figure("a trial", wall_s / (2 * trials), "s");
    unlink(usual);
    unlink(longer);
    return bench_finish();
}
