#include "import/ftrace/format.h"

#include "import/ftrace/cursor.h"

#define MAX_RECORD_BYTES (1 << 24)

static bool find_number(struct cursor cursor, struct text key, uint32_t *number) {
    int64_t value;
    if (!skip_past(&cursor, key))
        return false;
    skip_blanks(&cursor);
    const bool ok = take_digits(&cursor, &value) && value <= MAX_RECORD_BYTES;
    *number = ok ? (uint32_t)value : 0;
    return ok;
}

bool format_read_header(struct text description, struct text *name, uint32_t *id) {
    struct cursor cursor = cursor_of(description);
    if (!description.length || !skip_past(&cursor, TEXT("name:")))
        return false;
    struct text rest = cursor_rest(cursor);
    *name = trim_blanks(text_take_until(&rest, '\n'));
    return name->length && find_number(cursor_of(rest), TEXT("ID:"), id);
}

/* "char comm[16]", "__data_loc char[] path" or "void * function". */
static struct text read_declaration(struct text declaration, struct format_field *field) {
    const char *end = declaration.data + declaration.length;
    if (text_ends_with(declaration, TEXT("]")) && (end = memrchr(declaration.data, '[', declaration.length)))
        find_number((struct cursor){end, declaration.data + declaration.length}, TEXT("["),
                    &field->element_count);
    if (!end)
        return (struct text){0};
    const char *name = end;
    while (name > declaration.data && is_word_char(name[-1]))
        name--;
    const struct text type = text_between(declaration.data, name);
    field->place = text_contains(type, TEXT("__data_loc"))  ? PLACE_DATA_LOC
                   : text_contains(type, TEXT("__rel_loc")) ? PLACE_REL_LOC
                                                            : PLACE_INLINE;
    const bool is_pointer = text_contains(type, TEXT("*"));
    const bool is_word = field->size == 1 || field->size == 2 || field->size == 4 || field->size == 8;
    if (field->place == PLACE_INLINE && is_word && !text_contains(declaration, TEXT("[")))
        field->shape = is_pointer ? SHAPE_POINTER : SHAPE_NUMBER;
    else
        field->shape =
            text_contains(type, TEXT("char")) && !text_contains(type, TEXT("unsigned")) && !is_pointer
                ? SHAPE_TEXT
                : SHAPE_ARRAY;
    return text_between(name, end);
}

bool format_next_field(struct text *description, struct text *name, struct format_field *field) {
    while (description->length) {
        struct cursor line = cursor_of(text_take_until(description, '\n'));
        uint32_t is_signed = 0;
        *field = (struct format_field){0};
        skip_blanks(&line);
        if (!take_text(&line, TEXT("field")) || !skip_past(&line, TEXT(":")) ||
            !find_number(line, TEXT("offset:"), &field->offset) ||
            !find_number(line, TEXT("size:"), &field->size))
            continue;
        field->is_signed = find_number(line, TEXT("signed:"), &is_signed) && is_signed;
        struct text rest = cursor_rest(line);
        *name = read_declaration(trim_blanks(text_take_until(&rest, ';')), field);
        if (name->length)
            return true;
    }
    return false;
}
