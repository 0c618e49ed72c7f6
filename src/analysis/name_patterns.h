/* Finds names that differ only in an id. Their pattern has a * for each id: `job 17` and `job 18` are both
 * `job *`, and `GET /u/123` is `GET /u/` and a star.
 *
 * An id is a word of digits alone, a long hexadecimal one, or a UUID. Digits that touch a letter, as in
 * `conv2d`, are part of the name, and so are a template's arguments. */
#ifndef ANALYSIS_NAME_PATTERNS_H
#define ANALYSIS_NAME_PATTERNS_H

#include "base/vec.h"
#include "store/store.h"

/* Fewer names than this, such as `pass 1` and `pass 2`, are taken to be different things. */
#define NAME_PATTERN_MIN_NAMES 3

struct name_pattern {
    size_t offset, length; /* In `text`. */
    uint32_t names;        /* How many different ones have it. */
};

struct name_patterns {
    VEC(struct name_pattern) patterns;
    VEC(uint32_t) of_label; /* Empty if no names share a pattern. NO_ROW for a name that stands alone. */
    struct buffer text;
};

/* Keeps the patterns that have at least that many names. Free the result even after a failure. */
bool name_patterns_find(const struct store *store, uint32_t least_names, struct name_patterns *out);
void name_patterns_free(struct name_patterns *patterns);

/* In these three, `patterns` may be NULL, and every name then stands alone. */
static inline const struct name_pattern *name_patterns_of(const struct name_patterns *patterns,
                                                          uint32_t label) {
    return patterns && label < patterns->of_label.count && patterns->of_label.items[label] != NO_ROW
               ? &patterns->patterns.items[patterns->of_label.items[label]]
               : NULL;
}

/* The label's pattern, or else its name. */
struct text name_patterns_text(const struct name_patterns *patterns, const struct store *store,
                               uint32_t label);
/* A number that labels share if they have the same such text. */
uint64_t name_patterns_key(const struct name_patterns *patterns, const struct store *store, uint32_t label);

#endif
