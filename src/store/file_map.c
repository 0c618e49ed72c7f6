/* Maps a .weftdb file into a store. Tables and columns are found by name: those that the schema lacks are
 * ignored, and a column that the file lacks reads as NULL.
 *
 * Nothing in the file is trusted before it is checked, and what was checked is copied: the directory at once,
 * and a chunk's descriptor on first touch. So even a file that is overwritten in place cannot lead a read
 * outside the mapping, and store_check, which looks at the trailer again, reports it. */
#include <errno.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/checksum.h"
#include "base/mapped_file.h"
#include "store/file.h"
#include "store/file_layout.h"

#define COPY_STEP_BYTES ((size_t)1 << 20)
#define ADVICE "convert the trace again"

struct store_file {
    struct mapped_file mapping;
    char *name;
    struct store_trailer trailer;
    char *directory; /* The entries, the note and the trailer. */
    /* For each column, where its descriptors lie; 0 if the file lacks it. */
    uint64_t descriptors[TABLE_COUNT][TABLE_MAX_COLUMNS];
    uint64_t text_descriptors;
    /* Room for every descriptor and its flag. The kernel supplies only the pages that are touched. */
    char *copies;
    size_t copies_bytes, copies_used;
    pthread_mutex_t copy_lock;
    atomic_bool lost;                /* The file shrank or changed, or could not be read. */
    _Atomic uint64_t bad_descriptor; /* The offset of one that failed its check. */
    bool remove_if_damaged;
};

bool store_file_detect(struct text head) {
    return text_starts_with(head, TEXT(STORE_MAGIC));
}

/* ---- Checks while the store is in use ---- */

static bool chunk_fits(const struct chunk *chunk, uint32_t rows, uint64_t data_end) {
    const bool known_width = chunk->width <= sizeof(int64_t) && (chunk->width & (chunk->width - 1)) == 0;
    return known_width && chunk->has_null <= 1 && chunk->bytes >= rows * chunk->width &&
           chunk->offset % STORE_ALIGNMENT == 0 && chunk->offset <= data_end &&
           chunk->bytes <= data_end - chunk->offset;
}

static bool read_descriptor(const struct store_file *file, uint64_t position, uint32_t rows,
                            struct chunk *chunk) {
    memcpy(chunk, file->mapping.data + position, sizeof *chunk);
    if (!chunk_fits(chunk, rows, position))
        return false;
    const uint64_t data_hash = hash_bytes(file->mapping.data + chunk->offset, chunk->bytes, 0);
    return checksums_agree(chunk->checksum,
                           store_chunk_checksum(*chunk, data_hash, file->trailer.identity, position));
}

static bool verify_chunk(const struct column *column, uint32_t index) {
    const struct table *table = column->table;
    struct store *store = table->store;
    struct store_file *file = store->mapping;
    const bool is_text = column == &store->text;
    const uint64_t descriptors =
        is_text ? file->text_descriptors : file->descriptors[table - store->tables][column - table->columns];
    const uint64_t position = descriptors + (uint64_t)index * sizeof(struct chunk);
    const uint32_t rows = is_text ? 0 : MIN(CHUNK_ROWS, column->rows - index * CHUNK_ROWS);

    struct chunk chunk = {.min = CELL_NULL, .max = CELL_NULL, .has_null = 1};
    /* After the first damage no answer will be shown, so nothing more is worth checking. */
    if (atomic_load(&file->bad_descriptor))
        return false;
    if (descriptors && !read_descriptor(file, position, rows, &chunk)) {
        atomic_store(&file->bad_descriptor, position);
        return false;
    }
    pthread_mutex_lock(&file->copy_lock);
    if (!atomic_load(&column->verified[index])) {
        column->chunks[index] = chunk;
        /* verify:A pairs with chunk:A in column.h; hands the descriptor over. */
        atomic_store_explicit(&column->verified[index], 1, memory_order_release);
    }
    pthread_mutex_unlock(&file->copy_lock);
    return true;
}

static bool trailer_is_unchanged(const struct store_file *file) {
    const volatile struct store_trailer *now =
        (const volatile void *)(file->mapping.data + file->mapping.bytes - sizeof *now);
    return now->checksum == file->trailer.checksum && now->magic[STORE_MAGIC_BYTES - 1] == '\n';
}

static weft_status check_mapping(const struct store *store, weft_error *err) {
    struct store_file *file = store->mapping;
    if (!trailer_is_unchanged(file))
        atomic_store(&file->lost, true);
    if (atomic_load(&file->lost))
        return error_set(err, WEFT_ERR_IO, file->name, -1,
                         "the store was cut or overwritten while it was open, or its disk failed");
    const uint64_t position = atomic_load(&file->bad_descriptor);
    if (!position)
        return WEFT_OK;
    if (file->remove_if_damaged)
        unlink(file->name);
    return error_set(err, WEFT_ERR_FORMAT, file->name, (int64_t)position,
                     "the store is damaged: the chunk described here fails its checksum; %s",
                     file->remove_if_damaged ? "this cached copy is now removed, so try again" : ADVICE);
}

