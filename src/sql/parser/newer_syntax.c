#include "sql/parser/newer_syntax.h"

#include <sqlite3.h>
#include <stdio.h>

#include "sql/parser/tokens.h"

struct newer_feature {
    int minor_version;
    const char *name;
};

static struct newer_feature of_function(const struct token *name) {
    static const struct newer_feature functions[] = {
        {43, "octet_length timediff"},
        {42, "json_error_position"},
        {45, "jsonb jsonb_array jsonb_extract jsonb_object jsonb_group_array jsonb_group_object"},
        {46, "json_pretty"},
        {50, "unistr unistr_quote"}};
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        if (token_is_any(name, functions[i].name))
            return (struct newer_feature){functions[i].minor_version, "this function"};
    return (struct newer_feature){0};
}

/* Whether the token stands among the arguments of a call. */
static bool is_in_call(const token_list *tokens, const struct token *token) {
    const struct token *open = token;
    while (open > tokens->items && !(token_is(open, "(") && open->after > token))
        open--;
    return open > tokens->items && open[-1].kind == TOKEN_WORD && !token_is_any(open - 1, "over as in") &&
           !token_is_any(open + 1, "select with values");
}

static struct newer_feature find_feature(const char *sql, const token_list *tokens, const weft_error *err) {
    const struct token *token = tokens->items;
    while (token->kind != TOKEN_END && token->text.data - sql < err->offset)
        token++;
    if (strstr(err->cause, "no such function"))
        return of_function(token);
    if (strstr(err->cause, "syntax error") && token_is(token, "order") && is_in_call(tokens, token))
        return (struct newer_feature){44, "ORDER BY inside an aggregate"};
    if (token->kind == TOKEN_LITERAL && memchr(token->text.data, '_', token->text.length))
        return (struct newer_feature){46, "an underscore in a number"};
    return (struct newer_feature){0};
}

void newer_syntax_explain(const char *sql, weft_error *err) {
    token_list tokens = {0};
    const struct newer_feature feature = err->offset >= 0 && tokens_read(sql, &tokens)
                                             ? find_feature(sql, &tokens, err)
                                             : (struct newer_feature){0};
    const size_t used = strlen(err->cause);
    if (sqlite3_libversion_number() < 3000000 + feature.minor_version * 1000)
        (void)snprintf(err->cause + used, sizeof err->cause - used, "; %s needs SQLite 3.%d, and this is %s",
                       feature.name, feature.minor_version, sqlite3_libversion());
    vec_free(&tokens);
}
