/* Two processes that miss at once both import, and both publish the same entry: neither waits for the other,
 * which might be stopped. */
#include "db/cache.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "db/save.h"
#include "store/file.h"

/* A file this many times below the threshold may still exceed it once decompressed. */
#define COMPRESSION_ALLOWANCE 50

static struct store *map_entry(const char *path, size_t memory_bytes) {
    struct input *input = NULL;
    struct store *store = store_create(memory_bytes, NULL);
    if (!store || input_open(path, &input, NULL) != WEFT_OK ||
        store_file_map(store, input, NULL) != WEFT_OK) {
        store_destroy(store);
        store = NULL;
    }
    input_close(input);
    return store;
}

static struct store *use_entry(const struct cache_visit *visit) {
    char path[CACHE_PATH_BYTES];
    cache_entry_path(&visit->folder, visit->key.name, path);
    struct store *store = map_entry(path, visit->opts->max_store_bytes);
    if (store) {
        store_file_remove_if_damaged(store);
        (void)utimensat(AT_FDCWD, path, NULL, 0);
    }
    return store;
}

struct store *cache_look_up(struct cache_visit *visit) {
    if (visit->opts->flags & WEFT_DB_NO_CACHE || visit->opts->symbols_dir)
        return NULL;
    weft_error problem;
    const weft_status found = cache_folder_find(&visit->folder, &problem);
    visit->source_bytes = cache_key_source_bytes(visit->paths, visit->count);
    if (found == WEFT_ERR_ARG || (found != WEFT_OK && visit->source_bytes > visit->folder.threshold_bytes))
        visit->problem = problem;
    visit->eligible = found == WEFT_OK &&
                      visit->source_bytes > visit->folder.threshold_bytes / COMPRESSION_ALLOWANCE &&
                      cache_key_make(&visit->key, visit->paths, visit->count, visit->opts);
    return visit->eligible ? use_entry(visit) : NULL;
}

static bool sources_are_unchanged(const struct cache_visit *visit) {
    struct cache_key key = {0};
    const bool same = cache_key_make(&key, visit->paths, visit->count, visit->opts) &&
                      strcmp(key.name, visit->key.name) == 0;
    cache_key_free(&key);
    return same;
}

static weft_status save_entry(const struct cache_visit *visit, struct store *store, weft_error *err) {
    const struct cache_folder *folder = &visit->folder;
    char path[CACHE_PATH_BYTES];
    /* A store that cannot fit is not worth deriving anything for. */
    weft_status status = cache_folder_make_room(folder, visit->key.name, store_file_bytes(store), err);
    if (status == WEFT_OK)
        status = db_derive_all(store, err);
    if (status == WEFT_OK)
        status = cache_folder_make_room(folder, visit->key.name, store_file_bytes(store), err);
    if (status == WEFT_OK)
        status = db_save(store, STORE_KEPT, cache_entry_path(folder, visit->key.name, path),
                         buffer_text(&visit->key.sources), err);
    /* Other processes may have added entries meanwhile. */
    if (status == WEFT_OK)
        (void)cache_folder_make_room(folder, visit->key.name, store_file_bytes(store), NULL);
    return status;
}

void cache_keep(struct cache_visit *visit, uint64_t read_bytes, struct store **store) {
    if (!visit->eligible || MAX(read_bytes, visit->source_bytes) <= visit->folder.threshold_bytes ||
        !sources_are_unchanged(visit) || save_entry(visit, *store, &visit->problem) != WEFT_OK)
        return;
    struct store *mapped = use_entry(visit);
    if (mapped) {
        store_destroy(*store);
        *store = mapped;
    }
}

void cache_leave(struct cache_visit *visit) {
    cache_key_free(&visit->key);
}

void cache_describe_entry(const struct cache_folder *folder, const char *name, struct buffer *out) {
    char path[CACHE_PATH_BYTES];
    struct store *store = map_entry(cache_entry_path(folder, name, path), 0);
    buffer_add_printable(out, store ? store_file_note(store) : TEXT("(damaged, or from another version)"));
    store_destroy(store);
}
