/* Computes for 100 ms of CPU time in one slice, beside a thread that wakes often and does nearly nothing. */
#include <pthread.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>
#include <weft/trace.h>

static atomic_bool done;

static void *innocent(void *unused) {
    pthread_setname_np(pthread_self(), "innocent");
    while (!done)
        usleep(5000);
    return unused;
}

int main(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, innocent, NULL);
    {
        WEFT_SCOPE("app", "work");
        for (struct timespec now = {0}; !now.tv_sec && now.tv_nsec < 100000000;)
            clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    }
    done = 1;
    return pthread_join(thread, NULL);
}
