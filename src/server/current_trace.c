/* Counts who holds each trace. The server itself holds the current one and the kept one. */
#include "server/current_trace.h"

#include "analysis/lod/lod.h"
#include "base/json.h"

void current_trace_set_progress(struct current_trace *current, uint64_t done_bytes, uint64_t total_bytes) {
    pthread_mutex_lock(&current->lock);
    current->done_bytes = done_bytes;
    current->total_bytes = total_bytes;
    pthread_mutex_unlock(&current->lock);
}

static void replace(struct current_trace *current, struct served_trace *next, int64_t keep) {
    pthread_mutex_lock(&current->lock);
    struct served_trace *earlier[] = {current->served, current->kept};
    if (next)
        next->generation = current->served ? current->served->generation + 1 : 1;
    current->served = next;
    current->kept = NULL;
    for (size_t i = 0; i < COUNT_OF(earlier); i++) {
        if (earlier[i] && earlier[i]->generation == keep) {
            current->kept = earlier[i];
            earlier[i] = NULL;
        }
    }
    pthread_mutex_unlock(&current->lock);
    for (size_t i = 0; i < COUNT_OF(earlier); i++)
        current_trace_release(current, earlier[i]);
}

weft_status current_trace_show(struct current_trace *current, struct store *store, int64_t keep,
                               weft_error *err) {
    struct served_trace *served = mem_alloc(sizeof *served);
    const weft_status status = served ? lod_index(store, err) : error_nomem(err);
    if (!served || status != WEFT_OK) {
        mem_free(served);
        store_destroy(store);
        return status;
    }
    *served = (struct served_trace){.store = store, .holders = 1};
    replace(current, served, keep);
    return WEFT_OK;
}

void current_trace_clear(struct current_trace *current) {
    replace(current, NULL, 0);
}

struct served_trace *current_trace_hold(struct current_trace *current, int64_t generation) {
    pthread_mutex_lock(&current->lock);
    struct served_trace *served =
        current->kept && current->kept->generation == generation ? current->kept : current->served;
    if (served)
        served->holders++;
    pthread_mutex_unlock(&current->lock);
    return served;
}

void current_trace_release(struct current_trace *current, struct served_trace *served) {
    if (!served)
        return;
    pthread_mutex_lock(&current->lock);
    const bool last = --served->holders == 0;
    pthread_mutex_unlock(&current->lock);
    if (last) {
        store_destroy(served->store);
        mem_free(served);
    }
}

void current_trace_describe(struct current_trace *current, struct buffer *out) {
    pthread_mutex_lock(&current->lock);
    json_put_int(out, "generation", current->served ? current->served->generation : 0);
    json_put_int(out, "doneBytes", (int64_t)current->done_bytes);
    json_put_int(out, "totalBytes", (int64_t)current->total_bytes);
    pthread_mutex_unlock(&current->lock);
}
