/* Call sites already form a tree, with each parent before its children. Those that no sample reaches are left
 * out, and those that differ only in addresses become one node. */
#include "analysis/call_tree/samples.h"

#include "analysis/callsites.h"
#include "analysis/scratch.h"

static bool add_sample(void *context, const struct sample *sample) {
    struct callsite_weights *weights = context;
    struct callsite_weight *row = &weights->rows.items[MIN(sample->callsite, weights->rows.count - 1)];
    row->weight = time_add(row->weight, sample->weight);
    row->count++;
    weights->weight = time_add(weights->weight, sample->weight);
    weights->count++;
    return true;
}

bool callsite_weights_sum(const struct store *store, const struct sample_query *query,
                          struct callsite_weights *out) {
    *out = (struct callsite_weights){.store = store};
    return scratch_make(&out->rows, store, (size_t)store_rows(store, TABLE_CALLSITE) + 1) &&
           samples_visit(store, query, add_sample, out);
}

static bool add_node(struct call_tree *tree, uint32_t parent, uint32_t function,
                     struct callsite_weight weight, uint32_t *node) {
    *node = call_tree_add_child(tree, parent, function);
    if (*node != NO_ROW)
        call_tree_add_weights(&tree->nodes.items[*node],
                              &(struct call_tree_node){.self = weight.weight, .count = weight.count});
    return *node != NO_ROW;
}

bool call_tree_of_callsites(const struct callsite_weights *weights, struct call_tree *out) {
    const struct store *store = weights->store;
    const uint32_t callsites = store_rows(store, TABLE_CALLSITE);
    const uint32_t frames = store_rows(store, TABLE_FRAME);
    VEC(uint32_t) nodes = {0};     /* For each call site: first whether it is reached, and then its node. */
    VEC(uint32_t) functions = {0}; /* For each frame, and for all that are damaged: its function plus one. */
    *out = call_tree_empty(store);
    bool ok = scratch_make(&nodes, store, (size_t)callsites + 1) &&
              scratch_make(&functions, store, (size_t)frames + 1);
    for (uint32_t callsite = callsites; ok && callsite-- > 0;) {
        nodes.items[callsite] |= weights->rows.items[callsite].count != 0;
        if (nodes.items[callsite] && store_callsite_parent(store, callsite) != NO_ROW)
            nodes.items[store_callsite_parent(store, callsite)] = true;
    }
    for (uint32_t callsite = 0; ok && callsite < callsites; callsite++) {
        if (!nodes.items[callsite])
            continue;
        const uint32_t frame = MIN(callsite_frame(store, callsite), frames);
        const uint32_t parent = store_callsite_parent(store, callsite);
        if (!functions.items[frame])
            functions.items[frame] = call_tree_add_function(out, callsite_name(store, callsite),
                                                            frame_binary(store, frame), frame) +
                                     1;
        ok = add_node(out, parent == NO_ROW ? NO_ROW : nodes.items[parent], functions.items[frame] - 1,
                      weights->rows.items[callsite], &nodes.items[callsite]);
    }
    if (ok && weights->rows.items[callsites].count)
        ok = add_node(out, NO_ROW, call_tree_add_function(out, TEXT("[no stack]"), (struct text){0}, NO_ROW),
                      weights->rows.items[callsites], &nodes.items[callsites]);
    call_tree_sum_totals(out);
    vec_free(&nodes);
    vec_free(&functions);
    return ok;
}

bool call_tree_of_samples(const struct store *store, const struct sample_query *query,
                          struct call_tree *out) {
    struct callsite_weights weights;
    *out = call_tree_empty(store);
    const bool ok = callsite_weights_sum(store, query, &weights) && call_tree_of_callsites(&weights, out);
    vec_free(&weights.rows);
    return ok;
}

