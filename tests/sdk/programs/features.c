/* Says everything that the macros can, once. It is compiled as C and as C++. */
#include <time.h>
#include <weft/trace.h>

static int evaluations;

static int evaluate(void) {
    return ++evaluations;
}

static void fill_lazily(weft_args *args, void *user) {
    char text[] = "from the stack";
    WEFT_ARGS_ADD(args, WEFT_INT("calls", ++*(int *)user), WEFT_STR("text", text));
    text[0] = 'X';
    WEFT_ARGS_ADD(args, WEFT_ARRAY_OPEN("squares"));
    for (int i = 0; i < 3; i++)
        WEFT_ARGS_ADD(args, WEFT_INT(NULL, i * i));
    WEFT_ARGS_ADD(args, WEFT_CLOSE);
}

static void arguments(void) {
    int calls = 0;
    char key[] = "made_key";
    for (int round = 0; round < 3;
         round++) { /* The first round takes the general path, the others quick ones. */
        WEFT_SCOPE("args", "two", WEFT_INT("small", -7), WEFT_STR("text", "caf\xc3\xa9 \"au\" lait"));
        WEFT_INSTANT("args", "types", WEFT_INT("int", INT64_MIN), WEFT_UINT("uint", UINT64_MAX),
                     WEFT_DOUBLE("double", 0.1), WEFT_BOOL("yes", 5), WEFT_BOOL("no", 0),
                     WEFT_POINTER("pointer", 0xbeef), WEFT_LITERAL("literal", "stored once"),
                     WEFT_STRN("part", "abcdef", 3));
    }
    WEFT_INSTANT("args", "odd", WEFT_STR("null", NULL), WEFT_STR("empty", ""), WEFT_INT(key, 1));
    WEFT_INSTANT("args", "nested",
                 WEFT_DICT("box",
                           WEFT_ARRAY("sides", WEFT_INT(NULL, 3), WEFT_DICT(NULL, WEFT_INT("deep", 4))),
                           WEFT_STR("colour", "red")),
                 WEFT_INT("after", 5));
    WEFT_INSTANT("args", "lazy", WEFT_LAZY(fill_lazily, &calls));
    WEFT_BEGIN("args", "both ends", WEFT_INT("first", 1));
    WEFT_END("args", WEFT_INT("last", 2));
}

static void categories(void) {
    char name[] = "made name", category[] = "made.category";
    WEFT_INSTANT("net.verbose", "verbose");
    WEFT_INSTANT("net,debug", "group");
    WEFT_INSTANT("gc#slow", "tagged", WEFT_INT("evaluated", evaluate()));
    {
        WEFT_SCOPE_DYNAMIC(category, name, WEFT_INT("n", 1));
        WEFT_INSTANT("net", "fallback", WEFT_NAME(name + 5));
        WEFT_BEGIN_DYNAMIC(category, "inner");
        WEFT_END_DYNAMIC(category);
    }
    WEFT_INSTANT_DYNAMIC(category, name + 2);
    WEFT_METADATA(WEFT_INT("evaluations", evaluations),
                  WEFT_BOOL("net_enabled", WEFT_CATEGORY_ENABLED("net")),
                  WEFT_DICT("build", WEFT_STR("version", "1.2")));
}

static void events(void) {
    WEFT_COUNTER("mem", "exact", INT64_MAX - 1, WEFT_UNIT("bytes"));
    WEFT_COUNTER("mem", "ratio", 0.25f);
    WEFT_COUNTER("mem", "size", sizeof(int));
    WEFT_ASYNC_BEGIN("net", "request", 1, WEFT_STR("url", "/a"));
    WEFT_ASYNC_BEGIN("net", "request", 2);
    WEFT_ASYNC_INSTANT("net", "headers", 1);
    WEFT_ASYNC_END("net", "request", 1, WEFT_INT("status", 200));
    WEFT_ASYNC_END("net", "request", 2);
    {
        WEFT_SCOPE("job", "produce", WEFT_FLOW(9));
        WEFT_FLOW_BEGIN("job", "handoff", 7);
    }
    {
        WEFT_SCOPE("job", "relay");
        WEFT_FLOW_STEP("job", "handoff", 7);
    }
    {
        WEFT_SCOPE("job", "consume", WEFT_FLOW_LAST(9));
        WEFT_FLOW_END("job", "handoff", 7);
    }
}

