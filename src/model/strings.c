/* Interns strings and labels. Text goes straight into the store's pages, and ids follow first use. */
#include "model/trackers.h"

#define PAGE_BYTES ((size_t)64 << 10)

struct string_entry {
    const char *data;
    uint32_t length, page;
    uint32_t
        label; /* The first with this name, or LABEL_NONE. Most names have no other, and so need no map. */
};

struct string_slot {
    uint32_t hash, id;
};

struct string_pool {
    VEC(struct string_entry) entries;
    VEC(struct chunk) pages;
    char *cursor; /* The free part of the last page. */
    size_t room;
    struct string_slot *slots; /* Linear probing; a power of two of them, at most half in use. */
    size_t slot_count;
    struct space *space;
};

static bool grow_slots(struct string_pool *pool) {
    const size_t count = MAX(pool->slot_count * 2, 1024);
    struct string_slot *slots = space_alloc(pool->space, count * sizeof *slots);
    if (!slots)
        return false;
    for (size_t i = 0; i < pool->slot_count; i++) {
        if (pool->slots[i].id == STRING_NONE)
            continue;
        size_t at = pool->slots[i].hash & (count - 1);
        while (slots[at].id != STRING_NONE)
            at = (at + 1) & (count - 1);
        slots[at] = pool->slots[i];
    }
    space_free(pool->space, pool->slots, pool->slot_count * sizeof *slots);
    pool->slots = slots;
    pool->slot_count = count;
    return true;
}

struct string_pool *string_pool_create(struct store *store) {
    struct string_pool *pool = mem_zeroed(1, sizeof *pool);
    if (!pool)
        return NULL;
    pool->space = pool->entries.space = pool->pages.space = store->space;
    if (vec_push(&pool->entries, (struct string_entry){0}) && grow_slots(pool))
        return pool;
    string_pool_destroy(pool);
    return NULL;
}

void string_pool_destroy(struct string_pool *pool) {
    if (!pool)
        return;
    vec_free(&pool->entries);
    vec_free(&pool->pages);
    space_free(pool->space, pool->slots, pool->slot_count * sizeof *pool->slots);
    mem_free(pool);
}

struct text model_string_text(const struct model *model, uint32_t id) {
    const struct string_entry *entry = &model->strings->entries.items[id];
    return (struct text){entry->data, entry->length};
}

/* The slot that has this text, or the free one where it belongs. */
static struct string_slot *probe(const struct model *model, struct text text, uint32_t hash) {
    const struct string_pool *pool = model->strings;
    for (size_t at = hash;; at++) {
        struct string_slot *slot = &pool->slots[at & (pool->slot_count - 1)];
        if (slot->id == STRING_NONE ||
            (slot->hash == hash && text_equal(model_string_text(model, slot->id), text)))
            return slot;
    }
}

void model_prefetch_string(const struct model *model, struct text text) {
    const struct string_pool *pool = model->strings;
    __builtin_prefetch(&pool->slots[(uint32_t)hash_bytes(text.data, text.length, 0) & (pool->slot_count - 1)],
                       1);
}

static bool add_entry(struct model *model, struct text text) {
    struct string_pool *pool = model->strings;
    const size_t bytes = text.length + 1;
    if (bytes > pool->room) {
        const size_t page_bytes = MAX(bytes, PAGE_BYTES);
        char *page = arena_alloc(&model->store->arena, page_bytes);
        if (!page || !vec_push(&pool->pages, (struct chunk){.offset = (uintptr_t)page, .width = 1}))
            return false;
        pool->cursor = page;
        pool->room = page_bytes;
    }
    const struct string_entry entry = {pool->cursor, (uint32_t)text.length, (uint32_t)pool->pages.count - 1,
                                       LABEL_NONE};
    if (!vec_push(&pool->entries, entry))
        return false;
    memcpy(pool->cursor, text.data, text.length);
    pool->cursor += bytes;
    pool->room -= bytes;
    vec_last(&pool->pages)->bytes += (uint32_t)bytes;
    return true;
}

/* Gives STRING_NONE, and adds nothing, for a new string that is not UTF-8. */
static uint32_t intern(struct model *model, struct text text) {
    struct string_pool *pool = model->strings;
    const uint32_t hash = (uint32_t)hash_bytes(text.data, text.length, 0);
    struct string_slot *slot = probe(model, text, hash);
    if (slot->id != STRING_NONE || !model_ok(model) || !text_is_utf8(text))
        return slot->id;
    const uint32_t id = (uint32_t)pool->entries.count;
    if (id == INT32_MAX) {
        model_fail_limit(model, "distinct strings");
        return STRING_NONE;
    }
    if (!model_require(model, add_entry(model, text)))
        return STRING_NONE;
    *slot = (struct string_slot){hash, id};
    if (pool->entries.count * 2 > pool->slot_count)
        model_require(model, grow_slots(pool));
    return id;
}

