/* weft why: what one slice spent its time on and waited for. */
#include "render/why.h"
#include "base/decimal.h"
#include "cli/answer.h"
#include "cli/traces.h"

enum {
    FORMAT_TEXT,
    FORMAT_JSON
};

static const struct command_help help = {
    .name = "why",
    .synopsis = "TRACE... [SLICE_ID | --slowest NAME] [OPTIONS]",
    .about =
        "Splits one slice's time into its own work, its children's, waits for a CPU and time blocked, and\n"
        "follows wake-ups and flows to the slice that held it up.\n",
    .examples = "weft why app.weft --slowest request\n"
                "weft why app.weft 4711 --format json\n"};

struct options {
    struct traces traces;
    const char *slowest;
    int64_t slice, top;
    int format;
};

static int explain(struct store *store, const struct options *options) {
    weft_error err;
    struct why why = {0};
    struct buffer out = {0};
    uint32_t slice = cell_to_row(options->slice);
    weft_status status =
        options->slowest ? why_find_slowest(store, text_of(options->slowest), &slice, &err) : WEFT_OK;
    if (status == WEFT_OK)
        status = why_explain(store, slice, NULL, &why, &err);
    if (status == WEFT_OK) {
        if (options->format == FORMAT_JSON)
            why_render_json(store, &why, &out);
        else
            why_add_answer(&(struct document){.style = DOCUMENT_TEXT, .out = &out}, store, &why,
                           (size_t)MAX(options->top, 0));
        status = store_check(store, &err);
    }
    why_free(&why);
    if (status == WEFT_OK)
        return answer_write(&out, NULL);
    buffer_free(&out);
    return cli_fail(&err);
}

int why_command(int argc, char **argv) {
    struct options options = {.top = NOT_GIVEN};
    const struct flag flags[] = {
        {"slowest", 0, FLAG_TEXT, &options.slowest, "NAME", "explain the longest slice of that name"},
        {"format", 0, FLAG_CHOICE, &options.format, "text|json", "how to print the answer"},
        {"top", 0, FLAG_INT, &options.top, "N", "how many causes the text lists"},
        TRACE_FLAGS(&options.traces),
        {0}};
    int status;
    if (!flags_parse(&help, flags, &argc, argv, &status))
        return status;
    const bool has_id = argc > 1 && decimal_to_int(text_of(argv[argc - 1]), &options.slice);
    if (argc && has_id == (options.slowest != NULL))
        return cli_usage_error(help.name,
                               "give either a slice id or --slowest NAME; `weft report` lists both");
    if (options.top != NOT_GIVEN && options.top < 1)
        return cli_usage_error(help.name, "--top must be at least 1");

    struct store *store;
    status = traces_open(help.name, &options.traces, argv, argc - has_id, &store);
    if (status == EXIT_DONE)
        status = explain(store, &options);
    store_destroy(store);
    return status;
}
