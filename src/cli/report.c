/* weft report: where the time went, and what looks wrong. */
#include "render/report.h"
#include "analysis/report/charts.h"
#include "cli/answer.h"
#include "cli/filter_flags.h"
#include "cli/traces.h"

#define MAX_TOP 1000000

enum {
    FORMAT_TEXT,
    FORMAT_JSON,
    FORMAT_HTML
};

static const size_t usual_tops[] = {
    [FORMAT_TEXT] = REPORT_USUAL_TOP, [FORMAT_JSON] = 100, [FORMAT_HTML] = 30};

static const struct command_help help = {
    .name = "report",
    .synopsis = "TRACE... [OPTIONS]",
    .about =
        "Tells on one screen how the run ended, where the time went, and what looks wrong: outliers, queue\n"
        "waits, waits for a CPU, counters that only grow and lost data.\n",
    .examples = "weft report app.weft\n"
                "weft report app.weft --thread 'worker-*' --start 2s --end 3s\n"
                "weft report clang-time-trace.json --by detail\n"
                "weft report app.weft -o report.html\n"};

struct options {
    struct traces traces;
    struct slice_filter filter;
    struct window_flags window;
    int64_t top;
    int format;
    bool exact_names;
    const char *output, *split_key, *kind;
    const char *trace; /* If one plain path names the trace. */
};

static int format_of_path(const char *path) {
    if (answer_has_extension(path, ".html") || answer_has_extension(path, ".htm"))
        return FORMAT_HTML;
    return answer_has_extension(path, ".json") ? FORMAT_JSON : FORMAT_TEXT;
}

static weft_status render(struct store *store, const struct options *options, struct buffer *out,
                          weft_error *err) {
    const struct slice_filter filter = options->filter;
    const size_t top =
        options->top == NOT_GIVEN ? usual_tops[options->format] : (size_t)MIN(options->top, MAX_TOP);

    struct report report;
    struct report_charts charts = {0};
    /* JSON lists every name as it is, and the groups beside them. */
    const enum report_grouping grouping = options->exact_names             ? REPORT_EXACT_NAMES
                                          : options->format == FORMAT_JSON ? REPORT_GROUPS_BESIDE
                                                                           : REPORT_GROUP_NAMES;
    weft_status status =
        report_make(store, &(struct report_options){filter, top, options->split_key, options->kind, grouping},
                    &report, err);
    if (status == WEFT_OK && options->format == FORMAT_TEXT)
        report_render_text(store, &report, top, options->top == NOT_GIVEN, options->trace, out);
    else if (status == WEFT_OK && options->format == FORMAT_JSON)
        report_render_json(store, &report, top, out);
    else if (status == WEFT_OK && (status = report_make_charts(store, &report, &charts, err)) == WEFT_OK)
        report_render_html(store, &report, &charts, top, out);
    if (status == WEFT_OK && report.filtered && !report.slices && !report.cpu_threads.count &&
        !report.profile.samples && !report.waits.dur)
        cli_warn("the filter keeps nothing%s",
                 filter.has_window ? "; --start and --end count from the trace's start" : "");
    report_free_charts(&charts);
    report_free(&report);
    return status == WEFT_OK ? store_check(store, err) : status;
}

static int check_options(const struct options *options, char *const *paths, int count) {
    if (options->top != NOT_GIVEN && options->top < 1)
        return cli_usage_error(help.name, "--top must be at least 1");
    if (window_flags_check(help.name, &options->window) != EXIT_DONE)
        return EXIT_USAGE;
    for (int i = 0; i < count; i++) {
        if (answer_would_replace(options->output, paths[i]))
            return cli_usage_error(help.name, "the report would replace the trace %s", paths[i]);
    }
    return EXIT_DONE;
}

int report_command(int argc, char **argv) {
    struct options options = {.top = NOT_GIVEN, .format = -1};
    const struct flag flags[] = {
        {"format", 0, FLAG_CHOICE, &options.format, "text|json|html",
         "how to write it; html adds flame graphs"},
        {"output", 'o', FLAG_TEXT, &options.output, "FILE",
         "write to a file, whose extension picks the format"},
        {"top", 0, FLAG_INT, &options.top, "N", "list this many names, and more of the rest"},
        {"by", 0, FLAG_TEXT, &options.split_key, "KEY", "also sum up by the value of this argument"},
        {"kind", 0, FLAG_TEXT, &options.kind, "KIND", "rank this kind of samples, such as alloc_space"},
        {"exact-names", 0, FLAG_SWITCH, &options.exact_names, NULL,
         "do not group names that differ only in an id"},
        FILTER_FLAGS(&options.filter),
        WINDOW_FLAGS(&options.window),
        TRACE_FLAGS(&options.traces),
        {0}};
    int status;
    if (!flags_parse(&help, flags, &argc, argv, &status) ||
        (status = check_options(&options, argv, argc)) != EXIT_DONE)
        return status;
    if (options.format < 0)
        options.format = format_of_path(options.output);
    options.trace = argc == 1 && strcmp(argv[0], "-") != 0 ? argv[0] : NULL;

    struct store *store;
    status = traces_open(help.name, &options.traces, argv, argc, &store);
    if (status != EXIT_DONE)
        return status;
    weft_error err;
    struct buffer out = {0};
    status = window_flags_apply(help.name, &options.window, store, &options.filter);
    if (status == EXIT_DONE)
        status = render(store, &options, &out, &err) == WEFT_OK ? answer_write(&out, options.output)
                                                                : cli_fail(&err);
    buffer_free(&out);
    store_destroy(store);
    return status;
}
