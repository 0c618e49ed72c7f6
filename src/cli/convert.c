/* weft convert: merges traces, cuts them down, and writes them in another format. */
#include <inttypes.h>
#include <strings.h>
#include <unistd.h>

#include "base/output.h"
#include "cli/answer.h"
#include "cli/cutting.h"
#include "cli/traces.h"
#include "db/save.h"
#include "export/export.h"
#include "export/parquet/parquet.h"

#define TARGET_NAMES "json|perfetto|fxt|folded|pprof|weftdb|parquet"

/* In the order of TARGET_NAMES. The first are those of enum export_format. */
enum {
    TO_WEFTDB = EXPORT_PPROF + 1,
    TO_PARQUET
};

static const struct command_help help = {
    .name = "convert",
    .synopsis = "TRACE... -o OUT [OPTION...]",
    .about = "Writes traces in another format, merged into one and, if you wish, cut down. OUT's ending "
             "picks the\n"
             "format: .json, .pftrace, .fxt, .folded, .pprof or .weftdb, then .gz or .zst to compress it.\n"
             "For Parquet, OUT is a folder, to which each trace is added by itself.\n",
    .examples = "weft convert app.weft -o app.pftrace\n"
                "weft convert client.json --offset 1.5ms server.fxt -o both.json.gz\n"
                "weft convert big.pftrace --start 2s --end 2.5s --process 'render*' -o small.pftrace\n"
                "weft convert big.json.gz -o big.weftdb\n"
                "weft convert runs/*.weft --to parquet -o fleet --tag build=101\n"
                "weft convert app.weft --kind wait -o waits.pprof\n"
                "weft convert app.weft --to folded -o - | flamegraph.pl > app.svg\n",
};

struct options {
    struct traces traces;
    const char *output, *kind;
    int target;
    struct flag_list tags;
    struct cutting cutting;
};

/* -1 if the path does not tell. */
static int target_of_path(const char *path) {
    static const struct {
        const char *ending;
        int target;
    } endings[] = {
        {".json", EXPORT_JSON},         {".pftrace", EXPORT_PERFETTO}, {".perfetto-trace", EXPORT_PERFETTO},
        {".perfetto", EXPORT_PERFETTO}, {".pb", EXPORT_PERFETTO},      {".fxt", EXPORT_FXT},
        {".folded", EXPORT_FOLDED},     {".pprof", EXPORT_PPROF},      {".weftdb", TO_WEFTDB}};
    struct text stem;
    compression_of_path(path, &stem);
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        const size_t length = strlen(endings[i].ending);
        if (stem.length >= length &&
            strncasecmp(stem.data + stem.length - length, endings[i].ending, length) == 0)
            return endings[i].target;
    }
    return -1;
}

static int check_tags(const struct options *options) {
    if (options->tags.count > 0 && options->target != TO_PARQUET)
        return cli_usage_error(help.name, "--tag is for --to parquet");
    for (int i = 0; i < options->tags.count; i++) {
        const char *tag = options->tags.items[i].text;
        if (tag[0] == '=' || !strchr(tag, '='))
            return cli_usage_error(help.name, "--tag takes KEY=VALUE, not \"%s\"", tag);
    }
    return EXIT_DONE;
}

static int check_usage(struct options *options, char **paths, int count) {
    if (!options->output)
        return cli_usage_error(help.name, "say where to write with -o OUT, or -o - for standard output");
    if (options->target < 0 && (options->target = target_of_path(options->output)) < 0)
        return cli_usage_error(help.name, "the name '%s' does not tell the format: add --to " TARGET_NAMES,
                               options->output);
    if (options->kind && options->target != EXPORT_FOLDED && options->target != EXPORT_PPROF &&
        options->target != EXPORT_PERFETTO)
        return cli_usage_error(help.name, "--kind is for --to folded, pprof and perfetto");
    const bool to_stdout = strcmp(options->output, "-") == 0;
    if (to_stdout && options->target == TO_PARQUET)
        return cli_usage_error(help.name, "Parquet needs a folder, not standard output");
    if (to_stdout && options->target != EXPORT_JSON && options->target != EXPORT_FOLDED &&
        isatty(STDOUT_FILENO))
        return cli_usage_error(help.name, "this format is binary: redirect standard output, or name a file");
    if (window_flags_check(help.name, &options->cutting.window) != EXIT_DONE)
        return EXIT_USAGE;
    for (int i = 0; i < count; i++)
        if (answer_would_replace(options->output, paths[i]))
            return cli_usage_error(help.name, "%s is one of the traces to read: name another output",
                                   options->output);
    if (options->target == TO_PARQUET && count > 1 && options->traces.offsets.count > 0)
        return cli_usage_error(help.name,
                               "Parquet keeps traces apart: convert one at a time to use --offset");
    return check_tags(options);
}

