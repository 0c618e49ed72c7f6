/* How the recorder deals with the program that hosts it: what it must leave undisturbed, how it takes the
 * program's strings and options, and how it reports failure. */
#ifndef SDK_HOST_H
#define SDK_HOST_H

#include <errno.h>
#include <pthread.h>
#include <weft/event.h>

#include "ring/fields.h"
#include "ring/system.h"

/* What a trace point must not disturb: a system call would set errno, and let the thread be cancelled. */
struct host_state {
    int error, cancel_state;
};

static inline struct host_state host_state_save(void) {
    struct host_state state = {errno, 0};
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state.cancel_state);
    return state;
}

static inline void host_state_restore(struct host_state state) {
    pthread_setcancelstate(state.cancel_state, NULL);
    errno = state.error;
}

/* A time that the program read, as it is recorded: without the offset of a time namespace. */
static inline uint64_t machine_time(uint32_t clock, int64_t reading) {
    return (uint64_t)reading - (uint64_t)system_clock_offset_ns(clock);
}

/* Like strlen, but of the start that a name may have. */
static inline size_t name_length(const char *name) {
    const size_t bytes = strnlen(name, WEFT_MAX_NAME_BYTES + 1);
    return bytes > WEFT_MAX_NAME_BYTES ? wire_cut_text(name, WEFT_MAX_NAME_BYTES) : bytes;
}

/* Copies as much as fits, and terminates it. NULL is empty. */
static inline void copy_text(char *to, size_t capacity, const char *from) {
    size_t bytes = from ? strnlen(from, capacity) : 0;
    if (bytes == capacity)
        bytes = wire_cut_text(from, capacity - 1);
    if (bytes > 0)
        memcpy(to, from, bytes);
    to[bytes] = '\0';
}

/* The recorder's one line on stderr. */
LOCAL void complain(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Fills err with "cause: what errno `error` means", or with the cause alone if that is 0. */
LOCAL weft_status fail_with(weft_error *err, weft_status status, const char *file, const char *cause,
                            int error);
/* Copies options that begin with their size. False if they have bytes that this version does not know. */
LOCAL bool options_copy(void *to, size_t bytes, const void *from);

#endif
