/* One frame is slow because batch threads share its only CPU:
 *
 *     weft record --sched -o starved.weft -- build/release/examples/starved_cpu
 *     weft why starved.weft --slowest frame
 */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <weft/trace.h>

#include "work.h"

enum {
    BATCH_THREADS = 5
};

static atomic_bool stop;

static void *crunch(void *unused) {
    pthread_setname_np(pthread_self(), "batch");
    while (!stop)
        work_for_us(100);
    return unused;
}

static void draw(bool crowded) {
    WEFT_SCOPE("ui", "frame", WEFT_STR("load", crowded ? "batch" : "none"));
    work_for_us(30000);
}

int main(void) {
    cpu_set_t one_cpu;
    CPU_ZERO(&one_cpu);
    CPU_SET((size_t)sched_getcpu(), &one_cpu);
    sched_setaffinity(0, sizeof one_cpu, &one_cpu);

    draw(false);
    pthread_t threads[BATCH_THREADS];
    for (int i = 0; i < BATCH_THREADS; i++)
        pthread_create(&threads[i], NULL, crunch, NULL);
    draw(true);
    stop = true;
    for (int i = 0; i < BATCH_THREADS; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
