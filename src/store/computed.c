/* The columns that are worked out from stored ones. Sums wrap, since a damaged store may hold any cell. */
#include "store/computed.h"

#include "store/store.h"

#define BATCH_ROWS 512U

void slice_end_ts_cells(const struct table *table, uint32_t first, uint32_t count, int64_t *cells) {
    const struct column *ts = &table->columns[SLICE_TS], *dur = &table->columns[SLICE_DUR];
    if (count == 1) {
        const int64_t length = column_get(dur, first);
        *cells = length < 0 ? store_end_ts(table->store)
                            : (int64_t)((uint64_t)column_get(ts, first) + (uint64_t)length);
        return;
    }
    const int64_t trace_end = store_end_ts(table->store);
    int64_t lengths[BATCH_ROWS];
    column_read(ts, first, count, cells);
    for (uint32_t done = 0, part; done < count; done += part, cells += part) {
        part = MIN(count - done, BATCH_ROWS);
        column_read(dur, first + done, part, lengths);
        for (uint32_t i = 0; i < part; i++)
            cells[i] = lengths[i] < 0 ? trace_end : (int64_t)((uint64_t)cells[i] + (uint64_t)lengths[i]);
    }
}

void slice_parent_stack_id_cells(const struct table *table, uint32_t first, uint32_t count, int64_t *cells) {
    column_read(&table->columns[SLICE_PARENT_ID], first, count, cells);
    for (uint32_t i = 0; i < count; i++)
        cells[i] =
            cells[i] == CELL_NULL ? 0 : column_get(&table->columns[SLICE_STACK_ID], cell_to_row(cells[i]));
}

/* The sample, or CELL_NULL if it is no integer. */
static int64_t sample_int(const struct table *table, uint32_t row) {
    return column_get(&table->columns[COUNTER_IS_INT], row) == 1
               ? column_get(&table->columns[COUNTER_BITS], row)
               : CELL_NULL;
}

static double sample_real(const struct table *table, uint32_t row) {
    const int64_t bits = column_get(&table->columns[COUNTER_BITS], row);
    return column_get(&table->columns[COUNTER_IS_INT], row) == 1 ? (double)bits : cell_to_real(bits);
}

static bool same_track(const struct table *table, uint32_t row, uint32_t neighbour) {
    const struct column *track = &table->columns[COUNTER_TRACK_ID];
    return column_get(track, row) == column_get(track, neighbour);
}

static int64_t sample_int_delta(const struct table *table, uint32_t row) {
    const int64_t now = sample_int(table, row), before = sample_int(table, row - 1);
    int64_t delta;
    if (now == CELL_NULL || before == CELL_NULL || !same_track(table, row, row - 1) ||
        __builtin_sub_overflow(now, before, &delta))
        return CELL_NULL;
    return delta;
}

static int64_t sample_delta(const struct table *table, uint32_t row) {
    if (!same_track(table, row, row - 1))
        return CELL_NULL;
    const int64_t exact = sample_int_delta(table, row);
    return cell_of_real(exact != CELL_NULL ? (double)exact
                                           : sample_real(table, row) - sample_real(table, row - 1));
}

static int64_t sample_dur(const struct table *table, uint32_t row) {
    const struct column *ts = &table->columns[COUNTER_TS];
    const int64_t until =
        same_track(table, row, row + 1) ? column_get(ts, row + 1) : store_end_ts(table->store);
    return (int64_t)((uint64_t)until - (uint64_t)column_get(ts, row));
}

void counter_value_cells(const struct table *table, uint32_t first, uint32_t count, int64_t *cells) {
    for (uint32_t i = 0; i < count; i++)
        cells[i] = cell_of_real(sample_real(table, first + i));
}

void counter_int_value_cells(const struct table *table, uint32_t first, uint32_t count, int64_t *cells) {
    for (uint32_t i = 0; i < count; i++)
        cells[i] = sample_int(table, first + i);
}

void counter_dur_cells(const struct table *table, uint32_t first, uint32_t count, int64_t *cells) {
    for (uint32_t i = 0; i < count; i++)
        cells[i] = sample_dur(table, first + i);
}

void counter_delta_cells(const struct table *table, uint32_t first, uint32_t count, int64_t *cells) {
    for (uint32_t i = 0; i < count; i++)
        cells[i] = sample_delta(table, first + i);
}

void counter_int_delta_cells(const struct table *table, uint32_t first, uint32_t count, int64_t *cells) {
    for (uint32_t i = 0; i < count; i++)
        cells[i] = sample_int_delta(table, first + i);
}
