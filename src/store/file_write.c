/* Writes a .weftdb file front to back, so that it can go through a pipe or a compressor. The same tables
 * always give the same bytes. */
#include <stdio.h>

#include "base/vec.h"
#include "store/file.h"
#include "store/file_layout.h"

#define MAX_SAVED_COLUMNS (TABLE_COUNT * TABLE_MAX_COLUMNS + 1)

struct saved_column {
    const struct column *column;
    const char *table_name, *name;
    uint32_t chunk_count;
};

struct saved_columns {
    struct saved_column items[MAX_SAVED_COLUMNS];
    size_t count;
};

struct writer {
    struct output *output;
    struct saved_columns columns;
    VEC(struct chunk) chunks; /* Until they are written, `checksum` is the hash of the data alone. */
    uint64_t identity;
};

static void list_columns(const struct store *store, struct saved_columns *list) {
    list->count = 0;
    for (int id = 0; id < TABLE_COUNT; id++) {
        const struct table *table = &store->tables[id];
        if (table->spec->derived && table->rows == 0 && !atomic_load(&table->built))
            continue;
        const uint32_t chunk_count = (uint32_t)(((uint64_t)table->rows + CHUNK_ROWS - 1) >> CHUNK_SHIFT);
        for (int i = 0; i < table->spec->stored_count; i++)
            list->items[list->count++] = (struct saved_column){&table->columns[i], table->spec->name,
                                                               table->spec->columns[i].name, chunk_count};
    }
    list->items[list->count++] =
        (struct saved_column){&store->text, STORE_TEXT_NAME, STORE_TEXT_NAME, store->text.rows};
}

uint64_t store_file_bytes(const struct store *store) {
    struct saved_columns columns;
    uint64_t bytes = 0;
    list_columns(store, &columns);
    for (size_t i = 0; i < columns.count; i++) {
        bytes += sizeof(struct store_entry);
        for (uint32_t index = 0; index < columns.items[i].chunk_count; index++)
            bytes += sizeof(struct chunk) + store_align(column_chunk(columns.items[i].column, index)->bytes);
    }
    return bytes;
}

static void add_padding(struct buffer *buffer, uint64_t bytes_before) {
    static const char zeros[STORE_ALIGNMENT];
    buffer_add(buffer, zeros, store_align(bytes_before) - bytes_before);
}

static bool write_column_data(struct writer *writer, const struct saved_column *saved) {
    for (uint32_t index = 0; index < saved->chunk_count && output_ok(writer->output); index++) {
        struct chunk chunk = *column_chunk(saved->column, index);
        const void *data = chunk.bytes ? chunk_data(saved->column, &chunk) : "";
        chunk.offset = output_offset(writer->output);
        chunk.checksum = hash_bytes(data, chunk.bytes, 0);
        writer->identity = hash_bytes(&chunk, sizeof chunk, writer->identity);
        output_write(writer->output, data, chunk.bytes);
        add_padding(output_buffer(writer->output), chunk.bytes);
        if (!vec_push(&writer->chunks, chunk))
            return false;
    }
    return true;
}

/* Besides the disk, this spares the kernel writing out what it still has of the column in its cache. */
static void give_back(struct store *store, const struct column *column) {
    struct table *table = &store->tables[column->table - store->tables];
    if (column != &store->text)
        arena_clear(&table->spilled[column - table->columns]);
}

static void write_descriptors(struct writer *writer) {
    for (size_t i = 0; i < writer->chunks.count; i++) {
        struct chunk chunk = writer->chunks.items[i];
        chunk.checksum =
            store_chunk_checksum(chunk, chunk.checksum, writer->identity, output_offset(writer->output));
        output_write(writer->output, &chunk, sizeof chunk);
    }
}

/* Builds the directory, the note and the trailer, for descriptors that begin at this offset. */
static void build_ending(const struct writer *writer, uint64_t descriptors, struct text note,
                         struct buffer *ending) {
    for (size_t i = 0; i < writer->columns.count; i++) {
        const struct saved_column *saved = &writer->columns.items[i];
        struct store_entry entry = {.descriptors = descriptors, .rows = saved->column->rows};
        assert(strlen(saved->table_name) < STORE_NAME_BYTES && strlen(saved->name) < STORE_NAME_BYTES);
        snprintf(entry.table, sizeof entry.table, "%s", saved->table_name);
        snprintf(entry.column, sizeof entry.column, "%s", saved->name);
        buffer_add(ending, &entry, sizeof entry);
        descriptors += saved->chunk_count * sizeof(struct chunk);
    }
    buffer_add_text(ending, note);
    add_padding(ending, note.length);

    const struct store_trailer trailer = {.directory = descriptors,
                                          .entry_count = (uint32_t)writer->columns.count,
                                          .note_bytes = (uint32_t)note.length,
                                          .identity = writer->identity};
    buffer_add(ending, &trailer, offsetof(struct store_trailer, checksum));
    const uint64_t checksum = hash_bytes(buffer_text(ending).data, ending->length, STORE_VERSION);
    buffer_add(ending, &checksum, sizeof checksum);
    buffer_add(ending, STORE_MAGIC, STORE_MAGIC_BYTES);
}

weft_status store_file_write(struct store *store, enum store_fate fate, struct text note,
                             struct output *output, weft_error *err) {
    static const struct store_header header = {.magic = STORE_MAGIC, .version = STORE_VERSION};
    struct writer writer = {.output = output, .chunks.space = store->space};
    struct buffer ending = {0};
    weft_status status = WEFT_OK;

    list_columns(store, &writer.columns);
    output_write(output, &header, sizeof header);
    for (size_t i = 0; i < writer.columns.count && status == WEFT_OK; i++) {
        if (!write_column_data(&writer, &writer.columns.items[i]))
            status = space_error(store->space, err);
        if (fate == STORE_SPENT)
            give_back(store, writer.columns.items[i].column);
    }
    /* Damage in a store that is being copied must not get fresh checksums. */
    if (status == WEFT_OK)
        status = store_check(store, err);
    if (status != WEFT_OK)
        goto out;

    build_ending(&writer, output_offset(output), note, &ending);
    if (ending.failed) {
        status = error_nomem(err);
        goto out;
    }
    write_descriptors(&writer);
    output_write(output, ending.data, ending.length);
out:
    vec_free(&writer.chunks);
    buffer_free(&ending);
    return status;
}
