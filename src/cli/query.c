/* weft query: runs SQL on traces. */
#include <strings.h>
#include <unistd.h>

#include "cli/answer.h"
#include "cli/shell.h"
#include "cli/traces.h"
#include "db/result.h"

static const struct command_help help = {
    .name = "query",
    .synopsis = "TRACE... [SQL] [-f FILE]",
    .about = "Runs SQL on the traces, merged on one timeline, and prints the rows of each statement.\n"
             "Without SQL it starts a shell, in which .tables lists the tables.\n",
    .examples = "weft query app.weft 'select name, dur from slice order by dur desc limit 5'\n"
                "weft query trace.json.gz 'select * from slice_summary' --format csv > summary.csv\n"
                "weft query app.weft 'select * from thread_slice' --format parquet -o slices.parquet\n"
                "weft query client.weft server.weft -f latency.sql\n"
                "weft query app.weft\n"};

struct query_options {
    struct traces traces;
    struct printer printer;
    const char *file, *output;
    struct flag_list sql_paths;
    bool no_fast_path;
};

/* The last of several operands is SQL unless it is a file, or could only be the name of one. */
static bool is_sql(const char *operand) {
    const bool is_one_word = *operand && !strpbrk(operand, " \t\r\n;(");
    const bool is_like_path = is_one_word && (strchr(operand, '/') || strchr(operand + 1, '.'));
    return strcmp(operand, "-") != 0 && access(operand, F_OK) != 0 && !is_like_path;
}

/* Catches SQL that stands where a trace is expected, before any trace is read. */
static int check_paths(char **paths, int count) {
    for (int i = 0; i < count; i++) {
        const char *extension = strrchr(paths[i], '.');
        if (extension && strcasecmp(extension, ".sql") == 0)
            return cli_usage_error(help.name, "to run the SQL in %s, put -f before it", paths[i]);
        if (strncasecmp(paths[i], "select ", strlen("select ")) == 0 && is_sql(paths[i]))
            return cli_usage_error(help.name, "name a trace before the SQL, which is the one last argument");
    }
    return EXIT_DONE;
}

static int check_standard_input(const char *file, bool has_sql, char **paths, int count) {
    int readers = file ? strcmp(file, "-") == 0 : !has_sql;
    const bool reads_sql = readers;
    for (int i = 0; i < count; i++)
        readers += strcmp(paths[i], "-") == 0;
    if (readers < 2)
        return EXIT_DONE;
    return cli_usage_error(
        help.name, reads_sql ? "the trace is on standard input, so give the SQL as an argument or in a file"
                             : "standard input can hold only one trace");
}

static int check_parquet(const struct query_options *options, bool has_sql, char **paths, int count) {
    if (options->printer.format != FORMAT_PARQUET)
        return options->output
                   ? cli_usage_error(help.name, "-o is for --format parquet; redirect the other formats")
                   : EXIT_DONE;
    if (!has_sql)
        return cli_usage_error(help.name, "Parquet needs the SQL as an argument or with -f");
    if ((!options->output || strcmp(options->output, "-") == 0) && isatty(STDOUT_FILENO))
        return cli_usage_error(help.name,
                               "Parquet is binary: redirect standard output, or name a file with -o");
    for (int i = 0; i < count; i++)
        if (answer_would_replace(options->output, paths[i]))
            return cli_usage_error(help.name, "the result would replace the trace %s", paths[i]);
    return EXIT_DONE;
}

static int write_parquet(const struct query_options *options) {
    weft_error err;
    if (!options->printer.kept)
        return cli_error("no statement gave a result to write");
    return result_write_parquet(options->printer.kept, options->output ? options->output : "-", &err) ==
                   WEFT_OK
               ? EXIT_DONE
               : cli_fail(&err);
}

