/* Sessions that a program runs itself: outputs, filters, observers, and threads that race with them. */
#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <weft/trace.h>

#include "sdk/sessions.h"

#define NAMES "select group_concat(name, ' ') from (select name from slice order by ts, id)"

static void each_output_with_each_policy(void **state) {
    (void)state;
    for (uint32_t policy = WEFT_POLICY_STREAM; policy <= WEFT_POLICY_FILL; policy++) {
        const char *by_path = test_path("path.weft"), *by_fd = test_path("fd.weft");
        const int fd = open(by_fd, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
        weft_session *memory = START(.policy = policy), *file = START(.policy = policy, .path = by_path);
        weft_session *descriptor = START(.policy = policy, .output = WEFT_OUTPUT_FD, .fd = fd);
        {
            WEFT_SCOPE("test", "scope");
            WEFT_INSTANT("test", "instant");
        }
        assert_null(weft_session_data(memory, NULL));
        weft_session_destroy(file);
        weft_session_destroy(descriptor);
        assert_int_equal(close(fd), 0);
        assert_query(finish(memory), NAMES, "scope instant");
        assert_query(by_path, NAMES, "scope instant");
        assert_query(by_fd, NAMES, "scope instant");
    }
    assert_false(weft_tracing_enabled());
}

static void ring_keeps_the_newest_and_fill_the_oldest(void **state) {
    (void)state;
    weft_session *ring = START(.policy = WEFT_POLICY_RING), *fill = START(.policy = WEFT_POLICY_FILL);
    for (int i = 0; i < 50000; i++)
        WEFT_COUNTER("test", "n", i);
    const char *kept =
        "select min(value) = 0, max(value) = 49999, count(*) = max(value) - min(value) + 1, count(*) + "
        "(select sum(value) from stats where name like '%_events' or name like 'dropped%') from counter";
    assert_query(finish(ring), kept, "0,1,1,50000");
    assert_query(finish(fill), kept, "1,0,1,50000");
}

static void eight_sessions_have_their_own_filters(void **state) {
    (void)state;
    weft_session *sessions[8], *ninth = NULL;
    weft_error err;
    for (int i = 0; i < 8; i++)
        sessions[i] = START(.categories = test_format("all,only%d", i));
    assert_int_equal(weft_session_start(NULL, &ninth, &err), WEFT_ERR_LIMIT);
    assert_contains(err.cause, "8 sessions");
    for (int i = 0; i < 8; i++) {
        WEFT_SCOPE("all", "all");
        WEFT_SCOPE_DYNAMIC(test_format("only%d", i), test_format("name%d", i));
    }
    for (int i = 0; i < 8; i++)
        assert_query(finish(sessions[i]),
                     "select name, count(*), max(depth), min(dur) >= 0 from slice group by 1",
                     test_format("all,8,0,1\nname%d,1,1,1", i));
}

static void filters_choose_as_documented(void **state) {
    (void)state;
    static const struct {
        const char *filter, *category;
        bool wanted;
    } cases[] = {
        {"", "net", true},
        {"net", "network", false},
        {"net.*,-net.verbose", "net.http", true},
        {"net.*,-net.verbose", "net.verbose", false},
        {"net.*,-net.verbose", "disk", false},
        {"-net", "disk", true},
        {" -* , net ", "net", true},
        {"-net.*,net.http.*", "net.http.get", true},
        {"n?t,-n?t", "net", false},
        {"debug", "net,debug", true},
        {"-net,-debug", "net,debug", false},
        {"", "gc#slow", false},
        {"*", "gc#debug", false},
        {"", "gc#audit", true},
        {"gc", "gc#slow", true},
        {"#slow", "gc#audit#slow", true},
        {"*,-#audit", "gc#audit", false},
        {"", "noisy.thing", false},
        {"#debug", "noisy.thing", true},
    };
    assert_int_equal(weft_category_tag("noisy.*", "debug"), WEFT_OK);
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        weft_session *session = START(.categories = cases[i].filter);
        weft_site *site = weft_site_create(cases[i].category, "name", NULL, 0);
        if (weft_category_enabled(cases[i].category) != cases[i].wanted ||
            weft_site_enabled(site) != cases[i].wanted)
            fail_msg("'%s' with '%s'", cases[i].filter, cases[i].category);
        weft_session_destroy(session);
        assert_false(weft_site_enabled(site));
    }
}

