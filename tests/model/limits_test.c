/* One track, thread or process too many is refused by name. The counts are set, since so many take gigabytes.
 */
#include "model/state.h"
#include "support/support.h"

static void add_one_of_each(struct model *model) {
    track_of_thread(model, thread_of_pair(model, process_of_pid(model, 7), 8));
}

static void one_too_many_is_refused(void **state) {
    (void)state;
    static const char *const names[] = {"more processes than", "more threads than", "more tracks than"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct store *store = store_create(0, NULL);
        struct model *model = model_create(store);
        model_begin_file(model, "crowd", "test", 0);
        size_t *const counts[] = {&model->processes.count, &model->threads.count, &model->tracks.count};
        const size_t count = *counts[i];
        *counts[i] = MAX_TRACKS;
        add_one_of_each(model);
        *counts[i] = count;
        weft_error err;
        assert_int_equal(model_finish(model, &err), WEFT_ERR_LIMIT);
        assert_string_equal(err.file, "crowd");
        assert_contains(err.cause, names[i]);
        model_destroy(model);
        store_destroy(store);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(one_too_many_is_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
