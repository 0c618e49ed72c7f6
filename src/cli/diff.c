/* weft diff: what became slower. */
#include <dirent.h>
#include <math.h>
#include <stdlib.h>

#include "analysis/diff/requests.h"
#include "base/folder.h"
#include "cli/answer.h"
#include "cli/filter_flags.h"
#include "cli/traces.h"
#include "render/diff.h"

#define USUAL_TOP 10

enum {
    FORMAT_TEXT,
    FORMAT_JSON,
    FORMAT_MARKDOWN
};

static const struct command_help help = {
    .name = "diff",
    .synopsis = "BEFORE AFTER [OPTIONS]",
    .about = "Compares slices by name and by stack, and blames those whose own time changed. Each side is a\n"
             "trace, or a directory of repeated runs, from which the noise is estimated.\n",
    .examples = "weft diff old.weft new.weft\n"
                "weft diff main/ branch/ --fail-above 5 --format markdown\n"};

struct options {
    struct traces traces;
    struct slice_filter filter;
    double fail_above;
    int64_t ignore_below, top;
    int format, metric;
};

static int add_run(struct diff *diff, enum diff_side side, const struct options *options, char *path,
                   bool is_alone) {
    struct store *store;
    int status = traces_open(help.name, &options->traces, &path, 1, &store);
    if (status != EXIT_DONE)
        return status;
    weft_error err;
    const size_t measurements = diff->names.measurements.count;
    const bool of_requests = diff_is_of_requests(store);
    if (diff->run_totals.count && store_rows(store, TABLE_SLICE) &&
        of_requests != (diff->requests[DIFF_BEFORE] > 0))
        status = cli_error("%s: traces of requests can be compared only with others of requests", path);
    else if ((of_requests ? diff_add_requests(diff, side, store, &options->filter,
                                              is_alone ? DIFF_REQUEST_BATCHES : 1, &err)
                          : diff_add_run(diff, side, store, &options->filter, &err)) != WEFT_OK)
        status = cli_fail(&err);
    else if (diff->names.measurements.count ==
             measurements) /* A broken recording must not pass as a fast one. */
        status = cli_error("%s: there are no slices to compare", path);
    store_destroy(store);
    return status;
}

static int is_visible(const struct dirent *entry) {
    return entry->d_name[0] != '.';
}

static int add_side(struct diff *diff, enum diff_side side, const struct options *options, char *path) {
    if (!folder_exists(path))
        return add_run(diff, side, options, path, true);
    weft_error err;
    struct dirent **entries;
    const int count = scandir(path, &entries, is_visible, alphasort);
    if (count < 0) {
        error_errno(&err, path, "list it");
        return cli_fail(&err);
    }
    int status = EXIT_DONE;
    for (int i = 0; i < count; i++) {
        struct buffer file = {0};
        buffer_printf(&file, "%s%s%s", path, path[strlen(path) - 1] == '/' ? "" : "/", entries[i]->d_name);
        if (status == EXIT_DONE && !folder_exists(buffer_string(&file)))
            status = file.failed ? cli_error("out of memory")
                                 : add_run(diff, side, options, file.data, count == 1);
        buffer_free(&file);
        free(entries[i]);
    }
    free(entries);
    return status == EXIT_DONE && !diff->runs[side] ? cli_error("%s: the directory has no traces", path)
                                                    : status;
}

static int conclude(struct diff *diff, const struct options *options) {
    weft_error err;
    const struct diff_options chosen = {(enum diff_metric)options->metric, options->fail_above / 100,
                                        options->ignore_below};
    if (diff_conclude(diff, &chosen, &err) != WEFT_OK)
        return cli_fail(&err);
    struct buffer out = {0};
    if (options->format == FORMAT_JSON)
        diff_render_json(diff, options->top == NOT_GIVEN ? SIZE_MAX : (size_t)options->top, &out);
    else
        diff_render_document(diff, options->format == FORMAT_MARKDOWN ? DOCUMENT_MARKDOWN : DOCUMENT_TEXT,
                             options->top == NOT_GIVEN ? USUAL_TOP : (size_t)options->top, &out);
    const int status = answer_write(&out, NULL);
    return status == EXIT_DONE && diff->failures ? EXIT_FAILED : status;
}

int diff_command(int argc, char **argv) {
    struct options options = {.fail_above = NAN, .top = NOT_GIVEN};
    const struct flag flags[] = {
        {"fail-above", 0, FLAG_REAL, &options.fail_above, "PERCENT",
         "exit with 1 on a rise beyond this and the noise"},
        {"metric", 0, FLAG_CHOICE, &options.metric, DIFF_METRIC_NAMES, "what to rank and judge by"},
        {"ignore-below", 0, FLAG_DURATION, &options.ignore_below, "TIME",
         "pass over names with less time in a run"},
        {"format", 0, FLAG_CHOICE, &options.format, "text|json|markdown", "how to print it"},
        {"top", 0, FLAG_INT, &options.top, "N", "how many changes to list (10; all in JSON)"},
        FILTER_FLAGS(&options.filter),
        TRACE_FLAGS(&options.traces),
        {0}};
    int status;
    if (!flags_parse(&help, flags, &argc, argv, &status))
        return status;
    if (argc != 2)
        return cli_usage_error(help.name, "give two traces, or two directories of runs");
    if (options.fail_above < 0)
        return cli_usage_error(help.name, "--fail-above cannot be negative");
    if (options.top != NOT_GIVEN && options.top < 1)
        return cli_usage_error(help.name, "--top must be at least 1");
    options.traces.offsets.count = 0; /* Shifting a run changes none of its durations. */

    struct diff diff;
    diff_init(&diff);
    status = add_side(&diff, DIFF_BEFORE, &options, argv[0]);
    if (status == EXIT_DONE)
        status = add_side(&diff, DIFF_AFTER, &options, argv[1]);
    if (status == EXIT_DONE)
        status = conclude(&diff, &options);
    diff_free(&diff);
    return status;
}
