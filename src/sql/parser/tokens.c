#include "sql/parser/tokens.h"

#include <sqlite3.h>

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool is_word_char(char c) {
    return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || is_digit(c) || c == '_' || c == '$' || (c & 0x80);
}

static const char *skip_space(const char *at) {
    for (;;) {
        at += strspn(at, " \t\n\f\r");
        if (strncmp(at, "\xef\xbb\xbf", 3) == 0) {
            at += 3;
        } else if (at[0] == '-' && at[1] == '-') {
            at += strcspn(at, "\n");
        } else if (at[0] == '/' && at[1] == '*') {
            const char *end = strstr(at + 2, "*/");
            at = end ? end + 2 : at + strlen(at);
        } else {
            return at;
        }
    }
}

static const char *skip_quoted(const char *at) {
    const char closer = (char)(*at == '[' ? ']' : *at);
    do {
        const char *end = strchr(at + 1, closer);
        if (!end)
            return at + strlen(at);
        at = end + 1;
    } while (*at == closer && closer != ']');
    return at;
}

static const char *skip_number(const char *at) {
    const bool is_hex = at[0] == '0' && (at[1] | 0x20) == 'x';
    while (is_word_char(*at) || *at == '.' ||
           (!is_hex && (*at == '+' || *at == '-') && (at[-1] | 0x20) == 'e'))
        at++;
    return at;
}

static const char *skip_symbol(const char *at) {
    static const char *const long_ones[] = {"->>", "->", "<=", ">=", "<>", "!=", "==", "||", "<<", ">>"};
    for (size_t i = 0; i < COUNT_OF(long_ones); i++)
        if (strncmp(at, long_ones[i], strlen(long_ones[i])) == 0)
            return at + strlen(long_ones[i]);
    return at + 1;
}

static struct token token_of(enum token_kind kind, const char *first, const char *end) {
    return (struct token){.kind = kind, .text = {first, (size_t)(end - first)}};
}

struct token token_scan(const char *sql) {
    const char *at = skip_space(sql);
    if (*at == '\0' || *at == ';')
        return token_of(TOKEN_END, at, at + (*at == ';'));
    if (strchr("'\"`[", *at))
        return token_of(*at == '\'' ? TOKEN_STRING : TOKEN_QUOTED, at, skip_quoted(at));
    if ((*at | 0x20) == 'x' && at[1] == '\'')
        return token_of(TOKEN_LITERAL, at, skip_quoted(at + 1));
    if (is_digit(*at) || (*at == '.' && is_digit(at[1])))
        return token_of(TOKEN_LITERAL, at, skip_number(at));
    if (!is_word_char(*at))
        return token_of(TOKEN_SYMBOL, at, skip_symbol(at));
    const char *end = at;
    while (is_word_char(*end))
        end++;
    return token_of(TOKEN_WORD, at, end);
}

/* While a "(" is open, its `after` holds the "(" around it. One that never closes reaches to the end. */
static void link_tokens(struct token *tokens, size_t count) {
    const struct token *open = NULL;
    for (size_t i = 0; i < count; i++) {
        const bool is_end = tokens[i].kind == TOKEN_END;
        tokens[i].after = &tokens[i + !is_end];
        if (token_is(&tokens[i], "(")) {
            tokens[i].after = open;
            open = &tokens[i];
        }
        for (bool closes = is_end || token_is(&tokens[i], ")"); open && closes; closes = is_end) {
            struct token *closed = &tokens[open - tokens];
            open = closed->after;
            closed->after = tokens[i].after;
        }
    }
}

bool tokens_read(const char *sql, token_list *tokens) {
    struct token token;
    do {
        token = token_scan(sql);
        sql = token.text.data + token.text.length;
        if (!vec_push(tokens, token))
            return false;
    } while (token.kind != TOKEN_END);
    link_tokens(tokens->items, tokens->count);
    return true;
}

bool names_equal(struct text a, struct text b) {
    return a.length == b.length && sqlite3_strnicmp(a.data, b.data, (int)a.length) == 0;
}

bool token_is(const struct token *token, const char *word) {
    return (token->kind == TOKEN_WORD || token->kind == TOKEN_SYMBOL) &&
           names_equal(token->text, text_of(word));
}

bool token_is_any(const struct token *token, const char *words) {
    while (*words && (token->kind == TOKEN_WORD || token->kind == TOKEN_SYMBOL)) {
        const size_t length = strcspn(words, " ");
        if (names_equal(token->text, (struct text){words, length}))
            return true;
        words += length + (words[length] != '\0');
    }
    return false;
}

struct text token_name(const struct token *token) {
    const bool is_quoted =
        (token->kind == TOKEN_QUOTED || token->kind == TOKEN_STRING) && token->text.length > 1;
    return is_quoted ? (struct text){token->text.data + 1, token->text.length - 2} : token->text;
}

const struct token *token_range_find(struct token_range range, const char *words) {
    const struct token *token = range.first;
    while (token < range.end && !token_is_any(token, words))
        token = token->after;
    return MIN(token, range.end);
}

bool token_range_has(struct token_range range, const char *words) {
    for (const struct token *token = range.first; token < range.end; token++)
        if (token_is_any(token, words))
            return true;
    return false;
}

bool token_range_next_item(struct token_range *list, struct token_range *item) {
    if (list->first >= list->end)
        return false;
    *item = (struct token_range){list->first, token_range_find(*list, ",")};
    list->first = item->end + (item->end < list->end);
    return true;
}

struct token_range token_range_inside(const struct token *open) {
    return (struct token_range){open + 1, MAX(open + 1, open->after - 1)};
}

struct text token_range_text(struct token_range range) {
    if (range.first >= range.end)
        return TEXT("");
    const struct text last = range.end[-1].text;
    return (struct text){range.first->text.data, (size_t)(last.data + last.length - range.first->text.data)};
}
