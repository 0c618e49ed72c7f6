/* Perfetto's functions on text: regexp, regexp_extract, regexp_replace_simple, str_split and hash. */
#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "sql/connection.h"

#define MATCH_HEAP_KIB (64 << 10)
#define FNV_BASIS 0xcbf29ce484222325U
#define FNV_PRIME 0x100000001b3U

/* ---- Regular expressions ---- */

static struct text text_of_value(sqlite3_value *value) {
    const struct text text = sql_text(value);
    return text.data ? text : TEXT("");
}

struct compiled_pattern {
    pcre2_code *code;
    pcre2_match_data *match;
    pcre2_match_context *limits;
    bool ignores_case;
};

static void pattern_destroy(void *context) {
    struct compiled_pattern *pattern = context;
    pcre2_code_free(pattern->code);
    pcre2_match_data_free(pattern->match);
    pcre2_match_context_free(pattern->limits);
    mem_free(pattern);
}

static void fail_with_pcre2(sqlite3_context *context, const char *doing, int code) {
    PCRE2_UCHAR cause[160] = "";
    pcre2_get_error_message(code, cause, sizeof cause);
    if (code == PCRE2_ERROR_NOMEMORY || code == PCRE2_ERROR_HEAP_FAILED)
        sqlite3_result_error_nomem(context);
    else
        sql_fail_call(context, "the regular expression %s: %s", doing, (const char *)cause);
}

/* The compiled form of an argument, which SQLite keeps while that is constant. NULL after a failure. As in
 * RE2, which Perfetto uses, `$` does not match before a final newline. */
static const struct compiled_pattern *pattern_of(sqlite3_context *context, sqlite3_value **arguments,
                                                 int index, bool ignores_case) {
    struct compiled_pattern *pattern = sqlite3_get_auxdata(context, index);
    if (pattern && pattern->ignores_case == ignores_case)
        return pattern;
    if (!(pattern = mem_zeroed(1, sizeof *pattern))) {
        sqlite3_result_error_nomem(context);
        return NULL;
    }
    const struct text source = text_of_value(arguments[index]);
    const uint32_t options = PCRE2_UTF | PCRE2_MATCH_INVALID_UTF | PCRE2_NEVER_BACKSLASH_C |
                             PCRE2_DOLLAR_ENDONLY | (ignores_case ? PCRE2_CASELESS : 0);
    int code;
    size_t offset;
    pattern->ignores_case = ignores_case;
    pattern->code = pcre2_compile((PCRE2_SPTR)source.data, source.length, options, &code, &offset, NULL);
    if (pattern->code) {
        pattern->match = pcre2_match_data_create_from_pattern(pattern->code, NULL);
        pattern->limits = pcre2_match_context_create(NULL);
    }
    if (!pattern->match || !pattern->limits) {
        fail_with_pcre2(context, "is faulty", pattern->code ? PCRE2_ERROR_NOMEMORY : code);
        pattern_destroy(pattern);
        return NULL;
    }
    pcre2_set_heap_limit(pattern->limits, MATCH_HEAP_KIB);
    sqlite3_set_auxdata(context, index, pattern, pattern_destroy);
    if (!(pattern = sqlite3_get_auxdata(context, index)))
        sqlite3_result_error_nomem(context);
    return pattern;
}

enum search_outcome {
    SEARCH_FAILED = -1,
    SEARCH_MISSED,
    SEARCH_FOUND
};

static enum search_outcome search(sqlite3_context *context, const struct compiled_pattern *pattern,
                                  struct text text, size_t from) {
    if (sql_stopped(sqlite3_user_data(context))) {
        sqlite3_result_error_code(context, SQLITE_INTERRUPT);
        return SEARCH_FAILED;
    }
    const int code = pcre2_match(pattern->code, (PCRE2_SPTR)text.data, text.length, from, 0, pattern->match,
                                 pattern->limits);
    if (code >= 0 || code == PCRE2_ERROR_NOMATCH)
        return code >= 0 ? SEARCH_FOUND : SEARCH_MISSED;
    fail_with_pcre2(context, "takes too much work", code);
    return SEARCH_FAILED;
}

/* What a group matched in the last search; 0 is the whole pattern. */
static struct text group_of(const struct compiled_pattern *pattern, struct text text, size_t group) {
    const size_t *ends = pcre2_get_ovector_pointer(pattern->match) + 2 * group;
    return ends[0] < ends[1] ? (struct text){text.data + ends[0], ends[1] - ends[0]} : TEXT("");
}

static bool has_null(int count, sqlite3_value **arguments) {
    for (int i = 0; i < count; i++)
        if (sqlite3_value_type(arguments[i]) == SQLITE_NULL)
            return true;
    return false;
}

static void return_text(sqlite3_context *context, struct text text) {
    sql_return(context, (struct value){.type = VALUE_TEXT, .text = text}, true);
}

/* regexp(pattern, text[, flags]), which SQLite also calls for `text REGEXP pattern`. */
static void regexp(sqlite3_context *context, int count, sqlite3_value **arguments) {
    if (has_null(count, arguments))
        return;
    const struct text flags = count > 2 ? text_of_value(arguments[2]) : TEXT("");
    if (strspn(flags.data, "ic") < flags.length) {
        sql_fail_call(context, "regexp takes the flags i and c, to ignore case and to mind it");
        return;
    }
    const struct compiled_pattern *pattern =
        pattern_of(context, arguments, 0, flags.length && flags.data[flags.length - 1] == 'i');
    const enum search_outcome result =
        pattern ? search(context, pattern, text_of_value(arguments[1]), 0) : SEARCH_FAILED;
    if (result != SEARCH_FAILED)
        sqlite3_result_int(context, result == SEARCH_FOUND);
}

