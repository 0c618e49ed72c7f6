/* Counts who holds each trace. The stage is itself a holder of the one on show. */
#include "server/stage.h"

#include "analysis/lod/lod.h"
#include "base/json.h"

void stage_set_progress(struct stage *stage, uint64_t done_bytes, uint64_t total_bytes) {
    pthread_mutex_lock(&stage->lock);
    stage->done_bytes = done_bytes;
    stage->total_bytes = total_bytes;
    pthread_mutex_unlock(&stage->lock);
}

static void replace(struct stage *stage, struct showing *next) {
    pthread_mutex_lock(&stage->lock);
    struct showing *previous = stage->showing;
    if (next)
        next->generation = previous ? previous->generation + 1 : 1;
    stage->showing = next;
    pthread_mutex_unlock(&stage->lock);
    stage_release(stage, previous);
}

weft_status stage_show(struct stage *stage, struct store *store, weft_error *err) {
    struct showing *showing = mem_alloc(sizeof *showing);
    const weft_status status = showing ? lod_index(store, err) : error_nomem(err);
    if (!showing || status != WEFT_OK) {
        mem_free(showing);
        store_destroy(store);
        return status;
    }
    *showing = (struct showing){.store = store, .holders = 1};
    replace(stage, showing);
    return WEFT_OK;
}

void stage_clear(struct stage *stage) {
    replace(stage, NULL);
}

struct showing *stage_hold(struct stage *stage) {
    pthread_mutex_lock(&stage->lock);
    struct showing *showing = stage->showing;
    if (showing)
        showing->holders++;
    pthread_mutex_unlock(&stage->lock);
    return showing;
}

void stage_release(struct stage *stage, struct showing *showing) {
    if (!showing)
        return;
    pthread_mutex_lock(&stage->lock);
    const bool last = --showing->holders == 0;
    pthread_mutex_unlock(&stage->lock);
    if (last) {
        store_destroy(showing->store);
        mem_free(showing);
    }
}

void stage_describe(struct stage *stage, struct buffer *out) {
    pthread_mutex_lock(&stage->lock);
    json_put_int(out, "generation", stage->showing ? stage->showing->generation : 0);
    json_put_int(out, "doneBytes", (int64_t)stage->done_bytes);
    json_put_int(out, "totalBytes", (int64_t)stage->total_bytes);
    pthread_mutex_unlock(&stage->lock);
}
