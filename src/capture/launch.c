/* Joins the three parts of a run: the target, the recorder that owns the ring and the file, and the
 * collector that runs the sources. */
#include "capture/launch.h"

#include <stdlib.h>

#include "base/text.h"
#include "capture/descendants.h"
#include "capture/preload/library.h"

#define CHECK_PERIOD_NS (50 * NS_PER_MS)

struct launch {
    const struct launch_options *options;
    struct target target;
    struct recorder *recorder;
    struct collector *collector;
};

static void begin_recording(const struct launch *launch) {
    const struct launch_options *options = launch->options;
    struct buffer command = {0};
    for (char *const *word = options->command; *word; word++)
        buffer_printf(&command, "%s%s", word == options->command ? "" : " ", *word);
    int set_aside = 0;
    weft_error err;
    if (recorder_begin(launch->recorder, buffer_string(&command), &set_aside, &err) != WEFT_OK)
        options->warn("%s: %s; tracing is off", err.file, err.cause);
    if (set_aside > 0)
        options->warn("%s was left by a run that died, and is now %s.%d", options->recorder.output,
                      options->recorder.output, set_aside);
    buffer_free(&command);
}

/* A command's end wakes the main thread. Any other has to be looked for. */
static int64_t time_to_next_check(const struct launch *launch, int64_t start_ns) {
    const int64_t left_ns = launch->options->duration_ns - (system_now_ns() - start_ns);
    const bool is_told = launch->target.kind == TARGET_LAUNCHED && !launch->options->follows_daemon;
    if (is_told && launch->options->duration_ns == 0)
        return NS_PER_S;
    return left_ns > 0 ? MIN(left_ns, CHECK_PERIOD_NS) : CHECK_PERIOD_NS;
}

static void record_until_end(struct launch *launch) {
    const int64_t duration_ns = launch->options->duration_ns, start_ns = system_now_ns();
    while (!target_is_over(&launch->target, duration_ns > 0 && system_now_ns() - start_ns >= duration_ns)) {
        const bool was_recording = recorder_status(launch->recorder, NULL) == WEFT_OK;
        weft_error err;
        collector_poll(launch->collector);
        if (was_recording && recorder_status(launch->recorder, &err) != WEFT_OK)
            launch->options->warn("%s: %s; tracing is off, and the command goes on", err.file, err.cause);
        collector_await(launch->collector, time_to_next_check(launch, start_ns));
    }
}

static weft_status run_to_end(struct launch *launch, struct launch_result *result, weft_error *err) {
    result->ran = true;
    begin_recording(launch);
    record_until_end(launch);
    result->collected = collector_finish(launch->collector);
    const struct target_outcome outcome = target_outcome(&launch->target);
    result->signal = outcome.signal;
    result->exit_status = outcome.exit_status;
    return recorder_finish(launch->recorder, &result->totals, err);
}

static void wake_recorder(void *recorder) {
    recorder_wake(recorder);
}

static weft_status prepare_target(struct launch *launch, weft_error *err) {
    const struct launch_options *options = launch->options;
    if (options->pid)
        return target_attach(&launch->target, options->pid, err);
    if (!options->command[0])
        return WEFT_OK;
    descendants_mark(recorder_ring(launch->recorder));
    if (setenv(RING_VARIABLE, recorder_address(launch->recorder), 1) != 0)
        return error_errno(err, NULL, "start the command");
    if (options->capture.preload.settings.parts) {
        const weft_status status = library_preload(err);
        const struct library_obstacle obstacle = library_obstacle(options->command[0]);
        if (status != WEFT_OK)
            return status;
        if (obstacle.what)
            options->warn("%s %s, so --calls, --heap and --functions cannot see into it; %s",
                          options->command[0], obstacle.what,
                          obstacle.gains_rights
                              ? "its ordinary parents and siblings are still seen, and it is too if weft "
                                "runs with its rights"
                              : "--sample, --waits and --sched still work, as in weft profile");
    }
    if (options->follows_daemon && target_adopt_orphans(&launch->target) != 0)
        return error_errno(err, NULL, "follow the command's descendants");
    return target_fork(&launch->target, options->command, err);
}

static weft_status prepare_launch(struct launch *launch, weft_error *err) {
    const struct launch_options *options = launch->options;
    weft_status status = recorder_create(&options->recorder, &launch->recorder, err);
    if (status != WEFT_OK)
        return status;
    target_wake_on_signals(wake_recorder, launch->recorder);
    if (!recorder_ring_is_in_memory(launch->recorder))
        options->warn("the ring %s is not on a memory file system, so writeback can stall trace points",
                      recorder_ring_path(launch->recorder));
    status = prepare_target(launch, err);
    if (status == WEFT_OK)
        status = collector_start(&options->capture, &launch->target, launch->recorder, options->warn,
                                 &launch->collector, err);
    if (status == WEFT_OK && *collector_method(launch->collector))
        options->note("%s", collector_method(launch->collector));
    return status;
}

weft_status launch_run(const struct launch_options *options, struct launch_result *result, weft_error *err) {
    struct launch launch = {.options = options};
    *result = (struct launch_result){.exit_status = 1};
    target_init(&launch.target);
    weft_status status = prepare_launch(&launch, err);
    if (status == WEFT_OK && launch.target.kind == TARGET_LAUNCHED)
        status = target_release(&launch.target, &result->exit_status, err);
    if (status == WEFT_OK)
        status = run_to_end(&launch, result, err);

    collector_destroy(launch.collector);
    target_wake_on_signals(NULL, NULL);
    recorder_destroy(launch.recorder);
    target_close(&launch.target);
    return status;
}
