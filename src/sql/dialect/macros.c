/* Arguments are expanded first, in the surroundings of the call, and then put into the body token by
 * token. */
#include "sql/dialect/macros.h"

#include <stdarg.h>
#include <stdio.h>

#define MAX_DEPTH 64
#define MAX_PIECES 1000000
#define NAME_BYTES 80

/* A token of the result. */
struct macro_piece {
    struct token token;
    struct text gap; /* The space before it, which SQLite keeps in a column's name. */
    size_t written_at;
    struct text macro;
};

struct piece_run {
    const struct macro_piece *first, *end;
};

typedef VEC(struct macro_piece) piece_list;

struct macro_binding {
    struct text name; /* With its "$". */
    struct piece_run value;
};

/* The text that is being expanded: the user's own, or a body. */
struct macro_frame {
    struct text macro;
    size_t called_at;
    const struct macro_binding *bindings;
    int binding_count;
    const struct macro_frame *outer; /* Whose bindings hold too. */
};

struct macro_expander {
    const struct sql_definitions *definitions;
    const char *start;
    struct arena arena;
    int depth;
    size_t pieces;
    weft_error *err;
};

static const struct sql_definition casts[] = {
#define CAST(macro, type)                                                                                    \
    {                                                                                                        \
        .name = {macro, sizeof(macro) - 1}, .parameter_count = 1,                                            \
        .parameters = {{"$value", sizeof "$value" - 1}}, .body = {                                           \
            "CAST($value AS " type ")",                                                                      \
            sizeof "CAST($value AS " type ")" - 1                                                            \
        }                                                                                                    \
    }
    CAST("cast_int", "INTEGER"), CAST("cast_double", "REAL"), CAST("cast_string", "TEXT")};

static weft_status expand(struct macro_expander *expander, const struct macro_frame *frame,
                          struct token_range tokens, piece_list *out);

static bool is_call(const struct token *token, const struct token *end) {
    return token + 2 < end && token->kind == TOKEN_WORD && token_is(token + 1, "!") &&
           token_is(token + 2, "(");
}

bool macros_are_called(struct token_range statement) {
    for (const struct token *token = statement.first; token < statement.end; token++)
        if (is_call(token, statement.end))
            return true;
    return false;
}

static size_t place_of(const struct macro_expander *expander, const struct macro_frame *frame,
                       const struct token *token) {
    return frame->macro.data ? frame->called_at : (size_t)(token->text.data - expander->start);
}

static void name_macro(struct text macro, weft_error *err) {
    const size_t used = strlen(err->cause);
    if (macro.data)
        (void)snprintf(err->cause + used, sizeof err->cause - used, ", in the macro %.*s!", (int)macro.length,
                       macro.data);
}

static PRINTF_LIKE(4, 5) weft_status
    refuse(const struct macro_expander *expander, const struct macro_frame *frame, const struct token *call,
           const char *format, ...) {
    char cause[sizeof expander->err->cause];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    error_set(expander->err, WEFT_ERR_SQL, NULL, (int64_t)place_of(expander, frame, call), "%.*s! %s",
              (int)MIN(call->text.length, NAME_BYTES), call->text.data, cause);
    if (expander->err)
        name_macro(frame->macro, expander->err);
    return WEFT_ERR_SQL;
}

static weft_status add_piece(struct macro_expander *expander, piece_list *out, struct macro_piece piece) {
    if (++expander->pieces > MAX_PIECES)
        return error_set(expander->err, WEFT_ERR_SQL, NULL, (int64_t)piece.written_at,
                         "the macros expand to too much text");
    return vec_push(out, piece) ? WEFT_OK : error_nomem(expander->err);
}

static weft_status add_run(struct macro_expander *expander, piece_list *out, struct piece_run run) {
    weft_status status = WEFT_OK;
    for (const struct macro_piece *piece = run.first; status == WEFT_OK && piece != run.end; piece++) {
        struct macro_piece copy = *piece;
        copy.gap = piece == run.first ? TEXT(" ") : copy.gap;
        status = add_piece(expander, out, copy);
    }
    return status;
}

static struct piece_run run_of(const piece_list *list) {
    return list->count ? (struct piece_run){list->items, list->items + list->count} : (struct piece_run){0};
}

static const struct macro_binding *find_binding(const struct macro_frame *frame, struct text name) {
    for (; frame; frame = frame->outer)
        for (int i = 0; i < frame->binding_count; i++)
            if (names_equal(frame->bindings[i].name, name))
                return &frame->bindings[i];
    return NULL;
}

/* Its data is NULL when memory runs out. */
static struct text joined(struct macro_expander *expander, struct text first, struct text second) {
    char *text = arena_alloc(&expander->arena, first.length + second.length + 1);
    if (text)
        memcpy(mempcpy(text, first.data, first.length), second.data, second.length);
    return (struct text){text, first.length + second.length};
}