#ifndef WEFT_DISABLE
static int64_t read_clock(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

static void tracks_and_clocks(void) {
    const int64_t now = weft_clock_now();
    const weft_track gpu = weft_track_create(weft_track_process(), "gpu", 0);
    const weft_track queue = weft_track_create(gpu, "first name", 0);
    const weft_track_options renamed = {sizeof renamed, "queue", NULL, 0};
    WEFT_METADATA(WEFT_INT("now", now));
    WEFT_COMPLETE("gpu", "complete", now, 1234, WEFT_ON(gpu));
    weft_clock_sync(WEFT_CLOCK_USER, 1000, now);
    WEFT_BEGIN("gpu", "draw", WEFT_ON(queue), WEFT_AT(WEFT_CLOCK_USER, 1100));
    WEFT_END("gpu", WEFT_ON(queue), WEFT_AT(WEFT_CLOCK_USER, 1300));
    WEFT_COMPLETE("gpu", "blit", 0, 50, WEFT_ON(queue), WEFT_AT(WEFT_CLOCK_USER, 1400));
    WEFT_INSTANT("gpu", "unsynced", WEFT_AT(WEFT_CLOCK_USER_LAST, 5));
    weft_clock_sync(WEFT_CLOCK_USER, 2000, now + 10000);
    weft_track_describe(queue, &renamed);
    weft_track_erase(queue);
    WEFT_COUNTER("gpu", "ignored", 61, WEFT_ON(weft_track_create_counter(gpu, "temperature", "C")));
    WEFT_COUNTER("gpu", "own", 3, WEFT_ON(weft_track_thread()));
    WEFT_INSTANT("gpu", "everywhere", WEFT_ON(weft_track_global()));
    WEFT_ASYNC_BEGIN("gpu", "upload", 4, WEFT_ON(gpu), WEFT_AT(WEFT_CLOCK_TRACE, now + 2000));
    WEFT_ASYNC_END("gpu", "upload", 4, WEFT_ON(gpu), WEFT_AT(WEFT_CLOCK_MONOTONIC, now + 2500));
    { WEFT_SCOPE("gpu", "scope on track", WEFT_ON(weft_track_create(weft_track_thread(), "side", 0))); }
    WEFT_SCOPE("clock", "around");
    const struct timespec pause = {0, 200000};
    nanosleep(&pause, NULL);
    WEFT_INSTANT("clock", "boottime", WEFT_AT(WEFT_CLOCK_BOOTTIME, read_clock(CLOCK_BOOTTIME)));
    WEFT_INSTANT("clock", "realtime", WEFT_AT(WEFT_CLOCK_REALTIME, read_clock(CLOCK_REALTIME)));
    WEFT_INSTANT("clock", "monotonic", WEFT_AT(weft_clock_of_trace(), read_clock(CLOCK_MONOTONIC)));
    nanosleep(&pause, NULL);
}

static void tasks(void) {
    const int64_t start = weft_clock_now() + 1000000;
    weft_task_record(7, "paint", 2, start, start + 500, start + 800);
    weft_task_record(7, "paint", 2, start + 100, start + 900, start + 1000);
    weft_task_record(8, NULL, -1, start + 3000, start + 2000, start + 1500);
}
#endif

int main(void) {
    WEFT_THREAD_NAME("the main thread");
    WEFT_PROCESS_NAME("featured");
    arguments();
    categories();
    events();
#ifndef WEFT_DISABLE
    tracks_and_clocks();
    tasks();
#endif
    return 0;
}
