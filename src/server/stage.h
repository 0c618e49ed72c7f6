/* The trace on show: none while the first loads, and then one that a new snapshot may replace. A request
 * holds the trace that it began with until it ends. Any thread may call these. */
#ifndef SERVER_STAGE_H
#define SERVER_STAGE_H

#include "store/store.h"

struct showing {
    struct store *store;
    int64_t generation; /* 1 for the first trace. */
    int holders;
};

/* Start it zeroed, with its lock initialised. */
struct stage {
    pthread_mutex_t lock;
    struct showing *showing;
    uint64_t done_bytes, total_bytes;
};

void stage_set_progress(struct stage *stage, uint64_t done_bytes, uint64_t total_bytes);
/* Indexes a store and shows it. The stage owns it from here on, even after a failure. */
weft_status stage_show(struct stage *stage, struct store *store, weft_error *err);
/* Lets go of the trace on show. */
void stage_clear(struct stage *stage);

/* NULL while there is none. Releasing NULL does nothing. */
struct showing *stage_hold(struct stage *stage);
void stage_release(struct stage *stage, struct showing *showing);

/* Adds the members `generation`, `doneBytes` and `totalBytes` to a JSON object. */
void stage_describe(struct stage *stage, struct buffer *out);

#endif
