/* Threads that live for one call. The caller is always worker 0. */
#include "base/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/mem.h"

/* A sleeping core takes longer to wake than a neighbour takes to finish its commit. */
#define SPINS_BEFORE_SLEEP 4000

static atomic_uint thread_count; /* Relaxed: only a setting. */

unsigned parallel_threads(void) {
    unsigned threads = atomic_load_explicit(&thread_count, memory_order_relaxed);
    if (threads)
        return threads;
    const char *wanted = getenv("WEFT_THREADS");
    long count = wanted ? strtol(wanted, NULL, 10) : 0;
    cpu_set_t allowed;
    if (count <= 0)
        count = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
    threads = (unsigned)MIN(count, PARALLEL_MAX_THREADS);
    atomic_store_explicit(&thread_count, threads, memory_order_relaxed);
    return threads;
}

void parallel_set_threads(unsigned threads) {
    atomic_store_explicit(&thread_count, MIN(threads, PARALLEL_MAX_THREADS), memory_order_relaxed);
}

struct pool_worker {
    pthread_t thread;
    void (*work)(void *shared, unsigned worker);
    void *shared;
    unsigned index;
};

static void *worker_main(void *argument) {
    const struct pool_worker *worker = argument;
    worker->work(worker->shared, worker->index);
    return NULL;
}

/* Signals meant for the program keep going to its own threads. */
static void block_outside_signals(sigset_t *before) {
    sigset_t outside;
    sigfillset(&outside);
    const int faults[] = {SIGBUS, SIGSEGV, SIGFPE, SIGILL, SIGPROF};
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        sigdelset(&outside, faults[i]);
    pthread_sigmask(SIG_BLOCK, &outside, before);
}

static void run_workers(unsigned count, void (*work)(void *shared, unsigned worker), void *shared) {
    struct pool_worker workers[PARALLEL_MAX_THREADS];
    unsigned started = 1;
    if (count > 1) {
        sigset_t before;
        block_outside_signals(&before);
        for (; started < count; started++) {
            workers[started] = (struct pool_worker){.work = work, .shared = shared, .index = started};
            if (pthread_create(&workers[started].thread, NULL, worker_main, &workers[started]) != 0)
                break;
        }
        pthread_sigmask(SIG_SETMASK, &before, NULL);
    }
    work(shared, 0);
    for (unsigned i = 1; i < started; i++)
        pthread_join(workers[i].thread, NULL);
}

struct job_queue {
    atomic_size_t next; /* Relaxed: starting and joining the threads order the jobs' data. */
    size_t jobs;
    void (*run)(void *context, size_t job, unsigned worker);
    void *context;
};

static void take_jobs(void *shared, unsigned worker) {
    struct job_queue *queue = shared;
    for (size_t job; (job = atomic_fetch_add_explicit(&queue->next, 1, memory_order_relaxed)) < queue->jobs;)
        queue->run(queue->context, job, worker);
}

void parallel_for(size_t jobs, void (*run)(void *context, size_t job, unsigned worker), void *context) {
    struct job_queue queue = {.jobs = jobs, .run = run, .context = context};
    const unsigned threads = parallel_threads();
    run_workers((unsigned)MIN(jobs, threads), take_jobs, &queue);
}

/* Lets the holders of tickets 0, 1, 2, ... through one at a time. */
struct turnstile {
    atomic_size_t turn;
    pthread_mutex_t lock;
    pthread_cond_t moved;
};

static bool turnstile_admits(struct turnstile *gate, size_t ticket) {
    /* turnstile:A pairs with turnstile:B; the previous holder's writes are in. */
    return atomic_load_explicit(&gate->turn, memory_order_acquire) == ticket;
}

/* Not sched_yield: on a busy machine that gives the whole time slice away. */
static void relax(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
}

static void turnstile_enter(struct turnstile *gate, size_t ticket) {
    for (int i = 0; i < SPINS_BEFORE_SLEEP; i++) {
        if (turnstile_admits(gate, ticket))
            return;
        relax();
    }
    pthread_mutex_lock(&gate->lock);
    while (!turnstile_admits(gate, ticket))
        pthread_cond_wait(&gate->moved, &gate->lock);
    pthread_mutex_unlock(&gate->lock);
}

static void turnstile_leave(struct turnstile *gate, size_t ticket) {
    pthread_mutex_lock(&gate->lock);
    /* turnstile:B pairs with turnstile:A; hands this step's state over. */
    atomic_store_explicit(&gate->turn, ticket + 1, memory_order_release);
    pthread_cond_broadcast(&gate->moved);
    pthread_mutex_unlock(&gate->lock);
}

struct pipeline_state {
    const struct pipeline *steps;
    void *context;
    atomic_size_t next_ticket; /* Relaxed: the turnstiles do the ordering. */
    struct turnstile reading, committing;
    bool ended;          /* Guarded by `reading`. */
    atomic_bool stopped; /* Guarded by `committing`; elsewhere a relaxed hint that saves a read. */
};

static void take_pieces(void *shared, unsigned worker) {
    struct pipeline_state *state = shared;
    for (;;) {
        const size_t ticket = atomic_fetch_add_explicit(&state->next_ticket, 1, memory_order_relaxed);
        turnstile_enter(&state->reading, ticket);
        state->ended = state->ended || atomic_load_explicit(&state->stopped, memory_order_relaxed) ||
                       !state->steps->read(state->context, worker);
        const bool ended = state->ended;
        turnstile_leave(&state->reading, ticket);
        if (ended)
            return;
        state->steps->parse(state->context, worker);
        turnstile_enter(&state->committing, ticket);
        if (!atomic_load_explicit(&state->stopped, memory_order_relaxed) &&
            !state->steps->commit(state->context, worker))
            atomic_store_explicit(&state->stopped, true, memory_order_relaxed);
        turnstile_leave(&state->committing, ticket);
    }
}

void pipeline_run(const struct pipeline *steps, void *context) {
    struct pipeline_state state = {
        .steps = steps,
        .context = context,
        .reading = {.lock = PTHREAD_MUTEX_INITIALIZER, .moved = PTHREAD_COND_INITIALIZER},
        .committing = {.lock = PTHREAD_MUTEX_INITIALIZER, .moved = PTHREAD_COND_INITIALIZER},
    };
    run_workers(parallel_threads(), take_pieces, &state);
}
