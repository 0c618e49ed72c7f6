/* Category filters. A group "a,b" is wanted if any member is. For one member the first of these decides:
 * a term with its exact name, a #tag term, the tags that are off by default, the longest glob that matches.
 * Between equals an exclusion wins. What nothing matches is wanted only if the filter includes nothing. */
#include "sdk/filter.h"

#include "sdk/host.h"
#include "wire/ring.h"

#define MAX_TAG_RULES 128

/* Only ever appended to, so that readers need no lock. */
static struct { char pattern[TAG_RULE_BYTES], tag[TAG_RULE_BYTES]; } tag_rules[MAX_TAG_RULES];
static uint32_t tag_rule_count;

struct span {
    const char *text;
    size_t bytes;
};

bool glob_matches(const char *pattern, size_t pattern_bytes, const char *text, size_t text_bytes) {
    size_t at = 0, in = 0, star = SIZE_MAX, star_in = 0;
    while (in < text_bytes) {
        if (at < pattern_bytes && pattern[at] == '*') {
            star = at++;
            star_in = in;
        } else if (at < pattern_bytes && (pattern[at] == '?' || pattern[at] == text[in])) {
            at++;
            in++;
        } else if (star != SIZE_MAX) {
            at = star + 1;
            in = ++star_in;
        } else {
            return false;
        }
    }
    while (at < pattern_bytes && pattern[at] == '*')
        at++;
    return at == pattern_bytes;
}

static bool spans_equal(struct span a, struct span b) {
    return a.bytes == b.bytes && memcmp(a.text, b.text, a.bytes) == 0;
}

/* Takes what comes before the next separator off `rest`, without the spaces around it. */
static struct span take_part(struct span *rest, char separator) {
    struct span part = {rest->text, 0};
    while (part.bytes < rest->bytes && part.text[part.bytes] != separator)
        part.bytes++;
    const size_t taken = part.bytes + (part.bytes < rest->bytes);
    *rest = (struct span){rest->text + taken, rest->bytes - taken};
    while (part.bytes > 0 && part.text[0] == ' ')
        part = (struct span){part.text + 1, part.bytes - 1};
    while (part.bytes > 0 && part.text[part.bytes - 1] == ' ')
        part.bytes--;
    return part;
}

static bool has_tag(struct span name, struct span own_tags, struct span tag) {
    while (own_tags.bytes > 0) {
        if (spans_equal(take_part(&own_tags, '#'), tag))
            return true;
    }
    /* tag:B pairs with tag:A; the rules below the count are written. */
    const uint32_t count = __atomic_load_n(&tag_rule_count, __ATOMIC_ACQUIRE);
    for (uint32_t i = 0; i < count; i++) {
        if (spans_equal((struct span){tag_rules[i].tag, strlen(tag_rules[i].tag)}, tag) &&
            glob_matches(tag_rules[i].pattern, strlen(tag_rules[i].pattern), name.text, name.bytes))
            return true;
    }
    return false;
}

/* How strongly a term speaks of a category. A glob's rank is its length. */
enum {
    RANK_OFF_BY_DEFAULT = RING_FILTER_BYTES + 1,
    RANK_TAG,
    RANK_EXACT
};

static size_t rank_term(struct span term, struct span name, struct span tags) {
    if (term.text[0] == '#')
        return has_tag(name, tags, (struct span){term.text + 1, term.bytes - 1}) ? RANK_TAG : 0;
    if (spans_equal(term, name))
        return RANK_EXACT;
    return glob_matches(term.text, term.bytes, name.text, name.bytes) ? term.bytes : 0;
}

static bool member_is_wanted(struct span terms, struct span tags) {
    const struct span name = take_part(&tags, '#');
    const bool quiet =
        has_tag(name, tags, (struct span){"debug", 5}) || has_tag(name, tags, (struct span){"slow", 4});
    size_t best = quiet ? RANK_OFF_BY_DEFAULT : 0;
    bool wanted = false, includes_any = false;
    while (terms.bytes > 0) {
        struct span term = take_part(&terms, ',');
        const bool excludes = term.bytes > 0 && term.text[0] == '-';
        term = (struct span){term.text + excludes, term.bytes - excludes};
        if (term.bytes == 0)
            continue;
        includes_any |= !excludes;
        const size_t rank = rank_term(term, name, tags);
        if (rank > best || (rank > 0 && rank == best && excludes)) {
            best = rank;
            wanted = !excludes;
        }
    }
    return best > 0 ? wanted : !includes_any;
}

bool filter_wants(const char *filter, const char *category) {
    const struct span terms = {filter, strlen(filter)};
    struct span members = {category, strlen(category)};
    do {
        if (member_is_wanted(terms, take_part(&members, ',')))
            return true;
    } while (members.bytes > 0);
    return false;
}

size_t category_without_tags(const char *category, char bare[static WEFT_MAX_NAME_BYTES + 1]) {
    const size_t bytes = name_length(category);
    size_t length = 0;
    bool in_tag = false;
    for (size_t at = 0; at < bytes; at++) {
        in_tag = category[at] == '#' || (in_tag && category[at] != ',');
        if (!in_tag)
            bare[length++] = category[at];
    }
    bare[length] = '\0';
    return length;
}

uint8_t filter_epoch(void) {
    _Static_assert(MAX_TAG_RULES < UINT8_MAX, "each rule begins an epoch");
    return (uint8_t)(LOAD_RELAXED(&tag_rule_count) + 1);
}

bool filter_add_tag_rule(const char *pattern, const char *tag) {
    const uint32_t count = LOAD_RELAXED(&tag_rule_count);
    if (count == MAX_TAG_RULES)
        return false;
    copy_text(tag_rules[count].pattern, TAG_RULE_BYTES, pattern);
    copy_text(tag_rules[count].tag, TAG_RULE_BYTES, tag);
    /* tag:A pairs with tag:B. */
    __atomic_store_n(&tag_rule_count, count + 1, __ATOMIC_RELEASE);
    return true;
}
