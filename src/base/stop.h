/* Lets long work learn that nobody waits for it any more. A NULL stop never fires. */
#ifndef BASE_STOP_H
#define BASE_STOP_H

#include <stdatomic.h>
#include <stdbool.h>

#include "base/error.h"

/* Asking may cost a system call, so it is done once in this many rows. */
#define STOP_ROWS 16384

struct stop {
    bool (*is_wanted)(void *context); /* Any thread may call it. */
    void *context;
    atomic_bool fired; /* Relaxed: it guards no data, and counts only once the threads are joined. */
};

/* Whether some part of the work has given up, so that its results are not whole. */
static inline bool stop_fired(const struct stop *stop) {
    return stop && atomic_load_explicit(&stop->fired, memory_order_relaxed);
}

static inline bool stop_ask(struct stop *stop) {
    if (stop && !stop_fired(stop) && stop->is_wanted(stop->context))
        atomic_store_explicit(&stop->fired, true, memory_order_relaxed);
    return stop_fired(stop);
}

/* For a loop over rows. */
static inline bool stop_ask_at(struct stop *stop, size_t row) {
    return row % STOP_ROWS == 0 && stop_ask(stop);
}

static inline weft_status stop_error(weft_error *err) {
    return error_set(err, WEFT_ERR_CANCELLED, NULL, -1, "the work was interrupted");
}

#endif
