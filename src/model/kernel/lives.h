/* Which thread and process a kernel id means at each moment, and what they are called.
 * Tasks are made in any order; every call that takes a time must come in time order. */
#ifndef MODEL_KERNEL_LIVES_H
#define MODEL_KERNEL_LIVES_H

#include "model/kernel/kernel.h"

/* A tid, which is also the pid of the process whose main thread has it. */
struct kernel_id {
    int64_t number;
    uint32_t utid, upid;    /* Those that have it now, or NO_ROW. */
    uint32_t stated_pid;    /* The id that events last gave as the thread's pid, or NO_ROW. */
    uint32_t applied[2];    /* The tasks, exact and guessed, whose pid and name the thread already has. */
    uint32_t next_sighting; /* The first of its sightings that has not passed. */
    int64_t died_ts;        /* When the thread left a CPU as dead, or CELL_NULL. */
    bool freed;             /* The thread cannot come back. */
    bool active;            /* An event has shown it alive, not only a list of processes. */
    bool newborn;           /* Forked, and yet to run. */
    bool claimed;           /* The importer has said which of its threads had the tid, and when. */
    bool process_over;      /* A process with this pid would be a new one. */
};

struct kernel_task {
    uint32_t tid, pid; /* Indexes into `ids`; pid may be NO_ROW. */
    uint32_t comm;
    bool guessed; /* The name only serves a thread that has none. */
};

/* At ts, the importer's thread `utid` had the id; or, for NO_ROW, a fork gave it to a new thread. */
struct sighting {
    int64_t ts;
    uint32_t id, utid;
};

struct birth {
    uint32_t parent, child; /* Utids. */
    enum fork_kind kind;
};

/* A zeroed one, with `model` set, is ready. */
struct kernel_tasks {
    struct model *model;
    VEC(struct kernel_id) ids;
    VEC(struct kernel_task) tasks; /* A task's number is its index plus one. */
    struct map id_indexes, task_numbers;
    VEC(struct sighting) sightings;
    VEC(struct birth) births;
    VEC(uint32_t) thread_names, process_names; /* What the importer called its own. */
    uint32_t first_utid, first_upid;           /* The file's own begin here. */
};

/* These two give NO_ROW and TASK_CURRENT after a failure. */
uint32_t tasks_id(struct kernel_tasks *tasks, int64_t number);
uint32_t tasks_add(struct kernel_tasks *tasks, int64_t tid, int64_t pid, uint32_t comm, bool guessed);

void tasks_add_sighting(struct kernel_tasks *tasks, struct sighting sighting);

static inline struct kernel_id *tasks_id_of(const struct kernel_tasks *tasks, uint32_t task) {
    return &tasks->ids.items[tasks->tasks.items[task - 1].tid];
}

/* The timed calls lie between these two. */
void tasks_begin(struct kernel_tasks *tasks);
void tasks_end(struct kernel_tasks *tasks);
void tasks_free(struct kernel_tasks *tasks);

uint32_t tasks_revise_thread(struct kernel_tasks *tasks, uint32_t number, int64_t ts);

/* The thread of a task that is alive at ts: a new one, if the last with its tid has died. */
static inline uint32_t tasks_live_thread(struct kernel_tasks *tasks, uint32_t task, int64_t ts) {
    const struct kernel_id *id = tasks_id_of(tasks, task);
    return LIKELY(id->applied[0] == task || id->applied[1] == task) ? id->utid
                                                                    : tasks_revise_thread(tasks, task, ts);
}

/* The thread that last had the task's tid, dead or alive. */
uint32_t tasks_last_thread(struct kernel_tasks *tasks, uint32_t number, int64_t ts);
/* The process whose pid is this id. */
uint32_t tasks_process(struct kernel_tasks *tasks, uint32_t id_index);

/* `parent` is a utid or NO_ROW. Returns the child's utid. */
uint32_t tasks_fork(struct kernel_tasks *tasks, int64_t ts, uint32_t parent, enum fork_kind kind,
                    uint32_t child);
/* Returns the utid of the main thread, which goes on. */
uint32_t tasks_exec(struct kernel_tasks *tasks, int64_t ts, uint32_t task, uint32_t name);
void tasks_rename(struct kernel_tasks *tasks, uint32_t utid, uint32_t name);
void tasks_describe(struct kernel_tasks *tasks, int64_t ts, uint32_t task, uint32_t process_name,
                    uint32_t parent_id);
/* The thread's end_ts is the latest of these calls. */
void tasks_exit(struct kernel_tasks *tasks, int64_t ts, uint32_t utid);
void tasks_die(struct kernel_tasks *tasks, int64_t ts, uint32_t utid, bool for_good);

#endif
