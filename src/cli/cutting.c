/* Cuts a trace down as the flags ask, and explains a cut that keeps nothing. */
#include "cli/cutting.h"

#include <inttypes.h>

#include "analysis/interval.h"
#include "cli/cli.h"

static bool has_events(const struct store *store) {
    for (enum table_id table = 0; table < TABLE_COUNT; table++)
        if (schema_table(table)->holds_events && store_rows(store, table))
            return true;
    return false;
}

static int refuse_late_start(const struct store *store) {
    struct buffer length = {0};
    buffer_add_duration(&length, time_between(store_start_ts(store), store_end_ts(store)));
    cli_error("--start is after the end of the trace, which lasts %s from ts %" PRId64,
              buffer_string(&length), store_start_ts(store));
    buffer_free(&length);
    return EXIT_FAILED;
}

bool cutting_is_asked(const struct cutting *cutting) {
    const struct slice_filter *filter = &cutting->cut.filter;
    return cutting->window.start || cutting->window.end || filter->processes || filter->threads ||
           filter->categories;
}

int cutting_apply(const char *command, const struct cutting *cutting, uint64_t memory_bytes,
                  struct store **store) {
    struct cut cut = cutting->cut;
    if (!cutting_is_asked(cutting) && !cut.end_with_files)
        return EXIT_DONE;
    if (window_flags_apply(command, &cutting->window, *store, &cut.filter) != EXIT_DONE)
        return EXIT_USAGE;
    if (cut.filter.has_window && cut.filter.start_ts > store_end_ts(*store))
        return refuse_late_start(*store);
    weft_error err;
    struct store *part = store_create(memory_bytes, NULL);
    if (!part)
        return cli_error("out of memory");
    const weft_status status = cut_store(part, *store, &cut, &err);
    const bool lost_all_slices = store_rows(*store, TABLE_SLICE) && !store_rows(part, TABLE_SLICE);
    store_destroy(*store);
    *store = part;
    if (status != WEFT_OK)
        return cli_fail(&err);
    if (!has_events(part))
        return cli_error("the cut keeps nothing: check its names, and that --start and --end count from the "
                         "trace's start");
    if (lost_all_slices)
        cli_warn("the cut keeps no slices");
    return EXIT_DONE;
}
