/* A first pass finds the lone stacks with a counting Bloom filter, in two bytes a slice. Each slice adds one
 * to three counters that its stack chooses, and a stack is lone if any of them stays at one. A few lone
 * stacks in a hundred are not recognised, and only go into the tree. Which those are does not depend on the
 * order of the slices.
 *
 * A word of `sightings` has 32 counters: its low half says which have reached one, and its high half two. */
#include "analysis/call_tree/stream.h"

#include "analysis/scratch.h"

#define SLICES_A_WORD 4
#define LEAST_SLICES 16384 /* The tree of fewer fits the processor's cache. */
#define SAMPLED_WORDS 4096

/* ---- Finding the lone stacks ---- */

/* A stack's id is a hash of 63 bits. */
static _Atomic uint64_t *word_of(const struct call_tree_stream *stream, int64_t stack_id) {
    return &stream->sightings.items[(uint64_t)(uint32_t)stack_id * stream->sightings.count >> 32];
}

static uint64_t counters_of(int64_t stack_id) {
    const uint64_t bits = (uint64_t)stack_id >> 32;
    return 1U << (bits & 31) | 1U << (bits >> 5 & 31) | 1U << (bits >> 10 & 31);
}

/* In a loop of its own, so that the processor waits for many words at once. All accesses are relaxed: bits
 * are only ever set, and the counting pass ends before any is relied on. */
static void load_words(const struct call_tree_stream *stream, const int64_t *stacks, uint32_t count,
                       uint64_t *words) {
    for (uint32_t i = 0; i < count; i++)
        words[i] = atomic_load_explicit(word_of(stream, stacks[i]), memory_order_relaxed);
}

static void count_block(void *context, unsigned shard, const struct slice_scan_run *block) {
    (void)shard;
    const struct call_tree_stream *stream = context;
    int64_t stacks[SLICE_SCAN_ROWS];
    slice_scan_read(stream->reader.scan, block, SLICE_STACK_ID, stacks);
    uint64_t words[SLICE_SCAN_ROWS];
    load_words(stream, stacks, block->count, words);
    for (uint32_t i = 0; i < block->count; i++) {
        _Atomic uint64_t *word = word_of(stream, stacks[i]);
        const uint64_t counters = counters_of(stacks[i]);
        uint64_t seen = words[i], next;
        do
            next = seen | counters | (seen & counters) << 32;
        while (next != seen && !atomic_compare_exchange_weak_explicit(word, &seen, next, memory_order_relaxed,
                                                                      memory_order_relaxed));
    }
}

/* Whether about a tenth of the slices or more have lone stacks. Each leaves nearly three counters at one. */
static bool many_are_lone(const struct call_tree_stream *stream) {
    const size_t words = MIN(stream->sightings.count, SAMPLED_WORDS);
    size_t ones = 0;
    for (size_t i = 0; i < words; i++) {
        const uint64_t word = atomic_load_explicit(&stream->sightings.items[i], memory_order_relaxed);
        ones += (size_t)__builtin_popcount((uint32_t)(word & ~(word >> 32)));
    }
    return ones * 10 >= words * SLICES_A_WORD * 3;
}

/* One more function than there are labels stands for all that are damaged. */
static bool name_labels(struct call_tree_stream *stream) {
    const uint32_t labels = store_rows(stream->names.store, TABLE_LABEL);
    bool ok = scratch_make(&stream->function_of_label, stream->names.store, (size_t)labels + 1);
    for (size_t label = 0; ok && label <= labels; label++) {
        stream->function_of_label.items[label] = call_tree_add_label(&stream->names, (uint32_t)label);
        ok = stream->function_of_label.items[label] != NO_ROW;
    }
    return ok;
}

bool call_tree_stream_open(struct call_tree_stream *stream, const struct slice_scan *scan,
                           call_tree_renamer *rename, bool *pays) {
    *stream = (struct call_tree_stream){.names = call_tree_empty(scan->store),
                                        .rest.tree = call_tree_empty(scan->store)};
    *pays = false;
    if (scan->rows < LEAST_SLICES)
        return true;
    if (!stack_id_reader_open(&stream->reader, scan) ||
        !scratch_make(&stream->sightings, scan->store, scan->rows / SLICES_A_WORD))
        return false;
    slice_scan_visit(scan, slice_scan_shards(scan, 0), count_block, stream);
    if (!many_are_lone(stream))
        return true;
    if (!name_labels(stream))
        return false;
    const size_t functions = stream->names.functions.count;
    const bool ok = call_tree_rename(&stream->names, rename, NULL);
    *pays = stream->names.functions.count == functions;
    return ok;
}

/* ---- Pieces ---- */

