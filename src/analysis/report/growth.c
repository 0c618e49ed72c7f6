/* Counters that only grow: what a leak or a backlog looks like. */
#include <math.h>

#include "analysis/report/parts.h"

#define MIN_RISES 4
#define MIN_MEMORY_GROWTH_BYTES (2 << 20)
#define MIN_MEMORY_GROWTH_NS ((int64_t)2000000000)
#define MIN_GROWTH 0.05 /* Of the last value. */

/* Counters of time that has passed can only grow, and a share of a CPU is no backlog. */
static bool counts_time(const struct store *store, uint32_t track) {
    static const char *const units[] = {"ns", "us", "ms", "s"};
    static const char *const names[] = {"cpu.time*", "cpu.usage", "*thread_time", "*cpu_time*",
                                        "thread_instruction_count"};
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (text_equal(store_text(store, TABLE_TRACK, TRACK_UNIT, track), text_of(units[i])))
            return true;
    }
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (filter_pattern_matches(text_of(names[i]), store_text(store, TABLE_TRACK, TRACK_NAME, track)))
            return true;
    }
    return false;
}

/* Gives the last sample that is above the one before it. False if any is below, or too few rise. */
static bool only_rises(const struct store *store, struct rows rows, uint32_t *last_rise) {
    int64_t cells[SLICE_SCAN_ROWS];
    double previous = cell_to_real(store_get(store, TABLE_COUNTER, COUNTER_VALUE, rows.first));
    uint32_t rises = 0;
    /* Blocks start small, as most counters fall at once. */
    for (uint32_t first = rows.first, count = 8; first < rows.end; first += count) {
        count = MIN(MIN(count * 2, SLICE_SCAN_ROWS), rows.end - first);
        column_read(store_column(store, TABLE_COUNTER, COUNTER_VALUE), first, count, cells);
        for (uint32_t i = 0; i < count; i++) {
            const double value = cell_to_real(cells[i]);
            if (!isfinite(value) || value < previous)
                return false;
            if (value > previous) {
                rises++;
                *last_rise = first + i;
            }
            previous = value;
        }
    }
    return rises >= MIN_RISES;
}

/* Every process's memory grows as it starts and works. That looks like a leak only if it goes on for most of
 * the trace and to its end, for longer than a start takes, and amounts to something in its second half. */
static bool is_usual_memory(const struct report_maker *maker, const struct report_growth *growth,
                            struct rows rows) {
    const struct store *store = maker->store;
    const struct column *times = store_column(store, TABLE_COUNTER, COUNTER_TS);
    const int64_t last_ts = column_get(times, rows.end - 1);
    const uint32_t middle =
        column_lower_bound(times, rows.first + 1, rows.end, last_ts - growth->dur / 2) - 1;
    const double late_growth =
        growth->last - cell_to_real(store_get(store, TABLE_COUNTER, COUNTER_VALUE, middle));
    const struct text name = store_text(store, TABLE_TRACK, TRACK_NAME, growth->track);
    const uint32_t file = store_get_row(store, TABLE_TRACK, TRACK_FILE_ID, growth->track);
    const struct interval time =
        interval_intersect(maker->report->time, (struct interval){store_file_start_ts(store, file),
                                                                  store_file_end_ts(store, file)});
    const int64_t end_ts = MAX(last_ts, store_track_end_ts(store, growth->track));
    return text_starts_with(name, TEXT("mem.")) &&
           (growth->dur < MAX(interval_length(time) / 2, MIN_MEMORY_GROWTH_NS) ||
            time_between(end_ts, time.end_ts) > interval_length(time) / 50 ||
            late_growth < MIN_MEMORY_GROWTH_BYTES);
}

static bool find_growth(const struct report_maker *maker, uint32_t track, struct report_growth *growth) {
    const struct store *store = maker->store;
    const struct column *times = store_column(store, TABLE_COUNTER, COUNTER_TS);
    struct rows rows = store_track_counter_rows(store, track);
    if (maker->filter->has_window) {
        rows.first = column_lower_bound(times, rows.first, rows.end, maker->filter->start_ts);
        rows.end = column_lower_bound(times, rows.first, rows.end, maker->filter->end_ts);
    }
    uint32_t last_rise = NO_ROW;
    if (rows.end - rows.first <= MIN_RISES || !filter_keeps_owner(store, maker->filter, track) ||
        counts_time(store, track) || !only_rises(store, rows, &last_rise))
        return false;
    const int64_t first_ts = column_get(times, rows.first);
    *growth = (struct report_growth){
        .track = track,
        .samples = rows.end - rows.first,
        .first = cell_to_real(store_get(store, TABLE_COUNTER, COUNTER_VALUE, rows.first)),
        .last = cell_to_real(store_get(store, TABLE_COUNTER, COUNTER_VALUE, rows.end - 1)),
        .dur = time_between(first_ts, column_get(times, rows.end - 1))};
    /* One that settles early was only warming up. */
    return time_between(first_ts, column_get(times, last_rise)) >= growth->dur / 3 * 2 &&
           growth->last - growth->first >= MIN_GROWTH * fabs(growth->last) &&
           !is_usual_memory(maker, growth, rows);
}

static int compare_growths(const void *left, const void *right) {
    const struct report_growth *a = left;
    const struct report_growth *b = right;
    const int order = ORDER_OF(b->last - b->first, a->last - a->first);
    return order ? order : ORDER_OF(a->track, b->track);
}

bool report_find_growths(const struct report_maker *maker) {
    for (uint32_t track = 0; track < store_rows(maker->store, TABLE_TRACK); track++) {
        struct report_growth growth;
        if (find_growth(maker, track, &growth) && !vec_push(&maker->report->growths, growth))
            return false;
    }
    scratch_sort(&maker->report->growths, compare_growths);
    return true;
}
