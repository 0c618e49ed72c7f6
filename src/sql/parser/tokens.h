/* The tokens of one SQL statement, cut as SQLite cuts them. */
#ifndef SQL_PARSER_TOKENS_H
#define SQL_PARSER_TOKENS_H

#include "base/text.h"
#include "base/vec.h"

enum token_kind {
    TOKEN_END,
    TOKEN_WORD,   /* A keyword or a name. */
    TOKEN_QUOTED, /* A name in double quotes, backticks or brackets. */
    TOKEN_STRING,
    TOKEN_LITERAL, /* A number or a blob. */
    TOKEN_SYMBOL
};

struct token {
    enum token_kind kind;
    struct text text;
    const struct token *after; /* The next token; for "(", the one after its ")". */
};

/* Tokens [first, end). */
struct token_range {
    const struct token *first, *end;
};

/* The last is a TOKEN_END, whose text is the semicolon, if there is one. */
typedef VEC(struct token) token_list;

/* The token at or after `sql`, without its `after`. */
struct token token_scan(const char *sql);
/* Reads up to the first semicolon. Returns false when memory runs out. */
bool tokens_read(const char *sql, token_list *tokens);

/* Whether it is this keyword, in any case, or this symbol. */
bool token_is(const struct token *token, const char *word);
/* The same for words with a space between them. */
bool token_is_any(const struct token *token, const char *words);

static inline bool token_is_name(const struct token *token) {
    return token->kind == TOKEN_WORD || token->kind == TOKEN_QUOTED;
}

/* Without its quotes. Doubled quotes inside stay doubled. */
struct text token_name(const struct token *token);
bool names_equal(struct text a, struct text b);

/* The first token outside parentheses that is one of the words, or the range's end. */
const struct token *token_range_find(struct token_range range, const char *words);
/* The same, also inside parentheses. */
bool token_range_has(struct token_range range, const char *words);
/* Takes the part up to the next comma outside parentheses. Returns false when nothing is left. */
bool token_range_next_item(struct token_range *list, struct token_range *item);
/* What lies inside the parentheses that `open` begins. */
struct token_range token_range_inside(const struct token *open);
struct text token_range_text(struct token_range range);

#endif
