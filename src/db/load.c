/* From the paths of traces to one store. */
#include "db/db.h"
#include "import/import.h"

struct watched_file {
    const weft_db_opts *opts;
    const char *path;
};

static void report_progress(void *context, uint64_t done_bytes, uint64_t total_bytes) {
    const struct watched_file *file = context;
    file->opts->progress(file->opts->progress_context, file->path, done_bytes, total_bytes);
}

static weft_status import_file(struct model *model, const char *path, int64_t offset_ns,
                               const weft_db_opts *opts, weft_error *err) {
    struct watched_file file = {opts, path};
    struct input *input = NULL;
    weft_status status = input_open(path, &input, err);
    if (status != WEFT_OK)
        return status;
    if (opts->progress)
        input_watch(input, report_progress, &file);
    status = import_trace(input, model, offset_ns, err);
    input_close(input);
    return status;
}

weft_status db_import(const char *const *paths, size_t count, const weft_db_opts *opts, struct store **out,
                      weft_error *err) {
    struct store *store = store_create(opts->max_store_bytes, NULL);
    struct model *model = store ? model_create(store) : NULL;
    weft_status status = model ? WEFT_OK : error_nomem(err);
    for (size_t i = 0; i < count && status == WEFT_OK; i++)
        status = import_file(model, paths[i], opts->offsets_ns ? opts->offsets_ns[i] : 0, opts, err);
    if (status == WEFT_OK)
        status = model_finish(model, err);
    model_destroy(model);
    if (status != WEFT_OK) {
        store_destroy(store);
        store = NULL;
    }
    *out = store;
    return status;
}

weft_status db_load(const char *const *paths, size_t count, const weft_db_opts *opts, struct store **out,
                    weft_error *err) {
    return db_import(paths, count, opts, out, err);
}