static void regexp_extract(sqlite3_context *context, int count, sqlite3_value **arguments) {
    const struct compiled_pattern *pattern =
        has_null(count, arguments) ? NULL : pattern_of(context, arguments, 1, false);
    const struct text text = text_of_value(arguments[0]);
    if (!pattern || search(context, pattern, text, 0) != SEARCH_FOUND)
        return;
    const size_t groups = pcre2_get_ovector_count(pattern->match) - 1;
    if (groups > 1)
        sql_fail_call(context, "regexp_extract takes at most one group; write the others as (?:...)");
    else
        return_text(context, group_of(pattern, text, group_of(pattern, text, groups).length ? groups : 0));
}

static size_t next_character(struct text text, size_t at) {
    do
        at++;
    while (at < text.length && (text.data[at] & 0xc0) == 0x80);
    return at;
}

/* As in RE2, an empty match just after another match does not count. */
static void regexp_replace_simple(sqlite3_context *context, int count, sqlite3_value **arguments) {
    const struct compiled_pattern *pattern =
        has_null(count, arguments) ? NULL : pattern_of(context, arguments, 1, false);
    if (!pattern)
        return;
    const struct text text = text_of_value(arguments[0]);
    const struct text replacement = text_of_value(arguments[2]);
    const size_t *ends = pcre2_get_ovector_pointer(pattern->match);
    sqlite3_str *out = sqlite3_str_new(sqlite3_context_db_handle(context)); /* It keeps to SQLite's limit. */
    enum search_outcome result = SEARCH_MISSED;
    size_t copied = 0;
    bool replaced = false;
    for (size_t from = 0;
         from <= text.length && (result = search(context, pattern, text, from)) == SEARCH_FOUND;
         from = ends[1] > from ? ends[1] : next_character(text, from)) {
        if (ends[0] < copied || (replaced && ends[1] <= copied))
            continue;
        sqlite3_str_append(out, text.data + copied, (int)(ends[0] - copied));
        sqlite3_str_append(out, replacement.data, (int)replacement.length);
        copied = ends[1];
        replaced = true;
    }
    sqlite3_str_append(out, text.data + copied, (int)(text.length - copied));
    const size_t length = (size_t)sqlite3_str_length(out);
    if (result != SEARCH_FAILED && sqlite3_str_errcode(out) != SQLITE_OK)
        sqlite3_result_error_code(context, sqlite3_str_errcode(out));
    else if (result != SEARCH_FAILED)
        return_text(context, length ? (struct text){sqlite3_str_value(out), length} : TEXT(""));
    sqlite3_free(sqlite3_str_finish(out));
}

/* ---- The others ---- */

static void str_split(sqlite3_context *context, int count, sqlite3_value **arguments) {
    (void)count;
    const struct value text = sql_value(arguments[0]);
    const struct value separator = sql_value(arguments[1]);
    const struct value index = sql_value(arguments[2]);
    if (separator.type != VALUE_TEXT || !separator.text.length || index.type != VALUE_INT ||
        index.integer < 0) {
        sql_fail_call(context,
                      "str_split takes a text, a separator that is not empty and an index from 0, as in "
                      "str_split(name, ':', 1)");
        return;
    }
    if (sqlite3_value_type(arguments[0]) != SQLITE_TEXT)
        return;
    const char *end = text.text.data + text.text.length;
    const char *first = text.text.data;
    for (int64_t part = 0;; part++) {
        const char *found = memmem(first, (size_t)(end - first), separator.text.data, separator.text.length);
        if (part == index.integer)
            return_text(context, (struct text){first, (size_t)((found ? found : end) - first)});
        if (part == index.integer || !found)
            return;
        first = found + separator.text.length;
    }
}

static uint64_t add_to_hash(uint64_t digest, uint8_t byte) {
    return (digest ^ byte) * FNV_PRIME;
}

/* FNV-1a of the texts' bytes and of each integer's eight, lowest first: the numbers that Perfetto gives. */
static void hash(sqlite3_context *context, int count, sqlite3_value **arguments) {
    uint64_t digest = FNV_BASIS;
    for (int i = 0; i < count; i++) {
        const struct value value = sql_value(arguments[i]);
        if (value.type != VALUE_INT && sqlite3_value_type(arguments[i]) != SQLITE_TEXT) {
            sql_fail_call(context, "hash takes integers and text, and its argument %d is neither", i + 1);
            return;
        }
        for (int shift = 0; value.type == VALUE_INT && shift < 64; shift += 8)
            digest = add_to_hash(digest, (uint8_t)((uint64_t)value.integer >> shift));
        for (size_t at = 0; value.type == VALUE_TEXT && at < value.text.length; at++)
            digest = add_to_hash(digest, (uint8_t)value.text.data[at]);
    }
    sqlite3_result_int64(context, (int64_t)digest);
}

int text_functions_register(struct sql_connection *connection) {
    static const struct sql_function functions[] = {{"regexp", 2, regexp},
                                                    {"regexp", 3, regexp},
                                                    {"regexp_extract", 2, regexp_extract},
                                                    {"regexp_replace_simple", 3, regexp_replace_simple},
                                                    {"str_split", 3, str_split},
                                                    {"hash", -1, hash}};
    return sql_add_functions(connection, functions, COUNT_OF(functions));
}
