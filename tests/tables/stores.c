#include "tables/stores.h"

#include "db/save.h"

struct store *finish_store(struct model *model, struct store *store) {
    model_end_file(model);
    assert_int_equal(model_finish(model, NULL), WEFT_OK);
    model_destroy(model);
    return store;
}

const char *save_store(struct store *store, const char *name) {
    const char *path = test_path(name);
    assert_int_equal(db_save(store, STORE_SPENT, path, TEXT(""), NULL), WEFT_OK);
    store_destroy(store);
    return path;
}

const char *convert(const char *arguments) {
    static int count;
    const char *path = test_path(test_format("converted-%d.weftdb", count++));
    const struct test_result result = test_shell("weft convert %s -o %s", arguments, path);
    if (result.status != 0)
        fail_msg("%s", result.err);
    return path;
}
