/* Rows are printed as they come, but for those of a table's first page, which set the widths of its columns.
 */
#include "cli/results.h"

#include <signal.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "base/input.h"
#include "cli/grid.h"
#include "db/cells.h"

#define FLUSH_BYTES ((size_t)64 << 10)
#define PAGE_ROWS 1000
#define EXCERPT_BYTES 40
#define SQL_MAX_BYTES ((size_t)256 << 20)

struct result {
    weft_query *query;
    const struct printer *printer;
    int columns;
    bool to_terminal;
    uint64_t rows;
    struct buffer out, scratch;
    struct grid grid;
};

static struct value name_of(const struct result *result, int column) {
    const char *name = weft_query_name(result->query, column);
    return (struct value){.type = VALUE_TEXT, .text = text_of(name ? name : "")};
}

static void add_csv_line(struct result *result, bool of_names) {
    for (int i = 0; i < result->columns; i++) {
        struct value value = of_names ? name_of(result, i) : db_value(result->query, i);
        if (value.type == VALUE_TEXT && result->to_terminal) {
            result->scratch.length = 0;
            buffer_add_printable(&result->scratch, value.text);
            value.text = buffer_text(&result->scratch);
        }
        if (i)
            buffer_add_char(&result->out, ',');
        cell_add_csv(&result->out, value, result->printer->for_spreadsheet);
    }
    buffer_add_char(&result->out, '\n');
    result->out.failed |= result->scratch.failed;
}

static void add_json_object(struct result *result) {
    buffer_add_string(&result->out, result->rows ? ",\n{" : "\n{");
    for (int i = 0; i < result->columns; i++) {
        buffer_add_string(&result->out, i ? "," : "");
        cell_add_json(&result->out, name_of(result, i));
        buffer_add_char(&result->out, ':');
        cell_add_json(&result->out, db_value(result->query, i));
    }
    buffer_add_char(&result->out, '}');
}

static void add_head(struct result *result) {
    if (result->printer->printed && result->printer->format != FORMAT_JSON)
        buffer_add_char(&result->out, '\n');
    if (result->printer->format == FORMAT_CSV)
        add_csv_line(result, true);
    else if (result->printer->format == FORMAT_JSON)
        buffer_add_char(&result->out, '[');
    for (int i = 0; result->printer->format == FORMAT_TABLE && i < result->columns; i++)
        grid_add(&result->grid, name_of(result, i));
}

static void add_row(struct result *result) {
    if (result->printer->format == FORMAT_CSV) {
        add_csv_line(result, false);
    } else if (result->printer->format == FORMAT_JSON) {
        add_json_object(result);
    } else {
        for (int i = 0; i < result->columns; i++)
            grid_add(&result->grid, db_value(result->query, i));
        if ((result->rows + 1) % PAGE_ROWS == 0)
            grid_flush(&result->grid, &result->out);
    }
    result->rows++;
}

static void add_tail(struct result *result) {
    if (result->printer->format == FORMAT_JSON)
        buffer_add_string(&result->out, result->rows ? "\n]\n" : "]\n");
    else if (result->printer->format == FORMAT_TABLE)
        grid_flush(&result->grid, &result->out);
}

/* What has not been written when the statement fails is dropped. Sets *written unless the output failed. */
static weft_status print_rows(weft_query *query, struct printer *printer, bool *written, weft_error *err) {
    bool has_row;
    weft_status status = weft_query_step(query, &has_row, err);
    struct result result = {.query = query,
                            .printer = printer,
                            .columns = weft_query_columns(query),
                            .to_terminal = isatty(STDOUT_FILENO)};
    *written = true;
    if (status != WEFT_OK || !result.columns)
        return status;
    result.grid.columns = (size_t)result.columns;
    add_head(&result);
    while (has_row && *written) {
        add_row(&result);
        if (result.out.length >= FLUSH_BYTES || result.out.failed)
            *written = cli_write(&result.out);
        status = weft_query_step(query, &has_row, err);
    }
    if (status == WEFT_OK) {
        add_tail(&result);
        *written = cli_write(&result.out);
    }
    printer->printed = true;
    grid_free(&result.grid);
    buffer_free(&result.out);
    buffer_free(&result.scratch);
    return status;
}

static weft_status keep_rows(weft_query *query, struct printer *printer, weft_error *err) {
    weft_result *result;
    const weft_status status = weft_query_collect(query, &result, err);
    if (status != WEFT_OK || !weft_result_columns(result)) {
        weft_result_close(result);
        return status;
    }
    if (printer->kept)
        cli_warn("a Parquet file holds one result, so that of an earlier statement is left out");
    weft_result_close(printer->kept);
    printer->kept = result;
    return WEFT_OK;
}

