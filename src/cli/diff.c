/* weft diff: what became slower. */
#include <dirent.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "analysis/diff/requests.h"
#include "analysis/requests.h"
#include "base/folder.h"
#include "cli/answer.h"
#include "cli/diff_runner.h"
#include "cli/filter_flags.h"
#include "cli/traces.h"
#include "render/diff.h"

#define USUAL_TOP 10
#define EXIT_UNSURE 3
/* For --run. */
#define USUAL_FAIL_ABOVE 5
#define USUAL_MAX_RUNS 100
#define USUAL_BUDGET_NS 300000000000

enum {
    FORMAT_TEXT,
    FORMAT_JSON,
    FORMAT_MARKDOWN,
    FORMAT_HTML
};

static const struct command_help help = {
    .name = "diff",
    .synopsis = "BEFORE AFTER [OPTIONS]",
    .about = "Compares slices by name and by stack, and profiles by function, and blames those whose own "
             "time changed.\n"
             "Each side is a trace, or a directory of repeated runs, from which the noise is estimated. With "
             "--run\n"
             "the sides are shell commands, which are recorded in turns until the answer is clear.\n",
    .examples = "weft diff old.weft new.weft -o diff.html\n"
                "weft diff main/ branch/ --fail-above 5 --format markdown\n"
                "weft diff --run 'old/app input' 'new/app input' --fail-above 5 --fail-unsure\n"};

struct options {
    struct traces traces;
    struct slice_filter filter;
    double fail_above;
    int64_t ignore_below, top;
    int64_t max_runs, budget_ns;
    int format, metric;
    bool runs, fail_unsure, exact_names;
    const char *kind, *output;
};

