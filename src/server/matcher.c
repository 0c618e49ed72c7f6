/* The rule that matcher.h gives. */
#include "server/matcher.h"

#include "base/decimal.h"

typedef bool judge_function(const struct matcher *matcher, int64_t id);

static inline bool judge_once(const struct matcher *matcher, atomic_uchar *verdicts, enum table_id table,
                              int64_t id, judge_function *judge) {
    if ((uint64_t)id >= store_rows(matcher->store, table))
        return false;
    unsigned char verdict = atomic_load_explicit(&verdicts[id], memory_order_relaxed);
    if (!verdict) {
        verdict = 1 + judge(matcher, id);
        atomic_store_explicit(&verdicts[id], verdict, memory_order_relaxed);
    }
    return verdict == 2;
}

static bool judge_string(const struct matcher *matcher, int64_t string) {
    return matcher_finds(strings_get(matcher->store, string), matcher->value);
}

static bool judge_label(const struct matcher *matcher, int64_t label) {
    return matcher_finds(store_text(matcher->store, TABLE_LABEL, LABEL_NAME, (uint32_t)label), matcher->text);
}

static bool accepts_argument(const struct matcher *matcher, struct arg arg) {
    bool key_fits = matcher->keys.count == 0;
    for (int i = 0; i < matcher->keys.count; i++)
        key_fits |= matcher->keys.keys[i] == arg.key;
    if (!key_fits || !*matcher->value)
        return key_fits;
    switch (arg.type) {
    case ARG_STRING:
        return judge_once(matcher, matcher->strings, TABLE_STRING, arg.bits, judge_string);
    case ARG_INT:
    case ARG_UINT:
        return matcher->is_integer && arg.bits == matcher->integer;
    case ARG_REAL:
        return matcher->is_real && matcher->real == cell_to_real(arg.bits);
    case ARG_BOOL:
        return matcher->keys.count && strcmp(matcher->value, arg.bits ? "true" : "false") == 0;
    default:
        return false;
    }
}

static bool judge_set(const struct matcher *matcher, int64_t set) {
    const struct rows rows = store_set_args(matcher->store, set);
    for (uint32_t row = rows.first; row < rows.end; row++)
        if (accepts_argument(matcher, args_get(matcher->store, row)))
            return true;
    return false;
}

bool matcher_accepts_label(const struct matcher *matcher, int64_t label) {
    return judge_once(matcher, matcher->labels, TABLE_LABEL, label, judge_label);
}

bool matcher_accepts_arguments(const struct matcher *matcher, int64_t arg_set_id) {
    return judge_once(matcher, matcher->sets, TABLE_ARG_SET, arg_set_id, judge_set);
}

bool matcher_init(struct matcher *matcher, const struct store *store, const char *text) {
    *matcher = (struct matcher){.store = store,
                                .text = text,
                                .value = text,
                                .labels = mem_zeroed((size_t)store_rows(store, TABLE_LABEL) + 1, 1),
                                .sets = mem_zeroed((size_t)store_rows(store, TABLE_ARG_SET) + 1, 1),
                                .strings = mem_zeroed((size_t)store_rows(store, TABLE_STRING) + 1, 1)};
    const char *equals = strchr(text, '=');
    if (equals)
        matcher->keys = args_query(store, (struct text){text, (size_t)(equals - text)});
    if (equals && matcher->keys.count)
        matcher->value = equals + 1;
    matcher->is_integer = decimal_to_int(text_of(matcher->value), &matcher->integer);
    matcher->is_real = decimal_to_real(text_of(matcher->value), &matcher->real);
    return matcher->labels && matcher->sets && matcher->strings;
}

void matcher_free(struct matcher *matcher) {
    mem_free(matcher->labels);
    mem_free(matcher->sets);
    mem_free(matcher->strings);
}