static void wrong_options_are_refused(void **state) {
    (void)state;
    struct {
        weft_session_options known;
        uint64_t newer;
    } options = {{.size = sizeof options, .buffer_bytes = 65536}, 1};
    weft_session *session;
    weft_error err;
    assert_int_equal(weft_session_start(&options.known, &session, &err), WEFT_ERR_ARG);
    options.newer = 0;
    assert_int_equal(weft_session_start(&options.known, &session, &err), WEFT_OK);
    weft_session_destroy(session);
    const weft_session_options wrong[] = {{.size = 0},
                                          {.size = sizeof *wrong, .buffer_bytes = 100},
                                          {.size = sizeof *wrong, .policy = 9},
                                          {.size = sizeof *wrong, .sink = WEFT_SINK_CALLBACK},
                                          {.size = sizeof *wrong, .output = WEFT_OUTPUT_FD, .fd = -1}};
    for (size_t i = 0; i < sizeof wrong / sizeof wrong[0]; i++) {
        assert_int_equal(weft_session_start(&wrong[i], &session, &err), WEFT_ERR_ARG);
        assert_null(session);
    }
}

static void note_moment(weft_session *session, void *user) {
    (void)session;
    ++*(int *)user;
    WEFT_INSTANT("test", "told", WEFT_INT("moment", *(int *)user));
}

static void observers_are_told(void **state) {
    (void)state;
    int moments = 0;
    const weft_observer observer = {sizeof observer, note_moment, note_moment, note_moment, &moments};
    assert_int_equal(weft_observer_add(&observer), WEFT_OK);
    assert_query(finish(START(0)), "select group_concat(extract_arg(arg_set_id, 'moment')) from slice",
                 "\"2,3\"");
    weft_observer_remove(&observer);
    weft_session *session = START(0);
    assert_int_equal(moments, 3);
    assert_int_equal(weft_observer_add(&observer), WEFT_OK);
    assert_int_equal(moments, 5);
    weft_observer_remove(&observer);
    weft_session_destroy(session);
}

static void later_sessions_get_descriptors(void **state) {
    (void)state;
    const weft_track kept = weft_track_create(0, "kept", 0), erased = weft_track_create(0, "erased", 0);
    weft_track_erase(erased);
    weft_clock_sync(WEFT_CLOCK_USER, 0, 1000);
    weft_clock_sync(WEFT_CLOCK_USER, 10, 2000);
    weft_session *session = START(0);
    WEFT_INSTANT("test", "a", WEFT_ON(kept), WEFT_AT(WEFT_CLOCK_USER, 5));
    WEFT_INSTANT("test", "b", WEFT_ON(erased), WEFT_AT(WEFT_CLOCK_USER, 20));
    assert_query(finish(session), "select ts, t.name from slice join track t on t.id = track_id order by ts",
                 "1500,kept\n3000,");
    weft_track_erase(kept);
}

static void many_descriptors_overflow_into_the_stream(void **state) {
    (void)state;
    weft_track tracks[2000];
    for (size_t i = 0; i < 2000; i++)
        tracks[i] = weft_track_create(0, "request", i);
    weft_session *session = START(0);
    for (size_t i = 0; i < 2000; i++) {
        WEFT_INSTANT("test", "a", WEFT_ON(tracks[i]));
        weft_track_erase(tracks[i]);
    }
    assert_query(finish(session), "select count(*) from process_track where name = 'request'", "2000");
}

static void sessions_that_start_and_stop_inside_scopes(void **state) {
    (void)state;
    weft_session *first = START(0), *second = NULL;
    {
        WEFT_SCOPE("test", "spans");
        WEFT_BEGIN("test", "begun");
        assert_query(finish(first), "select name, dur from slice", "spans,-1\nbegun,-1");
        second = START(0);
        WEFT_END("test");
        WEFT_INSTANT("test", "inside");
    }
    WEFT_INSTANT("test", "after");
    const char *trace = finish(second);
    assert_query(trace, "select name, depth from slice", "inside,0\nafter,0");
    assert_query(trace, LOSSES, "");
}

static pthread_barrier_t barrier;

static void *write_and_idle(void *unused) {
    WEFT_INSTANT("test", "idle");
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    return unused;
}

static void *write_and_end(void *unused) {
    WEFT_INSTANT("test", "finished");
    return unused;
}

static void flush_and_stop_collect_from_every_thread(void **state) {
    (void)state;
    const char *path = test_path("flushed.weft");
    weft_session *session = START(.path = path);
    pthread_t idle, finished;
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_create(&idle, NULL, write_and_idle, NULL);
    pthread_barrier_wait(&barrier);
    assert_int_equal(weft_session_flush(session, NULL), WEFT_OK);
    assert_query(path, NAMES, "idle");
    pthread_create(&finished, NULL, write_and_end, NULL);
    pthread_join(finished, NULL);
    weft_session_destroy(session);
    assert_query(path, NAMES, "idle finished");
    pthread_barrier_wait(&barrier);
    pthread_join(idle, NULL);
}