static uint32_t function_of(const struct call_tree_stream *stream, int64_t label) {
    return stream->function_of_label.items[MIN((uint64_t)label, stream->function_of_label.count - 1)];
}

/* Adds the slice's ancestors without weight, as the path, and makes room for `more` nodes below them. */
static bool add_ancestors(struct call_tree_stream *stream, uint32_t slice, uint32_t more,
                          struct call_tree_piece *piece) {
    const struct store *store = stream->names.store;
    uint32_t depth = 0;
    for (uint32_t above = slice_parent(store, slice); above != NO_ROW; above = slice_parent(store, above))
        depth++;
    const uint32_t first = (uint32_t)piece->nodes.count;
    if (!vec_reserve(&piece->nodes, (size_t)first + depth + more) ||
        !vec_reserve(&stream->path, (size_t)depth + more))
        return false;
    piece->nodes.count += depth;
    stream->path.count = depth;
    while (depth--) {
        slice = slice_parent(store, slice);
        stream->path.items[depth] = first + depth;
        piece->nodes.items[first + depth] = (struct call_tree_node){
            .parent = depth ? first + depth - 1 : NO_ROW,
            .depth = depth,
            .function = function_of(stream, store_get(store, TABLE_SLICE, SLICE_LABEL, slice))};
    }
    return true;
}

/* Slices lie parent before child, so a slice's parent is the latest node of the depth above. */
static bool add_block(struct call_tree_stream *stream, const struct slice_scan_run *block,
                      const int64_t *depths, struct call_tree_piece *piece) {
    const struct slice_scan *scan = stream->reader.scan;
    int64_t stacks[SLICE_SCAN_ROWS], labels[SLICE_SCAN_ROWS], self_durs[SLICE_SCAN_ROWS];
    if (!add_ancestors(stream, block->first, block->count, piece))
        return false;
    stack_id_reader_read(&stream->reader, block, stacks);
    uint64_t words[SLICE_SCAN_ROWS];
    load_words(stream, stacks, block->count, words);
    slice_scan_read(scan, block, SLICE_LABEL, labels);
    slice_scan_read_self_durs(scan, block, self_durs);
    uint32_t *path = stream->path.items, node = (uint32_t)piece->nodes.count;
    for (uint32_t i = 0, deepest = (uint32_t)stream->path.count; i < block->count; i++, node++) {
        const bool lone = stacks[i] != CELL_NULL && (counters_of(stacks[i]) & ~(words[i] >> 32));
        const uint32_t depth = (uint32_t)MIN((uint64_t)depths[i], deepest);
        piece->nodes.items[node] = (struct call_tree_node){.self = lone ? self_durs[i] : 0,
                                                           .parent = depth ? path[depth - 1] : NO_ROW,
                                                           .depth = depth,
                                                           .function = function_of(stream, labels[i])};
        path[depth] = node;
        deepest = depth + 1;
        stacks[i] = lone ? CELL_NULL : stacks[i];
    }
    piece->nodes.count = node;
    slice_tree_add_block(&stream->rest, scan, block, stacks);
    return !stream->rest.failed;
}

bool call_tree_stream_next(struct call_tree_stream *stream, size_t frames, struct call_tree_piece *piece) {
    const struct slice_scan *scan = stream->reader.scan;
    piece->nodes.count = 0;
    for (size_t taken = 0; taken < frames && stream->run < scan->runs.count;) {
        struct slice_scan_run block = scan->runs.items[stream->run];
        const uint32_t left = block.count - stream->done;
        int64_t depths[SLICE_SCAN_ROWS];
        block.first += stream->done;
        block.count = MIN(left, SLICE_SCAN_ROWS);
        slice_scan_read(scan, &block, SLICE_DEPTH, depths);
        uint32_t count = 0;
        while (count < block.count && taken < frames)
            taken += (size_t)(uint32_t)depths[count++] + 1;
        block.count = count;
        if (!add_block(stream, &block, depths, piece))
            return false;
        stream->run += count == left;
        stream->done = count == left ? 0 : stream->done + count;
    }
    return true;
}

bool call_tree_stream_finish(struct call_tree_stream *stream, struct call_tree *out) {
    *out = stream->rest.tree;
    stream->rest.tree = call_tree_empty(out->store);
    return slice_tree_name_functions(out);
}

void call_tree_stream_close(struct call_tree_stream *stream) {
    call_tree_free(&stream->names);
    call_tree_free(&stream->rest.tree);
    vec_free(&stream->rest.missing);
    stack_id_reader_close(&stream->reader);
    vec_free(&stream->sightings);
    vec_free(&stream->function_of_label);
    vec_free(&stream->path);
}
