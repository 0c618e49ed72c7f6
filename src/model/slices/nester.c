/* One pass over a track's slices, in order of begin, gives depth, parent, stack id and self time.
 * A self time is known only when its slice is over, so a chunk of them waits for its outermost open slice. */
#include "model/slices/nester.h"

#define POPS_AT_ONCE 4
#define SELF_DURS_BYTES (CHUNK_ROWS * sizeof(int64_t))

static struct table *slice_table(const struct model *model) {
    return &model->store->tables[TABLE_SLICE];
}

static bool has_extras(const struct model *model) {
    return model->extras.count > 1;
}

/* Whether the column has more than NULLs, and is whole once its chunk is full. */
static bool is_settled(const struct model *model, int column) {
    if (column == SLICE_THREAD_TS || column == SLICE_THREAD_DUR)
        return has_extras(model);
    if (column == SLICE_ARG_SET_ID)
        return model->writers[TABLE_ARG].rows > 0;
    return column != SLICE_TRACK_ID && column != SLICE_SELF_DUR;
}

static bool seal_settled(struct model *model, uint32_t index, const struct slice_cells *cells) {
    for (int column = 0; column < SLICE_STORED; column++) {
        if (!is_settled(model, column))
            continue;
        if (!table_seal_chunk(slice_table(model), column, index, cells->columns[column]))
            return false;
    }
    return true;
}

bool nester_seal_shared(struct model *model, uint32_t index, const struct slice_cells *cells) {
    return seal_settled(model, index, cells) &&
           table_seal_chunk(slice_table(model), SLICE_SELF_DUR, index, cells->columns[SLICE_SELF_DUR]);
}

static bool begin_chunk(struct nester *nester) {
    const bool is_last = nester->next_row >> CHUNK_SHIFT == nester->end_row >> CHUNK_SHIFT;
    nester->cells = nester->next_row % CHUNK_ROWS ? nester->shared_first
                    : is_last                     ? nester->shared_last
                                                  : NULL;
    if (nester->cells) {
        nester->self_durs = nester->cells->columns[SLICE_SELF_DUR];
        return true;
    }
    if (!nester->own_cells && !(nester->own_cells = mem_alloc(sizeof *nester->own_cells)))
        return false;
    nester->self_durs = nester->spare_self_durs ? nester->spare_self_durs : mem_alloc(SELF_DURS_BYTES);
    nester->spare_self_durs = NULL;
    nester->cells = nester->self_durs ? nester->own_cells : NULL;
    return nester->cells != NULL;
}

static bool end_chunk(struct nester *nester) {
    if (nester->cells != nester->own_cells) {
        nester->cells = NULL;
        return true;
    }
    /* The slice that filled the chunk is still open, so there is one to wait for. */
    const uint32_t index = (nester->next_row - 1) >> CHUNK_SHIFT;
    size_t place = nester->stack.count - 1;
    while (nester->stack.items[place - 1].row >= (int64_t)index * CHUNK_ROWS)
        place--;
    if (!vec_push(&nester->waiting, (struct waiting_chunk){nester->self_durs, place, index}))
        return false;
    nester->cells = NULL;
    return seal_settled(nester->model, index, nester->own_cells);
}

/* The slice whose end the last waiting chunk waits for, or the stack's bottom, which never ends. */
static const struct open_slice *awaited(const struct nester *nester) {
    return nester->stack.items + (nester->waiting.count ? vec_last(&nester->waiting)->place : 0);
}

/* Seals the chunks that waited for slices above `top`. */
static bool release_above(struct nester *nester, const struct open_slice *top) {
    bool ok = true;
    for (; awaited(nester) > top; nester->waiting.count--) {
        const struct waiting_chunk *chunk = vec_last(&nester->waiting);
        ok &= table_seal_chunk(slice_table(nester->model), SLICE_SELF_DUR, chunk->index, chunk->self_durs);
        mem_free(nester->spare_self_durs);
        nester->spare_self_durs = chunk->self_durs;
    }
    return ok;
}

/* How many slices end before the next begins is unpredictable, so they are counted without a branch. */
ALWAYS_INLINE struct open_slice *pop_until(struct open_slice *top, int64_t ts) {
    for (;;) {
        const int over = (top[0].over_at <= ts) + (top[-1].over_at <= ts) + (top[-2].over_at <= ts) +
                         (top[-3].over_at <= ts);
        top -= over;
        if (LIKELY(over < POPS_AT_ONCE))
            return top;
    }
}