/* A word that ends in a parameter of one token, such as id_$n, is pasted together with that. */
static weft_status add_token(struct macro_expander *expander, const struct macro_frame *frame,
                             const struct token *token, struct text gap, piece_list *out) {
    struct macro_piece piece = {*token, gap, place_of(expander, frame, token), frame->macro};
    const char *mark = token->kind == TOKEN_WORD ? memchr(token->text.data, '$', token->text.length) : NULL;
    const size_t before = mark ? (size_t)(mark - token->text.data) : 0;
    const struct macro_binding *binding =
        mark ? find_binding(frame, (struct text){mark, token->text.length - before}) : NULL;
    if (binding && !before)
        return add_run(expander, out, binding->value);
    if (binding && binding->value.first && binding->value.first + 1 == binding->value.end)
        piece.token.text =
            joined(expander, (struct text){token->text.data, before}, binding->value.first->token.text);
    return piece.token.text.data ? add_piece(expander, out, piece) : error_nomem(expander->err);
}

/* ---- Lists ---- */

/* Takes the part up to the next comma outside parentheses. */
static struct piece_run take_item(struct piece_run *list) {
    struct piece_run item = {list->first, list->first};
    for (int depth = 0; item.end < list->end && (depth || !token_is(&item.end->token, ",")); item.end++)
        depth += token_is(&item.end->token, "(") - token_is(&item.end->token, ")");
    list->first = item.end + (item.end < list->end);
    return item;
}

static weft_status expand_for_item(struct macro_expander *expander, const struct macro_frame *frame,
                                   struct text name, struct piece_run item, int number,
                                   struct token_range template, piece_list *out) {
    struct macro_piece numbers[2];
    for (int i = 0; i < 2; i++) {
        char digits[16];
        const struct text text = {digits, (size_t)snprintf(digits, sizeof digits, "%d", number - i)};
        numbers[i] =
            (struct macro_piece){.token = {.kind = TOKEN_LITERAL, .text = joined(expander, text, TEXT(""))},
                                 .written_at = frame->called_at,
                                 .macro = frame->macro};
    }
    const struct macro_binding bindings[] = {
        {name, item},
        {joined(expander, name, TEXT("_number")), {numbers, numbers + 1}},
        {joined(expander, name, TEXT("_previous")), {numbers + 1, numbers + 2}}};
    if (!numbers[0].token.text.data || !numbers[1].token.text.data || !bindings[1].name.data ||
        !bindings[2].name.data)
        return error_nomem(expander->err);
    const struct macro_frame inner = {frame->macro, frame->called_at, bindings, COUNT_OF(bindings), frame};
    return expand(expander, &inner, template, out);
}

static weft_status expand_list(struct macro_expander *expander, const struct macro_frame *frame,
                               const struct token *call, piece_list *out) {
    struct token_range rest = token_range_inside(call + 2);
    struct token_range written = {rest.first, rest.first};
    struct token_range variable = written;
    const bool takes_first = token_is(call, "_first");
    token_range_next_item(&rest, &written);
    if (!takes_first && (!token_range_next_item(&rest, &variable) || variable.first + 1 != variable.end))
        return refuse(expander, frame, call, "takes a list, a name, and the text to repeat");
    const struct text name = takes_first ? TEXT("") : joined(expander, TEXT("$"), variable.first->text);
    piece_list pieces = {0};
    weft_status status = name.data ? expand(expander, frame, written, &pieces) : error_nomem(expander->err);
    struct piece_run list = {0};
    if (pieces.count >= 2 && token_is(&pieces.items->token, "(") && token_is(&vec_last(&pieces)->token, ")"))
        list = (struct piece_run){pieces.items + 1, vec_last(&pieces)};
    else if (status == WEFT_OK)
        status = refuse(expander, frame, call, "takes a list in parentheses, such as (a, b) or ()");
    if (status == WEFT_OK && takes_first)
        status = add_run(expander, out, take_item(&list));
    for (int number = 0; status == WEFT_OK && !takes_first && list.first != list.end; number++) {
        const struct piece_run item = take_item(&list);
        if (number || token_is(call, "_each"))
            status = expand_for_item(expander, frame, name, item, number, rest, out);
    }
    vec_free(&pieces);
    return status;
}

/* ---- Calls ---- */

/* A parameter can name a macro. */
static const struct sql_definition *find_macro(const struct macro_expander *expander,
                                               const struct macro_frame *frame, struct text name) {
    const struct macro_binding *binding = find_binding(frame, name);
    if (binding && binding->value.first && binding->value.first + 1 == binding->value.end)
        name = binding->value.first->token.text;
    const struct sql_definition *macro = definitions_find(expander->definitions, name, true);
    for (size_t i = 0; !macro && i < COUNT_OF(casts); i++)
        macro = names_equal(casts[i].name, name) ? &casts[i] : NULL;
    return macro;
}

