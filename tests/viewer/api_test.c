/* Every request when memory runs out, and when its client has left. */
#include "db/db.h"
#include "server/routes.h"
#include "support/support.h"

static const char trace[] =
    "[{\"ph\":\"X\",\"name\":\"outer\",\"ts\":0,\"dur\":9,\"pid\":1,\"tid\":1,\"args\":{\"path\":\"a\"}},"
    "{\"ph\":\"X\",\"name\":\"inner\",\"ts\":1,\"dur\":2,\"pid\":1,\"tid\":1},"
    "{\"ph\":\"C\",\"name\":\"heap\",\"ts\":2,\"pid\":1,\"args\":{\"bytes\":5}}]";

static bool is_set(void *flag) {
    return *(bool *)flag;
}

static int open_store(void **state) {
    const weft_db_opts opts = {.size = sizeof opts};
    const char *path = test_write_text("trace.json", trace);
    struct store *store;
    const weft_status status = db_load(&path, 1, &opts, &store, NULL);
    *state = store;
    return status != WEFT_OK;
}

static int close_store(void **state) {
    store_destroy(*state);
    return 0;
}

static weft_status ask(struct store *store, const char *route, const char *body, bool abandoned,
                       struct buffer *out) {
    const struct api_request request = {.store = store,
                                        .parameters = {{"begin", "0"},
                                                       {"end", "9000"},
                                                       {"cells", "100"},
                                                       {"slice", "0"},
                                                       {"text", "a"},
                                                       {"ts", "0"},
                                                       {"id", "-1"},
                                                       {"direction", "1"},
                                                       {"of", "slice"},
                                                       {"view", "focus"},
                                                       {"search", "a"}},
                                        .parameter_count = 11,
                                        .body = text_of(body),
                                        .abandoned = is_set,
                                        .context = &abandoned};
    weft_error err;
    return api_answer(api_find(route), &request, out, &err);
}

static void check_faults(struct store *store, const char *route, const char *body) {
    struct buffer expected = {0};
    assert_int_equal(ask(store, route, body, false, &expected), WEFT_OK);
    bool reached = true;
    for (size_t nth = 1; reached; nth++) {
        struct buffer out = {0};
        mem_fail_at(nth, false);
        const weft_status status = ask(store, route, body, false, &out);
        reached = mem_fault_reached();
        mem_fail_at(0, false);
        if (status == WEFT_OK ? !text_equal(buffer_text(&out), buffer_text(&expected))
                              : status != WEFT_ERR_NOMEM)
            fail_msg("%s with allocation %zu failing: status %d", route, nth, status);
        buffer_free(&out);
    }
    buffer_free(&expected);
}

static void an_answer_is_right_or_says_that_memory_ran_out(void **state) {
    static const char *const requests[][2] = {{"trace", ""},
                                              {"items", "0:0:0:2,0:1:0:2,1:0:0:1,1:1:0:1"},
                                              {"search", ""},
                                              {"peers", ""},
                                              {"names", "0,1"},
                                              {"stacks", "0,1"},
                                              {"why", ""},
                                              {"tail", ""},
                                              {"profile", "0,1"},
                                              {"report", ""},
                                              {"sql", "select name, dur from slice"},
                                              {"csv", "select name, dur from slice"}};
    for (size_t i = 0; i < COUNT_OF(requests); i++)
        check_faults(*state, requests[i][0], requests[i][1]);
}

static void scans_are_not_made_for_a_client_that_left(void **state) {
    static const char *const routes[] = {"search", "peers", "names", "stacks", "profile", "report"};
    for (size_t i = 0; i < COUNT_OF(routes); i++) {
        struct buffer out = {0};
        assert_int_equal(ask(*state, routes[i], "0", true, &out), WEFT_ERR_CANCELLED);
        buffer_free(&out);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_answer_is_right_or_says_that_memory_ran_out),
        cmocka_unit_test(scans_are_not_made_for_a_client_that_left),
    };
    return cmocka_run_group_tests(tests, open_store, close_store);
}
