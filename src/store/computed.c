/* The formulas of the columns that the schema declares as COMPUTED. Sums wrap, since a damaged store may hold
 * any cell. */
#include "store/args.h"

#define BATCH_ROWS 512U

/* Defines a formula from a function that gives the cell of one row. */
#define ROW_FORMULA(name, cell_of, ...)                                                                      \
    static void name##_cells(const struct table *table, uint32_t first, uint32_t count, int64_t *cells) {    \
        for (uint32_t i = 0; i < count; i++)                                                                 \
            cells[i] = cell_of(table, first + i);                                                            \
    }                                                                                                        \
    const struct column_formula name##_formula = {.cells = name##_cells, __VA_ARGS__}

static int64_t cell_at(const struct table *table, int column, uint32_t row) {
    return column_get(&table->columns[column], row);
}

static int64_t wrapping_sum(int64_t a, int64_t b) {
    return (int64_t)((uint64_t)a + (uint64_t)b);
}

/* ---- Columns that Perfetto has, and for which Weft knows only one value ---- */

static int64_t always_null(const struct table *table, uint32_t row) {
    (void)table, (void)row;
    return CELL_NULL;
}

static int64_t always_zero(const struct table *table, uint32_t row) {
    (void)table, (void)row;
    return 0;
}

ROW_FORMULA(null, always_null);
ROW_FORMULA(zero, always_zero);

/* ---- Slices ---- */

static void slice_end_ts_cells(const struct table *table, uint32_t first, uint32_t count, int64_t *cells) {
    if (count == 1) {
        const int64_t length = cell_at(table, SLICE_DUR, first);
        *cells = length < 0 ? store_unfinished_end_ts(table->store, TABLE_SLICE, first)
                            : wrapping_sum(cell_at(table, SLICE_TS, first), length);
        return;
    }
    int64_t lengths[BATCH_ROWS];
    column_read(&table->columns[SLICE_TS], first, count, cells);
    for (uint32_t done = 0, part; done < count; done += part, cells += part) {
        part = MIN(count - done, BATCH_ROWS);
        column_read(&table->columns[SLICE_DUR], first + done, part, lengths);
        int64_t signs = 0;
        for (uint32_t i = 0; i < part; i++) {
            cells[i] = wrapping_sum(cells[i], lengths[i]);
            signs |= lengths[i];
        }
        for (uint32_t i = 0; signs < 0 && i < part; i++)
            if (lengths[i] < 0)
                cells[i] = store_unfinished_end_ts(table->store, TABLE_SLICE, first + done + i);
    }
}

static void slice_parent_stack_id_cells(const struct table *table, uint32_t first, uint32_t count,
                                        int64_t *cells) {
    column_read(&table->columns[SLICE_PARENT_ID], first, count, cells);
    for (uint32_t i = 0; i < count; i++)
        cells[i] = cells[i] == CELL_NULL ? 0 : cell_at(table, SLICE_STACK_ID, cell_to_row(cells[i]));
}

const struct column_formula slice_end_ts_formula = {.cells = slice_end_ts_cells};
const struct column_formula slice_parent_stack_id_formula = {.cells = slice_parent_stack_id_cells};

/* ---- Counters ---- */

/* CELL_NULL if the value is no integer. */
static int64_t counter_int(const struct table *table, uint32_t row) {
    return cell_at(table, COUNTER_IS_INT, row) == 1 ? cell_at(table, COUNTER_BITS, row) : CELL_NULL;
}

static double counter_real(const struct table *table, uint32_t row) {
    const int64_t bits = cell_at(table, COUNTER_BITS, row);
    return cell_at(table, COUNTER_IS_INT, row) == 1 ? (double)bits : cell_to_real(bits);
}

static int64_t counter_real_cell(const struct table *table, uint32_t row) {
    return cell_of_real(counter_real(table, row));
}

static bool same_track(const struct table *table, uint32_t row, uint32_t neighbour) {
    return cell_at(table, COUNTER_TRACK_ID, row) == cell_at(table, COUNTER_TRACK_ID, neighbour);
}

static int64_t counter_int_change(const struct table *table, uint32_t row) {
    const int64_t now = counter_int(table, row), before = counter_int(table, row - 1);
    int64_t delta;
    if (now == CELL_NULL || before == CELL_NULL || !same_track(table, row, row - 1) ||
        __builtin_sub_overflow(now, before, &delta))
        return CELL_NULL;
    return delta;
}

static int64_t counter_change(const struct table *table, uint32_t row) {
    if (!same_track(table, row, row - 1))
        return CELL_NULL;
    const int64_t exact = counter_int_change(table, row);
    return cell_of_real(exact != CELL_NULL ? (double)exact
                                           : counter_real(table, row) - counter_real(table, row - 1));
}

static int64_t counter_duration(const struct table *table, uint32_t row) {
    const int64_t ts = cell_at(table, COUNTER_TS, row);
    const int64_t until =
        same_track(table, row, row + 1)
            ? cell_at(table, COUNTER_TS, row + 1)
            : store_track_end_ts(table->store, cell_to_row(cell_at(table, COUNTER_TRACK_ID, row)));
    return until > ts ? (int64_t)((uint64_t)until - (uint64_t)ts) : 0;
}

