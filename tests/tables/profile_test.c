/* Samples and their stacks, from the model's calls to SQL, and through merges and cuts. */
#include "model/profile/profile.h"
#include "tables/stores.h"

static uint32_t string(struct model *model, const char *text) {
    return model_string(model, text_of(text));
}

/* A stack such as "main;serve", in the binary "app". */
static uint32_t stack(struct model *model, const char *names) {
    uint32_t callsite = NO_ROW;
    for (const char *name = names; *name; name += *name == ';') {
        const size_t length = strcspn(name, ";");
        const struct profile_frame frame = {.name = model_string(model, (struct text){name, length}),
                                            .mapping =
                                                profile_mapping(model, string(model, "app"), STRING_NONE),
                                            .rel_pc = CELL_NULL};
        callsite = profile_callsite(model, callsite, profile_frame(model, &frame));
        name += length;
    }
    return callsite;
}

static void add(struct model *model, const char *kind, uint32_t utid, int64_t ts, int64_t weight,
                const char *names) {
    const uint32_t type = profile_sample_type(model, string(model, kind), string(model, "nanoseconds"));
    profile_add_sample(
        model, &(struct profile_sample){ts, weight, type, stack(model, names), utid, NO_ROW, ARGS_NONE});
}

static void add_slice(struct model *model, uint32_t utid, int64_t ts, int64_t dur, const char *name) {
    slice_complete(model, track_of_thread(model, utid), ts, dur,
                   (struct details){.label = model_label(model, STRING_NONE, string(model, name))});
}

static struct store *profile(void) {
    struct store *store = store_create(0, NULL);
    struct model *model = model_create(store);
    model_begin_file(model, "profile", "test", 0);
    const uint32_t upid = process_of_pid(model, 7);
    const uint32_t busy = thread_of_pair(model, upid, 7), other = thread_of_pair(model, upid, 8);
    add_slice(model, busy, 100, 100, "outer");
    add_slice(model, busy, 120, 30, "inner");
    add_slice(model, busy, 160, 0, "instant");
    add_slice(model, busy, 300, -1, "unfinished");
    add(model, "cpu", busy, 400, 1, "main");
    add(model, "cpu", busy, 99, 2, "main");
    add(model, "cpu", busy, 120, 4, "main;f;g;f");
    add(model, "cpu", busy, 150, 8, "main;f;g");
    add(model, "cpu", busy, 160, 16, "main;f");
    add(model, "cpu", busy, 200, 32, "");
    add(model, "cpu", other, 130, 64, "main;g");
    add(model, "wait", other, 140, 100, "main;read");
    add(model, "cpu", NO_ROW, CELL_NULL, 128, "main");
    return finish_store(model, store);
}

static void a_sample_knows_its_slice(void **state) {
    assert_query(
        *state,
        "select weight, s.name from sample left join slice s on s.id = sample.slice_id order by weight",
        "1,unfinished\n2,\n4,inner\n8,outer\n16,outer\n32,\n64,\n100,\n128,");
}

static void samples_may_lack_a_time(void **state) {
    assert_query(*state, "select weight, utid from sample where ts is null", "128,");
    assert_query(*state, "select min(ts), max(ts), count(ts) from sample", "99,400,8");
    assert_query(*state, "select sum(weight) from sample where ts < 121", "6");
    assert_query(*state, "select weight from sample order by ts limit 3", "128\n2\n4");
}

static void equal_stacks_are_stored_once(void **state) {
    const char *twice = test_format("%s %s", (const char *)*state, (const char *)*state);
    const char *sql = "select (select count(*) from sample), count(*), max(depth), "
                      "(select count(*) from stack_profile_frame) from stack_profile_callsite";
    assert_query(*state, sql, "9,6,3,4");
    assert_query(convert(twice), sql, "18,6,3,4");
}

static void stacks_as_text(void **state) {
    assert_query(*state,
                 "select callsite_stack(callsite_id) from sample where weight in (2, 4, 32) order by weight",
                 "main\nmain;f;g;f\n");
    assert_query(*state,
                 "select coalesce(callsite_stack(-1), callsite_stack(99), callsite_stack('0'), 'none')",
                 "none");
}

static void functions_count_recursion_once(void **state) {
    assert_query(
        *state, "select * from function_summary order by kind, name",
        "cpu,[no stack],,32,32,nanoseconds\ncpu,f,app,20,28,nanoseconds\ncpu,g,app,72,76,nanoseconds\n"
        "cpu,main,app,131,223,nanoseconds\nwait,main,app,0,100,nanoseconds\nwait,read,app,100,100,"
        "nanoseconds");
}

static void perfettos_views_have_the_running_threads(void **state) {
    assert_query(*state, "select cpu_mode, count(*), min(ts) from perf_sample group by 1",
                 "unknown,1,200\nuser,6,99");
    assert_query(*state,
                 "select count(*) from cpu_profile_stack_sample join thread using (utid) where tid = 8", "1");
}

static void heap_rows_sum_to_what_is_live(void **state) {
    (void)state;
    struct store *store = store_create(0, NULL);
    struct model *model = model_create(store);
    model_begin_file(model, "heap", "test", 0);
    const uint32_t utid = thread_of_pair(model, process_of_pid(model, 7), 7);
    add(model, "alloc", utid, 10, 100, "main;leak");
    add(model, "live", utid, 10, 100, "main;leak");
    add(model, "alloc", utid, 20, 30, "main;some");
    add(model, "alloc", utid, 30, 40, "main;some");
    add(model, "live", utid, 30, 40, "main;some");
    add(model, "peak", utid, 30, 40, "main;some");
    assert_query(save_store(finish_store(model, store), "heap.weftdb"),
                 "select callsite_stack(callsite_id), sum(size), sum(count), sum(max(size, 0)), pid "
                 "from heap_profile_allocation join process using (upid) group by 1",
                 "main;leak,100,1,100,7\nmain;some,40,1,70,7");
}

static void a_cut_keeps_the_samples_of_its_window(void **state) {
    const char *sql = "select ts, weight from sample order by ts, weight";
    const char *whole = convert(test_format("%s --start 51ns --end 71ns", (const char *)*state));
    assert_query(whole, sql, "140,100\n150,8\n160,16");
    assert_query(whole, "select name from stack_profile_frame order by 1", "f\ng\nmain\nread");
    assert_query(convert(test_format("%s --start 51ns --end 71ns --clip", (const char *)*state)), sql,
                 "150,8\n150,20\n160,16");
    assert_query(convert(test_format("%s --thread 8", (const char *)*state)), sql, "130,64\n140,100");
}

static int save_profile(void **state) {
    *state = (void *)save_store(profile(), "profile.weftdb");
    return 0;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sample_knows_its_slice),
        cmocka_unit_test(samples_may_lack_a_time),
        cmocka_unit_test(equal_stacks_are_stored_once),
        cmocka_unit_test(stacks_as_text),
        cmocka_unit_test(functions_count_recursion_once),
        cmocka_unit_test(perfettos_views_have_the_running_threads),
        cmocka_unit_test(heap_rows_sum_to_what_is_live),
        cmocka_unit_test(a_cut_keeps_the_samples_of_its_window),
    };
    return cmocka_run_group_tests(tests, save_profile, NULL);
}
