/* Records to RECORDING, with a sink or a trigger whose files are to fill the disk.
 * usage: cramped marker|fxt|trigger PATH RECORDING */
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <weft/trace.h>

static void run_slow_request(void) {
    WEFT_SCOPE("test", "request");
    usleep(100);
}

/* Every request is slow, and only one snapshot is kept. */
static bool fire_trigger_twice(weft_session *session, const char *prefix) {
    const weft_trigger_options trigger = {.size = sizeof trigger,
                                          .name = "request",
                                          .prefix = prefix,
                                          .threshold_ns = 1,
                                          .interval_ns = 1,
                                          .max_files = 1};
    if (weft_session_add_trigger(session, &trigger, NULL) != WEFT_OK)
        return false;
    char first[4096];
    snprintf(first, sizeof first, "%s-%d-1.weft", prefix, (int)getpid());
    run_slow_request();
    for (int waited_ms = 0; access(first, F_OK) != 0 && waited_ms < 120000; waited_ms++)
        usleep(1000);
    run_slow_request();
    return true;
}

int main(int argc, char **argv) {
    if (argc != 4)
        return 2;
    weft_session_options options = {.size = sizeof options, .path = argv[3]};
    if (strcmp(argv[1], "trigger") != 0) {
        options.sink = strcmp(argv[1], "fxt") == 0 ? WEFT_SINK_FXT : WEFT_SINK_TRACE_MARKER;
        options.sink_path = argv[2];
    }
    weft_session *session;
    if (weft_session_start(&options, &session, NULL) != WEFT_OK ||
        (!options.sink && !fire_trigger_twice(session, argv[2])))
        return 1;
    for (int i = 0; options.sink && i < 10000; i++)
        WEFT_INSTANT("test", "forwarded");
    return weft_session_stop(session, NULL) != WEFT_OK;
}
