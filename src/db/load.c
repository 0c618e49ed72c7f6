/* From the paths of traces to one store: a store file is mapped, the cache may have one, and otherwise the
 * traces are imported. */
#include "base/archive.h"
#include "base/folder.h"
#include "db/cache.h"
#include "db/container.h"
#include "db/db.h"
#include "import/import.h"
#include "model/profile/naming.h"
#include "store/file.h"
#include "transform/copy.h"

struct loader {
    const weft_db_opts *opts;
    struct store *store;
    struct model *model; /* NULL if the store is mapped. */
    const char *path;    /* Being read. */
    int64_t offset_ns;   /* That path's. */
    const char *trace;   /* The name of the trace being read, which may lie inside it. */
    uint64_t read_bytes;
    bool repeatable; /* Reading again would give the same: neither the disk nor memory failed. */
};

static void report_progress(void *context, uint64_t done_bytes, uint64_t total_bytes) {
    const struct loader *loader = context;
    loader->opts->progress(loader->opts->progress_context, loader->trace, done_bytes, total_bytes);
}

/* A store that is merged or shifted cannot be used as it lies: its rows go through the model again. */
static weft_status copy_store_file(struct loader *loader, struct input *input, weft_error *err) {
    struct store *source = store_create(loader->opts->max_store_bytes, NULL);
    weft_status status = source ? store_file_map(source, input, err) : error_nomem(err);
    if (status == WEFT_OK &&
        (status = copy_store(loader->model, source, NULL, loader->offset_ns, err)) != WEFT_OK)
        model_fail(loader->model, status, "a store was copied only in part");
    store_destroy(source);
    return status;
}

/* Without a model, the trace is a store that is mapped. */
static weft_status read_trace(void *context, struct input *input, weft_error *err) {
    struct loader *loader = context;
    loader->trace = input_name(input);
    if (loader->opts->progress)
        input_watch(input, report_progress, loader);
    const weft_status status = !loader->model ? store_file_map(loader->store, input, err)
                               : store_file_detect(input_peek(input, IMPORT_HEAD_BYTES))
                                   ? copy_store_file(loader, input, err)
                                   : import_trace(input, loader->model, loader->offset_ns, err);
    const weft_status ending = input_status(input, NULL);
    loader->repeatable &= ending == WEFT_OK || ending == WEFT_ERR_FORMAT;
    loader->read_bytes += (uint64_t)input_offset(input);
    return status;
}

static bool has_model(struct loader *loader) {
    if (!loader->model && (loader->model = model_create(loader->store)))
        profile_set_symbol_folder(loader->model, loader->opts->symbols_dir);
    return loader->model != NULL;
}

static weft_status read_file(struct loader *loader, struct input *input, bool alone, weft_error *err) {
    const struct text head = input_peek(input, IMPORT_HEAD_BYTES);
    if (alone && loader->offset_ns == 0 && !loader->opts->symbols_dir && store_file_detect(head))
        return read_trace(loader, input, err);
    if (!has_model(loader))
        return error_nomem(err);
    if (!archive_detect(head))
        return read_trace(loader, input, err);
    const weft_status status = container_read_archive(input, loader->model, read_trace, loader, err);
    loader->repeatable &= model_stat(loader->model, STAT_container_entry_unreadable) == 0;
    return status;
}

static weft_status read_path(struct loader *loader, bool alone, weft_error *err) {
    if (strcmp(loader->path, "-") != 0 && folder_exists(loader->path))
        return has_model(loader) ? container_read_folder(loader->path, loader->model, read_trace, loader, err)
                                 : error_nomem(err);
    struct input *input;
    weft_status status = input_open(loader->path, &input, err);
    if (status == WEFT_OK)
        status = read_file(loader, input, alone, err);
    input_close(input);
    return status;
}

static weft_status read_all(struct loader *loader, const char *const *paths, size_t count, weft_error *err) {
    const char *symbols_dir = loader->opts->symbols_dir;
    if (symbols_dir && !folder_exists(symbols_dir))
        return error_set(err, WEFT_ERR_IO, symbols_dir, -1, "there is no such folder of symbols");
    weft_status status = WEFT_OK;
    for (size_t i = 0; i < count && status == WEFT_OK; i++) {
        loader->path = paths[i];
        loader->offset_ns = loader->opts->offsets_ns ? loader->opts->offsets_ns[i] : 0;
        status = read_path(loader, count == 1, err);
    }
    if (status == WEFT_OK && loader->model)
        status = model_finish(loader->model, err);
    model_destroy(loader->model);
    loader->model = NULL;
    return status;
}

/* Which thread is whose twin is known only when all files have been read, so this takes a copy. */
static weft_status join_files(struct loader *loader, weft_error *err) {
    struct store *joined = store_create(loader->opts->max_store_bytes, NULL);
    const weft_status status =
        joined ? cut_store(joined, loader->store, &(struct cut){.same_run = true}, err) : error_nomem(err);
    store_destroy(loader->store);
    loader->store = joined;
    return status;
}

weft_status db_load_noting(const char *const *paths, size_t count, const weft_db_opts *opts,
                           struct store **out, weft_error *not_cached, weft_error *err) {
    struct cache_visit visit = {.paths = paths, .count = count, .opts = opts};
    struct loader loader = {.opts = opts, .store = cache_look_up(&visit), .repeatable = true};
    weft_status status = WEFT_OK;
    if (!loader.store) {
        loader.store = store_create(opts->max_store_bytes, NULL);
        status = loader.store ? read_all(&loader, paths, count, err) : error_nomem(err);
        if (loader.store && status == WEFT_OK && opts->flags & WEFT_DB_SAME_RUN &&
            store_rows(loader.store, TABLE_FILE) > 1)
            status = join_files(&loader, err);
        if (status == WEFT_OK && loader.repeatable)
            cache_keep(&visit, loader.read_bytes, &loader.store);
    }
    if (status != WEFT_OK) {
        error_locate(err, loader.path ? loader.path : paths[0], -1);
        store_destroy(loader.store);
        loader.store = NULL;
    }
    *not_cached = visit.problem;
    cache_leave(&visit);
    *out = loader.store;
    return status;
}

weft_status db_load(const char *const *paths, size_t count, const weft_db_opts *opts, struct store **out,
                    weft_error *err) {
    weft_error not_cached;
    return db_load_noting(paths, count, opts, out, &not_cached, err);
}
