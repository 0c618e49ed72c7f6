#include "cli/grid.h"

#include <locale.h>
#include <wchar.h>

#include "db/cells.h"

/* A longer cell is shown whole, and pushes the rest of its own row aside. */
#define MAX_COLUMN_WIDTH 80
#define GAP 2

/* In terminal cells. The process's own locale is left alone, for it would change how numbers are read. */
static size_t width_of(struct text text) {
    static locale_t utf8;
    size_t width = 0;
    while (width < text.length && !(text.data[width] & 0x80))
        width++;
    if (width == text.length || (!utf8 && !(utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL))))
        return text.length;
    const locale_t before = uselocale(utf8);
    mbstate_t state = {0};
    for (size_t at = width; at < text.length;) {
        wchar_t character;
        const size_t bytes = mbrtowc(&character, text.data + at, text.length - at, &state);
        if (bytes == 0 || bytes > text.length - at)
            break;
        width += wcwidth(character) < 0 ? 1 : (size_t)wcwidth(character);
        at += bytes;
    }
    uselocale(before);
    return width;
}

void grid_add(struct grid *grid, struct value value) {
    const size_t start = grid->text.length;
    const bool is_name = grid->layout.count < grid->columns;
    cell_add_printable(&grid->text, value);
    const size_t width =
        width_of((struct text){buffer_text(&grid->text).data + start, grid->text.length - start});
    if ((is_name && !vec_push(&grid->layout, (struct grid_column){0})) ||
        !vec_push(&grid->cells, (struct grid_cell){grid->text.length, width}))
        grid->text.failed = true;
    if (grid->text.failed)
        return;
    struct grid_column *column = &grid->layout.items[(grid->cells.count - 1) % grid->columns];
    column->width = MAX(column->width, MIN(width, MAX_COLUMN_WIDTH));
    column->has_text |= !is_name && value.type == VALUE_TEXT;
}

static void add_repeated(struct buffer *out, char c, size_t count) {
    while (count--)
        buffer_add_char(out, c);
}

static void add_rule(const struct grid *grid, struct buffer *out) {
    for (size_t i = 0; i < grid->columns; i++) {
        add_repeated(out, ' ', i ? GAP : 0);
        add_repeated(out, '-', grid->layout.items[i].width);
    }
    buffer_add_char(out, '\n');
}

void grid_flush(struct grid *grid, struct buffer *out) {
    out->failed |= grid->text.failed;
    for (size_t i = 0, start = 0; !out->failed && i < grid->cells.count; start = grid->cells.items[i++].end) {
        const struct grid_cell cell = grid->cells.items[i];
        const struct grid_column column = grid->layout.items[i % grid->columns];
        const size_t padding = column.width - MIN(cell.width, column.width);
        add_repeated(out, ' ', column.has_text ? 0 : padding);
        buffer_add(out, buffer_text(&grid->text).data + start, cell.end - start);
        if ((i + 1) % grid->columns) {
            add_repeated(out, ' ', GAP + (column.has_text ? padding : 0));
            continue;
        }
        buffer_add_char(out, '\n');
        if (!grid->has_rule)
            add_rule(grid, out);
        grid->has_rule = true;
    }
    grid->cells.count = grid->text.length = 0;
}

void grid_free(struct grid *grid) {
    buffer_free(&grid->text);
    vec_free(&grid->cells);
    vec_free(&grid->layout);
}