static int query_traces(struct query_options *options, char **paths, int count, const char *sql) {
    struct store *store;
    int status = traces_open(help.name, &options->traces, paths, count, &store);
    if (status != EXIT_DONE)
        return status;
    const bool to_parquet = options->printer.format == FORMAT_PARQUET;
    weft_db *db;
    weft_error err;
    weft_status opened = db_connect(store, options->no_fast_path ? WEFT_DB_NO_FAST_PATH : 0, &db, &err);
    for (int i = 0; opened == WEFT_OK && i < options->sql_paths.count; i++)
        opened = weft_db_add_sql_path(db, options->sql_paths.items[i].text, &err);
    if (opened != WEFT_OK)
        status = cli_fail(&err);
    else if (!sql)
        status = shell_run(db, &options->printer);
    else
        status = shell_run_script(db, sql, options->file, &options->printer);
    if (status == EXIT_DONE && to_parquet)
        status = write_parquet(options);
    weft_result_close(options->printer.kept);
    weft_db_close(db);
    store_destroy(store);
    return status;
}

int query_command(int argc, char **argv) {
    struct query_options options = {0};
    struct flag_list files = {0};
    const struct flag flags[] = {
        {"file", 'f', FLAG_LIST, &files, "FILE",
         "read SQL and dot commands from this file; - is standard input"},
        {"format", 0, FLAG_CHOICE, &options.printer.format, RESULT_FORMATS "|parquet",
         "how to print rows (default: table)"},
        {"output", 'o', FLAG_TEXT, &options.output, "FILE", "write Parquet to this file"},
        {"spreadsheet", 0, FLAG_SWITCH, &options.printer.for_spreadsheet, NULL,
         "print CSV in which no text can be taken for a formula"},
        {"timer", 0, FLAG_SWITCH, &options.printer.timed, NULL,
         "tell how long each statement took, and what ran it"},
        {"sql-path", 0, FLAG_LIST, &options.sql_paths, "DIR",
         "a folder of your own modules, for INCLUDE PERFETTO MODULE"},
        {"no-fast-path", 0, FLAG_SWITCH, &options.no_fast_path, NULL,
         "leave every query to SQLite, row by row"},
        TRACE_FLAGS(&options.traces),
        {0}};
    int status;
    if (!flags_parse(&help, flags, &argc, argv, &status))
        return status;
    if (files.count > 1)
        return cli_usage_error(help.name, "-f takes one file; to run several, pipe them in with cat");
    options.file = files.count ? files.items[0].text : NULL;
    if (options.printer.for_spreadsheet && options.printer.format >= FORMAT_JSON)
        return cli_usage_error(help.name, "--spreadsheet is for CSV, not %s",
                               options.printer.format == FORMAT_JSON ? "JSON" : "Parquet");
    const char *extension = options.output ? strrchr(options.output, '.') : NULL;
    if (extension && strcasecmp(extension, ".parquet") == 0 && options.printer.format == FORMAT_TABLE)
        options.printer.format = FORMAT_PARQUET;
    if (options.printer.for_spreadsheet)
        options.printer.format = FORMAT_CSV;
    const char *sql = argc > 1 && is_sql(argv[argc - 1]) ? argv[--argc] : NULL;
    if ((status = check_paths(argv, argc)) != EXIT_DONE ||
        (status = check_parquet(&options, sql || options.file, argv, argc)) != EXIT_DONE)
        return status;
    if (sql && options.file)
        return cli_usage_error(help.name, "give the SQL as an argument or with -f, not both");

    struct buffer script = {0};
    status = check_standard_input(options.file, sql != NULL, argv, argc);
    if (status == EXIT_DONE && options.file) {
        status = results_read_sql(options.file, &script);
        sql = buffer_string(&script);
    }
    if (status == EXIT_DONE && sql && !*db_skip_blanks(sql))
        cli_warn("%s holds no statement", options.file ? options.file : "the SQL");
    if (status == EXIT_DONE)
        status = query_traces(&options, argv, argc, sql);
    buffer_free(&script);
    return status;
}
