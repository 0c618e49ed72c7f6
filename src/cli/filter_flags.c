/* From --start and --end to timestamps. */
#include "cli/filter_flags.h"

#include "analysis/interval.h"
#include "base/decimal.h"

static bool is_marked(const char *given) {
    return given && given[0] == '@';
}

/* A flag that was not given leaves *ns alone. */
static bool read_time(const char *given, int64_t *ns) {
    return !given || decimal_to_duration(text_of(given + is_marked(given)), ns);
}

static int refuse_order(const char *command) {
    return cli_usage_error(command, "--end must be after --start");
}

int window_flags_check(const char *command, const struct window_flags *window) {
    int64_t start_ns = 0, end_ns = 0;
    const bool has_start = read_time(window->start, &start_ns);
    if (!has_start || !read_time(window->end, &end_ns))
        return cli_usage_error(command, "--%s takes a time such as 500us, 1.5ms or 2s, not \"%s\"",
                               has_start ? "end" : "start", has_start ? window->end : window->start);
    if (window->end && is_marked(window->start) == is_marked(window->end) && end_ns <= start_ns)
        return refuse_order(command);
    return EXIT_DONE;
}

static int64_t timestamp_of(const struct store *store, const char *given) {
    const int64_t start_ts = store_start_ts(store), length = time_between(start_ts, store_end_ts(store));
    int64_t ns = 0;
    read_time(given, &ns);
    const bool is_timestamp = is_marked(given) || (start_ts > length && ns >= start_ts);
    return is_timestamp ? ns : time_add(start_ts, MAX(ns, 0));
}

int window_flags_apply(const char *command, const struct window_flags *window, const struct store *store,
                       struct slice_filter *filter) {
    filter->has_window = window->start || window->end;
    filter->start_ts = MAX(timestamp_of(store, window->start), store_start_ts(store));
    filter->end_ts = window->end ? timestamp_of(store, window->end) : INT64_MAX;
    return filter->end_ts <= filter->start_ts && window->end ? refuse_order(command) : EXIT_DONE;
}
