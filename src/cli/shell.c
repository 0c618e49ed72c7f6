#include "cli/shell.h"

#include <sqlite3.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/editor.h"
#include "cli/flags.h"
#include "cli/names.h"

struct shell {
    weft_db *db;
    struct printer *printer;
    struct buffer statement; /* The lines of one that has not ended yet. */
    size_t lines_before;     /* In a script, before that statement. */
    bool quits;
};

static int show_help(struct shell *shell, const char *argument);

static int list_tables(struct shell *shell, const char *argument) {
    (void)argument;
    struct names tables = {0};
    names_add_tables(&tables, shell->db);
    names_sort(&tables);
    struct buffer out = {.failed = tables.failed};
    for (size_t i = 0; i < tables.list.count; i++) {
        buffer_add_printable(&out, text_of(tables.list.items[i]));
        buffer_add_char(&out, '\n');
    }
    const bool written = cli_write(&out);
    buffer_free(&out);
    names_free(&tables);
    return written ? EXIT_DONE : EXIT_FAILED;
}

static int show_schema(struct shell *shell, const char *table) {
    struct names tables = {0};
    struct buffer out = {0};
    names_add_tables(&tables, shell->db);
    names_sort(&tables);
    for (size_t i = 0; i < tables.list.count; i++) {
        if (*table && sqlite3_stricmp(table, tables.list.items[i]) != 0)
            continue;
        struct names columns = {0};
        names_add_columns(&columns, shell->db, tables.list.items[i]);
        buffer_add_printable(&out, text_of(tables.list.items[i]));
        for (size_t j = 0; j < columns.list.count; j++) {
            buffer_add_string(&out, j ? ", " : ": ");
            buffer_add_printable(&out, text_of(columns.list.items[j]));
        }
        buffer_add_char(&out, '\n');
        out.failed |= columns.failed;
        names_free(&columns);
    }
    out.failed |= tables.failed;
    const int status = !out.length && !out.failed ? cli_error("no such table: %s", table)
                       : cli_write(&out)          ? EXIT_DONE
                                                  : EXIT_FAILED;
    buffer_free(&out);
    names_free(&tables);
    return status;
}

static int set_format(struct shell *shell, const char *argument) {
    return flags_find_choice(RESULT_FORMATS, text_of(argument), &shell->printer->format)
               ? EXIT_DONE
               : cli_error(".format takes " RESULT_FORMATS);
}

static int set_timer(struct shell *shell, const char *argument) {
    int choice;
    if (!flags_find_choice("off|on", text_of(argument), &choice))
        return cli_error(".timer takes on or off");
    shell->printer->timed = choice;
    return EXIT_DONE;
}

static int read_file(struct shell *shell, const char *path) {
    struct buffer sql = {0};
    int status = *path ? results_read_sql(path, &sql) : cli_error(".read takes a file");
    if (status == EXIT_DONE)
        status = results_run(shell->db, (struct sql_text){.text = buffer_string(&sql), .file = path},
                             shell->printer);
    buffer_free(&sql);
    return status;
}

static int quit(struct shell *shell, const char *argument) {
    (void)argument;
    shell->quits = true;
    return EXIT_DONE;
}

static const struct dot_command {
    const char *name, *argument, *help;
    int (*run)(struct shell *shell, const char *argument);
} commands[] = {
    {".tables", "", "list the tables and table functions", list_tables},
    {".schema", "[TABLE]", "list the columns of one table, or of all", show_schema},
    {".format", RESULT_FORMATS, "choose how rows are printed", set_format},
    {".timer", "on|off", "tell how long each statement takes", set_timer},
    {".read", "FILE", "run the SQL in a file", read_file},
    {".help", "", "show this help", show_help},
    {".quit", "", "leave, as Ctrl-D does", quit},
    {".exit", "", "the same", quit},
};

static int show_help(struct shell *shell, const char *argument) {
    (void)shell, (void)argument;
    printf("End a statement with a semicolon. Tab completes a name, and Ctrl-C stops a query.\n");
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        printf("  %-8s%-16s%s\n", commands[i].name, commands[i].argument, commands[i].help);
    return fflush(stdout) == 0 ? EXIT_DONE : EXIT_FAILED;
}