static int stopping;
static uint64_t rounds;

static void *nest_for_ever(void *unused) {
    for (int64_t n = 0; !__atomic_load_n(&stopping, __ATOMIC_RELAXED); n++) {
        WEFT_SCOPE("test", "outer", WEFT_INT("n", n), WEFT_STR("text", "of some length"));
        WEFT_BEGIN("other", "inner");
        { WEFT_SCOPE_DYNAMIC("test", "innermost"); }
        WEFT_END("other");
        if (__atomic_fetch_add(&rounds, 1, __ATOMIC_RELAXED) % 64 == 0)
            sched_yield();
    }
    return unused;
}

static void await_rounds(uint64_t more) {
    const uint64_t until = __atomic_load_n(&rounds, __ATOMIC_RELAXED) + more;
    while (__atomic_load_n(&rounds, __ATOMIC_RELAXED) < until)
        usleep(100);
}

static void threads_race_with_starts_stops_and_snapshots(void **state) {
    (void)state;
    const char *faults = "select count(*) > 0, total(name = 'outer' and depth > 0), total(depth > 2), "
                         "(select total(value) from stats where severity != 'info') from slice";
    pthread_t threads[3];
    for (int i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, nest_for_ever, NULL);
    for (int round = 0; round < 12; round++) {
        weft_session *stream = START(.buffer_bytes = 128 << 10);
        await_rounds(300);
        weft_session *ring = START(.policy = WEFT_POLICY_RING, .buffer_bytes = 96 << 10);
        await_rounds(300);
        const char *streamed = test_write_text("streamed.weft", "");
        assert_int_equal(rename(finish(stream), streamed), 0);
        await_rounds(2000);
        assert_int_equal(weft_session_snapshot(ring, test_path("snapshot.weft")), WEFT_OK);
        const char *kept = finish(ring);
        if (round % 4 == 0) {
            assert_query(streamed, faults, "1,0.0,0.0,0.0");
            assert_query(test_path("snapshot.weft"), faults, "1,0.0,0.0,0.0");
            assert_query(kept, faults, "1,0.0,0.0,0.0");
        }
    }
    __atomic_store_n(&stopping, 1, __ATOMIC_RELAXED);
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
}

static void a_forked_child_writes_into_the_session(void **state) {
    (void)state;
    weft_session *session = START(0);
    const pid_t child = fork();
    if (child == 0) {
        WEFT_INSTANT("test", "child");
        _exit(weft_session_flush(session, NULL) + weft_session_stop(session, NULL));
    }
    int status = 1;
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
    WEFT_INSTANT("test", "parent");
    assert_query(finish(session), "select count(distinct pid) from thread_slice", "2");
}

static void a_snapshot_from_outside_passes_over_stopped_sessions(void **state) {
    (void)state;
    const char *path = test_path("outside.weft");
    weft_session *stopped = START(0);
    assert_int_equal(weft_session_stop(stopped, NULL), WEFT_OK);
    weft_session *running = START(.output = WEFT_OUTPUT_NONE);
    WEFT_INSTANT("test", "running");
    assert_int_equal(test_shell("weft snapshot %d -o %s", (int)getpid(), test_quote(path)).status, 0);
    assert_query(path, NAMES, "running");
    weft_session_destroy(stopped);
    weft_session_destroy(running);
}

static const char *snapshot_numbered(const char *prefix, int number) {
    return test_format("%s-%d-%d.weft", prefix, (int)getpid(), number);
}

static void await_file(const char *path) {
    for (int waited_ms = 0; access(path, F_OK) != 0; waited_ms++) {
        assert_true(waited_ms < 120000);
        usleep(1000);
    }
}

static void run_request(int id, unsigned microseconds) {
    WEFT_SCOPE("test", "request", WEFT_INT("id", id));
    for (int i = 0; i < 5000; i++) { /* Wraps the ring, so that the begin survives only by being carried. */
        WEFT_SCOPE("test", "step");
    }
    usleep(microseconds);
}

static void triggers_keep_only_the_newest_files(void **state) {
    (void)state;
    weft_session *session = START(.output = WEFT_OUTPUT_NONE);
    const weft_trigger_options trigger = {sizeof trigger, "request", test_path("slow"), 1000000, 1, 2, 0};
    assert_int_equal(weft_session_add_trigger(session, &trigger, NULL), WEFT_OK);
    for (int id = 1; id <= 4; id++) {
        run_request(id, 2000);
        await_file(snapshot_numbered(trigger.prefix, id));
    }
    weft_session_destroy(session);
    assert_string_equal(test_shell("ls %s* | wc -l", test_quote(trigger.prefix)).out, "2\n");
    assert_query(snapshot_numbered(trigger.prefix, 4),
                 "select extract_arg(arg_set_id, 'id'), dur > 1900000 from slice where name = 'request'",
                 "4,1");
}

