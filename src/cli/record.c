/* weft record: runs a program and records it. */
#include <inttypes.h>
#include <stdlib.h>

#include "capture/launch.h"
#include "cli/flags.h"

static const struct command_help help = {
    .name = "record",
    .synopsis = "[FLAGS] -- COMMAND [ARGUMENT...]",
    .about =
        "Runs a command, and records the trace points of it and of its children. Exits with the command's\n"
        "status, or 128 + the signal that ended it.\n",
    .examples = "weft record -- ./app input.txt\n"
                "weft record -o net.weft --categories 'net.*,-net.verbose' -- ./server\n"
                "weft record --ring 16M --trigger request:50ms -- ./server\n"
                "weft record --sched -- make -j8\n",
    .runs_a_command = true,
};

struct record_flags {
    uint64_t ring_bytes, buffer_bytes;
    int when_full;
    const char *triggers;
};

static bool are_triggers(const char *text) {
    for (const char *term = text;; term += strcspn(term, ",") + 1) {
        char copy[RING_FILTER_BYTES];
        const size_t bytes = strcspn(term, ",");
        int64_t threshold_ns = 0;
        if (bytes >= sizeof copy)
            return false;
        memcpy(copy, term, bytes);
        copy[bytes] = '\0';
        const char *colon = strrchr(copy, ':');
        if (!colon || colon == copy || !system_parse_duration(colon + 1, &threshold_ns) || threshold_ns <= 0)
            return false;
        if (term[bytes] == '\0')
            return true;
    }
}

static const char *fault_in_flags(const struct launch_options *options, const struct record_flags *flags) {
    const uint64_t bytes = flags->ring_bytes != UINT64_MAX ? flags->ring_bytes : flags->buffer_bytes;
    if (!options->command[0] && !options->capture.system)
        return "there is no command to run";
    if (strcmp(options->recorder.output, "-") == 0)
        return "standard output is the command's; give -o a file or a named pipe";
    if (flags->ring_bytes != UINT64_MAX && (flags->buffer_bytes != UINT64_MAX || flags->when_full))
        return "--buffer and --when-full are for streaming, and do not go with --ring";
    if (bytes != UINT64_MAX && (bytes < RING_MIN_BYTES || bytes > RING_MAX_BYTES))
        return "the size must be between 64K and 64G";
    if (options->recorder.categories && strlen(options->recorder.categories) >= RING_FILTER_BYTES)
        return "the list of categories is longer than 1023 bytes";
    if (flags->triggers && !are_triggers(flags->triggers))
        return "--trigger takes NAME:DURATION, such as request:50ms";
    return options->duration_ns < 0 ? "the duration is negative" : NULL;
}

/* The command's own libweft watches the scopes. Its snapshots are named after the output. */
static bool pass_triggers_on(const char *triggers, const char *output) {
    struct buffer prefix = {0};
    const size_t length = strlen(output), suffix = strlen(".weft");
    const bool has_suffix = length > suffix && strcmp(output + length - suffix, ".weft") == 0;
    char *folder = output[0] == '/' ? NULL : realpath(".", NULL);
    buffer_printf(&prefix, "%s%s%.*s", folder ? folder : "", folder ? "/" : "",
                  (int)(length - (has_suffix ? suffix : 0)), output);
    const bool done = !prefix.failed && setenv("WEFT_TRIGGER", triggers, 1) == 0 &&
                      setenv("WEFT_TRIGGER_PREFIX", buffer_string(&prefix), 0) == 0;
    free(folder);
    buffer_free(&prefix);
    return done;
}

static void explain_no_events(const struct launch_options *options, const struct recorder_totals *totals) {
    if (totals->absent_processes)
        cli_note("no other process recorded an event, so %s is empty", options->recorder.output);
    else if (totals->processes == 0)
        cli_note(
            "%s has no trace points (it does not use libweft), so %s is empty; --sched records any program",
            options->command[0], options->recorder.output);
    else
        cli_note("%s reached no trace points%s, so %s is empty", options->command[0],
                 options->recorder.categories ? " in the categories asked for" : "",
                 options->recorder.output);
}

