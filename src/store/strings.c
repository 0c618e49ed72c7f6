/* A hash table of the strings, built on first use. */
#include "store/strings.h"

#include "base/hash.h"
#include "store/writer.h"

static uint32_t home_slot(struct text text, uint32_t slots) {
    return (uint32_t)((hash_bytes(text.data, text.length, 0) >> 32) * slots >> 32);
}

static weft_status build_slots(struct store *store, weft_error *err) {
    const uint32_t strings = store_rows(store, TABLE_STRING);
    const uint32_t count = (uint32_t)MIN((uint64_t)strings * 3 / 2 + 1, NO_ROW - 1);
    uint32_t *slots = space_alloc(store->space, count * sizeof *slots);
    if (!slots)
        return space_error(store->space, err);
    for (uint32_t id = 1; id < strings; id++) {
        const struct text text = strings_get(store, id);
        if (!text.data)
            continue;
        uint32_t at = home_slot(text, count);
        while (slots[at] != STRING_NONE)
            at = at + 1 == count ? 0 : at + 1;
        slots[at] = id;
    }
    struct table_writer writer;
    table_writer_open(&writer, store, TABLE_STRING_SLOT);
    for (uint32_t at = 0; at < count; at++)
        table_writer_add(&writer, (int64_t[STRING_SLOT_STORED]){slots[at]});
    space_free(store->space, slots, count * sizeof *slots);
    return table_writer_close(&writer) ? WEFT_OK : space_error(store->space, err);
}

weft_status strings_index(struct store *store, weft_error *err) {
    return store_derive(store, TABLE_STRING_SLOT, build_slots, err);
}

weft_status strings_find(struct store *store, struct text text, int64_t *id, weft_error *err) {
    *id = CELL_NULL;
    const weft_status status = strings_index(store, err);
    if (status != WEFT_OK)
        return status;
    const struct column *slots = store_column(store, TABLE_STRING_SLOT, STRING_SLOT_ID);
    uint32_t at = home_slot(text, slots->rows);
    for (uint32_t probes = 0; probes < slots->rows; probes++) {
        const int64_t candidate = column_get(slots, at);
        const struct text found = strings_get(store, candidate);
        if (!found.data)
            break;
        if (text_equal(found, text)) {
            *id = candidate;
            break;
        }
        at = at + 1 == slots->rows ? 0 : at + 1;
    }
    return store_check(store, err);
}

uint32_t store_find_metadata(const struct store *store, struct text name) {
    for (uint32_t row = 0; row < store_rows(store, TABLE_METADATA); row++)
        if (text_equal(store_text(store, TABLE_METADATA, METADATA_NAME, row), name))
            return row;
    return NO_ROW;
}
