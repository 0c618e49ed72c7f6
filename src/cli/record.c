/* weft record: runs a program and records it. */
#include "cli/record.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/decimal.h"
#include "capture/launch.h"
#include "cli/preload_flags.h"

#define USUAL_SAMPLE_HZ 997 /* A prime, so that it keeps in step with no timer of the program's. */
#define MAX_SAMPLE_HZ 20000
/* Samples need little room, and to reserve the usual buffer takes as long as to handle a thousand of them. */
#define PROFILE_BUFFER_BYTES ((size_t)8 << 20)

static const struct command_help record_help = {
    .name = "record",
    .synopsis = "[FLAGS] -- COMMAND [ARGUMENT...]",
    .about =
        "Runs a command, and records the trace points of it and of its children. Exits with the command's\n"
        "status, or 128 + the signal that ended it.\n",
    .examples = "weft record -- ./app input.txt\n"
                "weft record -o net.weft --categories 'net.*,-net.verbose' -- ./server\n"
                "weft record --ring 16M --trigger request:50ms -- ./server\n"
                "weft record --sched -- make -j8\n"
                "weft record --sample=99 --waits --pid 4242 --duration 1m\n",
    .runs_a_command = true,
};

struct record_flags {
    uint64_t ring_bytes, buffer_bytes;
    int when_full;
    const char *triggers;
    const char *sample;
    int64_t pid;
    int ptrace;
    struct preload_flags preload;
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

/* 0 without the flag, and -1 if its value is no rate. */
static int64_t parse_sample_rate(const char *given) {
    int64_t hz = USUAL_SAMPLE_HZ;
    if (!given)
        return 0;
    return (!*given || decimal_to_int(text_of(given), &hz)) && hz >= 1 && hz <= MAX_SAMPLE_HZ ? hz : -1;
}

static const char *fault_in_flags(const struct launch_options *options, const struct record_flags *flags) {
    const uint64_t bytes = flags->ring_bytes != UINT64_MAX ? flags->ring_bytes : flags->buffer_bytes;
    const bool attaches = flags->pid != INT64_MIN;
    if (!options->command[0] && !options->capture.system && !attaches)
        return "there is no command to run";
    if (attaches && (options->command[0] || options->follows_daemon || flags->triggers))
        return "--pid goes with no command, and not with --daemon or --trigger";
    if (attaches && (flags->pid <= 0 || flags->pid > INT32_MAX || flags->pid == getpid()))
        return "--pid takes the id of another process";
    if (attaches && !capture_is_wanted(&options->capture))
        return "--pid needs --sample, --waits or --sched; for trace points in a ring, use weft snapshot";
    if (options->capture.sample_hz < 0)
        return "--sample takes between 1 and 20000 samples a second";
    if (!options->command[0] && options->capture.preload.settings.parts)
        return "--calls, --heap and --functions need a command to start";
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
    else if (options->capture.preload.settings.parts)
        cli_note("%s %s, so %s is empty", options->command[0],
                 totals->processes ? preload_flags_explain_silence(&options->capture.preload)
                                   : "did not load Weft's library",
                 options->recorder.output);
    else if (totals->processes == 0)
        cli_note("%s has no trace points (it does not use libweft), so %s is empty; to see into any program, "
                 "run: weft profile -- %s",
                 options->command[0], options->recorder.output, options->command[0]);
    else
        cli_note("%s reached no trace points%s, so %s is empty", options->command[0],
                 options->recorder.categories ? " in the categories asked for" : "",
                 options->recorder.output);
}

/* As in "12 events, 997 samples and the scheduler's events". */
static void list_contents(struct buffer *out, const struct capture_options *options,
                          const struct launch_result *result) {
    const struct recorder_totals *totals = &result->totals;
    const struct {
        bool is_there;
        uint64_t count;
        const char *noun;
    } parts[] = {{totals->events || !capture_is_wanted(options), totals->events, "event"},
                 {options->sample_hz != 0, result->collected.profile.cpu_samples, "sample"},
                 {options->waits, result->collected.profile.waits, "wait"},
                 {result->collected.has_switches, 0, NULL}};
    size_t left = 0;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        left += parts[i].is_there;
    if (left == 0)
        buffer_add_string(out, "the use of CPU and memory");
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (!parts[i].is_there)
            continue;
        /* The ring's events are counted as they are saved, and the others as they were taken. */
        const char *newest = !totals->overwritten_events || !parts[i].noun ? ""
                             : i == 0                                      ? "the last "
                                                                           : "the last of ";
        if (parts[i].noun)
            buffer_printf(out, "%s%" PRIu64 " %s%s", newest, parts[i].count, parts[i].noun,
                          parts[i].count == 1 ? "" : "s");
        else
            buffer_add_string(out, "the scheduler's events");
        left--;
        buffer_add_string(out, left > 1 ? ", " : left == 1 ? " and " : "");
    }
}

