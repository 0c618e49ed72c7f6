/* Sinks: each event is forwarded as it happens, and a sink that fails leaves the ring alone. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>
#include <weft/trace.h>

#include "sdk/sessions.h"

static void every_kind(void) {
    static int calls;
    WEFT_THREAD_NAME("sinking");
    WEFT_PROCESS_NAME(test_format("renamed %d", ++calls));
    {
        WEFT_SCOPE("app", "outer|one", WEFT_INT("n", -5),
                   WEFT_DICT("box", WEFT_ARRAY("sides", WEFT_STR(NULL, "top"))));
        WEFT_FLOW_BEGIN("app", "flow", 3);
        WEFT_INSTANT("app", "instant", WEFT_DOUBLE("real", 0.5), WEFT_BOOL("flag", 1));
    }
    WEFT_BEGIN("app", "middle");
    WEFT_FLOW_STEP("app", "flow", 3);
    WEFT_END("app");
    WEFT_BEGIN("app", "last");
    WEFT_FLOW_END("app", "flow", 3);
    WEFT_END("app");
    WEFT_END("app"); /* A stray one. */
    WEFT_ASYNC_BEGIN("app", "async", 9);
    WEFT_ASYNC_INSTANT("app", "progress", 9);
    WEFT_ASYNC_END("app", "async", 9);
    WEFT_COUNTER("app", "level", 2.6);
    WEFT_COMPLETE("app", "complete", 1000, 234);
    WEFT_METADATA(WEFT_STR("version", "7"));
}

static bool add_to_log(const weft_event *event, void *user) {
    char *log = user;
    const size_t length = strlen(log);
    snprintf(log + length, 1000 - length, "%u:%s ", event->kind, event->name ? event->name : "");
    if (event->kind == WEFT_KIND_COMPLETE)
        assert_true(event->time_ns == 1000 && event->duration_ns == 234 && event->tid == gettid() &&
                    event->line > 0);
    if (event->kind == WEFT_KIND_INSTANT)
        assert_true(event->args[0].value.d == 0.5 && event->args[2].type == WEFT_ARG_LAST);
    return true;
}

static void a_callback_gets_each_event(void **state) {
    (void)state;
    char log[1000] = "";
    weft_session *session = START(.sink = WEFT_SINK_CALLBACK, .sink_callback = add_to_log, .sink_user = log);
    every_kind();
    assert_string_equal(log, "0:outer|one 8:flow 2:instant 1: 0:middle 9:flow 1: 0:last 10:flow 1: 5:async "
                             "6:progress 7:async 4:level 3:complete 11: ");
    assert_query(finish(session), "select count(*) from slice", "7");
}

static void markers_are_in_atrace_syntax(void **state) {
    (void)state;
    const char *path = test_path("marker");
    weft_session *session = START(.sink = WEFT_SINK_TRACE_MARKER, .sink_path = path);
    every_kind();
    assert_string_equal(
        test_shell("sed 's/|%d/|P/' %s | tr '\\n' ' '", (int)getpid(), test_quote(path)).out,
        "B|P|outer one B|P|instant E|P E|P B|P|middle E|P B|P|last E|P S|P|async|9 F|P|async|9 "
        "C|P|level|3 ");
    weft_session_destroy(session);
}

static void the_fxt_stream_says_what_the_ring_does(void **state) {
    (void)state;
    const char *path = test_path("live.fxt");
    const char *queries[] = {
        "select category, name, depth, dur > 0 from slice where category = 'app' order by ts",
        "select dur from slice where name = 'complete'",
        ("select extract_arg(arg_set_id, 'n'), extract_arg(arg_set_id, 'box.sides[0]'), "
         "extract_arg(arg_set_id, "
         "'real'), extract_arg(arg_set_id, 'flag') from slice where category = 'app' order by ts"),
        ("select o.name, i.name from flow join slice o on o.id = slice_out join slice i on i.id = slice_in "
         "order by 1"),
        "select value from counter",
        "select distinct thread_name, process_name, pid, tid from thread_slice"};
    weft_session *session = START(.sink = WEFT_SINK_FXT, .sink_path = path);
    every_kind();
    assert_query(path, "select extract_arg(arg_set_id, 'version') from slice where name = 'metadata'", "7");
    const char *recording = finish(session);
    for (size_t i = 0; i < sizeof queries / sizeof queries[0]; i++) {
        assert_string_not_equal(test_query(recording, queries[i]), "");
        assert_query(path, queries[i], test_query(recording, queries[i]));
    }
    assert_query(path, LOSSES, "");
}

static void *emit_many_names(void *unused) {
    for (int i = 0; i < 1500; i++) {
        char name[32];
        snprintf(name, sizeof name, "name %d", i);
        WEFT_INSTANT_DYNAMIC("app", name, WEFT_INT("i", i));
    }
    return unused;
}

static void threads_share_the_fxt_tables(void **state) {
    (void)state;
    const char *path = test_path("threads.fxt");
    weft_session *session = START(.output = WEFT_OUTPUT_NONE, .sink = WEFT_SINK_FXT, .sink_path = path);
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, emit_many_names, NULL);
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    weft_session_destroy(session);
    assert_query(
        path,
        "select count(*) from slice where name = 'name ' || extract_arg(arg_set_id, 'i') group by track_id",
        "1500\n1500");
}

static void a_failing_sink_does_not_stop_the_ring(void **state) {
    (void)state;
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    weft_session *session = START(.sink = WEFT_SINK_FXT, .sink_fd = ends[1]);
    WEFT_INSTANT("app", "forwarded");
    close(ends[0]);
    WEFT_INSTANT("app", "broken");
    WEFT_INSTANT("app", "off");
    assert_query(finish(session),
                 "select count(*), (select value from stats where name = 'sink_missed_events') from slice",
                 "3,2");
    assert_int_equal(close(ends[1]), 0);
}

static void ignore_signal(int number) {
    (void)number;
}

static void a_stalled_reader_is_given_up_under_a_timer(void **state) {
    (void)state;
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    weft_session *session = START(.sink = WEFT_SINK_FXT, .sink_fd = ends[1]);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = ignore_signal, .sa_flags = SA_RESTART}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 10000}, {0, 10000}}, NULL);
    for (int i = 0; i < 100000; i++)
        WEFT_INSTANT("app", "unread");
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 0}, {0, 0}}, NULL);
    assert_query(
        finish(session),
        "select count(*), (select value > 0 from stats where name = 'sink_missed_events') from slice",
        "100000,1");
    close(ends[0]);
    close(ends[1]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_callback_gets_each_event),
        cmocka_unit_test(markers_are_in_atrace_syntax),
        cmocka_unit_test(the_fxt_stream_says_what_the_ring_does),
        cmocka_unit_test(threads_share_the_fxt_tables),
        cmocka_unit_test(a_failing_sink_does_not_stop_the_ring),
        cmocka_unit_test(a_stalled_reader_is_given_up_under_a_timer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
