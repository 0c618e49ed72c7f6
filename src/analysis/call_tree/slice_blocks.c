/* A slice has the id of its stack, so most slices find their node in one lookup. */
#include "analysis/call_tree/slice_blocks.h"

#include "analysis/scratch.h"

bool stack_id_reader_open(struct stack_id_reader *reader, const struct slice_scan *scan) {
    *reader = (struct stack_id_reader){.scan = scan};
    return !filter_has_categories(&scan->filter) || tally_name_grouping_init(&reader->names, scan, NULL);
}

void stack_id_reader_read(const struct stack_id_reader *reader, const struct slice_scan_run *block,
                          int64_t *stacks) {
    slice_scan_read(reader->scan, block, SLICE_STACK_ID, stacks);
    if (!filter_has_categories(&reader->scan->filter))
        return;
    const struct tally_grouping *names = &reader->names.grouping;
    int64_t groups[SLICE_SCAN_ROWS];
    names->classify(names, reader->scan, block, groups);
    for (uint32_t i = 0; i < block->count; i++)
        stacks[i] = groups[i] == names->count ? CELL_NULL : stacks[i];
}

void stack_id_reader_close(struct stack_id_reader *reader) {
    tally_name_grouping_free(&reader->names);
}

/* Gives the slice's stack a node, after those of its ancestors. */
static uint32_t add_ancestry(struct slice_tree *growing, uint32_t slice) {
    const struct store *store = growing->tree.store;
    uint32_t node = NO_ROW;
    for (; slice != NO_ROW && node == NO_ROW; slice = slice_parent(store, slice)) {
        node = call_tree_find(&growing->tree, store_get(store, TABLE_SLICE, SLICE_STACK_ID, slice));
        if (node == NO_ROW && !vec_push(&growing->missing, slice))
            return NO_ROW;
    }
    while (growing->missing.count) {
        slice = growing->missing.items[--growing->missing.count];
        node =
            call_tree_add_stack(&growing->tree, node, store_get_row(store, TABLE_SLICE, SLICE_LABEL, slice),
                                store_get(store, TABLE_SLICE, SLICE_STACK_ID, slice));
        if (node == NO_ROW)
            break;
    }
    return node;
}

/* The same, and quickly where the parent is in the block. `nodes` has those of the block's earlier slices. */
static uint32_t add_stack(struct slice_tree *growing, const struct slice_scan_run *block, uint32_t at,
                          int64_t stack_id, const uint32_t *nodes) {
    const struct store *store = growing->tree.store;
    const uint32_t slice = block->first + at;
    const uint32_t parent = slice_parent(store, slice);
    if (parent != NO_ROW && (parent < block->first || nodes[parent - block->first] == NO_ROW))
        return add_ancestry(growing, slice);
    return call_tree_add_stack(&growing->tree, parent == NO_ROW ? NO_ROW : nodes[parent - block->first],
                               store_get_row(store, TABLE_SLICE, SLICE_LABEL, slice), stack_id);
}

void slice_tree_add_block(struct slice_tree *growing, const struct slice_scan *scan,
                          const struct slice_scan_run *block, const int64_t *stacks) {
    int64_t durs[SLICE_SCAN_ROWS];
    int64_t self_durs[SLICE_SCAN_ROWS];
    uint32_t nodes[SLICE_SCAN_ROWS];
    slice_scan_read_durs(scan, block, durs);
    slice_scan_read_self_durs(scan, block, self_durs);
    for (uint32_t i = 0; i < block->count && !growing->failed; i++) {
        nodes[i] = NO_ROW;
        if (i + CALL_TREE_PREFETCH_AHEAD < block->count)
            call_tree_prefetch(&growing->tree, stacks[i + CALL_TREE_PREFETCH_AHEAD]);
        if (stacks[i] == CELL_NULL)
            continue;
        nodes[i] = call_tree_find(&growing->tree, stacks[i]);
        if (nodes[i] == NO_ROW)
            nodes[i] = add_stack(growing, block, i, stacks[i], nodes);
        if (nodes[i] == NO_ROW)
            growing->failed = true;
        else
            call_tree_add_weights(
                &growing->tree.nodes.items[nodes[i]],
                &(struct call_tree_node){.self = self_durs[i], .total = durs[i], .count = 1});
    }
}

uint32_t call_tree_add_label(struct call_tree *tree, uint32_t label) {
    return call_tree_add_function(tree, store_text(tree->store, TABLE_LABEL, LABEL_NAME, label),
                                  store_text(tree->store, TABLE_LABEL, LABEL_CATEGORY, label), label);
}

bool slice_tree_name_functions(struct call_tree *tree) {
    const struct store *store = tree->store;
    const uint32_t labels = store_rows(store, TABLE_LABEL);
    VEC(uint32_t) known = {0}; /* For each label, and for all that are damaged: its function plus one. */
    bool ok = scratch_make(&known, store, (size_t)labels + 1);
    for (size_t i = 0; ok && i < tree->nodes.count; i++) {
        const uint32_t label = MIN(tree->nodes.items[i].function, labels);
        if (!known.items[label])
            known.items[label] = call_tree_add_label(tree, label) + 1;
        tree->nodes.items[i].function = known.items[label] - 1;
        ok = known.items[label] != 0;
    }
    vec_free(&known);
    return ok;
}
