/* Records one of each kind of event, for the sample recordings and rings. */
#include <weft/task.h>
#include <weft/trace.h>

int main(void) {
    WEFT_THREAD_NAME("main");
    WEFT_BEGIN("web", "stuck", WEFT_STR("url", "/cart"));
    for (int turn = 0; turn < 3; turn++) {
        WEFT_SCOPE("db", "serve", WEFT_INT("rows", turn), WEFT_DOUBLE("cost", 1.5));
        WEFT_INSTANT("net", "retry", WEFT_INT("attempt", 2));
        WEFT_COUNTER("mem", "heap", 100 * turn);
        WEFT_ASYNC_BEGIN("net", "request", turn);
        WEFT_FLOW_BEGIN("job", "handoff", turn);
        {
            WEFT_SCOPE("db", "find");
            WEFT_FLOW_END("job", "handoff", turn);
        }
        WEFT_ASYNC_END("net", "request", turn);
    }

    const weft_track gpu = weft_track_create(weft_track_process(), "gpu", 0);
    const int64_t now = weft_clock_now();
    weft_clock_sync(WEFT_CLOCK_USER, 0, now);
    WEFT_INSTANT("gpu", "flip", WEFT_ON(gpu), WEFT_AT(WEFT_CLOCK_USER, 5));
    WEFT_COMPLETE("gpu", "draw", now, 7, WEFT_ON(gpu), WEFT_DICT("box", WEFT_BOOL("open", 1)));
    WEFT_INSTANT_DYNAMIC("net", "made at run time");
    WEFT_METADATA(WEFT_STR("build", "sample"));
    weft_task_record(1, "tick", 2, now, now + 1, now + 2);
    return 0;
}
