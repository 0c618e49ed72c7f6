/* Threads that wait for each other. A releaser acts only once its waiter is asleep, so nothing depends on
 * timing. */
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <unistd.h>
#include <weft/trace.h>

#include "scenario.h"

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER, queue_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t config_lock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t queue_filled = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t meeting;
static sem_t tickets;

struct sleeper {
    void (*run)(void);
    pid_t tid;
};

static void await_futex(pid_t tid) {
    char path[64];
    snprintf(path, sizeof path, "/proc/self/task/%d/wchan", (int)tid);
    for (char where[64] = ""; !strstr(where, "futex"); sched_yield()) {
        FILE *file = fopen(path, "r");
        REQUIRE(file && fgets(where, sizeof where, file));
        fclose(file);
    }
}

static void *run_sleeper(void *argument) {
    struct sleeper *sleeper = argument;
    void (*run)(void) = sleeper->run;
    pthread_setname_np(pthread_self(), "waiter");
    { WEFT_SCOPE("test", "warm"); } /* A thread's first event may wait for a lock of the recorder. */
    __atomic_store_n(&sleeper->tid, gettid(), __ATOMIC_RELEASE);
    run();
    return NULL;
}

static pthread_t start_sleeper(void (*run)(void)) {
    struct sleeper sleeper = {run, 0};
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, run_sleeper, &sleeper) == 0);
    while (!__atomic_load_n(&sleeper.tid, __ATOMIC_ACQUIRE))
        sched_yield();
    await_futex(sleeper.tid);
    return thread;
}

FRAME void look_up(void) {
    WEFT_SCOPE("test", "request");
    errno = EDOM;
    REQUIRE(pthread_mutex_lock(&table_lock) == 0 && errno == EDOM);
    pthread_mutex_unlock(&table_lock);
}

FRAME void rebuild_table(void) {
    pthread_mutex_lock(&table_lock);
    const pthread_t thread = start_sleeper(look_up);
    {
        WEFT_SCOPE("test", "rehash");
        usleep(50000);
    }
    pthread_mutex_unlock(&table_lock);
    pthread_join(thread, NULL);
}

FRAME void read_config(void) {
    pthread_rwlock_rdlock(&config_lock);
    pthread_rwlock_unlock(&config_lock);
}

FRAME void write_config(void) {
    pthread_rwlock_wrlock(&config_lock);
    const pthread_t threads[] = {start_sleeper(read_config), start_sleeper(read_config)};
    pthread_rwlock_unlock(&config_lock);
    pthread_join(threads[0], NULL);
    pthread_join(threads[1], NULL);
}

static void unlock_queue(void *unused) {
    (void)unused;
    pthread_mutex_unlock(&queue_lock);
}

FRAME void consume(void) {
    pthread_mutex_lock(&queue_lock);
    pthread_cleanup_push(unlock_queue, NULL);
    pthread_cond_wait(&queue_filled, &queue_lock);
    pthread_cleanup_pop(1);
}

FRAME void produce(void) {
    const pthread_t thread = start_sleeper(consume);
    pthread_cond_signal(&queue_filled);
    pthread_join(thread, NULL);
}

FRAME void take_ticket(void) {
    sem_wait(&tickets);
}

FRAME void give_ticket(void) {
    const pthread_t thread = start_sleeper(take_ticket);
    sem_post(&tickets);
    pthread_join(thread, NULL);
}

FRAME void come_early(void) {
    pthread_barrier_wait(&meeting);
}

FRAME void come_late(void) {
    pthread_barrier_init(&meeting, NULL, 2);
    const pthread_t thread = start_sleeper(come_early);
    pthread_barrier_wait(&meeting);
    pthread_join(thread, NULL);
}

static void *outlast_joiner(void *unused) {
    await_futex(getpid());
    return unused;
}

FRAME void join(void) {
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, outlast_joiner, NULL) == 0);
    pthread_join(thread, NULL);
}

FRAME void every_kind(void) {
    rebuild_table();
    write_config();
    produce();
    give_ticket();
    come_late();
}

static sigjmp_buf escape;

static void jump_out(int number) {
    siglongjmp(escape, number);
}

FRAME void escape_from_wait(void) {
    if (sigsetjmp(escape, 1) == 0)
        sem_wait(&tickets);
    WEFT_INSTANT("test", "escaped");
}

/* Waits that end otherwise than by a release. */
FRAME void broken_off(void) {
    void *result = NULL;
    pthread_t thread = start_sleeper(consume);
    REQUIRE(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED);
    signal(SIGUSR1, jump_out);
    thread = start_sleeper(escape_from_wait);
    REQUIRE(pthread_kill(thread, SIGUSR1) == 0 && pthread_join(thread, NULL) == 0);
    REQUIRE(sem_timedwait(&tickets, &(struct timespec){0}) == -1 && errno == ETIMEDOUT);
}

/* What trying first could get wrong. */
FRAME void odd_calls(void) {
    pthread_mutex_t checked = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
    const struct timespec wrong = {0, -1};
    join();
    REQUIRE(pthread_mutex_lock(&checked) == 0);
    REQUIRE(pthread_mutex_lock(&checked) == EDEADLK);
    REQUIRE(pthread_rwlock_timedrdlock(&config_lock, &wrong) == EINVAL);
    REQUIRE(sem_post(&tickets) == 0 && sem_timedwait(&tickets, &wrong) == -1 && errno == EINVAL);
    for (int i = 0; i < 100000; i++)
        REQUIRE(pthread_mutex_lock(&table_lock) == 0 && pthread_mutex_unlock(&table_lock) == 0);
}

FRAME void die_while_waited_for(void) {
    pthread_mutex_lock(&table_lock);
    (void)start_sleeper(look_up);
    raise(SIGKILL);
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {{"kinds", every_kind},
                                                {"table", rebuild_table},
                                                {"join", join},
                                                {"broken-off", broken_off},
                                                {"odd", odd_calls},
                                                {"stuck", die_while_waited_for},
                                                {0}};
    sem_init(&tickets, 0, 0);
    return run_scenario(scenarios, argc > 1 ? argv[1] : NULL);
}
