/* The trace on show: none while the first loads, and then one that a new snapshot may replace. A request
 * holds the trace that it began with until it ends. The trace that a page showed when it asked for the
 * snapshot is kept too, since the user may have begun to look at it meanwhile. Any thread may call these. */
#ifndef SERVER_CURRENT_TRACE_H
#define SERVER_CURRENT_TRACE_H

#include "store/store.h"

struct served_trace {
    struct store *store;
    int64_t generation; /* 1 for the first trace. */
    int holders;
};

/* Start it zeroed, with its lock initialised. */
struct current_trace {
    pthread_mutex_t lock;
    struct served_trace *served, *kept;
    uint64_t done_bytes, total_bytes;
};

void current_trace_set_progress(struct current_trace *current, uint64_t done_bytes, uint64_t total_bytes);
/* Indexes a store and shows it. It takes the store over, even after a failure. Of the earlier traces, it
 * keeps the one of the generation `keep`. */
weft_status current_trace_show(struct current_trace *current, struct store *store, int64_t keep,
                               weft_error *err);
/* Lets go of the trace on show. */
void current_trace_clear(struct current_trace *current);

/* The kept trace if it has that generation, and otherwise the newest; NULL while there is none. Releasing
 * NULL does nothing. */
struct served_trace *current_trace_hold(struct current_trace *current, int64_t generation);
void current_trace_release(struct current_trace *current, struct served_trace *served);

/* Adds the members `generation`, `doneBytes` and `totalBytes` to a JSON object. */
void current_trace_describe(struct current_trace *current, struct buffer *out);

#endif
