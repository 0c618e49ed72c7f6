/* How the run ended, and where each thread was then. */
#include "analysis/report/parts.h"

static void read_metadata(const struct store *store, uint32_t row, struct report_ending *ending) {
    const struct text name = store_text(store, TABLE_METADATA, METADATA_NAME, row);
    const struct text text = store_text(store, TABLE_METADATA, METADATA_STR_VALUE, row);
    const int64_t number = store_get(store, TABLE_METADATA, METADATA_INT_VALUE, row);
    if (text_equal(name, TEXT("run_end")))
        ending->how = text;
    else if (text_equal(name, TEXT("command")))
        ending->command = text;
    else if (text_equal(name, TEXT("trigger")))
        ending->trigger = text;
    else if (text_equal(name, TEXT("exit_code")))
        ending->exit_code = number;
    else if (text_equal(name, TEXT("exit_signal")))
        ending->exit_signal = number;
    else if (text_equal(name, TEXT("command_pid")))
        ending->pid = number;
}

static bool is_clean(const struct report_ending *ending) {
    return text_equal(ending->how, TEXT("stopped")) ||
           (text_equal(ending->how, TEXT("exited")) &&
            (ending->exit_code == 0 || ending->exit_code == CELL_NULL));
}

bool report_find_endings(const struct report_maker *maker) {
    const struct store *store = maker->store;
    struct report *report = maker->report;
    const uint32_t files = store_rows(store, TABLE_FILE);
    if (!scratch_make(&report->endings, store, files))
        return false;
    for (uint32_t file = 0; file < files; file++)
        report->endings.items[file] = (struct report_ending){
            .file = file, .exit_code = CELL_NULL, .exit_signal = CELL_NULL, .pid = CELL_NULL};
    for (uint32_t row = 0; row < store_rows(store, TABLE_METADATA); row++) {
        const uint32_t file = store_get_row(store, TABLE_METADATA, METADATA_FILE_ID, row);
        if (file < files)
            read_metadata(store, row, &report->endings.items[file]);
    }
    report->endings.count = 0;
    for (uint32_t file = 0; file < files; file++) {
        const struct report_ending ending = report->endings.items[file];
        if (!ending.how.data)
            continue;
        report->endings.items[report->endings.count++] = ending;
        report->ended_badly |= !is_clean(&ending);
    }
    return true;
}

/* A slice that never ended lasts to the trace's end, so the track's last slice is inside it. */
static struct report_position find_position(const struct store *store, uint32_t track, uint32_t last) {
    struct report_position position = {store_get_row(store, TABLE_TRACK, TRACK_UTID, track), track, last,
                                       false, 0};
    for (uint32_t slice = last; slice != NO_ROW; slice = slice_parent(store, slice)) {
        const struct interval time = slice_interval(store, slice);
        if (store_get(store, TABLE_SLICE, SLICE_DUR, slice) < 0)
            return (struct report_position){position.utid, track, slice, true, time.ts};
        position.ts = time.end_ts;
    }
    return position;
}

/* Threads before other tracks; the open before the rest; the longest open, or the last active, first. */
static int compare_positions(const void *left, const void *right) {
    const struct report_position *a = left;
    const struct report_position *b = right;
    if ((a->utid == NO_ROW) != (b->utid == NO_ROW))
        return a->utid == NO_ROW ? 1 : -1;
    if (a->open != b->open)
        return a->open ? -1 : 1;
    if (a->ts != b->ts)
        return a->open ? ORDER_OF(a->ts, b->ts) : ORDER_OF(b->ts, a->ts);
    return ORDER_OF(a->track, b->track);
}

bool report_find_positions(const struct report_maker *maker) {
    const struct store *store = maker->store;
    struct report *report = maker->report;
    if (report->time.end_ts < store_end_ts(store))
        return true;
    for (uint32_t track = 0; track < store_rows(store, TABLE_TRACK); track++) {
        const struct rows rows = store_track_slices(store, track);
        if (rows.first == rows.end || !filter_keeps_owner(store, maker->filter, track))
            continue;
        const struct report_position position = find_position(store, track, rows.end - 1);
        const bool of_thread = position.utid != NO_ROW &&
                               store_get(store, TABLE_TRACK, TRACK_PARENT_ID, track) == CELL_NULL &&
                               store_get(store, TABLE_TRACK, TRACK_OVERFLOW_OF, track) == CELL_NULL;
        const bool is_life =
            position.utid == NO_ROW && !maker->filter->categories &&
            text_equal(store_text(store, TABLE_SLICE, SLICE_CATEGORY, position.slice), TEXT("process"));
        if ((position.open || (report->ended_badly && of_thread)) && !is_life &&
            filter_keeps_category(maker->filter,
                                  store_text(store, TABLE_SLICE, SLICE_CATEGORY, position.slice)) &&
            !vec_push(&report->positions, position))
            return false;
    }
    scratch_sort(&report->positions, compare_positions);
    return true;
}