static void print_outcome(const struct launch_options *options, const struct launch_result *result) {
    const struct recorder_totals *totals = &result->totals;
    const bool has_kernel = capture_is_wanted(&options->capture);
    if (totals->dropped_events)
        cli_warn("%" PRIu64 " events were dropped; the trace's stats table says why", totals->dropped_events);
    if (result->collected.kernel_events_lost)
        cli_warn("the kernel lost %" PRId64 " events", result->collected.kernel_events_lost);
    if (totals->still_running)
        cli_warn("some of the command's children are still running, and are no longer recorded; --daemon "
                 "waits for them");
    if (totals->absent_processes)
        cli_warn("%" PRIu64 " process%s with trace points could not join the recording, as happens under "
                 "another user; run weft record as that user",
                 totals->absent_processes, totals->absent_processes == 1 ? "" : "es");
    if (totals->failed_triggers)
        cli_warn("the snapshots of %" PRIu64 " slow scope%s could not be saved; set WEFT_TRIGGER_PREFIX to a "
                 "place where the program may write",
                 totals->failed_triggers, totals->failed_triggers == 1 ? "" : "s");
    if (result->signal)
        cli_note("%s was ended by signal %d (%s)", options->command[0], result->signal,
                 strsignal(result->signal));
    if (totals->events == 0 && totals->dropped_events == 0 && !has_kernel) {
        explain_no_events(options, totals);
        return;
    }
    struct buffer saved = {0};
    if (totals->events || !has_kernel)
        buffer_printf(&saved, "%s%" PRIu64 " event%s%s", totals->overwritten_events ? "the last " : "",
                      totals->events, totals->events == 1 ? "" : "s", has_kernel ? " and " : "");
    buffer_printf(&saved, "%s (", has_kernel ? "the scheduler's events" : "");
    buffer_add_size(&saved, totals->bytes);
    const char *output = options->recorder.output;
    cli_note("saved %s) in %s; next: weft report %s, or weft view %s", buffer_string(&saved), output, output,
             output);
    buffer_free(&saved);
}

int record_command(int argc, char **argv) {
    static const enum ring_policy policies[] = {POLICY_STREAM, POLICY_STREAM_DROP, POLICY_FILL};
    struct launch_options options = {
        .recorder = {.output = "trace.weft", .categories = getenv("WEFT_CATEGORIES")},
        .command = argv,
        .warn = cli_warn};
    struct record_flags given = {.ring_bytes = UINT64_MAX, .buffer_bytes = UINT64_MAX};
    const struct flag flags[] = {
        {"output", 'o', FLAG_TEXT, &options.recorder.output, "FILE", "where to save it (trace.weft)"},
        {"categories", 0, FLAG_TEXT, &options.recorder.categories, "LIST",
         "what to record, as in 'net.*,-net.verbose'"},
        {"ring", 0, FLAG_SIZE, &given.ring_bytes, "SIZE", "keep only the newest events, in this much memory"},
        {"trigger", 0, FLAG_TEXT, &given.triggers, "NAME:DURATION",
         "save a snapshot when that scope takes longer"},
        {"buffer", 0, FLAG_SIZE, &given.buffer_bytes, "SIZE",
         "memory for events on their way to the file (32M)"},
        {"when-full", 0, FLAG_CHOICE, &given.when_full, "wait|drop|stop",
         "what trace points do when it is full"},
        {"sched", 0, FLAG_SWITCH, &options.capture.sched, NULL, "also record when the command's threads ran"},
        {"system", 0, FLAG_SWITCH, &options.capture.system, NULL,
         "also record the whole machine's scheduler (root)"},
        {"daemon", 0, FLAG_SWITCH, &options.follows_daemon, NULL,
         "go on until the command's descendants have ended too"},
        {"duration", 0, FLAG_DURATION, &options.duration_ns, "TIME",
         "stop after this long; a command gets SIGTERM"},
        {0}};
    int status;
    if (!flags_parse(&help, flags, &argc, argv, &status))
        return status;
    const char *fault = fault_in_flags(&options, &given);
    if (fault)
        return cli_usage_error("record", "%s", fault);
    const bool is_ring = given.ring_bytes != UINT64_MAX;
    options.recorder.policy = is_ring ? POLICY_RING : policies[given.when_full];
    options.recorder.bytes = is_ring                            ? given.ring_bytes
                             : given.buffer_bytes != UINT64_MAX ? given.buffer_bytes
                                                                : 0;
    if (given.triggers && !pass_triggers_on(given.triggers, options.recorder.output))
        return cli_error("out of memory");

    struct launch_result result;
    weft_error err;
    if (launch_run(&options, &result, &err) != WEFT_OK) {
        cli_fail(&err);
        return result.exit_status ? result.exit_status : EXIT_FAILED;
    }
    print_outcome(&options, &result);
    return result.exit_status;
}
