/* Answers the requests that traced processes leave among a ring's definitions. For the main thread. */
#ifndef CAPTURE_REQUESTS_H
#define CAPTURE_REQUESTS_H

#include "ring/ring.h"

/* Zeroed but for `ring`, it is ready. */
struct requests {
    const struct ring *ring;
    uint32_t looked_at; /* The definitions before this place need no second look. */
    pid_t last_pid;
};

/* Takes a struct requests. */
void requests_answer(void *requests);

#endif
