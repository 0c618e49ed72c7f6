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

/* Where `word` first stands in the text outside all lists, or NULL. */
static const char *find_outside_lists(struct text text, struct text word) {
    for (size_t at = 0; at < text.length;) {
        const struct text rest = text_from(text, text.data + at);
        if (text_starts_with(rest, word))
            return rest.data;
        at += rest.data[0] == '<' || rest.data[0] == '(' ? list_length(rest) : 1;
    }
    return NULL;
}

/* Rust names a method after `<Type as Trait>`, `module::<impl Type>` or `module::<impl Trait for Type>`.
 * Makes that `Type::method` in `room`, or returns the name as it is. */
static struct text name_after_type(struct text name, char room[static CXX_NAME_BYTES]) {
    const char *impl = find_outside_lists(name, TEXT("::<impl "));
    if (!impl && name.data[0] != '<')
        return name;
    const struct text list = impl ? text_from(name, impl + 2) : name;
    const size_t length = list_length(list), skipped = impl ? strlen("<impl ") : 1;
    const struct text method = text_from(list, list.data + length);
    if (!text_starts_with(method, TEXT("::")))
        return name;
    struct text type = {list.data + skipped, length - skipped - 1};
    const char *word = find_outside_lists(type, impl ? TEXT(" for ") : TEXT(" as "));
    if (word)
        type = impl ? text_from(type, word + strlen(" for "))
                    : (struct text){type.data, (size_t)(word - type.data)};
    if (type.length + method.length > CXX_NAME_BYTES)
        return name;
    memcpy(room, type.data, type.length);
    memcpy(room + type.length, method.data, method.length);
    return (struct text){room, type.length + method.length};
}

struct text cxx_name_shorten(struct text name, size_t most_bytes, char room[static CXX_NAME_BYTES]) {
    if (!name.length || !is_function(name))
        return name;
    char plain[CXX_NAME_BYTES];
    name = drop_lists(name_after_type(name, plain), room);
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