static void triggers_are_limited_in_rate(void **state) {
    (void)state;
    weft_session *session = START(.policy = WEFT_POLICY_RING);
    const weft_trigger_options hourly = {
        sizeof hourly, "request", test_path("hourly"), 1000, 3600000000000, 0, 0};
    const weft_trigger_options never = {sizeof never, "*", test_path("never"), 3600000000000, 0, 0, 1};
    assert_int_equal(weft_session_add_trigger(session, &hourly, NULL), WEFT_OK);
    assert_int_equal(weft_session_add_trigger(session, &never, NULL), WEFT_OK);
    for (int id = 0; id < 3; id++)
        run_request(id, 100);
    assert_query(finish(session), "select value from stats where name = 'trigger_suppressed'", "2");
    assert_string_equal(test_shell("ls %s* %s*", test_quote(hourly.prefix), test_quote(never.prefix)).out,
                        test_format("%s\n", snapshot_numbered(hourly.prefix, 1)));
}

static void the_watchdog_sees_a_scope_that_does_not_end(void **state) {
    (void)state;
    weft_session *session = START(.output = WEFT_OUTPUT_NONE);
    const weft_trigger_options trigger = {sizeof trigger, "stuck", test_path("stuck"), 5000000, 0, 0, 1};
    assert_int_equal(weft_session_add_trigger(session, &trigger, NULL), WEFT_OK);
    WEFT_SCOPE_DYNAMIC("test", "stuck");
    await_file(snapshot_numbered(trigger.prefix, 1));
    assert_query(snapshot_numbered(trigger.prefix, 1), "select dur, end_ts - ts > 4900000 from slice",
                 "-1,1");
    weft_session_destroy(session);
}

static int count_descriptors(void) {
    DIR *folder = opendir("/proc/self/fd");
    int count = 0;
    while (folder && readdir(folder))
        count++;
    if (folder)
        closedir(folder);
    return count;
}

static long shared_kilobytes(void) {
    FILE *status = fopen("/proc/self/status", "re");
    long kilobytes = -1;
    for (char line[256]; status && fgets(line, sizeof line, status);) {
        if (strncmp(line, "RssShmem:", strlen("RssShmem:")) == 0)
            kilobytes = strtol(line + strlen("RssShmem:"), NULL, 10);
    }
    if (status)
        (void)fclose(status);
    return kilobytes;
}

static void *trace_once_and_idle(void *unused) {
    WEFT_INSTANT("test", "once");
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    return unused;
}

static void an_idle_thread_does_not_hold_a_destroyed_session(void **state) {
    (void)state;
    const int descriptors = count_descriptors();
    const long kilobytes = shared_kilobytes();
    weft_session *session = START(.output = WEFT_OUTPUT_NONE, .buffer_bytes = 16 << 20);
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, trace_once_and_idle, NULL), 0);
    pthread_barrier_wait(&barrier);
    weft_session_destroy(session);
    const int more_descriptors = count_descriptors() - descriptors;
    const long more_kilobytes = shared_kilobytes() - kilobytes;
    pthread_barrier_wait(&barrier);
    pthread_join(thread, NULL);
    pthread_barrier_destroy(&barrier);
    assert_true(more_descriptors <= 0);
    assert_true(kilobytes >= 0 && more_kilobytes < 4096);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_output_with_each_policy),
        cmocka_unit_test(ring_keeps_the_newest_and_fill_the_oldest),
        cmocka_unit_test(eight_sessions_have_their_own_filters),
        cmocka_unit_test(filters_choose_as_documented),
        cmocka_unit_test(wrong_options_are_refused),
        cmocka_unit_test(observers_are_told),
        cmocka_unit_test(later_sessions_get_descriptors),
        cmocka_unit_test(many_descriptors_overflow_into_the_stream),
        cmocka_unit_test(sessions_that_start_and_stop_inside_scopes),
        cmocka_unit_test(flush_and_stop_collect_from_every_thread),
        cmocka_unit_test(threads_race_with_starts_stops_and_snapshots),
        cmocka_unit_test(an_idle_thread_does_not_hold_a_destroyed_session),
        cmocka_unit_test(a_forked_child_writes_into_the_session),
        cmocka_unit_test(a_snapshot_from_outside_passes_over_stopped_sessions),
        cmocka_unit_test(triggers_keep_only_the_newest_files),
        cmocka_unit_test(triggers_are_limited_in_rate),
        cmocka_unit_test(the_watchdog_sees_a_scope_that_does_not_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
