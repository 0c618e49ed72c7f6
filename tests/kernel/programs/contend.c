/* Three threads spin, sleep and contend for a lock. Each ends by printing its tid and the CPU time that the
 * kernel has charged it. usage: contend ROUNDS [hang | sink] */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
#include <weft/session.h>
#include <weft/trace.h>

#define THREADS 3
#define MILLISECOND_NS 1000000L

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static long rounds;

static long long cpu_time_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static void spin(long ns) {
    WEFT_SCOPE("test", "spin");
    const long long end_ns = cpu_time_ns() + ns;
    while (cpu_time_ns() < end_ns)
        continue;
}

static void nap(long ns) {
    WEFT_SCOPE("test", "nap");
    nanosleep(&(struct timespec){.tv_nsec = ns}, NULL);
}

static void take_lock(void) {
    WEFT_SCOPE("test", "take_lock");
    pthread_mutex_lock(&lock);
}

static void *work(void *name) {
    pthread_setname_np(pthread_self(), name);
    for (long round = 0; round < rounds; round++) {
        spin(4 * MILLISECOND_NS);
        nap(2 * MILLISECOND_NS);
        take_lock();
        spin(2 * MILLISECOND_NS);
        nap(5 * MILLISECOND_NS);
        pthread_mutex_unlock(&lock);
    }
    printf("%ld %lld\n", syscall(SYS_gettid), cpu_time_ns());
    return NULL;
}

static bool start_sink(weft_session **session) {
    const weft_session_options options = {
        .size = sizeof options, .output = WEFT_OUTPUT_NONE, .sink = WEFT_SINK_TRACE_MARKER};
    if (weft_session_start(&options, session, NULL) != WEFT_OK)
        return false;
    WEFT_ASYNC_BEGIN("test", "setup", 7);
    WEFT_COUNTER("test", "rounds", rounds);
    WEFT_ASYNC_END("test", "setup", 7);
    return true;
}

int main(int argc, char **argv) {
    static char names[THREADS][16] = {"worker-0", "worker-1", "worker-2"};
    pthread_t threads[THREADS];
    rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
    const char *mode = argc > 2 ? argv[2] : "";
    weft_session *session = NULL;
    if (strcmp(mode, "sink") == 0 && !start_sink(&session))
        return 1;
    WEFT_INSTANT("test", "start");
    for (int i = 0; i < THREADS; i++)
        if (pthread_create(&threads[i], NULL, work, names[i]) != 0)
            return 1;
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    if (strcmp(mode, "hang") == 0) {
        WEFT_SCOPE("test", "hang");
        printf("%ld hangs\n", (long)getpid());
        fflush(stdout);
        pause();
    }
    weft_session_destroy(session);
    return 0;
}