static weft_status expand_call(struct macro_expander *expander, const struct macro_frame *frame,
                               const struct token *call, piece_list *out) {
    if (!token_is(call[2].after - 1, ")"))
        return refuse(expander, frame, call, "lacks its closing parenthesis");
    if (token_is_any(call, "_each _each_but_first _first"))
        return expand_list(expander, frame, call, out);
    const struct sql_definition *macro = find_macro(expander, frame, call->text);
    if (!macro)
        return refuse(expander, frame, call, "is not a macro that has been defined or included");
    piece_list arguments[DEFINITION_MAX_PARAMETERS] = {0};
    struct macro_binding bindings[DEFINITION_MAX_PARAMETERS];
    token_list body = {0};
    weft_status status = WEFT_OK;
    int count = 0;
    for (struct token_range list = token_range_inside(call + 2), item;
         status == WEFT_OK && token_range_next_item(&list, &item); count++) {
        if (count >= macro->parameter_count)
            continue;
        status = expand(expander, frame, item, &arguments[count]);
        bindings[count] = (struct macro_binding){macro->parameters[count], run_of(&arguments[count])};
    }
    if (status == WEFT_OK && count != macro->parameter_count)
        status = refuse(expander, frame, call, "takes %d argument%s, not %d", macro->parameter_count,
                        macro->parameter_count == 1 ? "" : "s", count);
    if (status == WEFT_OK && !tokens_read(macro->body.data, &body))
        status = error_nomem(expander->err);
    if (status == WEFT_OK) {
        const struct macro_frame inner = {macro->name, place_of(expander, frame, call), bindings, count,
                                          NULL};
        status = expand(expander, &inner, (struct token_range){body.items, vec_last(&body)}, out);
    }
    for (int i = 0; i < macro->parameter_count; i++)
        vec_free(&arguments[i]);
    vec_free(&body);
    return status;
}

static weft_status expand(struct macro_expander *expander, const struct macro_frame *frame,
                          struct token_range tokens, piece_list *out) {
    weft_status status = WEFT_OK;
    const char *last_end = NULL; /* Of the token before, if that was added as it is. */
    expander->depth++;
    for (const struct token *token = tokens.first; status == WEFT_OK && token < tokens.end;) {
        if (is_call(token, tokens.end)) {
            status = expander->depth > MAX_DEPTH || ++expander->pieces > MAX_PIECES
                         ? refuse(expander, frame, token, "is nested too deeply, or calls itself")
                         : expand_call(expander, frame, token, out);
            token = token[2].after;
            last_end = NULL;
            continue;
        }
        const struct text gap =
            last_end ? (struct text){last_end, (size_t)(token->text.data - last_end)} : TEXT(" ");
        status = add_token(expander, frame, token, gap, out);
        last_end = *token->text.data == '$' ? NULL : token->text.data + token->text.length;
        token++;
    }
    expander->depth--;
    return status;
}

weft_status macros_expand(const struct sql_definitions *definitions, const char *start,
                          struct token_range statement, struct expanded_sql *expanded, weft_error *err) {
    struct macro_expander expander = {.definitions = definitions, .start = start, .err = err};
    piece_list pieces = {0};
    arena_init(&expander.arena, NULL);
    weft_status status = expand(&expander, &(struct macro_frame){0}, statement, &pieces);
    for (size_t i = 0; status == WEFT_OK && i < pieces.count; i++) {
        const struct macro_piece *piece = &pieces.items[i];
        const bool needs_no_space =
            !i || token_is_any(&piece->token, ") , .") || token_is_any(&piece[-1].token, "( .");
        buffer_add_text(&expanded->text,
                        needs_no_space && text_equal(piece->gap, TEXT(" ")) ? TEXT("") : piece->gap);
        if (!vec_push(&expanded->places,
                      (struct expanded_place){expanded->text.length, piece->written_at, piece->macro}))
            status = error_nomem(err);
        buffer_add_text(&expanded->text, piece->token.text);
    }
    buffer_add_char(&expanded->text, ' ');
    buffer_string(&expanded->text);
    vec_free(&pieces);
    arena_clear(&expander.arena);
    return status == WEFT_OK && expanded->text.failed ? error_nomem(err) : status;
}

void macros_trace_back(const struct expanded_sql *expanded, weft_error *err) {
    if (!err || err->offset < 0 || !expanded->places.count)
        return;
    const struct expanded_place *place = vec_last(&expanded->places);
    while (place > expanded->places.items && place->offset > (size_t)err->offset)
        place--;
    err->offset = (int64_t)place->written_at;
    name_macro(place->macro, err);
}

void expanded_sql_free(struct expanded_sql *expanded) {
    buffer_free(&expanded->text);
    vec_free(&expanded->places);
}