static int add_run(struct diff *diff, enum diff_side side, const struct options *options, char *path,
                   bool is_alone) {
    struct store *store;
    int status = traces_open(help.name, &options->traces, &path, 1, &store);
    if (status != EXIT_DONE)
        return status;
    weft_error err;
    const size_t measurements = diff->names.measurements.count;
    const bool of_requests = requests_fill_trace(store);
    if (answer_would_replace(options->output, path))
        status = cli_usage_error(help.name, "the answer would replace the trace %s", path);
    else if (of_requests && diff->reads_cpu)
        status = cli_error("%s: spans do not tell time on a CPU", path);
    else if (diff->run_totals.count && store_rows(store, TABLE_SLICE) &&
             of_requests != (diff->requests[DIFF_BEFORE] > 0))
        status = cli_error("%s: traces of requests can be compared only with others of requests", path);
    else if ((of_requests ? diff_add_requests(diff, side, store, &options->filter,
                                              is_alone ? DIFF_REQUEST_BATCHES : 1, &err)
                          : diff_add_run(diff, side, store, &options->filter, &err)) != WEFT_OK)
        status = err.file[0] ? cli_fail(&err) : cli_error("%s: %s", path, err.cause);
    else if (!(diff->reads_cpu && !diff->has_slices && vec_last(&diff->run_totals)->cpu_dur) &&
             diff->names.measurements.count ==
                 measurements) /* A broken recording must not pass as a fast one. */
        status = cli_error("%s: there are no %s to compare", path,
                           diff->has_functions && !diff->has_slices ? "samples" : "slices");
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

static int conclude(struct diff *diff, const struct options *options, unsigned looks) {
    weft_error err;
    const struct diff_options chosen = {(enum diff_metric)options->metric, options->fail_above / 100,
                                        options->ignore_below, looks, options->runs};
    return diff_conclude(diff, &chosen, &err) == WEFT_OK ? EXIT_DONE : cli_fail(&err);
}

static int compare_traces(struct diff *diff, const struct options *options, char **paths) {
    int status = add_side(diff, DIFF_BEFORE, options, paths[0]);
    if (status == EXIT_DONE)
        status = add_side(diff, DIFF_AFTER, options, paths[1]);
    return status == EXIT_DONE ? conclude(diff, options, 1) : status;
}

/* The runs are looked at after 5 a side, and then each time that they have grown by half. */
static int64_t next_look(int64_t runs) {
    return runs < 5 ? 5 : runs + (runs + 1) / 2;
}

/* The sides take turns at going first, so that a drift in the machine's speed falls on both alike. */
static int add_pair(struct diff *diff, const struct options *options, struct diff_runner *runner,
                    char **commands) {
    const enum diff_side first = diff->runs[DIFF_BEFORE] % 2 ? DIFF_AFTER : DIFF_BEFORE;
    int status = EXIT_DONE;
    for (int turn = 0; turn < 2 && status == EXIT_DONE; turn++) {
        const enum diff_side side = turn ? !first : first;
        status = diff_runner_record(runner, commands[side]);
        if (status == EXIT_DONE)
            status = add_run(diff, side, options, runner->trace.data, false);
    }
    return status;
}

static int compare_commands(struct diff *diff, const struct options *options, char **commands) {
    unsigned looks = 1; /* The last is when the budget is spent. */
    for (int64_t runs = next_look(0); runs < options->max_runs; runs = next_look(runs))
        looks++;
    const int64_t start_ms = cli_now_ms();
    struct diff_runner runner;
    int status = diff_runner_open(&runner);
    for (int64_t runs = 1, look = next_look(0); status == EXIT_DONE; runs++) {
        status = add_pair(diff, options, &runner, commands);
        const bool is_last = runs == options->max_runs ||
                             (runs >= 2 && cli_now_ms() - start_ms >= options->budget_ns / 1000000);
        if (status != EXIT_DONE || (runs < look && !is_last))
            continue;
        status = conclude(diff, options, looks);
        if (status != EXIT_DONE || is_last || !diff->unsure)
            break;
        look = next_look(look);
        cli_note("not clear after %" PRId64 " runs a side; going on", runs);
    }
    diff_runner_close(&runner);
    return status;
}

static int write_answer(const struct diff *diff, const struct options *options) {
    static const enum document_style styles[] = {
        [FORMAT_TEXT] = DOCUMENT_TEXT, [FORMAT_MARKDOWN] = DOCUMENT_MARKDOWN, [FORMAT_HTML] = DOCUMENT_HTML};
    struct buffer out = {0};
    if (options->format == FORMAT_JSON)
        diff_render_json(diff, options->top == NOT_GIVEN ? SIZE_MAX : (size_t)options->top, &out);
    else
        diff_render_document(diff, styles[options->format],
                             options->top == NOT_GIVEN ? USUAL_TOP : (size_t)options->top, &out);
    const int status = answer_write(&out, options->output);
    if (status != EXIT_DONE || diff->failures)
        return status != EXIT_DONE ? status : EXIT_FAILED;
    return diff->unsure && options->fail_unsure ? EXIT_UNSURE : EXIT_DONE;
}

static int format_of_path(const char *path) {
    if (answer_has_extension(path, ".html") || answer_has_extension(path, ".htm"))
        return FORMAT_HTML;
    return answer_has_extension(path, ".json") ? FORMAT_JSON
           : answer_has_extension(path, ".md") ? FORMAT_MARKDOWN
                                               : FORMAT_TEXT;
}

static int settle_options(struct options *options, int operands) {
    if (operands != 2)
        return cli_usage_error(help.name, options->runs ? "give two commands, each in quotes"
                                                        : "give two traces, or two directories of runs");
    if (options->fail_above < 0)
        return cli_usage_error(help.name, "--fail-above cannot be negative");
    if (options->top != NOT_GIVEN && options->top < 1)
        return cli_usage_error(help.name, "--top must be at least 1");
    if (!options->runs && (options->max_runs != NOT_GIVEN || options->budget_ns != NOT_GIVEN))
        return cli_usage_error(help.name, "--max-runs and --budget go with --run");
    if (options->max_runs != NOT_GIVEN && (options->max_runs < 2 || options->max_runs > DIFF_MAX_RUNS / 2))
        return cli_usage_error(help.name, "--max-runs must be from 2 to %d", DIFF_MAX_RUNS / 2);
    if (options->runs && isnan(options->fail_above))
        options->fail_above = USUAL_FAIL_ABOVE;
    if (options->fail_unsure && isnan(options->fail_above))
        return cli_usage_error(help.name, "--fail-unsure needs --fail-above");
    if (options->kind && (options->runs || options->metric == DIFF_CPU))
        return cli_usage_error(help.name, "--kind goes with neither --run nor --metric cpu");
    options->metric = options->metric >= 0 ? options->metric : options->runs ? DIFF_CPU : DIFF_SELF;
    options->format = options->format >= 0 ? options->format : format_of_path(options->output);
    options->max_runs = options->max_runs == NOT_GIVEN ? USUAL_MAX_RUNS : options->max_runs;
    options->budget_ns = options->budget_ns == NOT_GIVEN ? USUAL_BUDGET_NS : options->budget_ns;
    options->traces.offsets.count = 0; /* Shifting a run changes none of its durations. */
    options->traces.no_cache |= options->runs;
    return EXIT_DONE;
}

int diff_command(int argc, char **argv) {
    struct options options = {.fail_above = NAN,
                              .top = NOT_GIVEN,
                              .max_runs = NOT_GIVEN,
                              .budget_ns = NOT_GIVEN,
                              .format = -1,
                              .metric = -1};
    const struct flag flags[] = {
        {"fail-above", 0, FLAG_REAL, &options.fail_above, "PERCENT",
         "exit with 1 on a rise beyond this and the noise"},
        {"fail-unsure", 0, FLAG_SWITCH, &options.fail_unsure, NULL,
         "exit with 3 if the runs cannot rule such a rise out"},
        {"metric", 0, FLAG_CHOICE, &options.metric, DIFF_METRIC_NAMES, "what to rank and judge by"},
        {"kind", 0, FLAG_TEXT, &options.kind, "KIND", "compare this kind of samples alone, such as wait"},
        {"ignore-below", 0, FLAG_DURATION, &options.ignore_below, "TIME",
         "pass over names with less time in a run"},
        {"exact-names", 0, FLAG_SWITCH, &options.exact_names, NULL,
         "do not group names that differ only in an id"},
        {"run", 0, FLAG_SWITCH, &options.runs, NULL,
         "record two commands in turns; by default judge cpu, above 5%"},
        {"max-runs", 0, FLAG_INT, &options.max_runs, "N", "with --run: stop after this many a side (100)"},
        {"budget", 0, FLAG_DURATION, &options.budget_ns, "TIME", "with --run: stop after this long (300s)"},
        {"format", 0, FLAG_CHOICE, &options.format, "text|json|markdown|html",
         "how to print it; html adds flame graphs"},
        {"output", 'o', FLAG_TEXT, &options.output, "FILE",
         "write to a file, whose extension picks the format"},
        {"top", 0, FLAG_INT, &options.top, "N", "how many changes to list (10; all in JSON)"},
        FILTER_FLAGS(&options.filter),
        TRACE_FLAGS(&options.traces),
        {0}};
    int status;
    if (!flags_parse(&help, flags, &argc, argv, &status) ||
        (status = settle_options(&options, argc)) != EXIT_DONE)
        return status;

    struct diff diff;
    diff_init(&diff);
    diff.reads_cpu = options.metric == DIFF_CPU;
    diff.kind = options.kind;
    diff.groups_names = !options.exact_names;
    status = options.runs ? compare_commands(&diff, &options, argv) : compare_traces(&diff, &options, argv);
    if (status == EXIT_DONE)
        status = write_answer(&diff, &options);
    diff_free(&diff);
    return status;
}
