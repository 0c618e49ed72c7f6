/* The kinds of record that tell of the lives of threads and processes. lives.h keeps who is who. */
#include "model/kernel/tracker.h"

/* ---- Fork ---- */

struct fork_body {
    uint32_t kind, child;
};

static void apply_fork(struct kernel_tracker *tracker, const struct kernel_record *record) {
    const struct fork_body *body = record->body;
    const uint32_t parent = kernel_running_thread(tracker, record);
    const uint32_t child =
        lives_fork(&tracker->lives, record->ts, parent, (enum fork_kind)body->kind, body->child);
    if (tracker->has_switches && record->ts >= tracker->valid_ts)
        sched_wake(&tracker->sched, record->ts, child,
                   (struct sched_waker){.utid = parent, .context = WAKER_THREAD}, true);
}

static const struct kernel_kind FORK = {apply_fork, sizeof(struct fork_body), 0};

void kernel_fork(struct model *model, struct kernel_site site, enum fork_kind kind, uint32_t child) {
    struct kernel_tracker *tracker = kernel_tracker(model);
    if (!tracker || child == REF_CURRENT)
        return;
    lives_add_sighting(&tracker->lives,
                       (struct sighting){site.ts, tracker->lives.refs.items[child - 1].tid, NO_ROW});
    kernel_enqueue(model, &FORK, site, &(struct fork_body){kind, child});
}

void kernel_claim(struct model *model, int64_t ts, uint32_t utid) {
    struct kernel_tracker *tracker = model->kernel;
    if (tracker && thread_at(model, utid)->tid != 0)
        lives_add_sighting(
            &tracker->lives,
            (struct sighting){ts, lives_id(&tracker->lives, thread_at(model, utid)->tid), utid});
}

/* ---- Exec ---- */

struct exec_body {
    uint32_t old_ref, name;
};

/* Another thread that calls exec takes the main thread's tid, and here also its place on the CPU. */
static void apply_exec(struct kernel_tracker *tracker, const struct kernel_record *record) {
    const struct exec_body *body = record->body;
    if (record->ref == REF_CURRENT)
        return;
    uint32_t caller = body->old_ref ? lives_id_of(&tracker->lives, body->old_ref)->utid : NO_ROW;
    if (record->cpu && record->cpu->partial && record->cpu->utid != NO_ROW)
        caller = record->cpu->utid; /* perf does not give the old tid. */
    const uint32_t main_thread = lives_exec(&tracker->lives, record->ts, record->ref, body->name);
    if (caller == main_thread || caller == NO_ROW || caller == IDLE_UTID)
        return;
    struct sched_cpu *cpu = sched_cpu_of(&tracker->sched, caller);
    if (cpu) {
        const bool partial = cpu->partial;
        sched_leave(&tracker->sched, cpu, record->ts, caller, SCHED_STATE_REAPED);
        sched_enter(&tracker->sched, cpu, record->ts, main_thread, cpu->priority);
        cpu->partial = partial;
    }
    lives_exit(&tracker->lives, record->ts, caller);
    lives_die(&tracker->lives, record->ts, caller, true);
}

static const struct kernel_kind EXEC = {apply_exec, sizeof(struct exec_body), 0};

void kernel_exec(struct model *model, struct kernel_site site, int64_t old_tid, uint32_t name) {
    const struct exec_body body = {kernel_ref(model, old_tid, PID_UNKNOWN, STRING_NONE), name};
    kernel_enqueue(model, &EXEC, site, &body);
}

/* ---- Rename ---- */

static void apply_rename(struct kernel_tracker *tracker, const struct kernel_record *record) {
    const uint32_t *name = record->body;
    lives_rename(&tracker->lives, kernel_subject_thread(tracker, record), *name);
}

static const struct kernel_kind RENAME = {apply_rename, sizeof(uint32_t), 0};

void kernel_rename(struct model *model, struct kernel_site site, uint32_t name) {
    kernel_enqueue(model, &RENAME, site, &name);
}

/* ---- Exit ---- */

/* A source of half switches stops following a thread at its exit, and never reports its last switch. */
static void apply_exit(struct kernel_tracker *tracker, const struct kernel_record *record) {
    const uint32_t utid = kernel_running_thread(tracker, record);
    struct sched_cpu *cpu = sched_cpu_of(&tracker->sched, utid);
    lives_exit(&tracker->lives, record->ts, utid);
    if (cpu && cpu->partial) {
        sched_leave(&tracker->sched, cpu, record->ts, utid, SCHED_STATE_REAPED);
        lives_die(&tracker->lives, record->ts, utid, false);
    }
}

static const struct kernel_kind EXIT = {apply_exit, 0, 0};

void kernel_exit(struct model *model, struct kernel_site site) {
    kernel_enqueue(model, &EXIT, site, NULL);
}

/* ---- Free ---- */

static void apply_free(struct kernel_tracker *tracker, const struct kernel_record *record) {
    lives_die(&tracker->lives, record->ts, kernel_subject_thread(tracker, record), true);
}

static const struct kernel_kind FREE = {apply_free, 0, 0};

void kernel_free(struct model *model, struct kernel_site site) {
    kernel_enqueue(model, &FREE, site, NULL);
}

/* ---- An entry in a list of processes ---- */

struct describe_body {
    uint32_t parent_id; /* An index into the ids of lives.h, or NO_ROW. */
    uint32_t process_name;
};

static void apply_describe(struct kernel_tracker *tracker, const struct kernel_record *record) {
    const struct describe_body *body = record->body;
    if (record->ref != REF_CURRENT)
        lives_describe(&tracker->lives, record->ts, record->ref, body->process_name, body->parent_id);
}

static const struct kernel_kind DESCRIBE = {apply_describe, sizeof(struct describe_body),
                                            KERNEL_KIND_IS_NOTE};

void kernel_describe(struct model *model, int64_t ts, uint32_t ref, uint32_t process_name,
                     int64_t parent_pid) {
    struct kernel_tracker *tracker = kernel_tracker(model);
    if (!tracker)
        return;
    const struct describe_body body = {parent_pid >= 0 ? lives_id(&tracker->lives, parent_pid) : NO_ROW,
                                       process_name};
    kernel_enqueue(model, &DESCRIBE, (struct kernel_site){ts, CPU_UNKNOWN, ref}, &body);
}

struct command_body {
    uint32_t cmdline, uid;
};

static void apply_command(struct kernel_tracker *tracker, const struct kernel_record *record) {
    const struct command_body *body = record->body;
    const uint32_t utid = kernel_subject_thread(tracker, record);
    const uint32_t upid = utid == NO_ROW ? NO_ROW : thread_at(tracker->model, utid)->upid;
    if (upid == NO_ROW || upid < tracker->lives.first_upid)
        return;
    struct process *process = process_at(tracker->model, upid);
    if (body->cmdline != STRING_NONE)
        process->cmdline = body->cmdline;
    if (body->uid != UID_UNKNOWN)
        process->uid = body->uid;
}

static const struct kernel_kind COMMAND = {apply_command, sizeof(struct command_body), KERNEL_KIND_IS_NOTE};

void kernel_describe_command(struct model *model, int64_t ts, uint32_t ref, uint32_t cmdline, uint32_t uid) {
    kernel_enqueue(model, &COMMAND, (struct kernel_site){ts, CPU_UNKNOWN, ref},
                   &(struct command_body){cmdline, uid});
}
