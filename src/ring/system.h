/* What rings need of the system: clocks, threads, memory, futexes and writes. All of it but starting a thread
 * is safe in a signal handler. */
#ifndef RING_SYSTEM_H
#define RING_SYSTEM_H

#include <pthread.h>
#include <string.h>

#include "wire/recording.h"

/* libweft is compiled as one unit, so that it adds nothing but weft_* to its host's names. */
#ifdef WEFT_ONE_UNIT
#define LOCAL static __attribute__((unused))
#define LOCAL_EXTERN static
#else
#define LOCAL
#define LOCAL_EXTERN extern
#endif

/* The preloaded library has a copy of the recorder too. It is in every process of a tree, most of which
 * record little, and which did not ask for it. */
#ifndef WEFT_PRELOADED
#define WEFT_PRELOADED 0
#endif

/* Relaxed is enough for counters and hints, and for words that a labelled access orders. */
#define LOAD_RELAXED(pointer) __atomic_load_n(pointer, __ATOMIC_RELAXED)
#define STORE_RELAXED(pointer, value) __atomic_store_n(pointer, value, __ATOMIC_RELAXED)
#define ADD_RELAXED(pointer, value) __atomic_fetch_add(pointer, value, __ATOMIC_RELAXED)

#define NS_PER_MS ((int64_t)1000000)
#define NS_PER_S ((int64_t)1000000000)

enum tick_source {
    TICKS_COUNTER,  /* rdtsc or cntvct_el0. */
    TICKS_MONOTONIC /* Nanoseconds from clock_gettime, where the counter cannot be trusted. */
};

/* The best that the machine has, unless WEFT_CLOCK says otherwise. */
LOCAL enum tick_source system_tick_source(void);
LOCAL uint64_t system_ticks(enum tick_source source);
/* These two read the machine's clocks, as the kernel's events do, even inside a time namespace. */
LOCAL int64_t system_now_ns(void);
LOCAL struct clock_pair system_clock_pair(enum tick_source source);
/* Learns the offsets of this process's time namespace. A fork may have changed them. */
LOCAL void system_find_clock_offsets(void);
/* How far this process's own readings of a clock are ahead of the machine's. */
LOCAL int64_t system_clock_offset_ns(uint32_t clock);

LOCAL uint32_t system_tid(void);
/* Tells pid namespaces apart; 0 when unknown. */
LOCAL uint32_t system_pid_space(void);
/* A number that this process keeps through an exec, and that no other with its pid has; 0 when unknown. */
LOCAL uint32_t system_birth(void);
LOCAL bool system_thread_is_gone(uint32_t pid, uint32_t tid);
/* Starts a thread that takes no signal. Returns 0 or an errno value. */
LOCAL int system_start_thread(pthread_t *thread, void *(*run)(void *), void *argument);

/* Zeroed private pages, or NULL. */
LOCAL void *system_map(size_t bytes);
LOCAL void system_unmap(void *pages, size_t bytes);

/* Sleeps while *word is `seen`, until it is woken or the time has passed. */
LOCAL void system_wait(uint32_t *word, uint32_t seen, int64_t timeout_ns);
/* Adds one to *word and wakes those who wait on it, in any process. */
LOCAL void system_wake(uint32_t *word);

/* False if the reader has taken nothing for a second, however many signals came meanwhile. */
LOCAL bool system_await_writable(int fd);
/* Writes everything, and raises neither SIGPIPE nor SIGXFSZ. Returns 0 or an errno value. */
LOCAL int system_write(int fd, const void *data, size_t bytes);
/* Reads the start of a small file and terminates it. Returns its length, which is 0 after a failure. */
LOCAL size_t system_read_file(const char *path, char *text, size_t bytes);
/* Reads a size such as "16M", "64KiB" or "1.5g". */
LOCAL bool system_parse_size(const char *text, size_t *bytes);
/* Reads a duration such as "50ms" or "1.5s". A bare number is seconds. */
LOCAL bool system_parse_duration(const char *text, int64_t *ns);

#endif
