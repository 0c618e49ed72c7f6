/* Answers the requests that traced processes leave among a ring's definitions. For the main thread. */
#ifndef CAPTURE_REQUESTS_H
#define CAPTURE_REQUESTS_H

#include "capture/preload/namer.h"

/* Zeroed but for `ring`, it is ready. */
struct requests {
    const struct ring *ring;
    struct namer *namer; /* NULL unless a library is preloaded. */
    pid_t last_pid;
    uint32_t urgent_done, others_done; /* The definitions before these places need no second look. */
};

void requests_answer(struct requests *requests);
/* Takes a struct requests. Answers only those whose answers must come before the events that use them. Those
 * need no block, so the drain may call this. */
void requests_answer_urgent(void *requests);

#endif
