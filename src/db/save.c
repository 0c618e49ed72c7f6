/* The one list of all builders of derived tables. */
#include "db/save.h"

#include "analysis/lod/lod.h"
#include "analysis/why/why.h"
#include "store/index.h"

static table_builder *const builders[] = {index_build_all, lod_index, why_index_slowest};

weft_status db_derive_all(struct store *store, weft_error *err) {
    weft_status status = WEFT_OK;
    for (size_t i = 0; i < COUNT_OF(builders) && status == WEFT_OK; i++)
        status = builders[i](store, err);
    return status;
}

weft_status db_save(struct store *store, enum store_fate fate, const char *path, struct text note,
                    weft_error *err) {
    struct output *output = NULL;
    weft_status status = output_open(path, &output, err);
    if (status == WEFT_OK)
        status = db_derive_all(store, err);
    if (status == WEFT_OK)
        status = store_file_write(store, fate, note, output, err);
    if (status == WEFT_OK)
        return output_commit(output, err);
    output_abort(output);
    return status;
}
