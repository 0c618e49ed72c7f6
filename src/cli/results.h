/* Running SQL and printing its rows, for `weft query` and its shell. */
#ifndef CLI_RESULTS_H
#define CLI_RESULTS_H

#include "cli/cli.h"
#include "db/db.h"

#define RESULT_FORMATS "table|csv|json"

enum result_format {
    FORMAT_TABLE,
    FORMAT_CSV,
    FORMAT_JSON,
    FORMAT_PARQUET /* It is not among RESULT_FORMATS, since a shell cannot switch to it. */
};

struct printer {
    int format; /* An enum result_format. */
    bool for_spreadsheet;
    bool timed;        /* Tell how long each statement took. */
    bool printed;      /* A result has been printed, so the next needs a blank line. */
    weft_result *kept; /* For FORMAT_PARQUET: the latest result, which the caller writes and closes. */
};

struct sql_text {
    const char *text;
    const char *file; /* Where it came from, for messages; or NULL. */
    const char *next; /* The part of the text that has not been run. */
};

/* The number of the line that `place` is on. */
size_t results_line_at(const struct sql_text *sql, const char *place);

/* Runs each statement from sql->next on, up to the end, a dot command or the first that fails; Ctrl-C stops
 * them. Returns the exit status. */
int results_run(weft_db *db, struct sql_text *sql, struct printer *printer);
/* Reads a file of SQL, whatever its encoding. Returns the exit status. */
int results_read_sql(const char *path, struct buffer *sql);

#endif
