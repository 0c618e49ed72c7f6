/* The names and stacks of a diff, with their text, which outlives each run's store. */
#include "analysis/diff/entries.h"

#include "base/hash.h"

void diff_init(struct diff *diff) {
    *diff = (struct diff){.cpu_source = CPU_SOURCE_NONE};
    arena_init(&diff->text, NULL);
}

static void family_free(struct diff_entries *family) {
    vec_free(&family->entries);
    vec_free(&family->measurements);
    vec_free(&family->ranking);
    map_free(&family->entry_of_key);
}

void diff_free(struct diff *diff) {
    family_free(&diff->names);
    family_free(&diff->stacks);
    vec_free(&diff->run_totals);
    arena_clear(&diff->text);
}

static bool keep_text(struct diff *diff, struct text *text) {
    if (text->data)
        text->data = text->length ? arena_copy(&diff->text, text->data, text->length) : "";
    return text->data || !text->length;
}

static uint32_t find_or_add_name(struct diff *diff, struct diff_entry entry, uint64_t subkey) {
    struct diff_entries *names = &diff->names;
    entry.parent = entry.pattern = entry.of_name = entry.blamed = NO_ROW;
    uint32_t *index = map_slot(&names->entry_of_key, hash_text(entry.name), subkey);
    if (index && *index == MAP_ABSENT && keep_text(diff, &entry.category) && keep_text(diff, &entry.name) &&
        vec_push(&names->entries, entry))
        *index = (uint32_t)names->entries.count - 1;
    return index ? *index : NO_ROW;
}

uint32_t diff_name_entry(struct diff *diff, const struct store *store, uint32_t label, bool is_span) {
    const struct diff_entry entry = {.category = store_text(store, TABLE_LABEL, LABEL_CATEGORY, label),
                                     .name = store_text(store, TABLE_LABEL, LABEL_NAME, label),
                                     .is_span = is_span};
    return find_or_add_name(diff, entry, hash_text(entry.category) + is_span);
}

uint32_t diff_pattern_entry(struct diff *diff, struct text category, struct text pattern, bool is_span) {
    return find_or_add_name(diff,
                            (struct diff_entry){.category = category, .name = pattern, .is_span = is_span},
                            hash_text(category) + 2 + is_span);
}

uint32_t diff_function_entry(struct diff *diff, struct text name, struct text binary) {
    return find_or_add_name(diff, (struct diff_entry){.category = binary, .name = name, .is_function = true},
                            UINT64_MAX);
}

uint32_t diff_stack_entry(struct diff *diff, uint64_t stack_id, uint32_t parent, uint32_t name) {
    struct diff_entry *named = &diff->names.entries.items[name];
    const struct diff_entry entry = {.category = named->category,
                                     .name = named->name,
                                     .is_span = named->is_span,
                                     .is_function = named->is_function,
                                     .parent = parent,
                                     .of_name = name,
                                     .pattern = NO_ROW,
                                     .blamed = NO_ROW};
    uint32_t *index = map_slot(&diff->stacks.entry_of_key, stack_id, named->is_span);
    if (index && *index == MAP_ABSENT && vec_push(&diff->stacks.entries, entry)) {
        *index = (uint32_t)diff->stacks.entries.count - 1;
        named->stacks++;
    }
    return index ? *index : NO_ROW;
}
