/* weft why: what a slice, the slow slices of a name, or a stretch of a thread spent their time on. */
#include "render/why.h"
#include "base/decimal.h"
#include "base/json.h"
#include "cli/answer.h"
#include "cli/filter_flags.h"
#include "cli/traces.h"
#include "render/tail.h"

#define USUAL_PERCENTILE 99

enum {
    FORMAT_TEXT,
    FORMAT_JSON
};

static const struct command_help help = {
    .name = "why",
    .synopsis = "TRACE... [SLICE_ID | --slowest NAME | --tail NAME | --thread NAME] [OPTIONS]",
    .about =
        "Splits one slice's time into its own work, its children's, waits for a CPU and time blocked, and\n"
        "follows wake-ups, locks and flows to what held it up. --tail does so for all slow slices of a "
        "name,\n"
        "and --thread alone for a stretch of a thread, which needs no slices.\n",
    .examples = "weft why app.weft --slowest request\n"
                "weft why app.weft --tail request --above p95\n"
                "weft why app.weft --thread main --start 2s --end 3s\n"
                "weft why app.weft 4711 --format json\n"};

struct options {
    struct traces traces;
    struct slice_filter filter;
    struct window_flags window;
    const char *slowest, *tail, *above;
    struct tail_threshold threshold;
    int64_t slice, top;
    int format;
};

static weft_status explain_tail(struct store *store, const struct options *options, struct buffer *out,
                                weft_error *err) {
    struct why_tail tail;
    const struct text name = text_of(options->tail);
    const weft_status status =
        why_explain_tail(store, &options->filter, name, options->threshold, &tail, err);
    if (status == WEFT_OK && options->format == FORMAT_JSON) {
        json_put_open(out, NULL, '{');
        json_put_int(out, "version", 1);
        tail_put_members(out, store, &tail, name,
                         options->top == NOT_GIVEN ? SIZE_MAX : (size_t)options->top);
        json_put_close(out, '}');
        buffer_add_char(out, '\n');
    } else if (status == WEFT_OK) {
        tail_add_answer(&(struct document){.style = DOCUMENT_TEXT, .out = out}, store, &tail, name,
                        (size_t)MAX(options->top, 0));
    }
    why_tail_free(&tail);
    return status;
}

static weft_status explain_stretch(struct store *store, const struct slice_filter *filter, struct why *why,
                                   weft_error *err) {
    const struct interval time = filter_window(filter);
    uint32_t utid;
    uint32_t matches;
    const weft_status status = why_find_thread(store, filter, &utid, &matches, err);
    if (status == WEFT_OK && matches > 1)
        cli_warn("%u threads match; this is the one that ran longest, and --thread TID picks another",
                 matches);
    return status == WEFT_OK ? why_explain_stretch(store, utid, time, NULL, why, err) : status;
}

static weft_status explain_one(struct store *store, const struct options *options, struct buffer *out,
                               weft_error *err) {
    struct why why = {0};
    uint32_t slice = cell_to_row(options->slice);
    weft_status status =
        options->slowest ? why_find_slowest(store, text_of(options->slowest), &slice, err) : WEFT_OK;
    if (status == WEFT_OK)
        status = options->filter.threads ? explain_stretch(store, &options->filter, &why, err)
                                         : why_explain(store, slice, NULL, &why, err);
    if (status == WEFT_OK && options->format == FORMAT_JSON)
        why_render_json(store, &why, out);
    else if (status == WEFT_OK)
        why_add_answer(&(struct document){.style = DOCUMENT_TEXT, .out = out}, store, &why,
                       (size_t)MAX(options->top, 0));
    why_free(&why);
    return status;
}

static int explain(struct store *store, const struct options *options) {
    weft_error err;
    struct buffer out = {0};
    const weft_status status =
        options->tail ? explain_tail(store, options, &out, &err) : explain_one(store, options, &out, &err);
    if (status == WEFT_OK && store_check(store, &err) == WEFT_OK)
        return answer_write(&out, NULL);
    buffer_free(&out);
    return cli_fail(&err);
}

/* "p99.9", or a time. */
static bool read_threshold(const char *text, struct tail_threshold *out) {
    *out = (struct tail_threshold){.percentile = text ? 0 : USUAL_PERCENTILE};
    if (text && text[0] == 'p')
        return decimal_to_real(text_of(text + 1), &out->percentile) && out->percentile > 0 &&
               out->percentile <= 100;
    return !text || (decimal_to_duration(text_of(text), &out->dur) && out->dur > 0);
}

static int check_options(struct options *options, bool has_id) {
    const struct slice_filter *filter = &options->filter;
    const bool of_stretch = filter->threads && !options->tail;
    if (has_id + (options->slowest != NULL) + (options->tail != NULL) + of_stretch != 1)
        return cli_usage_error(
            help.name,
            "give either a slice id, --slowest NAME, --tail NAME or --thread NAME; `weft report` lists them");
    if (!options->tail && !of_stretch && (filter->processes || options->window.start || options->window.end))
        return cli_usage_error(help.name, "--process, --start and --end go with --tail or --thread");
    if (!options->tail && (options->above || filter->categories))
        return cli_usage_error(help.name, "--above and --category go with --tail");
    if (!read_threshold(options->above, &options->threshold))
        return cli_usage_error(help.name, "--above takes a percentile such as p99.9, or a time such as 20ms");
    if (options->top != NOT_GIVEN && options->top < 1)
        return cli_usage_error(help.name, "--top must be at least 1");
    return window_flags_check(help.name, &options->window);
}

int why_command(int argc, char **argv) {
    struct options options = {.top = NOT_GIVEN};
    const struct flag flags[] = {
        {"slowest", 0, FLAG_TEXT, &options.slowest, "NAME", "explain the longest slice of that name"},
        {"tail", 0, FLAG_TEXT, &options.tail, "NAME",
         "compare that name's slow slices with its typical ones"},
        {"above", 0, FLAG_TEXT, &options.above, "pN|TIME", "from where a slice counts as slow (p99)"},
        FILTER_FLAGS(&options.filter),
        WINDOW_FLAGS(&options.window),
        {"format", 0, FLAG_CHOICE, &options.format, "text|json", "how to print the answer"},
        {"top", 0, FLAG_INT, &options.top, "N", "how many causes the text lists"},
        TRACE_FLAGS(&options.traces),
        {0}};
    int status;
    if (!flags_parse(&help, flags, &argc, argv, &status))
        return status;
    const bool has_id = argc > 1 && decimal_to_int(text_of(argv[argc - 1]), &options.slice);
    if (argc && (status = check_options(&options, has_id)) != EXIT_DONE)
        return status;

    struct store *store;
    status = traces_open(help.name, &options.traces, argv, argc - has_id, &store);
    if (status == EXIT_DONE)
        status = window_flags_apply(help.name, &options.window, store, &options.filter);
    if (status == EXIT_DONE)
        status = explain(store, &options);
    store_destroy(store);
    return status;
}
