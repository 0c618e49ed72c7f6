/* The styles of a document. */
#include "render/document.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/json.h"

#define LINE_BYTES 4096

enum block_kind {
    BLOCK_HEADING,
    BLOCK_LINE,
    BLOCK_ITEM,
    BLOCKS
};

void document_add_html(struct buffer *out, const char *text) {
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

static void add_escaped(const struct document *document, const char *text) {
    if (document->style == DOCUMENT_HTML)
        document_add_html(document->out, text);
    else if (document->style == DOCUMENT_MARKDOWN)
        add_markdown(document->out, text);
    else
        buffer_add_string(document->out, text);
}

static void leave_blank_line(struct buffer *out) {
    if (out->length > 1 && out->data[out->length - 2] != '\n')
        buffer_add_char(out, '\n');
}

/* A link's `row` counts from 0 below the titles. */
static bool open_link(struct document *document) {
    if (document->style != DOCUMENT_JSON)
        return false;
    if (!document->links.length)
        json_put_open(&document->links, NULL, '[');
    json_put_open(&document->links, NULL, '{');
    if (document->cells.length)
        json_put_int(&document->links, "row", (int64_t)(document->cell_count / strlen(document->alignments)));
    return true;
}

void document_link(struct document *document, const char *table, uint32_t id) {
    if (id == NO_ROW || !open_link(document))
        return;
    json_put_text(&document->links, "table", text_of(table));
    json_put_int(&document->links, "id", id);
    json_put_close(&document->links, '}');
}

void document_link_time(struct document *document, int64_t ts, int64_t dur) {
    if (open_link(document))
        buffer_printf(&document->links, "%s\"ts\":\"%" PRId64 "\",\"dur\":\"%" PRId64 "\"}",
                      document->cells.length ? "," : "", ts, dur);
}

static void close_json_block(struct document *document) {
    if (document->links.length)
        buffer_printf(document->out, ",\"links\":%s]", buffer_string(&document->links));
    document->out->failed |= document->links.failed;
    buffer_free(&document->links);
    json_put_close(document->out, '}');
}

static void add_json_block(struct document *document, enum block_kind block, const char *text) {
    static const char *const names[BLOCKS] = {"heading", "line", "item"};
    json_put_open(document->out, NULL, '{');
    json_put_text(document->out, names[block], text_of(text));
    close_json_block(document);
}

static void add_block(struct document *document, enum block_kind block, const char *format,
                      va_list arguments) {
    static const char *const around[][BLOCKS][2] = {
        [DOCUMENT_TEXT] = {{"", "\n"}, {"", "\n"}, {"  ", "\n"}},
        [DOCUMENT_MARKDOWN] = {{"### ", "\n"}, {"", "\n"}, {"- ", "\n"}},
        [DOCUMENT_HTML] = {{"<h2>", "</h2>\n"}, {"<p>", "</p>\n"}, {"<p class=\"item\">", "</p>\n"}}};
    char line[LINE_BYTES];
    vsnprintf(line, sizeof line, format, arguments);
    if (document->style == DOCUMENT_JSON) {
        add_json_block(document, block, line);
        return;
    }
    if (block == BLOCK_HEADING || (block == BLOCK_LINE && document->style == DOCUMENT_MARKDOWN))
        leave_blank_line(document->out);
    buffer_add_string(document->out, around[document->style][block][0]);
    add_escaped(document, line);
    buffer_add_string(document->out, around[document->style][block][1]);
}

void document_heading(struct document *document, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    add_block(document, BLOCK_HEADING, format, arguments);
    va_end(arguments);
}

void document_line(struct document *document, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    add_block(document, BLOCK_LINE, format, arguments);
    va_end(arguments);
}

void document_item(struct document *document, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    add_block(document, BLOCK_ITEM, format, arguments);
    va_end(arguments);
}

void document_table(struct document *document, const char *alignments, const char *titles) {
    document->alignments = alignments;
    document->cell_count = 0;
    for (const char *at = titles; *at; at++)
        buffer_add_char(&document->cells, *at == '|' ? '\0' : *at);
    buffer_add_char(&document->cells, '\0');
}

void document_cell(struct document *document, struct phrase words) {
    buffer_add(&document->cells, words.text, strlen(words.text) + 1);
    document->cell_count++;
}

static int characters_in(const char *text) {
    int count = 0;
    for (; *text; text++)
        count += (*text & 0xc0) != 0x80;
    return count;
}

static void add_text_row(const struct document *document, const char *const *cells, const int *widths) {
    for (size_t i = 0; document->alignments[i]; i++) {
        const int gap = widths[i] - characters_in(cells[i]);
        const int before = document->alignments[i] == 'r' ? gap : 0;
        buffer_printf(document->out, "  %*s%s%*s", before, "", cells[i], gap - before, "");
    }
    while (document->out->length && document->out->data[document->out->length - 1] == ' ')
        document->out->length--;
    buffer_add_char(document->out, '\n');
}

static void add_markdown_row(const struct document *document, const char *const *cells, bool titles) {
    for (size_t i = 0; document->alignments[i]; i++) {
        buffer_add_string(document->out, "| ");
        add_escaped(document, cells[i]);
        buffer_add_char(document->out, ' ');
    }
    buffer_add_string(document->out, "|\n");
    for (size_t i = 0; titles && document->alignments[i]; i++)
        buffer_add_string(document->out, document->alignments[i] == 'r' ? "| ---: " : "| --- ");
    buffer_add_string(document->out, titles ? "|\n" : "");
}

static void add_html_row(const struct document *document, const char *const *cells, bool titles) {
    const char *tag = titles ? "th" : "td";
    buffer_add_string(document->out, "<tr>");
    for (size_t i = 0; document->alignments[i]; i++) {
        buffer_printf(document->out, "<%s class=\"%c\">", tag, document->alignments[i]);
        add_escaped(document, cells[i]);
        buffer_printf(document->out, "</%s>", tag);
    }
    buffer_add_string(document->out, "</tr>\n");
}

static void add_json_row(const struct document *document, const char *const *cells) {
    json_put_open(document->out, NULL, '[');
    for (size_t i = 0; document->alignments[i]; i++)
        json_put_text(document->out, NULL, text_of(cells[i]));
    json_put_close(document->out, ']');
}

static void add_rows(const struct document *document) {
    const size_t columns = strlen(document->alignments);
    const char *end = document->cells.data + document->cells.length;
    int widths[DOCUMENT_MAX_COLUMNS] = {0};
    size_t count = 0;
    for (const char *cell = document->cells.data; cell < end; cell += strlen(cell) + 1, count++)
        widths[count % columns] = MAX(widths[count % columns], characters_in(cell));

    const char *cell = document->cells.data;
    for (size_t row = 0; row < count / columns; row++) {
        const char *cells[DOCUMENT_MAX_COLUMNS];
        for (size_t i = 0; document->alignments[i]; i++, cell += strlen(cell) + 1)
            cells[i] = cell;
        if (document->style == DOCUMENT_TEXT)
            add_text_row(document, cells, widths);
        else if (document->style == DOCUMENT_MARKDOWN)
            add_markdown_row(document, cells, row == 0);
        else if (document->style == DOCUMENT_JSON)
            add_json_row(document, cells);
        else
            add_html_row(document, cells, row == 0);
    }
}

static void add_json_table(struct document *document) {
    json_put_open(document->out, NULL, '{');
    json_put_text(document->out, "alignments", text_of(document->alignments));
    json_put_open(document->out, "table", '[');
    add_rows(document);
    json_put_close(document->out, ']');
    close_json_block(document);
}

void document_table_end(struct document *document) {
    if (document->style == DOCUMENT_MARKDOWN)
        leave_blank_line(document->out);
    buffer_add_string(document->out, document->style == DOCUMENT_HTML ? "<table>\n" : "");
    if (document->cells.failed)
        document->out->failed = true;
    else if (document->style == DOCUMENT_JSON)
        add_json_table(document);
    else
        add_rows(document);
    buffer_add_string(document->out, document->style == DOCUMENT_HTML ? "</table>\n" : "");
    buffer_free(&document->cells);
    buffer_free(&document->links);
}
