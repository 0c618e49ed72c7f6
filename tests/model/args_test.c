/* Equal sets of arguments share an id, and unequal ones never do, however many there are. */
#include "model/model.h"
#include "support/support.h"

#define FEW 3000    /* The table grows for these. */
#define MANY 600000 /* More than it can hold. */

static uint32_t set_of(struct model *model, int64_t number) {
    const struct arg arg = {model_arg_key(model, model_string(model, TEXT("args.n"))), ARG_INT, number};
    return model_arg_set(model, &arg, 1);
}

static void sets_keep_their_values(void **state) {
    (void)state;
    static uint32_t again[MANY];
    struct store *store = store_create(0, NULL);
    struct model *model = model_create(store);
    model_begin_file(model, "events", "test", 0);
    for (int round = 0; round < 2; round++)
        for (int64_t n = 0; n < FEW; n++)
            assert_int_equal(set_of(model, n), n + 1);
    for (int64_t n = FEW; n < MANY; n++) {
        assert_int_equal(set_of(model, n), n + 1);
        assert_int_equal(set_of(model, n), n + 1);
    }
    for (int64_t n = MANY - 1; n >= 0; n--)
        again[n] = set_of(model, n);
    model_end_file(model);
    assert_int_equal(model_finish(model, NULL), WEFT_OK);
    for (int64_t n = 0; n < MANY; n++)
        assert_int_equal(args_get(store, store_set_args(store, again[n]).first).bits, n);
    model_destroy(model);
    store_destroy(store);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(sets_keep_their_values)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
