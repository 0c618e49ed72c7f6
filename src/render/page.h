/* A page of headings, lines and tables, written as plain text, Markdown or HTML. Whatever is put on it is
 * escaped for its style, so it stays text. Running out of memory sets out->failed. */
#ifndef RENDER_PAGE_H
#define RENDER_PAGE_H

#include "render/phrase.h"

enum page_style {
    PAGE_TEXT,
    PAGE_MARKDOWN,
    PAGE_HTML
};

/* Set the first two fields and zero the rest. */
struct page {
    enum page_style style;
    struct buffer *out;
    const char *alignments; /* Of the open table. */
    struct buffer cells;    /* Its cells so far, each with a NUL after it. */
};

void page_heading(struct page *page, const char *format, ...) PRINTF_LIKE(2, 3);
void page_line(struct page *page, const char *format, ...) PRINTF_LIKE(2, 3);
/* A line of a list, under a heading. */
void page_item(struct page *page, const char *format, ...) PRINTF_LIKE(2, 3);

#define PAGE_MAX_COLUMNS 12

/* Opens a table with an 'l' or an 'r' for each column. `titles` has "|" between them. */
void page_table(struct page *page, const char *alignments, const char *titles);
void page_cell(struct page *page, struct phrase words);
void page_table_end(struct page *page);

void page_add_html(struct buffer *out, const char *text);

#endif
