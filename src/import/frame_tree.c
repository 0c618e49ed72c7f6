/* A staged sample has its weight in `value`, its node in `label`, and in `extra` its item of `details`. */
#include "import/frame_tree.h"

void frame_tree_init(struct frame_tree *tree, struct model *model) {
    struct space *space = model_space(model);
    *tree = (struct frame_tree){.model = model, .samples.arena = model_arena(model)};
    tree->nodes.space = tree->node_ids.space = tree->series_ids.space = tree->series.space =
        tree->label_ids.space = tree->labels.space = tree->path.space = tree->details.space = space;
}

void frame_tree_free(struct frame_tree *tree) {
    vec_free(&tree->nodes);
    map_free(&tree->node_ids);
    map_free(&tree->series_ids);
    map_free(&tree->label_ids);
    vec_free(&tree->labels);
    vec_free(&tree->series);
    vec_free(&tree->path);
    sorter_free(&tree->samples);
    vec_free(&tree->details);
}

uint32_t frame_tree_node(struct frame_tree *tree, uint64_t scope, uint64_t id) {
    const struct frame_node blank = {.frame = NO_ROW, .parent = NO_ROW, .callsite = NO_ROW};
    uint32_t *node = map_slot(&tree->node_ids, scope, id);
    if (node && *node == MAP_ABSENT && vec_push(&tree->nodes, blank))
        *node = (uint32_t)tree->nodes.count - 1;
    return model_require(tree->model, node && *node != MAP_ABSENT) ? *node : NO_ROW;
}

void frame_tree_define(struct frame_tree *tree, uint32_t node, uint32_t frame) {
    if (node == NO_ROW)
        return;
    tree->nodes.items[node].frame = frame;
    tree->nodes.items[node].defined = true;
}

void frame_tree_set_parent(struct frame_tree *tree, uint32_t node, uint32_t parent) {
    if (node != NO_ROW)
        tree->nodes.items[node].parent = parent;
}

uint32_t frame_tree_callsite(struct frame_tree *tree, uint32_t node) {
    struct frame_node *nodes = tree->nodes.items;
    uint32_t known = node;
    for (tree->path.count = 0; known != NO_ROW && !nodes[known].visited; known = nodes[known].parent) {
        nodes[known].visited = true;
        if (!model_require(tree->model, vec_push(&tree->path, known)))
            return NO_ROW;
    }
    uint32_t callsite = known != NO_ROW ? nodes[known].callsite : NO_ROW;
    while (tree->path.count) {
        const uint32_t next = tree->path.items[--tree->path.count];
        if (next == known)
            model_warn(tree->model, STAT_profile_damaged, -1, "a frame is among its own callers");
        if (!nodes[next].defined)
            model_warn(tree->model, STAT_profile_unknown_frame, -1, "a frame is used and never defined");
        callsite = nodes[next].callsite = profile_callsite(tree->model, callsite, nodes[next].frame);
    }
    return callsite;
}

/* NO_ROW after a failure. */
static uint32_t series_of(struct frame_tree *tree, uint32_t utid, uint32_t type) {
    uint32_t *series = map_slot(&tree->series_ids, utid, type);
    if (series && *series == MAP_ABSENT &&
        vec_push(&tree->series, (struct frame_series){.utid = utid, .type = type, .end_ts = CELL_NULL}))
        *series = (uint32_t)tree->series.count - 1;
    return model_require(tree->model, series && *series != MAP_ABSENT) ? *series : NO_ROW;
}

void frame_tree_add_sample(struct frame_tree *tree, const struct profile_sample *sample) {
    struct model *model = tree->model;
    const struct frame_sample_details details = {series_of(tree, sample->utid, sample->type), sample->cpu};
    if (!model_ok(model) || (sample->ts != CELL_NULL && !model_reach(model, sample->ts)))
        return;
    const struct event staged = {sample->ts,       sample->weight, model_next_order(model),
                                 sample->callsite, sample->args,   (uint32_t)tree->details.count};
    model_require(model, vec_push(&tree->details, details) && sorter_add(&tree->samples, staged));
}

void frame_tree_set_end(struct frame_tree *tree, uint32_t utid, uint32_t type, int64_t end_ts) {
    const uint32_t series = series_of(tree, utid, type);
    if (series != NO_ROW && model_reach(tree->model, end_ts))
        tree->series.items[series].end_ts = end_ts;
}

uint32_t frame_tree_label(struct frame_tree *tree, uint32_t label, uint32_t node) {
    if (node == NO_ROW)
        return label;
    uint32_t *copy = map_slot(&tree->label_ids, label, node);
    if (!model_require(tree->model, copy != NULL))
        return label;
    if (*copy == MAP_ABSENT) {
        *copy = profile_copy_label(tree->model, label);
        model_require(tree->model, vec_push(&tree->labels, (struct frame_label){*copy, node}));
    }
    return *copy;
}

static void write_last(struct frame_tree *tree, const struct frame_series *series, int64_t interval) {
    const struct event *staged = &series->last;
    profile_add_sample(
        tree->model,
        &(struct profile_sample){.ts = staged->ts,
                                 .weight = staged->value == WEIGHT_UNTIL_NEXT ? interval : staged->value,
                                 .type = series->type,
                                 .callsite = frame_tree_callsite(tree, staged->label),
                                 .utid = series->utid,
                                 .cpu = tree->details.items[staged->extra].cpu,
                                 .args = staged->args});
}

static bool write_samples(void *context, const struct event *samples, size_t count) {
    struct frame_tree *tree = context;
    for (size_t i = 0; i < count; i++) {
        struct frame_series *series = &tree->series.items[tree->details.items[samples[i].extra].series];
        if (series->has_last) {
            series->last_interval = series->last.ts == CELL_NULL ? 0 : samples[i].ts - series->last.ts;
            write_last(tree, series, series->last_interval);
        }
        series->last = samples[i];
        series->has_last = true;
    }
    return true;
}

void frame_tree_finish(struct frame_tree *tree) {
    if (!model_ok(tree->model) ||
        !model_require(tree->model, sorter_drain(&tree->samples, write_samples, tree)))
        return;
    for (size_t i = 0; i < tree->labels.count; i++)
        profile_set_label_callsite(tree->model, tree->labels.items[i].label,
                                   frame_tree_callsite(tree, tree->labels.items[i].node));
    for (size_t i = 0; i < tree->series.count; i++) {
        const struct frame_series *series = &tree->series.items[i];
        if (series->has_last)
            write_last(tree, series,
                       series->last.ts != CELL_NULL && series->end_ts >= series->last.ts
                           ? series->end_ts - series->last.ts
                           : series->last_interval);
    }
}