static void write_extra(struct nester *nester, uint32_t id, uint32_t row) {
    struct extra *extra = &nester->model->extras.items[id];
    nester->cells->columns[SLICE_THREAD_TS][row % CHUNK_ROWS] = extra->thread_ts;
    nester->cells->columns[SLICE_THREAD_DUR][row % CHUNK_ROWS] = extra->thread_dur;
    if (id != EXTRA_NONE)
        extra->slice = row;
}

/* The slices fit in the current chunk, and the stack has room for them all. */
static bool nest_run(struct nester *nester, const struct event *restrict slices, size_t count) {
    const struct label *labels = nester->model->labels.items;
    const bool extras = has_extras(nester->model);
    const int64_t shift_ns = nester->shift_ns, file_end = nester->file_end_ts;
    int64_t(*restrict cells)[CELLS_STRIDE] = nester->cells->columns;
    int64_t *const self_durs = nester->self_durs;
    struct open_slice *const bottom = nester->stack.items + POPS_AT_ONCE - 1;
    const struct open_slice *waited_for = awaited(nester);
    struct open_slice *top = vec_last(&nester->stack), *highest = bottom + nester->max_depth + 1;
    uint32_t row = nester->next_row;
    bool ok = true;
    for (const struct event *slice = slices; slice < slices + count; slice++) {
        top = pop_until(top, slice->ts);
        if (UNLIKELY(top < waited_for)) {
            ok &= release_above(nester, top);
            waited_for = awaited(nester);
        }
        const size_t at = row % CHUNK_ROWS;
        const int64_t end = event_over_at(slice), ts = slice->ts + shift_ns;
        if (UNLIKELY(end > top->over_at)) {
            ok &= sorter_add(nester->misfits, *slice);
            continue;
        }
        int64_t length = cells[SLICE_DUR][at] = slice->value;
        if (UNLIKELY(length == DUR_UNFINISHED)) {
            cells[SLICE_DUR][at] = -1;
            length = file_end - ts;
            nester->unfinished++;
        }
        const uint64_t stack_id = MAX(hash_pair(top->stack_id, labels[slice->label].hash) >> 1, 1);
        cells[SLICE_TS][at] = ts;
        cells[SLICE_LABEL][at] = slice->label;
        cells[SLICE_DEPTH][at] = top - bottom;
        cells[SLICE_PARENT_ID][at] = top->row;
        cells[SLICE_ARG_SET_ID][at] = slice->args == ARGS_NONE ? CELL_NULL : (int64_t)slice->args;
        cells[SLICE_STACK_ID][at] = (int64_t)stack_id;
        if (extras)
            write_extra(nester, slice->extra, row);
        self_durs[at] = length;
        *top->self_dur -= length;
        *++top = (struct open_slice){end, stack_id, row++, &self_durs[at]};
        highest = MAX(highest, top);
    }
    nester->stack.count = (size_t)(top - bottom) + POPS_AT_ONCE;
    nester->max_depth = (uint32_t)(highest - bottom) - 1;
    nester->next_row = row;
    return ok;
}

static bool nest(void *context, const struct event *slices, size_t count) {
    struct nester *nester = context;
    for (size_t done = 0, part; done < count; done += part) {
        const uint32_t first_row = nester->next_row;
        part = MIN(count - done, CHUNK_ROWS - first_row % CHUNK_ROWS);
        if ((!nester->cells && !begin_chunk(nester)) ||
            !vec_reserve(&nester->stack, nester->stack.count + part) ||
            !nest_run(nester, slices + done, part))
            return false;
        const bool full = nester->next_row % CHUNK_ROWS == 0 || nester->next_row == nester->end_row;
        if (nester->next_row != first_row && full && !end_chunk(nester))
            return false;
    }
    return true;
}

bool nester_add_track(struct nester *nester, struct nester_input input, const struct source_file *file,
                      struct sorter *misfits) {
    int64_t unused_self_dur = 0;
    nester->stack.space = nester->model->store->space;
    for (nester->stack.count = 0; nester->stack.count < POPS_AT_ONCE;)
        if (!vec_push(&nester->stack, (struct open_slice){INT64_MAX, 0, CELL_NULL, &unused_self_dur}))
            return false;
    nester->shift_ns = file->shift_ns;
    nester->file_end_ts = file->end_ts;
    nester->misfits = misfits;
    nester->max_depth = 0;
    const bool ok =
        input.sorter ? sorter_drain(input.sorter, nest, nester) : nest(nester, input.slices, input.count);
    return release_above(nester, nester->stack.items) && ok;
}

void nester_free(struct nester *nester) {
    if (nester->cells && nester->cells == nester->own_cells)
        mem_free(nester->self_durs);
    mem_free(nester->spare_self_durs);
    mem_free(nester->own_cells);
    vec_free(&nester->stack);
    vec_free(&nester->waiting);
}