ROW_FORMULA(counter_value, counter_real_cell);
ROW_FORMULA(counter_int_value, counter_int);
ROW_FORMULA(counter_delta, counter_change);
ROW_FORMULA(counter_int_delta, counter_int_change);
ROW_FORMULA(counter_dur, counter_duration);

/* ---- Threads and the scheduler ---- */

static int64_t is_idle(const struct table *table, uint32_t row) {
    (void)table;
    return row == 0;
}

/* As in Perfetto, also where dur is -1. */
static int64_t sched_end(const struct table *table, uint32_t row) {
    return wrapping_sum(cell_at(table, SCHED_TS, row), cell_at(table, SCHED_DUR, row));
}

/* The state that the waker was in at the time. If one ends just then, it is that one that did the waking. */
static int64_t waker_state(const struct table *table, uint32_t row) {
    const uint32_t waker = cell_to_row(cell_at(table, STATE_WAKER_UTID, row));
    if (waker == NO_ROW)
        return CELL_NULL;
    const struct rows states = store_thread_states(table->store, waker);
    const int64_t ts = cell_at(table, STATE_TS, row);
    const uint32_t next = column_lower_bound(&table->columns[STATE_TS], states.first, states.end, ts);
    const bool begins_then = next < states.end && cell_at(table, STATE_TS, next) == ts;
    if (begins_then && cell_at(table, STATE_CPU, next) != CELL_NULL)
        return next;
    const int64_t dur = cell_at(table, STATE_DUR, next - 1);
    if (next > states.first && (dur < 0 || wrapping_sum(cell_at(table, STATE_TS, next - 1), dur) >= ts))
        return next - 1;
    return begins_then ? (int64_t)next : CELL_NULL;
}

/* Each file has CPUs of its own. */
static int64_t state_ucpu(const struct table *table, uint32_t row) {
    const int64_t cpu = cell_at(table, STATE_CPU, row), file = cell_at(table, STATE_FILE_ID, row);
    for (uint32_t ucpu = 0; cpu != CELL_NULL && ucpu < store_rows(table->store, TABLE_CPU); ucpu++)
        if (store_get(table->store, TABLE_CPU, CPU_CPU, ucpu) == cpu &&
            store_get(table->store, TABLE_CPU, CPU_FILE_ID, ucpu) == file)
            return ucpu;
    return CELL_NULL;
}

ROW_FORMULA(thread_is_idle, is_idle);
ROW_FORMULA(sched_ts_end, sched_end);
ROW_FORMULA(state_waker_id, waker_state);
ROW_FORMULA(state_ucpu, state_ucpu);

/* ---- Samples ---- */

/* Perf's events have too many names to list, so these are the kinds that are something else. */
static int64_t is_on_cpu(const struct table *table, uint32_t row) {
    static const char *const other_kinds[] = {"wait", "crash", "stack"};
    for (size_t i = 0; i < COUNT_OF(other_kinds); i++)
        if (text_equal(column_text(&table->columns[SAMPLE_SERIES_KIND], row), text_of(other_kinds[i])))
            return 0;
    return !text_equal(column_text(&table->columns[SAMPLE_SERIES_UNIT], row), TEXT("bytes"));
}

static int64_t measures_cpu(const struct table *table, uint32_t row) {
    const struct text kind = column_text(&table->columns[SAMPLE_SERIES_KIND], row);
    return is_on_cpu(table, row) &&
           (!text_equal(column_text(&table->columns[SAMPLE_SERIES_UNIT], row), TEXT("count")) ||
            text_equal(kind, TEXT("cpu")) || text_equal(kind, TEXT("samples")) ||
            text_contains(kind, TEXT("cycles")) || text_contains(kind, TEXT("instructions")));
}

/* The id of a string that the sample has as this argument, or STRING_NONE. */
static uint32_t sample_arg(const struct table *table, uint32_t row, struct text key) {
    const uint32_t arg = args_find_by_name(table->store, cell_at(table, SAMPLE_ARG_SET_ID, row), key);
    return arg != NO_ROW && args_get(table->store, arg).type == ARG_STRING
               ? (uint32_t)args_get(table->store, arg).bits
               : STRING_NONE;
}

static int64_t unwind_error(const struct table *table, uint32_t row) {
    return sample_arg(table, row, TEXT("unwind_error"));
}

enum cpu_mode {
    MODE_UNKNOWN,
    MODE_USER,
    MODE_KERNEL
};

static const char *const CPU_MODES[] = {"unknown",    "user",       "kernel",
                                        "hypervisor", "guest_user", "guest_kernel"};

static bool is_kernel_code(struct text binary) {
    return text_starts_with(binary, TEXT("[kernel")) || text_equal(binary, TEXT("kernel")) ||
           (text_starts_with(binary, TEXT("/lib/modules/")) ||
            text_starts_with(binary, TEXT("/usr/lib/modules/")));
}

