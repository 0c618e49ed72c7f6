/* Runs a command and writes its cost, a struct bench_sample, to descriptor 3.
 *
 * Linux counts the memory of the process that spawned a command into that command's peak. Benchmarks
 * can be large, so they measure through this small program. */
#include "bench/support/harness.h"

#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    REPORT_DESCRIPTOR = 3
};

static double seconds(struct timeval time) {
    return (double)time.tv_sec + (double)time.tv_usec * 1e-6;
}

int main(int argc, char **argv) {
    if (argc < 2 || fcntl(REPORT_DESCRIPTOR, F_SETFD, FD_CLOEXEC) != 0)
        bench_fail("usage: run_measured COMMAND... 3>REPORT");

    const double start_s = bench_wall_s();
    pid_t child;
    const int error = posix_spawnp(&child, argv[1], NULL, NULL, argv + 1, environ);
    if (error)
        bench_fail("%s: %s", argv[1], strerror(error));
    int status = 0;
    struct rusage usage;
    if (wait4(child, &status, 0, &usage) != child || status != 0)
        bench_fail("%s ended with %s %d", argv[1], WIFSIGNALED(status) ? "signal" : "status",
                   WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status));

    const struct bench_sample sample = {
        .wall_s = bench_wall_s() - start_s,
        .cpu_s = seconds(usage.ru_utime) + seconds(usage.ru_stime),
        .peak_bytes = (uint64_t)usage.ru_maxrss * 1024,
    };
    return write(REPORT_DESCRIPTOR, &sample, sizeof sample) != (ssize_t)sizeof sample;
}
