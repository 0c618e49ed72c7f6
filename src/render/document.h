/* A document of headings, lines and tables, written as plain text, Markdown, HTML or the viewer's JSON.
 * Whatever is put on it is escaped for its style, so it stays text. Running out of memory sets out->failed.
 */
#ifndef RENDER_DOCUMENT_H
#define RENDER_DOCUMENT_H

#include "render/phrase.h"

enum document_style {
    DOCUMENT_TEXT,
    DOCUMENT_MARKDOWN,
    DOCUMENT_HTML,
    DOCUMENT_JSON /* For the viewer: the items of an array that the caller opens and closes. */
};

/* Set the first two fields and zero the rest. */
struct document {
    enum document_style style;
    struct buffer *out;
    const char *alignments; /* Of the open table. */
    struct buffer cells;    /* Its cells so far, each with a NUL after it. */
    size_t cell_count;
    struct buffer links; /* For JSON: those of the open table, or of the next line. */
};

void document_heading(struct document *document, const char *format, ...) PRINTF_LIKE(2, 3);
void document_line(struct document *document, const char *format, ...) PRINTF_LIKE(2, 3);
/* A line of a list, under a heading. */
void document_item(struct document *document, const char *format, ...) PRINTF_LIKE(2, 3);

#define DOCUMENT_MAX_COLUMNS 12

/* Opens a table with an 'l' or an 'r' for each column. `titles` has "|" between them. */
void document_table(struct document *document, const char *alignments, const char *titles);
void document_cell(struct document *document, struct phrase words);
void document_table_end(struct document *document);

/* In the viewer, makes the table's next row, or else the next line, lead to a row of a table: "slice",
 * "sample", "thread_state", "thread", "track" and so on. Other styles ignore it, and so does NO_ROW. */
void document_link(struct document *document, const char *table, uint32_t id);
/* The same for a stretch of time. */
void document_link_time(struct document *document, int64_t ts, int64_t dur);

void document_add_html(struct buffer *out, const char *text);

#endif
