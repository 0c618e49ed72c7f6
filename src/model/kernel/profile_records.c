/* The kinds of record that a profiler adds: samples, and what it learned of processes. They take the kernel's
 * path because they name threads and processes by the kernel's ids. */
#include "model/kernel/profile_records.h"

#include "model/profile/profile.h"

#define SHORT_COMMAND_BYTES 80

/* ---- A sample ---- */

struct sample_body {
    int64_t weight;
    uint32_t type, callsite, args;
};

static void apply_sample(struct kernel_tracker *tracker, const struct kernel_record *record) {
    const struct sample_body *body = record->body;
    profile_add_sample(tracker->model,
                       &(struct profile_sample){.ts = record->ts,
                                                .weight = body->weight,
                                                .type = body->type,
                                                .callsite = body->callsite,
                                                .utid = kernel_running_thread(tracker, record),
                                                .cpu = record->cpu ? record->cpu->number : NO_ROW,
                                                .args = body->args});
}

static const struct kernel_kind SAMPLE = {apply_sample, sizeof(struct sample_body), 0};

void kernel_sample(struct model *model, struct kernel_site site, uint32_t type, uint32_t callsite,
                   int64_t weight, uint32_t args) {
    kernel_enqueue(model, &SAMPLE, site, &(struct sample_body){weight, type, callsite, args});
}

/* ---- A process's command line, start and exit status ---- */

static struct process *process_of_record(struct kernel_tracker *tracker, const struct kernel_record *record) {
    const uint32_t utid = kernel_subject_thread(tracker, record);
    const uint32_t upid = utid == NO_ROW ? NO_ROW : thread_at(tracker->model, utid)->upid;
    tracker->described_ts = tracker->describes_processes ? tracker->described_ts : record->ts;
    tracker->describes_processes = true;
    return upid == NO_ROW ? NULL : process_at(tracker->model, upid);
}

static void apply_command_line(struct kernel_tracker *tracker, const struct kernel_record *record) {
    struct process *process = process_of_record(tracker, record);
    if (process)
        process->cmdline = *(const uint32_t *)record->body;
}

static const struct kernel_kind COMMAND_LINE = {apply_command_line, sizeof(uint32_t), KERNEL_KIND_IS_NOTE};

void kernel_command_line(struct model *model, int64_t ts, uint32_t ref, uint32_t command_line) {
    kernel_enqueue(model, &COMMAND_LINE, (struct kernel_site){ts, CPU_UNKNOWN, ref}, &command_line);
}

static void apply_start(struct kernel_tracker *tracker, const struct kernel_record *record) {
    const uint32_t utid = kernel_subject_thread(tracker, record);
    if (utid != NO_ROW && thread_at(tracker->model, utid)->start_ts == CELL_NULL)
        thread_at(tracker->model, utid)->start_ts = record->ts;
}

static const struct kernel_kind START = {apply_start, 0, 0};

void kernel_process_start(struct model *model, int64_t ts, uint32_t ref) {
    kernel_enqueue(model, &START, (struct kernel_site){ts, CPU_UNKNOWN, ref}, NULL);
}

static void apply_exit_status(struct kernel_tracker *tracker, const struct kernel_record *record) {
    struct process *process = process_of_record(tracker, record);
    if (process)
        process->exit_status = *(const uint32_t *)record->body;
}

static const struct kernel_kind EXIT_STATUS = {apply_exit_status, sizeof(uint32_t), KERNEL_KIND_IS_NOTE};

void kernel_exit_status(struct model *model, int64_t ts, uint32_t ref, uint32_t status) {
    kernel_enqueue(model, &EXIT_STATUS, (struct kernel_site){ts, CPU_UNKNOWN, ref}, &status);
}

/* ---- A slice for each process's life ---- */

/* A command line that fits a line stays as it is, but for the program's folder. A longer one is mostly flags,
 * so it gives "cc1 parse.c parse.s": the program, and the last parts of the words that name files. */
static uint32_t short_command(struct model *model, uint32_t command_line) {
    struct text rest = model_string_text(model, command_line);
    struct buffer name = {0};
    buffer_add_text(&name, path_last_part(text_take_until(&rest, ' ')));
    const bool fits = name.length + rest.length < SHORT_COMMAND_BYTES;
    while (rest.length > 0) {
        const struct text word = text_take_until(&rest, ' '), shown = fits ? word : path_last_part(word);
        const bool names_file =
            shown.length > 0 && word.data[0] != '-' && memchr(shown.data, '.', shown.length);
        if (fits || (names_file && name.length + shown.length < SHORT_COMMAND_BYTES)) {
            buffer_add_char(&name, ' ');
            buffer_add_text(&name, shown);
        }
    }
    const uint32_t id =
        model_require(model, !name.failed) ? model_string(model, buffer_text(&name)) : STRING_NONE;
    buffer_free(&name);
    return id;
}

static uint32_t life_track(struct model *model, uint32_t upid) {
    return track_named(model, TRACK_SLICES, OWNER_PROCESS, upid, model_string(model, TEXT("process")));
}

static struct details life_details(struct model *model, const struct process *process) {
    struct arg args[2];
    size_t count = 0;
    if (process->cmdline != STRING_NONE)
        args[count++] = (struct arg){model_arg_key(model, model_string(model, TEXT("cmdline"))), ARG_STRING,
                                     process->cmdline};
    if (process->exit_status != CELL_NULL)
        args[count++] = (struct arg){model_arg_key(model, model_string(model, TEXT("exit_status"))), ARG_INT,
                                     process->exit_status};
    const uint32_t name =
        process->cmdline != STRING_NONE ? short_command(model, process->cmdline) : process->name;
    return (struct details){.label = model_label(model, model_string(model, TEXT("process")), name),
                            .args = model_arg_set(model, args, count)};
}

void kernel_add_process_lives(struct kernel_tracker *tracker) {
    struct model *model = tracker->model;
    const uint32_t first = tracker->lives.first_upid;
    for (uint32_t upid = first; tracker->describes_processes && upid < model->processes.count; upid++) {
        const struct process process = *process_at(model, upid);
        const bool has_parent = process.parent_upid != NO_ROW && process.parent_upid >= first;
        const uint32_t parent_command =
            has_parent ? process_at(model, process.parent_upid)->cmdline : STRING_NONE;
        if (process.cmdline == STRING_NONE &&
            (parent_command == STRING_NONE || process.start_ts == CELL_NULL))
            continue; /* It is none of the profiled ones. */
        if (process.start_ts == CELL_NULL && process.end_ts == CELL_NULL)
            continue; /* It was there throughout, which a slice would not add to. */
        model_count(model, STAT_processes_undescribed, process.cmdline == STRING_NONE);
        const int64_t start_ts = process.start_ts != CELL_NULL ? process.start_ts : tracker->described_ts;
        const uint32_t track = life_track(model, upid);
        const uint32_t parent =
            parent_command != STRING_NONE ? life_track(model, process.parent_upid) : NO_ROW;
        if (!model_ok(model))
            return;
        track_at(model, track)->parent = parent;
        slice_complete(model, track, start_ts, process.end_ts >= start_ts ? process.end_ts - start_ts : -1,
                       life_details(model, &process));
    }
}