uint32_t model_string(struct model *model, struct text text) {
    if (!text.data)
        return STRING_NONE;
    const size_t known = model->strings->entries.count;
    const bool too_long = text.length > STRING_MAX_BYTES;
    text.length = MIN(text.length, STRING_MAX_BYTES);
    uint32_t id = intern(model, text);
    /* Repairs count once for each distinct string, so that an importer's own cache changes no count. */
    if (UNLIKELY(id == STRING_NONE) && model_ok(model)) {
        struct buffer mended = {0};
        buffer_add_utf8(&mended, text);
        if (model_require(model, !mended.failed))
            id = intern(model, buffer_text(&mended));
        buffer_free(&mended);
        model_count(model, STAT_invalid_utf8, id >= known && !too_long);
    }
    if (UNLIKELY(too_long))
        model_count(model, STAT_string_too_long, id >= known);
    return id;
}

static uint64_t hash_of_string(const struct model *model, uint32_t id) {
    const struct text text = model_string_text(model, id);
    return text.length ? hash_bytes(text.data, text.length, 0) : 0;
}

uint32_t model_label_at(struct model *model, uint32_t category, uint32_t name, uint32_t source_file,
                        uint32_t source_line) {
    if ((category | name | source_file | source_line) == 0)
        return LABEL_NONE;
    uint32_t *slot = &model->strings->entries.items[name].label;
    const struct label *first = &model->labels.items[*slot];
    if (*slot != LABEL_NONE && (first->category != category || first->source_file != source_file ||
                                first->source_line != source_line))
        slot = map_slot(&model->label_ids, (uint64_t)category << 32 | name,
                        (uint64_t)source_file << 32 | source_line);
    if (!model_require(model, slot != NULL))
        return LABEL_NONE;
    if (*slot == MAP_ABSENT || *slot == LABEL_NONE) {
        const struct label label = {category,
                                    name,
                                    source_file,
                                    source_line,
                                    hash_pair(hash_of_string(model, category), hash_of_string(model, name)),
                                    NO_ROW};
        if (!model_require(model, vec_push(&model->labels, label)))
            return LABEL_NONE;
        *slot = (uint32_t)model->labels.count - 1;
    }
    return *slot;
}

const struct label *label_at(const struct model *model, uint32_t label) {
    return &model->labels.items[label];
}

uint32_t model_label(struct model *model, uint32_t category, uint32_t name) {
    return model_label_at(model, category, name, STRING_NONE, 0);
}

void string_pool_finish(struct model *model) {
    struct table_writer *writer = model_writer(model, TABLE_LABEL);
    for (size_t i = 0; i < model->labels.count; i++) {
        const struct label *label = &model->labels.items[i];
        const int64_t row[LABEL_STORED] = {
            [LABEL_CATEGORY] = label->category,
            [LABEL_NAME] = label->name,
            [LABEL_SOURCE_FILE] = label->source_file,
            [LABEL_SOURCE_LINE] = label->source_line ? (int64_t)label->source_line : CELL_NULL,
            [LABEL_CALLSITE_ID] = cell_of_row(label->callsite),
        };
        table_writer_add_cells(writer, row, LABEL_STORED);
    }

    struct string_pool *pool = model->strings;
    writer = model_writer(model, TABLE_STRING);
    table_writer_add(writer, (int64_t[STRING_STORED]){0});
    for (size_t id = 1; id < pool->entries.count; id++) {
        const struct string_entry *entry = &pool->entries.items[id];
        const int64_t row[STRING_STORED] = {
            [STRING_PAGE] = entry->page,
            [STRING_OFFSET] = (int64_t)((uintptr_t)entry->data - pool->pages.items[entry->page].offset),
            [STRING_LENGTH] = entry->length,
        };
        table_writer_add_cells(writer, row, STRING_STORED);
    }
    struct store *store = model->store;
    store->text.chunks = pool->pages.items;
    store->text.rows = (uint32_t)pool->pages.count;
    store->text_capacity = pool->pages.capacity;
    pool->pages.items = NULL; /* The store owns them now. */
}
