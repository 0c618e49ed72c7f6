/* The ftrace reader and the scheduler model, against a simulated machine that knows the right answers. */
#include "support/support.h"

#include "base/hash.h"
#include "base/parallel.h"
#include "import/ftrace/pieces.h"

#define CPUS 3
#define THREADS 7
#define FIRST_TID 100

enum activity {
    RUNNING,
    RUNNABLE,
    ASLEEP,
    ACTIVITIES
};

struct machine {
    struct buffer text;
    uint64_t seed;
    int64_t now_us;
    int running[CPUS]; /* An index into `threads`, or -1. */
    struct {
        enum activity activity;
        int64_t since_us; /* 0 until an event mentions it. */
        int64_t total_us[ACTIVITIES];
    } threads[THREADS];
};

static int tid_of(int thread) {
    return thread < 0 ? 0 : FIRST_TID + thread;
}

static void change(struct machine *machine, int thread, enum activity activity) {
    if (thread < 0)
        return;
    if (machine->threads[thread].since_us)
        machine->threads[thread].total_us[machine->threads[thread].activity] +=
            machine->now_us - machine->threads[thread].since_us;
    machine->threads[thread].activity = activity;
    machine->threads[thread].since_us = machine->now_us;
}

static void step(struct machine *machine) {
    const int cpu = (int)random_below(&machine->seed, CPUS),
              other = (int)random_below(&machine->seed, THREADS);
    const int current = machine->running[cpu];
    const enum activity other_activity = machine->threads[other].activity;
    machine->now_us += (int64_t)random_below(&machine->seed, 4); /* Often none, so that file order decides. */
    buffer_printf(&machine->text, "  t [%d]-%d [%03d] d..2. %d.%06d: ", current, tid_of(current), cpu,
                  (int)(machine->now_us / 1000000), (int)(machine->now_us % 1000000));
    if (other_activity == ASLEEP) {
        buffer_printf(&machine->text, "sched_waking: comm=t [%d] pid=%d prio=120\n", other, tid_of(other));
        change(machine, other, RUNNABLE);
        return;
    }
    const int next = other_activity == RUNNABLE ? other : -1;
    if (next == current || random_below(&machine->seed, 4) == 0) {
        buffer_printf(&machine->text, "tracing_mark_write: %c|100|name|1\n",
                      "BESFCx"[random_below(&machine->seed, 6)]);
        return;
    }
    const bool sleeps = current >= 0 && random_below(&machine->seed, 2);
    buffer_printf(
        &machine->text,
        "sched_switch: prev_comm=t [%d] prev_pid=%d prev_prio=120 prev_state=%s ==> next_comm=t [%d] "
        "next_pid=%d next_prio=120\n",
        current, tid_of(current), sleeps ? "S" : "R", next, tid_of(next));
    change(machine, current, sleeps ? ASLEEP : RUNNABLE);
    change(machine, next, RUNNING);
    machine->running[cpu] = next;
}

static void simulate(struct machine *machine, int steps) {
    *machine = (struct machine){.seed = 5, .now_us = 999000, .running = {-1, -1, -1}};
    for (int i = 0; i < THREADS; i++)
        machine->threads[i].activity = ASLEEP;
    while (steps-- > 0)
        step(machine);
}

/* Reads the text through an input, or if piece_bytes is not 0 through a feed. Returns NULL on failure. */
static struct store *import_text(struct text text, size_t piece_bytes, weft_error *err) {
    struct store *store = store_create(0, NULL);
    struct model *model = store ? model_create(store) : NULL;
    struct input *input = NULL;
    weft_status status =
        model ? input_open_memory("test", text.data, text.length, &input, err) : error_nomem(err);
    if (status == WEFT_OK && !piece_bytes) {
        status = import_trace(input, model, 0, err);
    } else if (status == WEFT_OK) {
        model_begin_file(model, "test", "ftrace", 0);
        struct ftrace_feed *feed = ftrace_feed_open(model, 0);
        for (size_t at = 0; at < text.length; at += piece_bytes)
            ftrace_feed_add(feed, (struct text){text.data + at, MIN(piece_bytes, text.length - at)});
        assert_true(ftrace_feed_close(feed));
        model_end_file(model);
    }
    if (status == WEFT_OK)
        status = model_finish(model, err);
    input_close(input);
    model_destroy(model);
    if (status == WEFT_OK)
        return store;
    store_destroy(store);
    return NULL;
}

/* A hash of the rows that events give. It destroys the store. */
static uint64_t digest(struct store *store) {
    static const enum table_id TABLES[] = {TABLE_SCHED,   TABLE_THREAD_STATE, TABLE_SLICE,
                                           TABLE_COUNTER, TABLE_FTRACE_EVENT, TABLE_THREAD};
    uint64_t hash = 0;
    assert_non_null(store);
    for (size_t i = 0; i < COUNT_OF(TABLES); i++)
        for (int column = 0; column < schema_table(TABLES[i])->stored_count; column++)
            for (uint32_t row = 0; row < store_rows(store, TABLES[i]); row++)
                hash = hash_pair(hash, (uint64_t)store_get(store, TABLES[i], column, row));
    store_destroy(store);
    return hash;
}

