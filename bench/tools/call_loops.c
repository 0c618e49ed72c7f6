/* Loops over what the preloaded library stands in for: `call_loops LOOP ROUNDS`. Prints the CPU time of one
 * pass, in nanoseconds, from the best round. It is built with -finstrument-functions, which only `tiny`
 * takes. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define PLAIN __attribute__((noinline, no_instrument_function))
#define PASSES 100000

static void *volatile sink;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int file;

PLAIN static void lock_loop(void) {
    for (int i = 0; i < PASSES; i++) {
        pthread_mutex_lock(&lock);
        pthread_mutex_unlock(&lock);
    }
}

PLAIN static void read_loop(void) {
    char data[64];
    for (int i = 0; i < PASSES; i++) {
        if (read(file, data, sizeof data) < 0)
            exit(1);
    }
}

PLAIN static void malloc_loop(void) {
    for (int i = 0; i < PASSES; i++)
        free(sink = malloc(16 + (size_t)(i & 15) * 16));
}

__attribute__((noinline)) static void tiny(void) {
    sink = NULL;
}

PLAIN static void function_loop(void) {
    for (int i = 0; i < PASSES; i++)
        tiny();
}

/* 200 MB, among four times as much that is freed. */
PLAIN static void leak(void) {
    for (int i = 0; i < 200000; i++) {
        sink = malloc(1000);
        free(sink = malloc(4000));
    }
}

PLAIN static void *do_nothing(void *unused) {
    return unused;
}

PLAIN static double cpu_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

PLAIN int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*run)(void);
    } loops[] = {{"lock", lock_loop},     {"lock-alone", lock_loop},   {"read", read_loop},
                 {"malloc", malloc_loop}, {"function", function_loop}, {"leak", leak}};
    size_t chosen = 0;
    while (argc == 3 && chosen < sizeof loops / sizeof loops[0] && strcmp(loops[chosen].name, argv[1]) != 0)
        chosen++;
    if (argc != 3 || chosen == sizeof loops / sizeof loops[0])
        return 2;
    pthread_t thread; /* Until a process has had a second thread, its locks need no atomic instruction. */
    if (strcmp(argv[1], "lock") == 0 && pthread_create(&thread, NULL, do_nothing, NULL) == 0)
        pthread_join(thread, NULL);
    file = open("/dev/zero", O_RDONLY | O_CLOEXEC);
    double best = 0;
    for (long round = strtol(argv[2], NULL, 10); round > 0; round--) {
        const double start = cpu_ns();
        loops[chosen].run();
        const double ns = (cpu_ns() - start) / PASSES;
        best = best == 0 || ns < best ? ns : best;
    }
    printf("%f\n", best);
    return 0;
}
