/* What every part of the model may ask of it: to fail, to count, and for its memory and its current file. */
#include "model/state.h"

weft_status model_status(const struct model *model, weft_error *err) {
    if (!model_ok(model) && err)
        *err = model->error;
    return model->status;
}

void model_fail(struct model *model, weft_status status, const char *cause) {
    if (model_ok(model))
        model->status = error_set(&model->error, status, NULL, -1, "%s", cause);
}

void model_fail_space(struct model *model) {
    if (model_ok(model))
        model->status = space_error(model->store->space, &model->error);
}

void model_fail_limit(struct model *model, const char *what) {
    if (model_ok(model))
        model->status = error_set(&model->error, WEFT_ERR_LIMIT, model->file_name, -1,
                                  "the trace has more %s than Weft can hold", what);
}

struct space *model_space(const struct model *model) {
    return model->store->space;
}

struct arena *model_arena(struct model *model) {
    return &model->staging;
}

uint32_t model_file_id(const struct model *model) {
    return (uint32_t)model->files.count - 1;
}

bool model_reach(struct model *model, int64_t ts) {
    return model_reach_inline(model, ts);
}

uint32_t model_next_order(struct model *model) {
    return model_next_order_inline(model);
}

void model_count(struct model *model, enum stat_id stat, int64_t count) {
    model->stats[stat].count = (int64_t)((uint64_t)model->stats[stat].count + (uint64_t)count);
}

int64_t model_stat(const struct model *model, enum stat_id stat) {
    return model->stats[stat].count;
}

void model_set_wrapped(struct model *model) {
    model->file_has_wrapped = true;
}

void model_count_stray_ends(struct model *model, int64_t count) {
    model_count(model, model->file_has_wrapped ? STAT_ring_overwritten_begins : STAT_misplaced_end_event,
                count);
}
