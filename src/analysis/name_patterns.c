/* Replaces the ids in each name, and counts the names that come out equal. */
#include "analysis/name_patterns.h"

#include <ctype.h>

#include "analysis/scratch.h"
#include "base/hash.h"

#define MIN_HEX_DIGITS 8
#define UUID_BYTES 36

static bool is_in_word(char c) {
    return isalnum((unsigned char)c) || (unsigned char)c >= 0x80;
}

static bool begins_with_uuid(struct text text) {
    for (size_t i = 0; i < UUID_BYTES; i++) {
        const bool dash = i == 8 || i == 13 || i == 18 || i == 23;
        if (i == text.length || (dash ? text.data[i] != '-' : !isxdigit((unsigned char)text.data[i])))
            return false;
    }
    return true;
}

static bool is_id(struct text word) {
    const size_t prefix = text_starts_with(word, TEXT("0x")) ? 2 : 0;
    size_t digits = 0;
    for (size_t i = prefix; i < word.length; i++) {
        if (!isxdigit((unsigned char)word.data[i]))
            return false;
        digits += isdigit((unsigned char)word.data[i]) != 0;
    }
    return digits == word.length || (prefix && word.length > prefix) ||
           (digits && word.length >= MIN_HEX_DIGITS);
}

/* Returns whether the name had an id. */
static bool add_pattern(struct buffer *out, struct text name) {
    bool found = false;
    size_t open_brackets = 0;
    for (size_t at = 0; at < name.length;) {
        struct text word = {name.data + at, 0};
        while (at + word.length < name.length && is_in_word(word.data[word.length]))
            word.length++;
        const bool is_uuid = word.length == 8 && begins_with_uuid((struct text){word.data, name.length - at});
        if (is_uuid || (word.length && !open_brackets && is_id(word))) {
            buffer_add_char(out, '*');
            word.length = is_uuid ? UUID_BYTES : word.length;
            found = true;
        } else {
            open_brackets += *word.data == '<' && at && is_in_word(word.data[-1]);
            open_brackets -= *word.data == '>' && open_brackets;
            word.length = MAX(word.length, 1);
            buffer_add_text(out, word);
        }
        at += word.length;
    }
    return found;
}

struct pattern_finder {
    struct name_patterns *out;
    struct map pattern_of_hash;
    VEC(uint32_t) of_string; /* For each string id: its pattern plus one, once it has been met as a name. */
};

/* The name's pattern, or NO_ROW. */
static uint32_t count_name(struct pattern_finder *finder, struct text name) {
    struct name_patterns *out = finder->out;
    const size_t offset = out->text.length;
    uint32_t index = NO_ROW;
    if (add_pattern(&out->text, name) && !out->text.failed) {
        const struct name_pattern added = {offset, out->text.length - offset, 1};
        const struct hash128 hash = hash_bytes_wide(out->text.data + offset, added.length);
        index = index_of_key(&finder->pattern_of_hash, hash.low, hash.high, out->patterns.count);
        if (index == out->patterns.count && vec_push(&out->patterns, added)) {
            buffer_add_char(&out->text, '\0');
            return index;
        }
        if (index >= out->patterns.count) {
            out->text.failed = true;
            return NO_ROW;
        }
        out->patterns.items[index].names++;
    }
    out->text.length = offset;
    return index;
}

bool name_patterns_find(const struct store *store, uint32_t least_names, struct name_patterns *out) {
    *out = (struct name_patterns){.patterns.space = store->space};
    struct pattern_finder finder = {.out = out, .pattern_of_hash.space = store->space};
    const uint32_t labels = store_rows(store, TABLE_LABEL);
    bool ok = scratch_make(&out->of_label, store, labels) &&
              scratch_make(&finder.of_string, store, store_rows(store, TABLE_STRING));
    for (uint32_t label = 0; ok && label < labels; label++) {
        const uint32_t id = store_get_row(store, TABLE_LABEL, LABEL_NAME, label);
        if (id < finder.of_string.count && !finder.of_string.items[id])
            finder.of_string.items[id] =
                count_name(&finder, store_text(store, TABLE_LABEL, LABEL_NAME, label)) + 1;
        out->of_label.items[label] = id < finder.of_string.count ? finder.of_string.items[id] - 1 : NO_ROW;
        ok = !out->text.failed;
    }
    bool any = false;
    for (uint32_t label = 0; ok && label < labels; label++) {
        const struct name_pattern *pattern = name_patterns_of(out, label);
        if (pattern && pattern->names < least_names)
            out->of_label.items[label] = NO_ROW;
        any |= out->of_label.items[label] != NO_ROW;
    }
    if (!any)
        name_patterns_free(out);
    map_free(&finder.pattern_of_hash);
    vec_free(&finder.of_string);
    return ok;
}

void name_patterns_free(struct name_patterns *patterns) {
    vec_free(&patterns->patterns);
    vec_free(&patterns->of_label);
    buffer_free(&patterns->text);
}

struct text name_patterns_text(const struct name_patterns *patterns, const struct store *store,
                               uint32_t label) {
    const struct name_pattern *pattern = name_patterns_of(patterns, label);
    return pattern ? (struct text){patterns->text.data + pattern->offset, pattern->length}
                   : store_text(store, TABLE_LABEL, LABEL_NAME, label);
}

uint64_t name_patterns_key(const struct name_patterns *patterns, const struct store *store, uint32_t label) {
    return name_patterns_of(patterns, label) ? (uint64_t)1 << 32 | patterns->of_label.items[label]
                                             : (uint64_t)store_get(store, TABLE_LABEL, LABEL_NAME, label);
}
