/* The three styles of a page. */
#include "render/page.h"

#include <stdarg.h>
#include <stdio.h>

#define LINE_BYTES 4096

enum block {
    BLOCK_HEADING,
    BLOCK_LINE,
    BLOCK_ITEM,
    BLOCKS
};

void page_add_html(struct buffer *out, const char *text) {
    for (; *text; text++) {
        if (strchr("<>&\"'", *text))
            buffer_printf(out, "&#%d;", *text);
        else
            buffer_add_char(out, *text);
    }
}

/* Forges link addresses, mentions and references even where they are escaped, but not past a comment. */
static bool begins_link(const char *text) {
    return *text == '@' || *text == '#' || strncmp(text, ":/", 2) == 0 || strncasecmp(text, "ww.", 3) == 0;
}

static void add_markdown(struct buffer *out, const char *text) {
    for (; *text; text++) {
        if (strchr("\\`*_[]<>|~&$#", *text))
            buffer_add_char(out, '\\');
        buffer_add_char(out, *text);
        if (begins_link(text))
            buffer_add_string(out, "<!-- -->");
    }
}

static void add_escaped(const struct page *page, const char *text) {
    if (page->style == PAGE_HTML)
        page_add_html(page->out, text);
    else if (page->style == PAGE_MARKDOWN)
        add_markdown(page->out, text);
    else
        buffer_add_string(page->out, text);
}

static void leave_blank_line(struct buffer *out) {
    if (out->length > 1 && out->data[out->length - 2] != '\n')
        buffer_add_char(out, '\n');
}

static void add_block(const struct page *page, enum block block, const char *format, va_list arguments) {
    static const char *const around[][BLOCKS][2] = {
        [PAGE_TEXT] = {{"", "\n"}, {"", "\n"}, {"  ", "\n"}},
        [PAGE_MARKDOWN] = {{"### ", "\n"}, {"", "\n"}, {"- ", "\n"}},
        [PAGE_HTML] = {{"<h2>", "</h2>\n"}, {"<p>", "</p>\n"}, {"<p class=\"item\">", "</p>\n"}}};
    char line[LINE_BYTES];
    vsnprintf(line, sizeof line, format, arguments);
    if (block == BLOCK_HEADING || (block == BLOCK_LINE && page->style == PAGE_MARKDOWN))
        leave_blank_line(page->out);
    buffer_add_string(page->out, around[page->style][block][0]);
    add_escaped(page, line);
    buffer_add_string(page->out, around[page->style][block][1]);
}

void page_heading(struct page *page, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    add_block(page, BLOCK_HEADING, format, arguments);
    va_end(arguments);
}

void page_line(struct page *page, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    add_block(page, BLOCK_LINE, format, arguments);
    va_end(arguments);
}

void page_item(struct page *page, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    add_block(page, BLOCK_ITEM, format, arguments);
    va_end(arguments);
}

void page_table(struct page *page, const char *alignments, const char *titles) {
    page->alignments = alignments;
    for (const char *at = titles; *at; at++)
        buffer_add_char(&page->cells, *at == '|' ? '\0' : *at);
    buffer_add_char(&page->cells, '\0');
}

void page_cell(struct page *page, struct phrase words) {
    buffer_add(&page->cells, words.text, strlen(words.text) + 1);
}

static int characters_in(const char *text) {
    int count = 0;
    for (; *text; text++)
        count += (*text & 0xc0) != 0x80;
    return count;
}

static void add_text_row(const struct page *page, const char *const *cells, const int *widths) {
    for (size_t i = 0; page->alignments[i]; i++) {
        const int gap = widths[i] - characters_in(cells[i]);
        const int before = page->alignments[i] == 'r' ? gap : 0;
        buffer_printf(page->out, "  %*s%s%*s", before, "", cells[i], gap - before, "");
    }
    while (page->out->length && page->out->data[page->out->length - 1] == ' ')
        page->out->length--;
    buffer_add_char(page->out, '\n');
}

static void add_markdown_row(const struct page *page, const char *const *cells, bool titles) {
    for (size_t i = 0; page->alignments[i]; i++) {
        buffer_add_string(page->out, "| ");
        add_escaped(page, cells[i]);
        buffer_add_char(page->out, ' ');
    }
    buffer_add_string(page->out, "|\n");
    for (size_t i = 0; titles && page->alignments[i]; i++)
        buffer_add_string(page->out, page->alignments[i] == 'r' ? "| ---: " : "| --- ");
    buffer_add_string(page->out, titles ? "|\n" : "");
}

static void add_html_row(const struct page *page, const char *const *cells, bool titles) {
    const char *tag = titles ? "th" : "td";
    buffer_add_string(page->out, "<tr>");
    for (size_t i = 0; page->alignments[i]; i++) {
        buffer_printf(page->out, "<%s class=\"%c\">", tag, page->alignments[i]);
        add_escaped(page, cells[i]);
        buffer_printf(page->out, "</%s>", tag);
    }
    buffer_add_string(page->out, "</tr>\n");
}

static void add_rows(const struct page *page) {
    const size_t columns = strlen(page->alignments);
    const char *end = page->cells.data + page->cells.length;
    int widths[PAGE_MAX_COLUMNS] = {0};
    size_t count = 0;
    for (const char *cell = page->cells.data; cell < end; cell += strlen(cell) + 1, count++)
        widths[count % columns] = MAX(widths[count % columns], characters_in(cell));

    const char *cell = page->cells.data;
    for (size_t row = 0; row < count / columns; row++) {
        const char *cells[PAGE_MAX_COLUMNS];
        for (size_t i = 0; page->alignments[i]; i++, cell += strlen(cell) + 1)
            cells[i] = cell;
        if (page->style == PAGE_TEXT)
            add_text_row(page, cells, widths);
        else if (page->style == PAGE_MARKDOWN)
            add_markdown_row(page, cells, row == 0);
        else
            add_html_row(page, cells, row == 0);
    }
}

void page_table_end(struct page *page) {
    if (page->style == PAGE_MARKDOWN)
        leave_blank_line(page->out);
    buffer_add_string(page->out, page->style == PAGE_HTML ? "<table>\n" : "");
    if (page->cells.failed)
        page->out->failed = true;
    else
        add_rows(page);
    buffer_add_string(page->out, page->style == PAGE_HTML ? "</table>\n" : "");
    buffer_free(&page->cells);
}
