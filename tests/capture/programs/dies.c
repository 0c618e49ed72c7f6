/* Dies in the way that its argument names, or for "recovers" survives a fault. A second argument has
 * it fill 8 MB of heap first. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline, used))
#define HEAP_BYTES (8 << 20)

static int *volatile nowhere = (int *)0x10;
static volatile int sink;
static sigjmp_buf recovery;

NOINLINE static void *store_entry(void *unused) {
    *nowhere = 1; /* The faulting line. */
    return unused;
}

static void say_and_raise(int number) {
    sink = (int)write(STDOUT_FILENO, "handler\n", 8);
    signal(number, SIG_DFL);
    kill(getpid(), number);
}

static void recover(int number) {
    siglongjmp(recovery, number);
}

NOINLINE static int overflow(int depth) { /* NOLINT(misc-no-recursion) */
    volatile char room[600];
    room[0] = (char)depth;
    return depth < 0 ? 0 : overflow(depth + 1) + room[0];
}

static void work_for(clock_t ticks) {
    for (const clock_t until = clock() + ticks; clock() < until;)
        for (int i = 0; i < 100000; i++)
            sink++;
}

NOINLINE static void early_work(void) {
    work_for(CLOCKS_PER_SEC / 2);
    sink++;
}

NOINLINE static void last_work(void) {
    work_for(CLOCKS_PER_SEC / 10);
    sink++;
}

/* Its core takes a while to write, and has something to look for. */
static void fill_heap(void) {
    static char *volatile heap;
    heap = malloc(HEAP_BYTES);
    if (heap)
        memset(heap, 'w', HEAP_BYTES);
}

int main(int argc, char **argv) {
    const char *way = argc > 1 ? argv[1] : "";
    pthread_t thread;
    if (argc > 2)
        fill_heap();
    if (strcmp(way, "abort") == 0)
        abort();
    if (strcmp(way, "overflow") == 0)
        return overflow(0);
    if (strcmp(way, "killed") == 0) {
        early_work();
        last_work();
        raise(SIGKILL);
    }
    if (strcmp(way, "thread") == 0 && pthread_create(&thread, NULL, store_entry, NULL) == 0)
        pthread_join(thread, NULL);
    if (strcmp(way, "handler") == 0)
        signal(SIGSEGV, say_and_raise);
    if (strcmp(way, "recovers") == 0)
        signal(SIGSEGV, recover);
    if (sigsetjmp(recovery, 1) == 0)
        store_entry(NULL);
    return 7;
}
