/* A pipeline: take the next rows, turn them into bytes, write them. */
#include "export/blocks.h"

#include "base/parallel.h"

struct block_source {
    const struct export_job *job;
    block_writer *write;
    const void *context;
    struct export_block *blocks; /* One for each thread. */
    uint32_t next_track;
    struct rows rest; /* Of the track before it. */
    bool failed;
};

static bool take_block(void *context, unsigned worker) {
    struct block_source *source = context;
    const struct store *store = source->job->store;
    while (source->rest.first == source->rest.end) {
        if (source->next_track == store_rows(store, TABLE_TRACK))
            return false;
        source->rest = track_rows(store, source->next_track++);
    }
    struct export_block *block = &source->blocks[worker];
    block->track = source->next_track - 1;
    block->is_counter = track_is_counter(store, block->track);
    block->first_row = source->rest.first;
    block->count = MIN(source->rest.end - source->rest.first, BLOCK_ROWS);
    source->rest.first += block->count;
    return true;
}

static void read_slices(const struct store *store, struct export_block *block) {
    for (int column = 0; column <= SLICE_THREAD_DUR; column++)
        if (column != SLICE_TRACK_ID && column != SLICE_PARENT_ID)
            column_read(store_column(store, TABLE_SLICE, column), block->first_row, block->count,
                        block->cells[column]);
    uint32_t root = block->first_row;
    for (uint32_t parent; (parent = store_get_row(store, TABLE_SLICE, SLICE_PARENT_ID, root)) < root;)
        root = parent;
    for (uint32_t i = 0; i < block->count; i++)
        block->roots[i] = root = block->cells[SLICE_DEPTH][i] ? root : block->first_row + i;
}

static void fill_block(void *context, unsigned worker) {
    const struct block_source *source = context;
    const struct store *store = source->job->store;
    struct export_block *block = &source->blocks[worker];
    if (!block->is_counter)
        read_slices(store, block);
    for (int column = 0; block->is_counter && column < COUNTER_STORED; column++)
        column_read(store_column(store, TABLE_COUNTER, column), block->first_row, block->count,
                    block->cells[column]);
    block->bytes.length = 0;
    source->write(source->context, block);
}

static bool put_block(void *context, unsigned worker) {
    struct block_source *source = context;
    const struct export_block *block = &source->blocks[worker];
    source->failed = block->bytes.failed || block->leaves.failed;
    if (!source->failed)
        output_write(source->job->output, block->bytes.data, block->bytes.length);
    return !source->failed && output_ok(source->job->output);
}

bool blocks_write(const struct export_job *job, block_writer *write, const void *context) {
    const unsigned threads = parallel_threads();
    struct block_source source = {
        .job = job, .write = write, .context = context, .blocks = mem_zeroed(threads, sizeof *source.blocks)};
    if (!source.blocks)
        return false;
    pipeline_run(&(struct pipeline){take_block, fill_block, put_block}, &source);
    for (unsigned i = 0; i < threads; i++) {
        buffer_free(&source.blocks[i].bytes);
        vec_free(&source.blocks[i].leaves.list);
    }
    mem_free(source.blocks);
    return !source.failed;
}
