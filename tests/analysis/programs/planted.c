/* A program without trace points, with a cause that its first argument picks. Each has a bystander too: a
 * thread that sleeps throughout, and a cheap function that is called often. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))

static volatile unsigned sink;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int locked[2];

static long thread_cpu_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static KEPT void rebuild_index(long ms) {
    for (const long end = thread_cpu_ms() + ms; thread_cpu_ms() < end;) {
        for (unsigned i = 0; i < 200000; i++)
            sink += i;
    }
}

static KEPT void parse_header(long ms) {
    for (const long end = thread_cpu_ms() + ms; thread_cpu_ms() < end;) {
        for (unsigned i = 0; i < 200000; i++)
            sink ^= i;
    }
}

static KEPT void *idle_worker(void *unused) {
    pthread_setname_np(pthread_self(), "idler");
    pause();
    return unused;
}

static KEPT void *compact(void *unused) {
    pthread_setname_np(pthread_self(), "janitor");
    pthread_mutex_lock(&lock);
    sink += (unsigned)write(locked[1], "", 1);
    rebuild_index(300);
    pthread_mutex_unlock(&lock);
    return unused;
}

static KEPT void look_up(void) {
    pthread_mutex_lock(&lock);
    sink++;
    pthread_mutex_unlock(&lock);
    sink++;
}

static KEPT void store_result(volatile int *where) {
    *where = 1; /* The crash. */
    sink++;
}

int main(int argc, char **argv) {
    pthread_t thread;
    char byte;
    if (argc < 2 || pipe(locked) != 0 || pthread_create(&thread, NULL, idle_worker, NULL) != 0)
        return 2;
    parse_header(40);
    if (strcmp(argv[1], "lock") == 0 && pthread_create(&thread, NULL, compact, NULL) == 0 &&
        read(locked[0], &byte, 1) == 1)
        look_up();
    else if (strcmp(argv[1], "crash") == 0)
        store_result((volatile int *)(long)(argc * 8));
    else
        rebuild_index(strtol(argv[1], NULL, 10));
    return (int)(sink & 0);
}
