#include "cli/shell.h"

#include <sqlite3.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/editor.h"
#include "cli/flags.h"
#include "cli/names.h"

#define MAX_OPEN_FILES 32

struct shell {
    weft_db *db;
    struct printer *printer;
    int open_files; /* How many .read commands are under way. */
    bool quits;
};

static int show_help(struct shell *shell, const char *argument);
static int run_script(struct shell *shell, const char *text, const char *file);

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

static int run_file(struct shell *shell, const char *path) {
    struct buffer sql = {0};
    int status = results_read_sql(path, &sql);
    if (status == EXIT_DONE)
        status = run_script(shell, buffer_string(&sql), strcmp(path, "-") == 0 ? NULL : path);
    buffer_free(&sql);
    return status;
}

static int read_file(struct shell *shell, const char *path) {
    if (!*path)
        return cli_error(".read takes a file");
    if (shell->open_files == MAX_OPEN_FILES)
        return cli_error("%s: .read is nested %d deep; does the file read itself?", path, MAX_OPEN_FILES);
    shell->open_files++;
    const int status = run_file(shell, path);
    shell->open_files--;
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
    {".read", "FILE", "run the SQL and commands in a file", read_file},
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

/* Runs the command at sql->next, which ends with its line. */
static int run_command(struct shell *shell, struct sql_text *sql) {
    const char *line = sql->next;
    sql->next += strcspn(line, "\n");
    const struct text name = {line, strcspn(line, " \t\r\n;")};
    const char *after = line + name.length + strspn(line + name.length, " \t");
    struct text argument = {after, (size_t)(sql->next - after)};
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
    return cli_error("%s%sunknown command %.*s (line %zu); .help lists them", sql->file ? sql->file : "",
                     sql->file ? ": " : "", (int)name.length, name.data, results_line_at(sql, line));
}

static int run_script(struct shell *shell, const char *text, const char *file) {
    struct sql_text sql = {.text = text, .file = file, .next = text};
    int status = EXIT_DONE;
    while (status == EXIT_DONE && *sql.next && !shell->quits)
        status = *sql.next == '.' ? run_command(shell, &sql) : results_run(shell->db, &sql, shell->printer);
    return status;
}

int shell_run_script(weft_db *db, const char *text, const char *file, struct printer *printer) {
    return run_script(&(struct shell){.db = db, .printer = printer}, text, file);
}

/* Adds a line to those that have been typed, and runs them once they make a command or whole statements. */
static void take_line(struct shell *shell, struct editor *editor, struct buffer *typed, struct text line) {
    buffer_add_text(typed, line);
    buffer_add_char(typed, '\n');
    const char *text = buffer_string(typed);
    if (typed->failed) {
        (void)cli_error("out of memory");
    } else if (*db_skip_blanks(text) == '.' || sqlite3_complete(text)) {
        editor_remember(editor, text);
        (void)run_script(shell, text, NULL);
    } else {
        return;
    }
    buffer_free(typed);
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
    struct buffer typed = {0};
    while (!shell->quits && !ferror(stdout)) {
        struct text line;
        const enum editor_event event =
            editor_read(editor, *db_skip_blanks(buffer_string(&typed)) ? " ...> " : "weft> ", &line);
        shell->printer->printed = false;
        if (event == EDITOR_LINE)
            take_line(shell, editor, &typed, line);
        else
            buffer_free(&typed);
        shell->quits |= event == EDITOR_END;
    }
    buffer_free(&typed);
    editor_close(editor);
    return EXIT_DONE;
}

int shell_run(weft_db *db, struct printer *printer) {
    struct shell shell = {.db = db, .printer = printer};
    return isatty(STDIN_FILENO) ? run_interactively(&shell) : run_file(&shell, "-");
}
