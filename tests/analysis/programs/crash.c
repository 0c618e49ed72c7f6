/* Runs some tasks of known times on one thread, and is then killed inside a request on another. */
#include <pthread.h>
#include <signal.h>
#include <weft/task.h>
#include <weft/trace.h>

static void *run_tasks(void *unused) {
    WEFT_THREAD_NAME("pool");
    const int64_t start_ns = weft_clock_now() - 1000000;
    weft_task_record(8, "scan", 0, start_ns - 200000, start_ns - 200000, start_ns - 100000);
    weft_task_record(9, "ping", 0, start_ns - 180000, start_ns - 100000, start_ns - 99000);
    for (int i = 0; i < 20; i++) {
        const int64_t dispatch_ns = start_ns + i * 30000;
        weft_task_record(7, "save", i % 2, dispatch_ns - (i + 1) * 1000, dispatch_ns, dispatch_ns + 500);
    }
    return unused;
}

int main(void) {
    pthread_t pool;
    WEFT_THREAD_NAME("server");
    pthread_create(&pool, NULL, run_tasks, NULL);
    pthread_join(pool, NULL);
    WEFT_SCOPE("app", "request", WEFT_INT("id", 42));
    WEFT_SCOPE("db", "commit");
    return raise(SIGKILL);
}