static void print_outcome(const struct launch_options *options, const struct launch_result *result,
                          bool profiles) {
    const struct recorder_totals *totals = &result->totals;
    const bool has_kernel = capture_is_wanted(&options->capture);
    if (totals->dropped_events)
        cli_warn("%" PRIu64 " events were dropped; the trace's stats table says why", totals->dropped_events);
    if (result->collected.kernel_events_lost)
        cli_warn("the kernel lost %" PRId64 " events", result->collected.kernel_events_lost);
    if (result->collected.profile.samples_lost)
        cli_warn("up to %" PRIu64
                 " samples were lost, since Weft could not keep up; a lower --sample=HZ helps",
                 result->collected.profile.samples_lost);
    if (totals->still_running)
        cli_warn("some of the command's children are still running, and are no longer recorded; --daemon "
                 "waits for them");
    if (totals->absent_processes)
        cli_warn("%" PRIu64 " process%s could not join the recording, as happens under "
                 "another user; run weft record as that user",
                 totals->absent_processes, totals->absent_processes == 1 ? "" : "es");
    if (totals->heaps_not_seen)
        cli_warn("--heap cannot see the allocations of a program that has its own malloc linked into it");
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
    list_contents(&saved, &options->capture, result);
    buffer_add_string(&saved, " (");
    buffer_add_size(&saved, totals->bytes);
    const char *output = options->recorder.output;
    if (profiles)
        cli_note("saved %s) in %s; next: weft view %s", buffer_string(&saved), output, output);
    else
        cli_note("saved %s) in %s; next: weft report %s, or weft view %s", buffer_string(&saved), output,
                 output, output);
    buffer_free(&saved);
}

int record_run(const struct command_help *help, bool profiles, int argc, char **argv, const char **saved) {
    static const enum ring_policy policies[] = {POLICY_STREAM, POLICY_STREAM_DROP, POLICY_FILL};
    struct launch_options options = {
        .recorder = {.output = "trace.weft", .categories = getenv("WEFT_CATEGORIES")},
        .command = argv,
        .capture = {.sched = profiles, .waits = profiles},
        .note = cli_note,
        .warn = cli_warn};
    struct record_flags given = {.ring_bytes = UINT64_MAX,
                                 .buffer_bytes = UINT64_MAX,
                                 .sample = profiles ? "" : NULL,
                                 .pid = INT64_MIN,
                                 .preload = PRELOAD_FLAGS_UNSET};
    const struct flag flags[] = {
        {"output", 'o', FLAG_TEXT, &options.recorder.output, "FILE", "where to save it (trace.weft)"},
        {"pid", 'p', FLAG_INT, &given.pid, "PID", "watch a running process, until it ends or Ctrl-C"},
        {"sample", 0, FLAG_OPTIONAL, &given.sample, "HZ",
         "take the stacks of running threads (997 a second)"},
        {"waits", 0, FLAG_SWITCH, &options.capture.waits, NULL,
         "take the stacks of blocked threads, and their causes"},
        {"ptrace", 0, FLAG_CHOICE, &given.ptrace, "auto|always|never",
         "whether those two may trace the program"},
        {"categories", 0, FLAG_TEXT, &options.recorder.categories, "LIST",
         "what to record, as in 'net.*,-net.verbose'"},
        {"ring", 0, FLAG_SIZE, &given.ring_bytes, "SIZE", "keep only the newest events, in this much memory"},
        {"trigger", 0, FLAG_TEXT, &given.triggers, "NAME:DURATION",
         "save a snapshot when that scope takes longer"},
        {"buffer", 0, FLAG_SIZE, &given.buffer_bytes, "SIZE",
         "memory for events on their way to the file (32M; 8M for a profile)"},
        {"when-full", 0, FLAG_CHOICE, &given.when_full, "wait|drop|stop",
         "what trace points do when it is full"},
        {"sched", 0, FLAG_SWITCH, &options.capture.sched, NULL, "also record when the command's threads ran"},
        {"system", 0, FLAG_SWITCH, &options.capture.system, NULL,
         "also record the whole machine's scheduler (root)"},
        PRELOAD_FLAGS(&given.preload),
        {"daemon", 0, FLAG_SWITCH, &options.follows_daemon, NULL,
         "go on until the command's descendants have ended too"},
        {"duration", 0, FLAG_DURATION, &options.duration_ns, "TIME",
         "stop after this long; a command gets SIGTERM"},
        {0}};
    int status;
    if (!flags_parse(help, flags, &argc, argv, &status))
        return status;
    options.capture.sample_hz = parse_sample_rate(given.sample);
    options.capture.ptrace = (enum ptrace_use)given.ptrace;
    const char *fault = preload_flags_read(&given.preload, &options.capture.preload);
    fault = fault ? fault : fault_in_flags(&options, &given);
    if (fault)
        return cli_usage_error(help->name, "%s", fault);
    options.pid = given.pid == INT64_MIN ? 0 : (pid_t)given.pid;
    const bool is_ring = given.ring_bytes != UINT64_MAX;
    options.recorder.policy = is_ring ? POLICY_RING : policies[given.when_full];
    options.recorder.bytes = is_ring                                 ? given.ring_bytes
                             : given.buffer_bytes != UINT64_MAX      ? given.buffer_bytes
                             : capture_has_profile(&options.capture) ? PROFILE_BUFFER_BYTES
                                                                     : 0;
    if (given.triggers && !pass_triggers_on(given.triggers, options.recorder.output))
        return cli_error("out of memory");

    struct launch_result result;
    weft_error err;
    if (launch_run(&options, &result, &err) != WEFT_OK) {
        cli_fail(&err);
        return result.exit_status ? result.exit_status : EXIT_FAILED;
    }
    print_outcome(&options, &result, profiles);
    *saved = options.recorder.output;
    return result.exit_status;
}

int record_command(int argc, char **argv) {
    const char *saved;
    return record_run(&record_help, false, argc, argv, &saved);
}