static void states_match_the_machine(void **state) {
    static const char *const NAMES[ACTIVITIES] = {"Running", "R", "S"};
    struct machine machine;
    struct buffer expected = {0};
    (void)state;
    simulate(&machine, 20000);
    for (int thread = 0; thread < THREADS; thread++)
        for (int activity = RUNNING; activity < ACTIVITIES; activity++)
            buffer_printf(&expected, "%st [%d],%s,%lld", expected.length ? "\n" : "", thread, NAMES[activity],
                          (long long)machine.threads[thread].total_us[activity]);
    const char *trace = test_write_text("machine.txt", buffer_string(&machine.text));
    assert_query(
        trace,
        "select name, state, sum(dur) / 1000 from thread_state join thread using (utid) where dur > 0 "
        "group by 1, 2 order by 1, state != 'Running', state",
        buffer_string(&expected));
    assert_query(
        trace,
        "select count(*) > 100, total(running_dur != (select total(max(0, min(s.ts + s.dur, "
        "iif(r.dur < 0, trace_end(), r.ts + r.dur)) - max(s.ts, r.ts))) from sched r where r.utid = s.utid)) "
        "from slice_state s where utid != 0 and slice_id % 3 = 0",
        "1,0.0");
    buffer_free(&expected);
    buffer_free(&machine.text);
}

static void pieces_and_threads_change_nothing(void **state) {
    static const size_t PIECES[] = {1, 977, (size_t)1 << 20};
    struct machine machine;
    (void)state;
    simulate(&machine, 9000);
    parallel_set_threads(1);
    const uint64_t expected = digest(import_text(buffer_text(&machine.text), 0, NULL));
    parallel_set_threads(4);
    assert_int_equal(digest(import_text(buffer_text(&machine.text), 0, NULL)), expected);
    for (size_t i = 0; i < COUNT_OF(PIECES); i++)
        assert_int_equal(digest(import_text(buffer_text(&machine.text), PIECES[i], NULL)), expected);
    parallel_set_threads(0);
    buffer_free(&machine.text);
}

static void a_huge_line_costs_only_itself(void **state) {
    (void)state;
    for (size_t bytes = FTRACE_LINE_MAX_BYTES; bytes < 6 * FTRACE_LINE_MAX_BYTES;
         bytes += FTRACE_LINE_MAX_BYTES) {
        struct buffer text = {0};
        buffer_add_string(&text, "a-1 [000] 1.0: before: x=1\na-1 [000] 2.0: huge: x=");
        for (size_t i = 0; i < bytes; i++)
            buffer_add_char(&text, 'x');
        buffer_add_string(&text, " a-1 [000] 3.0: inside: x=1\na-1 [000] 4.0: after: x=1");
        assert_query(
            test_write_text("huge.txt", buffer_string(&text)),
            "select group_concat(name, ' '), (select value from stats where name = 'ftrace_bad_line') "
            "from ftrace_event",
            "before after,1");
        buffer_free(&text);
    }
}

static void a_cut_file_keeps_its_whole_lines(void **state) {
    size_t bytes;
    const char *text = test_read_file("tests/golden/ftrace/writers.txt", &bytes);
    uint32_t whole_events = 0;
    (void)state;
    for (size_t cut = (size_t)(strstr(text, "n=1") - text); cut <= bytes; cut++) {
        whole_events += text[cut - 1] == '\n';
        if (cut % test_sweep_step() != 0)
            continue;
        struct store *store = import_text((struct text){text, cut}, 0, NULL);
        assert_non_null(store);
        assert_in_range(store_rows(store, TABLE_FTRACE_EVENT), whole_events, whole_events + 1);
        store_destroy(store);
    }
}

static void fail_each_allocation(const char *path, bool for_good) {
    struct text text;
    text.data = test_read_file(path, &text.length);
    const uint64_t expected = digest(import_text(text, 0, NULL));
    bool reached = true;
    for (size_t nth = 1; reached; nth++) {
        weft_error err = {0};
        mem_fail_at(nth, for_good);
        struct store *store = import_text(text, 0, &err);
        reached = mem_fault_reached();
        mem_fail_at(0, false);
        if (store)
            assert_int_equal(digest(store), expected);
        else
            assert_contains(err.cause, "memory");
    }
}

static void running_out_of_memory_is_an_error(void **state) {
    (void)state;
    test_skip_under_tsan();
    for (int for_good = 0; for_good < 2; for_good++) {
        fail_each_allocation("tests/golden/sched/lives.txt", for_good);
        fail_each_allocation("tests/golden/sched/gaps.txt", for_good);
        fail_each_allocation("tests/golden/ftrace/markers.txt", for_good);
        fail_each_allocation("tests/golden/ftrace/systrace.html", for_good);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(states_match_the_machine),
        cmocka_unit_test(pieces_and_threads_change_nothing),
        cmocka_unit_test(a_huge_line_costs_only_itself),
        cmocka_unit_test(a_cut_file_keeps_its_whole_lines),
        cmocka_unit_test(running_out_of_memory_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