bool callsite_weights_by_line(const struct callsite_weights *weights, struct ranking *out) {
    const struct store *store = weights->store;
    for (uint32_t callsite = 0; callsite + 1 < weights->rows.count; callsite++) {
        if (!weights->rows.items[callsite].weight)
            continue;
        const uint32_t frame = callsite_frame(store, callsite);
        const uint32_t file = store_get_row(store, TABLE_FRAME, FRAME_SOURCE_FILE, frame);
        const int64_t line = store_get(store, TABLE_FRAME, FRAME_SOURCE_LINE, frame);
        if (file != NO_ROW && line > 0)
            ranking_add(out, (uint64_t)file << 32 | callsite_function(store, callsite), (uint64_t)line,
                        weights->rows.items[callsite].weight, frame);
    }
    return ranking_sort(out);
}

/* What a call site's stack is like, worked out from its parent's. */
struct stack_outline {
    uint32_t telling; /* Its innermost telling frame, or NO_ROW. */
    uint32_t node;    /* Of that frame, or NO_ROW. */
    bool in_script;
};

typedef VEC(struct stack_outline) outline_list;

static bool outline_stacks(const struct store *store, outline_list *out) {
    VEC(uint8_t) kinds = {0}; /* For each frame: its kind plus one. */
    const uint32_t frames = store_rows(store, TABLE_FRAME);
    const bool ok = scratch_make(out, store, store_rows(store, TABLE_CALLSITE)) &&
                    scratch_make(&kinds, store, (size_t)frames + 1);
    for (uint32_t callsite = 0; ok && callsite < out->count; callsite++) {
        uint8_t *known = &kinds.items[MIN(callsite_frame(store, callsite), frames)];
        if (!*known)
            *known = (uint8_t)(callsite_origin(store, callsite) + 1);
        const enum frame_origin kind = *known - 1;
        const uint32_t parent = store_callsite_parent(store, callsite);
        const struct stack_outline above =
            parent == NO_ROW ? (struct stack_outline){NO_ROW, NO_ROW, false} : out->items[parent];
        const bool in_script = above.in_script || kind == FRAME_OF_SCRIPT;
        out->items[callsite] = (struct stack_outline){
            callsite_is_telling(store, callsite, kind, in_script) ? callsite : above.telling, NO_ROW,
            in_script};
    }
    vec_free(&kinds);
    return ok;
}

bool call_tree_of_telling_frames(const struct callsite_weights *weights, struct call_tree *out) {
    const struct store *store = weights->store;
    outline_list outlines = {0};
    *out = call_tree_empty(store);
    bool ok = outline_stacks(store, &outlines);
    for (uint32_t callsite = 0; ok && callsite < outlines.count; callsite++) {
        struct stack_outline *outline = &outlines.items[callsite];
        const uint32_t parent = store_callsite_parent(store, callsite);
        const bool is_root = parent == NO_ROW || outline->in_script != outlines.items[parent].in_script;
        outline->node = is_root ? NO_ROW : outlines.items[parent].node;
        const bool tells = outline->telling == callsite;
        if (!tells && !weights->rows.items[callsite].count)
            continue;
        const uint32_t frame = callsite_frame(store, callsite);
        uint32_t node;
        ok = add_node(
            out, outline->node,
            call_tree_add_function(out, callsite_name(store, callsite), frame_binary(store, frame), frame),
            weights->rows.items[callsite], &node);
        if (tells)
            outline->node = node;
    }
    call_tree_sum_totals(out);
    vec_free(&outlines);
    return ok;
}

bool callsite_weights_by_telling_frame(const struct callsite_weights *weights, struct ranking *out) {
    const struct store *store = weights->store;
    outline_list outlines = {0};
    const bool ok = outline_stacks(store, &outlines);
    for (uint32_t callsite = 0; ok && callsite < outlines.count; callsite++) {
        const uint32_t telling =
            outlines.items[callsite].telling == NO_ROW ? callsite : outlines.items[callsite].telling;
        if (weights->rows.items[callsite].weight)
            ranking_add(out, callsite_function(store, callsite), callsite_function(store, telling),
                        weights->rows.items[callsite].weight, telling);
    }
    vec_free(&outlines);
    return ok && ranking_sort(out);
}