static void release_mapping(struct store *store) {
    struct store_file *file = store->mapping;
    if (file->copies)
        munmap(file->copies, file->copies_bytes);
    mapped_file_close(&file->mapping);
    pthread_mutex_destroy(&file->copy_lock);
    mem_free(file->directory);
    mem_free(file->name);
    mem_free(file);
    store->mapping = NULL;
}

/* ---- The directory ---- */

static weft_status fail_damaged(const struct store_file *file, uint64_t offset, const char *cause,
                                weft_error *err) {
    return error_set(err, WEFT_ERR_FORMAT, file->name, (int64_t)offset, "the store is %s; " ADVICE, cause);
}

static weft_status check_header(const struct store_file *file, weft_error *err) {
    struct store_header header;
    if (file->mapping.bytes < sizeof header)
        return fail_damaged(file, file->mapping.bytes, "cut short", err);
    memcpy(&header, file->mapping.data, sizeof header);
    if (!store_file_detect((struct text){header.magic, sizeof header.magic}))
        return error_set(err, WEFT_ERR_FORMAT, file->name, 0, "this is not a Weft store");
    if (header.version > STORE_VERSION)
        return error_set(
            err, WEFT_ERR_FORMAT, file->name, -1,
            "this store has format version %u, from a newer Weft; this one reads up to version %d",
            header.version, STORE_VERSION);
    if (header.version == 0 || header.reserved != 0)
        return fail_damaged(file, 0, "damaged in its header", err);
    return WEFT_OK;
}

static weft_status read_directory(struct store_file *file, weft_error *err) {
    const size_t size = file->mapping.bytes;
    struct store_trailer *trailer = &file->trailer;
    if (size >= sizeof(struct store_header) + sizeof *trailer && size % STORE_ALIGNMENT == 0)
        memcpy(trailer, file->mapping.data + size - sizeof *trailer, sizeof *trailer);
    if (!store_file_detect((struct text){trailer->magic, sizeof trailer->magic}))
        return fail_damaged(file, size, "cut short, or damaged at its end", err);

    const uint64_t bytes = trailer->entry_count * sizeof(struct store_entry) +
                           store_align(trailer->note_bytes) + sizeof *trailer;
    if (bytes > size || trailer->directory != size - bytes)
        return fail_damaged(file, size - sizeof *trailer, "damaged in its trailer", err);
    file->directory = mem_alloc(bytes);
    if (!file->directory)
        return error_nomem(err);
    memcpy(file->directory, file->mapping.data + trailer->directory, bytes);
    const size_t covered = bytes - sizeof *trailer + offsetof(struct store_trailer, checksum);
    if (!checksums_agree(trailer->checksum, hash_bytes(file->directory, covered, STORE_VERSION)))
        return fail_damaged(file, trailer->directory, "damaged in its directory", err);
    return WEFT_OK;
}

static const struct store_entry *entry_at(const struct store_file *file, size_t index) {
    return (const struct store_entry *)(const void *)file->directory + index;
}

/* A NULL column stands for any. */
static const struct store_entry *find_entry(const struct store_file *file, const char *table,
                                            const char *column) {
    for (size_t i = 0; i < file->trailer.entry_count; i++) {
        const struct store_entry *entry = entry_at(file, i);
        if (strncmp(entry->table, table, STORE_NAME_BYTES) == 0 &&
            (!column || strncmp(entry->column, column, STORE_NAME_BYTES) == 0))
            return entry;
    }
    return NULL;
}

static size_t entry_chunks(const struct store_entry *entry) {
    const bool is_text = strncmp(entry->table, STORE_TEXT_NAME, STORE_NAME_BYTES) == 0;
    return is_text ? entry->rows : ((size_t)entry->rows + CHUNK_ROWS - 1) >> CHUNK_SHIFT;
}

static bool entries_fit(const struct store_file *file) {
    const uint64_t end = file->trailer.directory;
    for (size_t i = 0; i < file->trailer.entry_count; i++) {
        const struct store_entry *entry = entry_at(file, i);
        if (entry->descriptors < sizeof(struct store_header) || entry->descriptors > end ||
            entry_chunks(entry) > (end - entry->descriptors) / sizeof(struct chunk))
            return false;
    }
    return true;
}

/* Derived tables may refer to each other: if one of them has changed shape, all are built anew. */
static bool derived_tables_match(const struct store_file *file) {
    for (int id = 0; id < TABLE_COUNT; id++) {
        const struct table_spec *spec = schema_table(id);
        if (!spec->derived || !find_entry(file, spec->name, NULL))
            continue;
        for (int i = 0; i < spec->stored_count; i++)
            if (!find_entry(file, spec->name, spec->columns[i].name))
                return false;
    }
    return true;
}

/* ---- From the directory to the store ---- */

static size_t copy_bytes(const struct store_entry *entry) {
    return store_align(entry_chunks(entry) * (sizeof(struct chunk) + sizeof(atomic_uchar)));
}

