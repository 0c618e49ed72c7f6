/* The folder of datasets, and the names of its partitions. */
#include "export/parquet/parquet.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/folder.h"
#include "base/hash.h"
#include "export/parquet/datasets.h"
#include "export/parquet/table.h"

#define NAME_BYTES 128
#define STEM_MAX_BYTES 96
#define SAFE_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

/* ---- A trace's name ---- */

static uint64_t digest_column(const struct column *column, uint64_t digest) {
    for (uint64_t row = 0; row < column->rows; row += CHUNK_ROWS) {
        const struct chunk *chunk = column_chunk(column, (uint32_t)(row >> CHUNK_SHIFT));
        digest = hash_pair(digest, (uint64_t)chunk->min);
        if (chunk->bytes)
            digest = hash_bytes(chunk_data(column, chunk), chunk->bytes, digest);
    }
    return digest;
}

static uint64_t sum_column_texts(const struct column *column) {
    uint64_t sum = 0;
    for (uint32_t row = 0; row < column->rows; row++)
        sum += hash_text(column_text(column, row));
    return sum;
}

/* Covers everything but the strings that tell by which path the trace was opened. */
static uint64_t digest_store(const struct store *store) {
    uint64_t digest = 0;
    for (uint32_t id = 0; id < store_rows(store, TABLE_STRING); id++)
        digest += hash_text(strings_get(store, id));
    digest -= sum_column_texts(store_column(store, TABLE_FILE, FILE_NAME));
    digest -= sum_column_texts(store_column(store, TABLE_STATS, STATS_MESSAGE));
    for (int id = 0; id < TABLE_COUNT; id++) {
        const struct table *table = &store->tables[id];
        if (table->spec->derived || id == TABLE_STRING)
            continue;
        for (int i = 0; i < table->spec->stored_count; i++)
            digest = digest_column(&table->columns[i], digest);
    }
    return digest;
}

static void name_trace(const struct store *store, char name[static NAME_BYTES]) {
    const struct text path = store_text(store, TABLE_FILE, FILE_NAME, 0);
    const char *stem = path.data ? path_last_part(path).data : "trace";
    (void)snprintf(name, NAME_BYTES, "%.*s-%016" PRIx64, STEM_MAX_BYTES, stem, digest_store(store));
    while (*(name += strspn(name, SAFE_CHARACTERS)))
        *name = '_';
}

/* ---- Its files ---- */

struct partition {
    struct buffer folder;
    struct output *output;
};

static weft_status write_partition(struct partition *partition, const struct field_table *table,
                                   weft_error *err) {
    struct buffer path = {0};
    buffer_printf(&path, "%s/part-0.parquet", buffer_string(&partition->folder));
    weft_status status = path.failed || partition->folder.failed
                             ? error_nomem(err)
                             : folder_make(buffer_string(&partition->folder), 0777, err);
    if (status == WEFT_OK)
        status = output_open(buffer_string(&path), &partition->output, err);
    if (status == WEFT_OK && !parquet_write_table(table, partition->output))
        status = error_nomem(err);
    if (status == WEFT_OK && !output_flush(partition->output)) {
        status = output_commit(partition->output, err); /* It fails, and tells why. */
        partition->output = NULL;
    }
    buffer_free(&path);
    return status;
}

weft_status parquet_write(const struct store *store, const char *folder,
                          const struct parquet_options *options, weft_error *err) {
    struct datasets datasets;
    struct partition partitions[MAX_DATASETS] = {0};
    char name[NAME_BYTES];
    name_trace(store, name);
    datasets_describe(&datasets, store, options);

    weft_status status = folder_make(folder, 0777, err);
    for (size_t i = 0; i < datasets.count && status == WEFT_OK; i++) {
        buffer_printf(&partitions[i].folder, "%s/%s/trace=%s", folder, datasets.tables[i].name, name);
        status = write_partition(&partitions[i], &datasets.tables[i], err);
    }
    if (status == WEFT_OK)
        status = store_check(store, err);
    for (size_t i = 0; i < datasets.count; i++) {
        if (status == WEFT_OK)
            status = output_commit(partitions[i].output, err);
        else
            output_abort(partitions[i].output);
        if (status != WEFT_OK && partitions[i].folder.length)
            rmdir(buffer_string(&partitions[i].folder)); /* Only if it is empty. */
        buffer_free(&partitions[i].folder);
    }
    return status;
}
