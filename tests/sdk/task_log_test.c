/* The log of tasks that needs no session. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <weft/task.h>

#include "support/support.h"

static void capacities(void **state) {
    (void)state;
    static uint64_t memory[WEFT_TASK_LOG_BYTES(0) / 8];
    assert_int_equal(weft_task_log_capacity(weft_task_log_init(memory, sizeof memory, 0)), 256);
    assert_null(weft_task_log_init(memory, sizeof memory - 1, 0));
    assert_null(weft_task_log_init(memory, sizeof memory, 3));
    assert_null(weft_task_log_init((char *)memory + 1, sizeof memory - 1, 4));
    assert_null(weft_task_log_create(100));
}

static bool collect_types(const weft_task *task, void *user) {
    *(uint32_t *)user = *(uint32_t *)user * 10 + task->type_id;
    return task->type_id != 5;
}

static void the_oldest_is_overwritten(void **state) {
    (void)state;
    weft_task_log *log = weft_task_log_create(4);
    weft_task task;
    assert_false(weft_task_log_get(log, 0, &task));
    for (uint32_t i = 1; i <= 6; i++)
        weft_task_log_add(log, i, NULL, -3, 100, 90, 130);
    assert_int_equal(weft_task_log_total(log), 6);
    assert_true(weft_task_log_get(log, 0, &task));
    assert_string_equal(task.name, "UnknownEvent");
    assert_true(task.type_id == 3 && task.sequence == 2 && task.priority == -3);
    assert_true(task.queue_ns == 0 && task.run_ns == 40 && task.total_ns == 30);
    assert_false(weft_task_log_get(log, 4, &task));
    uint32_t types = 0;
    assert_int_equal(weft_task_log_visit(log, collect_types, &types), 3);
    assert_int_equal(types, 345);
    weft_task_log_destroy(log);
}

static void json_keeps_names_and_nanoseconds(void **state) {
    (void)state;
    const int64_t start = INT64_C(1700000000123456789);
    weft_task_log *log = weft_task_log_create(0);
    weft_task_log_add(log, 7, "a\"b\\\t\xc3\xa9\xff", 2, start, start + 1001, start + 1004);
    weft_task_log_add(log, 8, "same", 1, start + 1, start + 2000, start + 2500);
    weft_task_log_add(log, 8, "same", 1, start + 2, start + 3000, start + 3500);
    char text[4096], small[10];
    const size_t length = weft_task_log_to_json(log, text, sizeof text);
    assert_int_equal(weft_task_log_to_json(log, small, sizeof small), strlen(text));
    assert_int_equal(strlen(small), 9);
    const char *path = test_path("tasks.json");
    const int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    assert_int_equal(weft_task_log_write_json(log, fd), WEFT_OK);
    close(fd);
    assert_memory_equal(test_read_file(path, NULL), text, length + 1);
    assert_int_equal(test_shell("python3 -m json.tool %s", test_quote(path)).status, 0);
    assert_query(
        path,
        "select o.ts, o.dur, i.dur, extract_arg(o.arg_set_id, 'prio'), extract_arg(i.arg_set_id, 'type_id') "
        "from flow join slice o on o.id = slice_out join slice i on i.id = slice_in order by o.ts",
        "1700000000123456789,1001,3,2,7\n1700000000123456790,1999,500,1,8\n1700000000123456791,2998,500,1,8");
    assert_query(
        path, "select name = 'Dispatch[a\"b\\' || char(9, 233, 65533) || ']' from slice where dur = 3", "1");
    assert_int_equal(weft_task_log_write_json(log, -1), WEFT_ERR_IO);
    weft_task_log_destroy(log);
}

enum {
    WRITERS = 3,
    TASKS_EACH = 30000
};

static void *add_tasks(void *log) {
    for (int64_t n = 0; n < TASKS_EACH; n++) {
        char name[32];
        snprintf(name, sizeof name, "task %lld", (long long)n);
        weft_task_log_add(log, (uint32_t)n, name, (int32_t)-n, n, 2 * n, 3 * n);
    }
    return NULL;
}

static bool check_task(const weft_task *task, void *last_sequence) {
    const int64_t n = task->type_id;
    assert_true(task->priority == -n && task->post_ns == n && task->finish_ns == 3 * n);
    assert_int_equal(strtol(task->name + 5, NULL, 10), n);
    assert_true((int64_t)task->sequence > *(int64_t *)last_sequence);
    *(int64_t *)last_sequence = (int64_t)task->sequence;
    return true;
}

static void a_reader_never_sees_a_torn_task(void **state) {
    (void)state;
    weft_task_log *log = weft_task_log_create(16);
    pthread_t writers[WRITERS];
    for (int i = 0; i < WRITERS; i++)
        pthread_create(&writers[i], NULL, add_tasks, log);
    while (weft_task_log_total(log) < WRITERS * TASKS_EACH)
        weft_task_log_visit(log, check_task, &(int64_t){-1});
    for (int i = 0; i < WRITERS; i++)
        pthread_join(writers[i], NULL);
    assert_in_range(weft_task_log_visit(log, check_task, &(int64_t){-1}), 16 - WRITERS, 16);
    weft_task_log_destroy(log);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(capacities),
        cmocka_unit_test(the_oldest_is_overwritten),
        cmocka_unit_test(json_keeps_names_and_nanoseconds),
        cmocka_unit_test(a_reader_never_sees_a_torn_task),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