size_t results_line_at(const struct sql_text *sql, const char *place) {
    size_t line = 1;
    for (const char *at = sql->text; at < place; at++)
        line += *at == '\n';
    return line;
}

/* `place` is where the statement starts, or where the mistake is if that is known. */
static int report(const weft_error *err, weft_status status, const struct sql_text *sql, const char *place) {
    if (status == WEFT_ERR_CANCELLED) {
        cli_note("interrupted");
        return EXIT_INTERRUPTED;
    }
    if (status != WEFT_ERR_SQL)
        return cli_fail(err);
    size_t length = MIN(strcspn(place, "\r\n"), EXCERPT_BYTES);
    while (length && (place[length] & 0xc0) == 0x80)
        length--;
    return cli_error("%s%s%s (line %zu, at `%.*s`)", sql->file ? sql->file : "", sql->file ? ": " : "",
                     err->cause, results_line_at(sql, place), (int)length, place);
}

static _Atomic(weft_db *) running_db;
static atomic_bool was_interrupted;

static void on_interrupt(int signal_number) {
    (void)signal_number;
    atomic_store(&was_interrupted, true);
    weft_db_interrupt(
        atomic_load(&running_db)); /* NOLINT(bugprone-signal-handler,cert-sig30-c): it sets a flag. */
}

static int64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static void tell_time(int64_t ns, struct text account) {
    struct buffer text = {0};
    buffer_add_duration(&text, ns);
    buffer_add_string(&text, account.length ? ", " : "");
    buffer_add_printable(&text, account);
    cli_note("%s", buffer_string(&text));
    buffer_free(&text);
}

static int run_statements(weft_db *db, struct sql_text *sql, struct printer *printer) {
    while (*(sql->next = db_skip_blanks(sql->next)) && *sql->next != '.') {
        const char *place = sql->next;
        const int64_t start_ns = now_ns();
        weft_query *query;
        weft_error err;
        bool written = true;
        weft_status status = weft_db_query(db, place, &sql->next, &query, &err);
        if (status == WEFT_ERR_SQL && err.offset > 0)
            place += err.offset;
        if (atomic_load(&was_interrupted))
            status = WEFT_ERR_CANCELLED;
        if (status == WEFT_OK)
            status = printer->format == FORMAT_PARQUET ? keep_rows(query, printer, &err)
                                                       : print_rows(query, printer, &written, &err);
        if (status == WEFT_OK && printer->timed)
            tell_time(now_ns() - start_ns, db_account(query));
        weft_query_close(query);
        if (status != WEFT_OK || !written)
            return written ? report(&err, status, sql, place) : EXIT_FAILED;
    }
    return EXIT_DONE;
}

int results_run(weft_db *db, struct sql_text *sql, struct printer *printer) {
    /* A second Ctrl-C ends the program, in case the first is not heeded soon enough. */
    const struct sigaction action = {.sa_handler = on_interrupt, .sa_flags = SA_RESTART | (int)SA_RESETHAND};
    struct sigaction before;
    atomic_store(&running_db, db);
    atomic_store(&was_interrupted, false);
    sigaction(SIGINT, &action, &before);
    const int status = run_statements(db, sql, printer);
    sigaction(SIGINT, &before, NULL);
    return status;
}

int results_read_sql(const char *path, struct buffer *sql) {
    struct input *input;
    weft_error err;
    if (input_open(path, &input, &err) != WEFT_OK)
        return cli_fail(&err);
    for (struct text piece; sql->length <= SQL_MAX_BYTES && (piece = input_peek(input, 1)).length;
         input_skip(input, piece.length))
        buffer_add_text(sql, piece);
    const weft_status status = input_status(input, &err);
    input_close(input);
    if (status != WEFT_OK)
        return cli_fail(&err);
    if (sql->failed)
        return cli_error("out of memory");
    if (sql->length > SQL_MAX_BYTES)
        return cli_error("%s: a file of SQL can have at most 256 MiB", path);
    const size_t length = strlen(buffer_string(sql));
    if (length != sql->length)
        return cli_error("%s: byte %zu: this is not text", path, length);
    /* Where lines end in a carriage return alone, SQLite would take all after a comment for that comment. */
    const bool has_newlines = strchr(buffer_string(sql), '\n');
    for (size_t i = 0; !has_newlines && i < length; i++)
        if (sql->data[i] == '\r')
            sql->data[i] = '\n';
    return EXIT_DONE;
}
