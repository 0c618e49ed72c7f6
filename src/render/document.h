/* A document of headings, lines and tables, written as plain text, Markdown or HTML. Whatever is put on it is
 * escaped for its style, so it stays text. Running out of memory sets out->failed. */
#ifndef RENDER_DOCUMENT_H
#define RENDER_DOCUMENT_H

#include "render/phrase.h"

enum document_style {
    DOCUMENT_TEXT,
    DOCUMENT_MARKDOWN,
    DOCUMENT_HTML
};

/* Set the first two fields and zero the rest. */
struct document {
    enum document_style style;
    struct buffer *out;
    const char *alignments; /* Of the open table. */
    struct buffer cells;    /* Its cells so far, each with a NUL after it. */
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

void document_add_html(struct buffer *out, const char *text);

#endif
