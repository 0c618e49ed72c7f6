/* Argument sets first, and then each run of events of one track. */
#include "import/batch.h"

void batch_flush(struct import_batch *batch) {
    struct model *model = batch->model;
    for (const struct batch_arg_set *set = batch->sets; set < batch->sets + batch->set_count; set++)
        batch->events[set->event].args =
            model_arg_set_by(model, set->digest, &batch->args[set->first_arg], set->arg_count);
    for (uint32_t first = 0, end = 0; first < batch->event_count; first = end) {
        const uint32_t track = batch->events[first].order;
        while (end < batch->event_count && batch->events[end].order == track)
            end++;
        slice_add_all(model, track, &batch->events[first], end - first);
    }
    batch->event_count = batch->set_count = batch->arg_count = 0;
}

void batch_add_args(struct import_batch *batch, const struct arg *args, size_t count) {
    if (UNLIKELY(count > BATCH_ARGS - batch->arg_count)) {
        batch->events[batch->event_count - 1].args = model_arg_set(batch->model, args, count);
        batch_flush(batch);
        return;
    }
    const struct hash128 digest = hash_bytes_wide(args, count * sizeof *args);
    model_prefetch_arg_set(batch->model, digest);
    batch->sets[batch->set_count++] =
        (struct batch_arg_set){digest, batch->event_count - 1, batch->arg_count, (uint32_t)count};
    for (size_t i = 0; i < count; i++)
        batch->args[batch->arg_count++] = args[i];
}