/* As the sample tells, or else by the binary of its innermost frame. */
static int64_t cpu_mode_cell(const struct table *table, uint32_t row) {
    const struct store *store = table->store;
    const struct text told = strings_get(store, sample_arg(table, row, TEXT("cpu_mode")));
    for (size_t mode = 0; told.length && mode < COUNT_OF(CPU_MODES); mode++)
        if (text_equal(told, text_of(CPU_MODES[mode])))
            return ~(int64_t)mode;
    const uint32_t callsite = cell_to_row(cell_at(table, SAMPLE_CALLSITE_ID, row));
    const uint32_t frame = store_get_row(store, TABLE_CALLSITE, CALLSITE_FRAME_ID, callsite);
    const struct text binary = store_text(store, TABLE_MAPPING, MAPPING_NAME,
                                          store_get_row(store, TABLE_FRAME, FRAME_MAPPING, frame));
    return ~(int64_t)(!binary.data ? MODE_UNKNOWN : is_kernel_code(binary) ? MODE_KERNEL : MODE_USER);
}

static struct text cpu_mode_text(const struct store *store, int64_t cell, struct buffer *scratch) {
    (void)store, (void)scratch;
    return text_of(CPU_MODES[(uint64_t)~cell < COUNT_OF(CPU_MODES) ? ~cell : MODE_UNKNOWN]);
}

static struct value cpu_mode_value(const struct store *store, uint32_t row, struct buffer *scratch) {
    return (struct value){
        .type = VALUE_TEXT,
        .text = cpu_mode_text(store, cpu_mode_cell(&store->tables[TABLE_SAMPLE], row), scratch)};
}

ROW_FORMULA(series_on_cpu, is_on_cpu);
ROW_FORMULA(series_measures_cpu, measures_cpu);
ROW_FORMULA(sample_unwind_error, unwind_error);
ROW_FORMULA(sample_cpu_mode, cpu_mode_cell, .value = cpu_mode_value, .text = cpu_mode_text);

/* ---- Arguments, whose one stored value shows in several columns ---- */

static int64_t arg_int_cell(const struct table *table, uint32_t row) {
    const struct arg arg = args_get(table->store, row);
    return arg.type == ARG_NULL || arg.type == ARG_REAL || arg.type == ARG_STRING ? CELL_NULL : arg.bits;
}

/* The least integer has the cell of NULL. */
static struct value arg_int(const struct store *store, uint32_t row, struct buffer *scratch) {
    (void)scratch;
    const struct value value = arg_value(store, args_get(store, row));
    return value.type == VALUE_INT ? value : (struct value){.type = VALUE_NULL};
}

static int64_t arg_string_cell(const struct table *table, uint32_t row) {
    const struct arg arg = args_get(table->store, row);
    return arg.type == ARG_STRING && arg.bits != STRING_NONE ? arg.bits : CELL_NULL;
}

static int64_t arg_real_cell(const struct table *table, uint32_t row) {
    const struct arg arg = args_get(table->store, row);
    return arg.type == ARG_REAL ? cell_of_real(cell_to_real(arg.bits)) : CELL_NULL;
}

static int64_t arg_type_cell(const struct table *table, uint32_t row) {
    return ~(int64_t)args_get(table->store, row).type;
}

static struct text arg_type_text(const struct store *store, int64_t cell, struct buffer *scratch) {
    (void)store, (void)scratch;
    return text_of(arg_type_name((enum arg_type) ~cell));
}

static struct value arg_type_value(const struct store *store, uint32_t row, struct buffer *scratch) {
    (void)scratch;
    return (struct value){.type = VALUE_TEXT, .text = text_of(arg_type_name(args_get(store, row).type))};
}

/* A string's id, so that equal strings have equal cells; or else the complement of the row. */
static int64_t arg_display_cell(const struct table *table, uint32_t row) {
    const struct arg arg = args_get(table->store, row);
    if (arg.type == ARG_NULL)
        return CELL_NULL;
    return arg.type == ARG_STRING ? MAX(arg.bits, STRING_NONE) : ~(int64_t)row;
}

static struct text arg_display_text(const struct store *store, int64_t cell, struct buffer *scratch) {
    arg_display(store, args_get(store, (uint32_t)~cell), scratch);
    return buffer_text(scratch);
}

static struct value arg_display_value(const struct store *store, uint32_t row, struct buffer *scratch) {
    if (args_get(store, row).type == ARG_NULL)
        return (struct value){.type = VALUE_NULL};
    return (struct value){.type = VALUE_TEXT, .text = arg_display_text(store, ~(int64_t)row, scratch)};
}

ROW_FORMULA(arg_int_value, arg_int_cell, .value = arg_int);
ROW_FORMULA(arg_string_value, arg_string_cell);
ROW_FORMULA(arg_real_value, arg_real_cell);
ROW_FORMULA(arg_value_type, arg_type_cell, .value = arg_type_value, .text = arg_type_text);
ROW_FORMULA(arg_display_value, arg_display_cell, .value = arg_display_value, .text = arg_display_text);
