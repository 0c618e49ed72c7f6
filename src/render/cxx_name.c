/* One pass that copies what lies outside brackets. */
#include "render/cxx_name.h"

#include <ctype.h>

#define ANONYMOUS TEXT("(anonymous namespace)::")

static bool ends_with(const char *data, size_t length, struct text end) {
    return length >= end.length && text_equal((struct text){data + length - end.length, end.length}, end);
}

static bool is_function(struct text name) {
    const bool has_scope = text_contains(name, TEXT("::"));
    const bool has_template = text_contains(name, TEXT(">("));
    const char *bracket = memchr(name.data, '(', name.length);
    const bool has_parameters =
        bracket && bracket > name.data && bracket[-1] != ' ' && name.data[name.length - 1] == ')';
    return has_scope || has_template || has_parameters;
}

/* The length of the list that `text` begins with, up to its closing bracket or the end. */
static size_t list_length(struct text text) {
    size_t depth = 0;
    for (size_t at = 0; at < text.length; at++) {
        const char c = text.data[at];
        const bool is_arrow = c == '>' && text.data[at - 1] == '-';
        const bool is_operator = c == '<' && ends_with(text.data, at, TEXT("operator"));
        depth += c == '(' || (c == '<' && !is_operator);
        if ((c == ')' || (c == '>' && !is_arrow)) && --depth == 0)
            return at + 1;
    }
    return text.length;
}

/* In `operator<<` and `operator()`, brackets are the name. */
static size_t operator_length(struct text rest) {
    size_t length = 0;
    if (text_starts_with(rest, TEXT("()")))
        return 2;
    while (length < MIN(rest.length, 3) && rest.data[length] && strchr("<>=-", rest.data[length]))
        length++;
    return length;
}

static struct text drop_lists(struct text rest, char *room) {
    size_t length = 0;
    while (rest.length && length + 4 < CXX_NAME_BYTES) {
        const char c = rest.data[0];
        const bool after_name =
            length && (isalnum((unsigned char)room[length - 1]) || strchr("_<>=)]", room[length - 1]));
        size_t taken = ends_with(room, length, TEXT("operator")) ? operator_length(rest) : 0;
        if (taken) {
            memcpy(room + length, rest.data, taken);
            length += taken;
        } else if (text_starts_with(rest, ANONYMOUS)) {
            taken = ANONYMOUS.length;
        } else if ((c == '<' || c == '(') && (after_name || ends_with(room, length, TEXT("< ")))) {
            taken = list_length(rest);
            room[length++] = c;
            room[length++] = c == '<' ? '>' : ')';
        } else {
            taken = 1;
            room[length++] = c;
        }
        rest = (struct text){rest.data + taken, rest.length - taken};
    }
    return (struct text){room, length};
}

static struct text text_from(struct text text, const char *start) {
    return (struct text){start, text.length - (size_t)(start - text.data)};
}

struct text cxx_name_shorten(struct text name, size_t most_bytes, char room[static CXX_NAME_BYTES]) {
    if (!name.length || !is_function(name))
        return name;
    name = drop_lists(name, room);
    if (text_starts_with(name, TEXT("void ")))
        name = text_from(name, name.data + strlen("void "));
    /* The class and the function stay. */
    for (const char *scope; name.length > most_bytes && (scope = memmem(name.data, name.length, "::", 2));) {
        const struct text inner = text_from(name, scope + 2);
        if (!text_contains(inner, TEXT("::")) || memchr(name.data, '(', (size_t)(scope - name.data)))
            break;
        name = inner;
    }
    return name;
}