static int run_command(struct shell *shell, const char *line) {
    const struct text name = {line, strcspn(line, " \t\r\n;")};
    struct text argument = text_of(line + name.length + strspn(line + name.length, " \t"));
    while (argument.length && strchr(" \t\r\n;", argument.data[argument.length - 1]))
        argument.length--;
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (!text_equal(name, text_of(commands[i].name)))
            continue;
        struct buffer copy = {0};
        buffer_add_text(&copy, argument);
        const int status =
            copy.failed ? cli_error("out of memory") : commands[i].run(shell, buffer_string(&copy));
        buffer_free(&copy);
        return status;
    }
    return cli_error("unknown command %.*s; .help lists them", (int)name.length, name.data);
}

int shell_run_command(weft_db *db, const char *line, struct printer *printer) {
    return run_command(&(struct shell){.db = db, .printer = printer}, line);
}

static int run_statement(struct shell *shell) {
    const struct sql_text sql = {.text = buffer_string(&shell->statement),
                                 .lines_before = shell->lines_before};
    const int status =
        shell->statement.failed ? cli_error("out of memory") : results_run(shell->db, sql, shell->printer);
    buffer_free(&shell->statement);
    return status;
}

static bool is_inside_statement(struct shell *shell) {
    return *db_skip_blanks(buffer_string(&shell->statement));
}

/* Takes a line without its newline. `editor` is NULL if there is none. */
static int take_line(struct shell *shell, struct text line, struct editor *editor) {
    const size_t start = shell->statement.length;
    const bool may_be_command = !is_inside_statement(shell);
    buffer_add_text(&shell->statement, line);
    buffer_add_char(&shell->statement, '\n');
    const char *added = shell->statement.failed ? "" : buffer_string(&shell->statement) + start;
    added += strspn(added, " \t");
    const bool is_command = may_be_command && *added == '.';
    if (!is_command && !shell->statement.failed &&
        !(memchr(line.data, ';', line.length) && sqlite3_complete(buffer_string(&shell->statement))))
        return EXIT_DONE;
    if (editor)
        editor_remember(editor, is_command ? added : buffer_string(&shell->statement));
    if (!is_command)
        return run_statement(shell);
    const int status = run_command(shell, added);
    shell->statement.length = 0;
    return status;
}

static int run_script(struct shell *shell) {
    struct buffer script = {0};
    size_t lines = 0;
    int status = results_read_sql("-", &script);
    for (const char *at = buffer_string(&script); *at && status == EXIT_DONE && !shell->quits;) {
        const struct text line = {at, strcspn(at, "\n")};
        status = take_line(shell, line, NULL);
        lines++;
        if (!shell->statement.length)
            shell->lines_before = lines;
        at += line.length + (at[line.length] != '\0');
    }
    buffer_free(&script);
    return status == EXIT_DONE && !shell->quits ? run_statement(shell) : status;
}

static void list_words(void *context, struct names *words) {
    const struct shell *shell = context;
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        names_add(words, text_of(commands[i].name));
    names_add_all(words, shell->db);
}

static int run_interactively(struct shell *shell) {
    struct editor *editor = editor_open(list_words, shell);
    if (!editor)
        return cli_error("cannot start the line editor");
    (void)fputs("Type SQL and end it with a semicolon. .tables lists the tables, and .help the rest.\n",
                stderr);
    while (!shell->quits && !ferror(stdout)) {
        struct text line;
        const enum editor_event event =
            editor_read(editor, is_inside_statement(shell) ? " ...> " : "weft> ", &line);
        shell->printer->printed = false;
        if (event == EDITOR_LINE)
            (void)take_line(shell, line, editor);
        else
            buffer_free(&shell->statement);
        shell->quits |= event == EDITOR_END;
    }
    editor_close(editor);
    return EXIT_DONE;
}

int shell_run(weft_db *db, struct printer *printer) {
    struct shell shell = {.db = db, .printer = printer};
    const int status = isatty(STDIN_FILENO) ? run_interactively(&shell) : run_script(&shell);
    buffer_free(&shell.statement);
    return status;
}
