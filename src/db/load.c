/* From the paths of traces to one store: a store file is mapped, the cache may have one, and otherwise the
 * traces are imported. */
#include "db/cache.h"
#include "db/db.h"
#include "import/import.h"
#include "store/file.h"
#include "transform/copy.h"

struct loader {
    const weft_db_opts *opts;
    struct store *store;
    struct model *model; /* NULL if the store is mapped. */
    const char *path;    /* Being read. */
    uint64_t read_bytes;
    bool repeatable; /* Reading again would give the same: neither the disk nor memory failed. */
};

static void report_progress(void *context, uint64_t done_bytes, uint64_t total_bytes) {
    const struct loader *loader = context;
    loader->opts->progress(loader->opts->progress_context, loader->path, done_bytes, total_bytes);
}

/* A store that is merged or shifted cannot be used as it lies: its rows go through the model again. */
static weft_status copy_store_file(struct loader *loader, struct input *input, int64_t offset_ns,
                                   weft_error *err) {
    struct store *source = store_create(loader->opts->max_store_bytes, NULL);
    weft_status status = source ? store_file_map(source, input, err) : error_nomem(err);
    if (status == WEFT_OK)
        status = copy_store(loader->model, source, NULL, offset_ns, err);
    store_destroy(source);
    return status;
}

static weft_status read_input(struct loader *loader, struct input *input, int64_t offset_ns, bool alone,
                              weft_error *err) {
    const bool is_store = store_file_detect(input_peek(input, IMPORT_HEAD_BYTES));
    if (is_store && alone && offset_ns == 0)
        return store_file_map(loader->store, input, err);
    if (!loader->model && !(loader->model = model_create(loader->store)))
        return error_nomem(err);
    return is_store ? copy_store_file(loader, input, offset_ns, err)
                    : import_trace(input, loader->model, offset_ns, err);
}

static weft_status read_all(struct loader *loader, const char *const *paths, size_t count, weft_error *err) {
    const weft_db_opts *opts = loader->opts;
    weft_status status = WEFT_OK;
    for (size_t i = 0; i < count && status == WEFT_OK; i++) {
        struct input *input = NULL;
        loader->path = paths[i];
        status = input_open(paths[i], &input, err);
        if (status != WEFT_OK)
            break;
        if (opts->progress)
            input_watch(input, report_progress, loader);
        status = read_input(loader, input, opts->offsets_ns ? opts->offsets_ns[i] : 0, count == 1, err);
        const weft_status ending = input_status(input, NULL);
        loader->repeatable &= ending == WEFT_OK || ending == WEFT_ERR_FORMAT;
        loader->read_bytes += (uint64_t)input_offset(input);
        input_close(input);
    }
    if (status == WEFT_OK && loader->model)
        status = model_finish(loader->model, err);
    model_destroy(loader->model);
    loader->model = NULL;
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