/* Replaces *store with the part that the options keep. */
static int cut_down(const struct options *options, struct store **store) {
    struct cutting cutting = options->cutting;
    const bool one_file =
        options->target == EXPORT_JSON || options->target == EXPORT_PERFETTO || options->target == EXPORT_FXT;
    const uint32_t unfinished = one_file ? cut_count_ended_with_files(*store) : 0;
    cutting.cut.end_with_files = unfinished > 0;
    if (unfinished)
        cli_note("note: unfinished slices that now end where their own trace did: %" PRIu32, unfinished);
    return cutting_apply(help.name, &cutting, options->traces.memory_bytes, store);
}

static weft_status write_parquet(const struct options *options, const struct store *store, weft_error *err) {
    struct parquet_tag tags[FLAG_MAX_REPEATS];
    for (int i = 0; i < options->tags.count; i++) {
        const char *tag = options->tags.items[i].text;
        const size_t key_bytes = strcspn(tag, "=");
        tags[i] = (struct parquet_tag){{tag, key_bytes}, text_of(tag + key_bytes + 1)};
    }
    return parquet_write(store, options->output, &(struct parquet_options){tags, (size_t)options->tags.count},
                         err);
}

static int write_store(const struct options *options, struct store *store) {
    struct export_losses losses = {0};
    weft_error err;
    weft_status status;
    if (options->target == TO_WEFTDB) {
        status = db_save(store, STORE_SPENT, options->output, TEXT(""), &err);
    } else if (options->target == TO_PARQUET) {
        status = write_parquet(options, store, &err);
    } else {
        status = export_trace(
            store, (struct export_options){(enum export_format)options->target, text_of(options->kind)},
            options->output, &losses, &err);
    }
    if (status != WEFT_OK)
        return cli_fail(&err);
    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        const struct table_spec *spec = schema_table(table);
        if (losses.rows[table])
            cli_note("note: %s%s left out: %" PRIu32, spec->rows_are ? "" : "rows of ",
                     spec->rows_are ? spec->rows_are : spec->name, losses.rows[table]);
    }
    for (int loss = 0; loss < EXPORT_LOSS_COUNT; loss++)
        if (losses.counts[loss])
            cli_note("note: %s: %" PRIu64, loss_description(loss), (uint64_t)losses.counts[loss]);
    return EXIT_DONE;
}

static int convert(const struct options *options, char **paths, int count) {
    struct store *store;
    int status = traces_open(help.name, &options->traces, paths, count, &store);
    if (status == EXIT_DONE)
        status = cut_down(options, &store);
    if (status == EXIT_DONE)
        status = write_store(options, store);
    store_destroy(store);
    return status;
}

int convert_command(int argc, char **argv) {
    struct options options = {.target = -1};
    const struct flag flags[] = {
        {"output", 'o', FLAG_TEXT, &options.output, "OUT", "the file to write, or - for standard output"},
        {"to", 0, FLAG_CHOICE, &options.target, TARGET_NAMES, "the format, whatever OUT's ending"},
        {"kind", 0, FLAG_TEXT, &options.kind, "KIND", "the samples to write: cpu, wait, alloc and so on"},
        CUTTING_FLAGS(&options.cutting),
        {"tag", 0, FLAG_LIST, &options.tags, "KEY=VALUE", "for Parquet: a row of the dataset `tag`"},
        TRACE_FLAGS(&options.traces),
        {0}};
    int status;
    if (!flags_parse(&help, flags, &argc, argv, &status) ||
        (status = check_usage(&options, argv, argc)) != EXIT_DONE)
        return status;
    /* These two are stores themselves: a copy in the cache would only double the disk. */
    options.traces.no_cache |= options.target == TO_WEFTDB || options.target == TO_PARQUET;
    if (options.target != TO_PARQUET || argc < 2)
        return convert(&options, argv, argc);
    int failures = 0;
    for (int i = 0; i < argc; i++)
        failures += convert(&options, argv + i, 1) != EXIT_DONE;
    return failures ? cli_error("%d of the %d traces could not be added", failures, argc) : EXIT_DONE;
}