static bool reserve_copies(struct store_file *file) {
    const struct store_entry *text = find_entry(file, STORE_TEXT_NAME, NULL);
    size_t bytes = STORE_ALIGNMENT + (text ? copy_bytes(text) : 0);
    for (int id = 0; id < TABLE_COUNT; id++) {
        const struct store_entry *entry = find_entry(file, schema_table(id)->name, NULL);
        bytes += entry ? copy_bytes(entry) * (size_t)schema_table(id)->stored_count : 0;
    }
    void *copies = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (copies == MAP_FAILED)
        return false;
    (void)madvise(copies, bytes, MADV_NOHUGEPAGE); /* A query that touches little should pay little. */
    file->copies = copies;
    file->copies_bytes = bytes;
    return true;
}

static void attach_column(struct store_file *file, struct column *column, const struct store_entry *entry) {
    column->rows = entry->rows;
    column->base = (uintptr_t)file->mapping.data;
    column->chunks = (void *)(file->copies + file->copies_used);
    column->verified = (atomic_uchar *)(column->chunks + entry_chunks(entry));
    file->copies_used += copy_bytes(entry);
}

/* Returns false if the table's columns differ in length. */
static bool attach_table(struct store_file *file, struct table *table, uint64_t *descriptors) {
    const struct table_spec *spec = table->spec;
    const struct store_entry *first = find_entry(file, spec->name, NULL);
    if (!first)
        return true;
    table->rows = first->rows;
    for (int i = 0; i < spec->column_count; i++)
        table->columns[i].rows = first->rows;
    for (int i = 0; i < spec->stored_count; i++) {
        const struct store_entry *entry = find_entry(file, spec->name, spec->columns[i].name);
        if (entry && entry->rows != first->rows)
            return false;
        descriptors[i] = entry ? entry->descriptors : 0;
        attach_column(file, &table->columns[i], first);
    }
    atomic_store(&table->built, true);
    return true;
}

static weft_status attach_tables(struct store_file *file, struct store *store, weft_error *err) {
    const struct store_entry *text = find_entry(file, STORE_TEXT_NAME, NULL);
    if (!text || !entries_fit(file))
        return fail_damaged(file, file->trailer.directory, "damaged in its directory", err);
    if (!reserve_copies(file))
        return error_nomem(err);
    store->verify_chunk = verify_chunk;
    store->check_mapping = check_mapping;
    file->text_descriptors = text->descriptors;
    attach_column(file, &store->text, text);

    const bool keep_derived = derived_tables_match(file);
    for (int id = 0; id < TABLE_COUNT; id++) {
        struct table *table = &store->tables[id];
        if ((keep_derived || !table->spec->derived) && !attach_table(file, table, file->descriptors[id]))
            return fail_damaged(file, file->trailer.directory, "damaged in its directory", err);
    }
    return WEFT_OK;
}

/* ---- From the input to a mapping ---- */

static weft_status map_descriptor(struct store_file *file, int fd, weft_error *err) {
    struct stat info;
    if (fstat(fd, &info) != 0 || !mapped_file_open(&file->mapping, fd, (size_t)info.st_size, &file->lost))
        return error_errno(err, file->name, "map the store");
    return WEFT_OK;
}

static weft_status copy_input(struct input *input, int fd, weft_error *err) {
    for (struct text part; (part = input_peek(input, COPY_STEP_BYTES)).length > 0;) {
        const ssize_t written = write(fd, part.data, part.length);
        if (written < 0 && errno != EINTR)
            return error_errno(err, input_name(input), "copy the store to a temporary file");
        input_skip(input, (size_t)MAX(written, 0));
    }
    return input_status(input, err);
}

static weft_status map_input(struct store_file *file, struct space *space, struct input *input,
                             weft_error *err) {
    if (input_plain_fd(input) >= 0)
        return map_descriptor(file, input_plain_fd(input), err);
    const int fd = space_temporary_file(space);
    if (fd < 0)
        return error_errno(err, file->name, "make a temporary file for the store");
    weft_status status = copy_input(input, fd, err);
    if (status == WEFT_OK)
        status = map_descriptor(file, fd, err);
    close(fd);
    return status;
}

weft_status store_file_map(struct store *store, struct input *input, weft_error *err) {
    struct store_file *file = mem_zeroed(1, sizeof *file);
    if (!file)
        return error_nomem(err);
    pthread_mutex_init(&file->copy_lock, NULL);
    store->mapping = file;
    store->release_mapping = release_mapping;
    file->name = mem_strdup(input_name(input));

    weft_status status = file->name ? map_input(file, store->space, input, err) : error_nomem(err);
    if (status == WEFT_OK)
        status = check_header(file, err);
    if (status == WEFT_OK)
        status = read_directory(file, err);
    return status == WEFT_OK ? attach_tables(file, store, err) : status;
}

struct text store_file_note(const struct store *store) {
    const struct store_file *file = store->mapping;
    return (struct text){(const char *)entry_at(file, file->trailer.entry_count), file->trailer.note_bytes};
}

void store_file_remove_if_damaged(struct store *store) {
    struct store_file *file = store->mapping;
    file->remove_if_damaged = true;
}
