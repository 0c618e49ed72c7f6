/* Stand-ins for the functions with which threads wait for each other.
 *
 * Taking a lock first tries for it without waiting. Only if that fails is
 * there a wait to record. Releasing one looks whether anybody waits. */
#include <errno.h>
#include <gnu/libc-version.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/single_threaded.h>

#include "preload/waits.h"

/* The bits of a mutex's kind for robust ones and those with a priority protocol. Trying for one has effects.
 */
#define MUTEX_SPECIAL_KINDS 0x70

static int owner_of_mutex(const void *mutex) {
    return LOAD_RELAXED(&((const pthread_mutex_t *)mutex)->__data.__owner);
}

#define OWNER_OF(object) _Generic(object, pthread_mutex_t * : owner_of_mutex(object), default : 0)

/* The body of a stand-in that is about to wait. `error` says what `result` means. */
#define RETURN_AFTER_WAIT(name, object, arguments, error)                                                    \
    do {                                                                                                     \
        CALL_SITE("lock", name);                                                                             \
        struct wait wait = {.is_readers = strstr(#name, "rdlock") != NULL, .owner_tid = OWNER_OF(object)};   \
        wait_begin(&wait, &site, object);                                                                    \
        const int result = NEXT(name)(UNWRAP arguments);                                                     \
        wait_end(&wait, error);                                                                              \
        return result;                                                                                       \
    } while (0)

#define RELEASE(name, object, ending)                                                                        \
    do {                                                                                                     \
        CALL_SITE("lock", name);                                                                             \
        if (!WEFT_LIKELY_(!waits_are_on(object)))                                                            \
            wait_release(&site, object, ending);                                                             \
    } while (0)

/* With a wrong clock or time, the real function fails even where it need not wait. */
static bool is_deadline(clockid_t clock, const struct timespec *time) {
    return (clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC) && time && time->tv_nsec >= 0 &&
           time->tv_nsec < NS_PER_S;
}

/* ---- Mutexes ---- */

/* glibc's word: 0 when free, 1 when held, and above that when a thread may be asleep on it. */
static int lock_word(const pthread_mutex_t *mutex) {
    return LOAD_RELAXED(&mutex->__data.__lock);
}

static bool can_try(const pthread_mutex_t *mutex) {
    return !(LOAD_RELAXED(&mutex->__data.__kind) & MUTEX_SPECIAL_KINDS);
}

static bool needs_no_watch(const pthread_mutex_t *mutex) {
    return !preload_wants(PRELOAD_LOCKS) ||
           ((__libc_single_threaded || !can_try(mutex)) && lock_word(mutex) == 0);
}

static struct next_symbol next_trylock
    __attribute__((section("weft_next"), used)) = {NULL, "pthread_mutex_trylock"};

static bool try_mutex(pthread_mutex_t *mutex) {
    return can_try(mutex) && ((int (*)(pthread_mutex_t *))interpose_next(&next_trylock))(mutex) == 0;
}

/* A plain mutex that is free is taken and released here, just as glibc would, since a second call would cost
 * half as much again. That needs the thread's id, which stays 0 if another library stands in for these
 * functions too. */
static WEFT_THREAD_LOCAL_ int own_tid;
static bool next_is_glibc;

static inline bool is_ours_to_handle(const pthread_mutex_t *mutex) {
    return WEFT_LIKELY_(own_tid != 0) &&
           WEFT_LIKELY_(LOAD_RELAXED(&mutex->__data.__kind) == PTHREAD_MUTEX_NORMAL);
}

/* mutex:A pairs with itself and with glibc's own exchanges; all that the last holder did is done. */
static inline bool swap_lock_word(pthread_mutex_t *mutex, int from, int to) {
    if (!__libc_single_threaded)
        return __atomic_compare_exchange_n(&mutex->__data.__lock, &from, to, false, __ATOMIC_ACQ_REL,
                                           __ATOMIC_RELAXED);
    if (lock_word(mutex) != from)
        return false;
    STORE_RELAXED(&mutex->__data.__lock, to);
    return true;
}

static int lock_through_next(pthread_mutex_t *mutex);

INTERPOSE(int, pthread_mutex_lock, (pthread_mutex_t * mutex)) {
    if (!is_ours_to_handle(mutex) || !WEFT_LIKELY_(swap_lock_word(mutex, 0, 1)))
        return lock_through_next(mutex);
    STORE_RELAXED(&mutex->__data.__owner, own_tid);
    mutex->__data.__nusers++;
    return 0;
}

static __attribute__((noinline)) int wait_for_mutex(pthread_mutex_t *mutex) {
    RETURN_AFTER_WAIT(pthread_mutex_lock, mutex, (mutex), result);
}

static __attribute__((noinline)) int lock_through_next(pthread_mutex_t *mutex) {
    if (own_tid == 0 && next_is_glibc)
        own_tid = (int)system_tid();
    if (needs_no_watch(mutex))
        return NEXT(pthread_mutex_lock)(mutex);
    return try_mutex(mutex) ? 0 : wait_for_mutex(mutex);
}

INTERPOSE(int, pthread_mutex_timedlock, (pthread_mutex_t * mutex, const struct timespec *time)) {
    if (needs_no_watch(mutex))
        return NEXT(pthread_mutex_timedlock)(mutex, time);
    if (try_mutex(mutex))
        return 0;
    RETURN_AFTER_WAIT(pthread_mutex_timedlock, mutex, (mutex, time), result);
}

INTERPOSE(int, pthread_mutex_clocklock,
          (pthread_mutex_t * mutex, clockid_t clock, const struct timespec *time)) {
    if (needs_no_watch(mutex) || !is_deadline(clock, time))
        return NEXT(pthread_mutex_clocklock)(mutex, clock, time);
    if (try_mutex(mutex))
        return 0;
    RETURN_AFTER_WAIT(pthread_mutex_clocklock, mutex, (mutex, clock, time), result);
}

/* An unlock that wakes nobody is not recorded: while a waiter wakes up, there can be thousands. */
static __attribute__((noinline)) void release_mutex(const pthread_mutex_t *mutex) {
    if (mutex->__data.__count <= 1) /* A recursive one may stay locked. */
        RELEASE(pthread_mutex_unlock, mutex, ENDS_LAST_WAIT);
}

static int unlock_through_next(pthread_mutex_t *mutex);

INTERPOSE(int, pthread_mutex_unlock, (pthread_mutex_t * mutex)) {
    if (is_ours_to_handle(mutex)) {
        STORE_RELAXED(&mutex->__data.__owner, 0);
        mutex->__data.__nusers--;
        if (WEFT_LIKELY_(swap_lock_word(mutex, 1, 0)))
            return 0;
        mutex->__data.__nusers++;
    }
    return unlock_through_next(mutex);
}

static __attribute__((noinline)) int unlock_through_next(pthread_mutex_t *mutex) {
    if (lock_word(mutex) != 1)
        release_mutex(mutex);
    return NEXT(pthread_mutex_unlock)(mutex);
}

static void forget_tid_in_child(void) {
    own_tid = 0;
}

__attribute__((constructor)) static void look_at_next(void) {
    preload_start();
    const void *glibc =
        preload_wants(PRELOAD_LOCKS) ? interpose_library_of((const void *)gnu_get_libc_version) : NULL;
    next_is_glibc = glibc && interpose_library_of((const void *)NEXT(pthread_mutex_lock)) == glibc &&
                    interpose_library_of((const void *)NEXT(pthread_mutex_unlock)) == glibc &&
                    pthread_atfork(NULL, NULL, forget_tid_in_child) == 0;
}

/* ---- Read-write locks ---- */

#define INTERPOSE_RWLOCK(name, try, valid, parameters, arguments)                                            \
    INTERPOSE(int, name, parameters) {                                                                       \
        if (!preload_wants(PRELOAD_LOCKS) || !(valid))                                                       \
            return NEXT(name)(UNWRAP arguments);                                                             \
        if (try(lock) == 0)                                                                                  \
            return 0;                                                                                        \
        RETURN_AFTER_WAIT(name, lock, arguments, result);                                                    \
    }

#define INTERPOSE_RWLOCKS(mode)                                                                              \
    INTERPOSE_RWLOCK(pthread_rwlock_##mode, pthread_rwlock_try##mode, true, (pthread_rwlock_t * lock),       \
                     (lock))                                                                                 \
    INTERPOSE_RWLOCK(pthread_rwlock_timed##mode, pthread_rwlock_try##mode,                                   \
                     is_deadline(CLOCK_REALTIME, time),                                                      \
                     (pthread_rwlock_t * lock, const struct timespec *time), (lock, time))                   \
    INTERPOSE_RWLOCK(pthread_rwlock_clock##mode, pthread_rwlock_try##mode, is_deadline(clock, time),         \
                     (pthread_rwlock_t * lock, clockid_t clock, const struct timespec *time),                \
                     (lock, clock, time))

INTERPOSE_RWLOCKS(rdlock)
INTERPOSE_RWLOCKS(wrlock)

INTERPOSE(int, pthread_rwlock_unlock, (pthread_rwlock_t * lock)) {
    RELEASE(pthread_rwlock_unlock, lock,
            LOAD_RELAXED(&lock->__data.__cur_writer) ? ENDS_LAST_WAIT : ENDS_WRITERS_WAIT);
    return NEXT(pthread_rwlock_unlock)(lock);
}

/* ---- Condition variables ---- A wait unlocks its mutex. */

#define INTERPOSE_CONDITION(name, parameters, arguments)                                                     \
    INTERPOSE(int, name, parameters) {                                                                       \
        if (!preload_wants(PRELOAD_LOCKS))                                                                   \
            return NEXT(name)(UNWRAP arguments);                                                             \
        release_mutex(mutex);                                                                                \
        RETURN_AFTER_WAIT(name, condition, arguments, result);                                               \
    }

INTERPOSE_CONDITION(pthread_cond_wait, (pthread_cond_t * condition, pthread_mutex_t *mutex),
                    (condition, mutex))
INTERPOSE_CONDITION(pthread_cond_timedwait,
                    (pthread_cond_t * condition, pthread_mutex_t *mutex, const struct timespec *time),
                    (condition, mutex, time))
INTERPOSE_CONDITION(pthread_cond_clockwait,
                    (pthread_cond_t * condition, pthread_mutex_t *mutex, clockid_t clock,
                     const struct timespec *time),
                    (condition, mutex, clock, time))

INTERPOSE(int, pthread_cond_signal, (pthread_cond_t * condition)) {
    RELEASE(pthread_cond_signal, condition, ENDS_ONE_WAIT);
    return NEXT(pthread_cond_signal)(condition);
}

INTERPOSE(int, pthread_cond_broadcast, (pthread_cond_t * condition)) {
    RELEASE(pthread_cond_broadcast, condition, ENDS_ALL_WAITS);
    return NEXT(pthread_cond_broadcast)(condition);
}

/* ---- Semaphores ---- */

/* Trying would set errno, and skip a point of cancellation. */
static bool try_semaphore(sem_t *semaphore, bool cancels) {
    if (cancels)
        pthread_testcancel();
    const int saved_errno = errno;
    const bool taken = sem_trywait(semaphore) == 0;
    errno = saved_errno;
    return taken;
}

#define INTERPOSE_SEMAPHORE(name, valid, cancels, parameters, arguments)                                     \
    INTERPOSE(int, name, parameters) {                                                                       \
        if (!preload_wants(PRELOAD_LOCKS) || !(valid))                                                       \
            return NEXT(name)(UNWRAP arguments);                                                             \
        if (try_semaphore(semaphore, cancels))                                                               \
            return 0;                                                                                        \
        RETURN_AFTER_WAIT(name, semaphore, arguments, result ? errno : 0);                                   \
    }

INTERPOSE_SEMAPHORE(sem_wait, true, true, (sem_t * semaphore), (semaphore))
INTERPOSE_SEMAPHORE(sem_timedwait, is_deadline(CLOCK_REALTIME, time), true,
                    (sem_t * semaphore, const struct timespec *time), (semaphore, time))
INTERPOSE_SEMAPHORE(sem_clockwait, is_deadline(clock, time), false,
                    (sem_t * semaphore, clockid_t clock, const struct timespec *time),
                    (semaphore, clock, time))

INTERPOSE(int, sem_post, (sem_t * semaphore)) {
    RELEASE(sem_post, semaphore, ENDS_ONE_WAIT);
    return NEXT(sem_post)(semaphore);
}

/* ---- Barriers ---- */

/* glibc's barrier begins with the number of arrivals so far. Its third word is the number that it waits for.
 */
static bool arrives_last(const pthread_barrier_t *barrier) {
    const unsigned *words = (const unsigned *)(const void *)barrier;
    return words[2] > 0 && (LOAD_RELAXED(&words[0]) + 1) % words[2] == 0;
}

INTERPOSE(int, pthread_barrier_wait, (pthread_barrier_t * barrier)) {
    if (preload_wants(PRELOAD_LOCKS) && !arrives_last(barrier))
        RETURN_AFTER_WAIT(pthread_barrier_wait, barrier, (barrier), result > 0 ? result : 0);
    RELEASE(pthread_barrier_wait, barrier, ENDS_ALL_WAITS);
    return NEXT(pthread_barrier_wait)(barrier);
}

/* ---- Joins ---- The object is the thread, and its end is the release. */

struct thread_start {
    void *(*run)(void *);
    void *argument;
};

static pthread_key_t end_key;
static bool has_end_key;

static const void *object_of_thread(pthread_t thread) {
    return (const void *)thread; /* NOLINT(performance-no-int-to-ptr) */
}

static void release_joiner(void *thread) {
    RELEASE(pthread_exit, thread, ENDS_ALL_WAITS);
}

__attribute__((constructor)) static void create_end_key(void) {
    preload_start();
    has_end_key = preload_wants(PRELOAD_LOCKS) && pthread_key_create(&end_key, release_joiner) == 0;
}

/* The last call is a jump, so this leaves no frame on the thread's stack. */
static void *run_thread(void *memory) {
    const struct thread_start start = *(struct thread_start *)memory;
    free(memory);
    pthread_setspecific(end_key, object_of_thread(pthread_self()));
    return start.run(start.argument);
}

INTERPOSE(int, pthread_create,
          (pthread_t * thread, const pthread_attr_t *attributes, void *(*run)(void *), void *argument)) {
    struct thread_start *start = NULL;
    if (has_end_key && weft_enter_()) { /* While the thread is busy, its allocations are not the program's. */
        start = malloc(sizeof *start);
        weft_leave_();
    }
    if (!start)
        return NEXT(pthread_create)(thread, attributes, run, argument);
    *start = (struct thread_start){run, argument};
    const int error = NEXT(pthread_create)(thread, attributes, run_thread, start);
    if (error)
        free(start);
    return error;
}

#define INTERPOSE_JOIN(name, parameters, arguments)                                                          \
    INTERPOSE(int, name, parameters) {                                                                       \
        if (!preload_wants(PRELOAD_LOCKS))                                                                   \
            return NEXT(name)(UNWRAP arguments);                                                             \
        RETURN_AFTER_WAIT(name, object_of_thread(thread), arguments, result);                                \
    }

INTERPOSE_JOIN(pthread_join, (pthread_t thread, void **value), (thread, value))
INTERPOSE_JOIN(pthread_timedjoin_np, (pthread_t thread, void **value, const struct timespec *time),
               (thread, value, time))
INTERPOSE_JOIN(pthread_clockjoin_np,
               (pthread_t thread, void **value, clockid_t clock, const struct timespec *time),
               (thread, value, clock, time))
