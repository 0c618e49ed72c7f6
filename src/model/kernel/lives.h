/* Which thread and process a kernel id means at each moment, and what they are called.
 * Refs are made in any order; every call that takes a time must come in time order. */
#ifndef MODEL_KERNEL_LIVES_H
#define MODEL_KERNEL_LIVES_H

#include "model/kernel/kernel.h"

/* A tid, which is also the pid of the process whose main thread has it. */
struct kernel_id {
    int64_t number;
    uint32_t utid, upid;    /* Those that have it now, or NO_ROW. */
    uint32_t stated_pid;    /* The id that events last gave as the thread's pid, or NO_ROW. */
    uint32_t applied[2];    /* The refs, exact and guessed, whose pid and name the thread already has. */
    uint32_t next_sighting; /* The first of its sightings that has not passed. */
    int64_t died_ts;        /* When the thread left a CPU as dead, or CELL_NULL. */
    bool freed;             /* The thread cannot come back. */
    bool active;            /* An event has shown it alive, not only a list of processes. */
    bool newborn;           /* Forked, and yet to run. */
    bool claimed;           /* The importer has said which of its threads had the tid, and when. */
    bool process_over;      /* A process with this pid would be a new one. */
};

struct kernel_ref {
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
struct kernel_lives {
    struct model *model;
    VEC(struct kernel_id) ids;
    VEC(struct kernel_ref) refs; /* A ref's number is its index plus one. */
    struct map id_indexes, ref_numbers;
    VEC(struct sighting) sightings;
    VEC(struct birth) births;
    VEC(uint32_t) thread_names, process_names; /* What the importer called its own. */
    uint32_t first_utid, first_upid;           /* The file's own begin here. */
};

/* These two give NO_ROW and REF_CURRENT after a failure. */
uint32_t lives_id(struct kernel_lives *lives, int64_t number);
uint32_t lives_ref(struct kernel_lives *lives, int64_t tid, int64_t pid, uint32_t comm, bool guessed);

void lives_add_sighting(struct kernel_lives *lives, struct sighting sighting);

static inline struct kernel_id *lives_id_of(const struct kernel_lives *lives, uint32_t ref) {
    return &lives->ids.items[lives->refs.items[ref - 1].tid];
}

/* The timed calls lie between these two. */
void lives_begin(struct kernel_lives *lives);
void lives_end(struct kernel_lives *lives);
void lives_free(struct kernel_lives *lives);

uint32_t lives_revise_thread(struct kernel_lives *lives, uint32_t number, int64_t ts);

/* The thread of a ref that is alive at ts: a new one, if the last with its tid has died. */
static inline uint32_t lives_live_thread(struct kernel_lives *lives, uint32_t ref, int64_t ts) {
    const struct kernel_id *id = lives_id_of(lives, ref);
    return LIKELY(id->applied[0] == ref || id->applied[1] == ref) ? id->utid
                                                                  : lives_revise_thread(lives, ref, ts);
}

/* The thread that last had the ref's tid, dead or alive. */
uint32_t lives_last_thread(struct kernel_lives *lives, uint32_t number, int64_t ts);
/* The process whose pid is this id. */
uint32_t lives_process(struct kernel_lives *lives, uint32_t id_index);

/* `parent` is a utid or NO_ROW. Returns the child's utid. */
uint32_t lives_fork(struct kernel_lives *lives, int64_t ts, uint32_t parent, enum fork_kind kind,
                    uint32_t child);
/* Returns the utid of the main thread, which goes on. */
uint32_t lives_exec(struct kernel_lives *lives, int64_t ts, uint32_t ref, uint32_t name);
void lives_rename(struct kernel_lives *lives, uint32_t utid, uint32_t name);
void lives_describe(struct kernel_lives *lives, int64_t ts, uint32_t ref, uint32_t process_name,
                    uint32_t parent_id);
/* The thread's end_ts is the latest of these calls. */
void lives_exit(struct kernel_lives *lives, int64_t ts, uint32_t utid);
void lives_die(struct kernel_lives *lives, int64_t ts, uint32_t utid, bool for_good);

#endif
