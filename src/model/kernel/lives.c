/* Follows the lives of threads and processes. A tid starts a new thread when it is forked, when it shows up
 * after its death, or when events move it to another process. */
#include "model/kernel/lives.h"

#include <stdlib.h>

#include "model/kernel/sched.h"

/* An exiting thread is reported as a zombie even when it only blocks, and then it runs once more. A tid that
 * is back this soon, under the same name, is taken for that. */
#define LAST_STEPS_NS ((int64_t)100 * 1000 * 1000)

uint32_t lives_id(struct kernel_lives *lives, int64_t number) {
    uint32_t *index = map_slot(&lives->id_indexes, (uint64_t)number, 0);
    if (index && *index != MAP_ABSENT)
        return *index;
    const struct kernel_id id = {
        .number = number, .utid = NO_ROW, .upid = NO_ROW, .stated_pid = NO_ROW, .died_ts = CELL_NULL};
    if (!index || !vec_push(&lives->ids, id)) {
        model_require(lives->model, false);
        return NO_ROW;
    }
    *index = (uint32_t)lives->ids.count - 1;
    return *index;
}

uint32_t lives_ref(struct kernel_lives *lives, int64_t tid, int64_t pid, uint32_t comm, bool guessed) {
    const struct kernel_ref ref = {lives_id(lives, tid), pid > 0 && tid ? lives_id(lives, pid) : NO_ROW,
                                   tid ? comm : STRING_NONE, guessed};
    if (!model_ok(lives->model))
        return REF_CURRENT;
    uint32_t *number =
        map_slot(&lives->ref_numbers, (uint64_t)ref.tid << 32 | ref.pid, (uint64_t)ref.comm << 1 | guessed);
    if (number && *number != MAP_ABSENT)
        return *number;
    if (!number || !vec_push(&lives->refs, ref)) {
        model_require(lives->model, false);
        return REF_CURRENT;
    }
    *number = (uint32_t)lives->refs.count;
    return *number;
}

static struct kernel_id *id_of_thread(struct kernel_lives *lives, uint32_t utid) {
    const uint32_t index = map_get(&lives->id_indexes, (uint64_t)thread_at(lives->model, utid)->tid, 0);
    return index != MAP_ABSENT && lives->ids.items[index].utid == utid ? &lives->ids.items[index] : NULL;
}

static bool is_main_thread(struct model *model, const struct thread *thread) {
    return thread->upid != NO_ROW && process_at(model, thread->upid)->pid == thread->tid;
}

static void join_if_alone(struct model *model, uint32_t utid, uint32_t upid) {
    if (utid != NO_ROW && upid != NO_ROW && thread_at(model, utid)->upid == NO_ROW)
        thread_set_process(model, utid, upid);
}

uint32_t lives_process(struct kernel_lives *lives, uint32_t id_index) {
    struct kernel_id *id = &lives->ids.items[id_index];
    if (id->number == 0)
        return thread_at(lives->model, IDLE_UTID)->upid;
    if (id->upid == NO_ROW || id->process_over) {
        id->upid = id->process_over ? process_start(lives->model, id->number)
                                    : process_of_pid(lives->model, id->number);
        id->process_over = false;
        join_if_alone(lives->model, id->utid, id->upid);
    }
    return id->upid;
}

static void forget_applied(struct kernel_id *id) {
    id->applied[0] = id->applied[1] = REF_CURRENT;
}

void lives_add_sighting(struct kernel_lives *lives, struct sighting sighting) {
    if (sighting.id == NO_ROW || !model_require(lives->model, vec_push(&lives->sightings, sighting)))
        return;
    lives->ids.items[sighting.id].claimed |= sighting.utid != NO_ROW;
}

/* The importer's thread that is next seen with this tid after ts, unless a fork comes first; or NO_ROW. */
static uint32_t next_claim(struct kernel_lives *lives, struct kernel_id *id, int64_t ts) {
    for (; id->claimed && id->next_sighting < lives->sightings.count; id->next_sighting++) {
        const struct sighting *sighting = &lives->sightings.items[id->next_sighting];
        if (&lives->ids.items[sighting->id] != id)
            break;
        if (sighting->ts > ts)
            return sighting->utid;
    }
    return NO_ROW;
}

/* `ts` is when the life began, or INT64_MIN if that was before the trace. Without claims, the first thread
 * with a tid is the importer's, if it made one. */
static void start_life(struct kernel_lives *lives, struct kernel_id *id, int64_t ts) {
    struct model *model = lives->model;
    const bool fresh = id->utid != NO_ROW || id->claimed;
    const uint32_t claim = next_claim(lives, id, ts);
    if (claim != NO_ROW)
        id->utid = claim;
    else
        id->utid = fresh ? thread_start(model, id->number) : thread_of_tid(model, id->number);
    id->stated_pid = NO_ROW;
    id->died_ts = CELL_NULL;
    id->freed = id->active = id->newborn = false;
    id->process_over = fresh && (id->upid != NO_ROW || id->claimed);
    forget_applied(id);
    if (!fresh)
        join_if_alone(model, id->utid, id->upid);
    if (claim != NO_ROW && is_main_thread(model, thread_at(model, claim))) {
        id->upid = thread_at(model, claim)->upid;
        id->process_over = false;
    }
}

static void revive(struct kernel_lives *lives, struct kernel_id *id) {
    id->died_ts = CELL_NULL;
    id->freed = false;
    thread_at(lives->model, id->utid)->end_ts = CELL_NULL;
}

static void apply(struct kernel_lives *lives, struct kernel_id *id, const struct kernel_ref *ref) {
    if (id->utid == IDLE_UTID)
        return;
    if (ref->pid != NO_ROW) {
        id->stated_pid = ref->pid;
        if (ref->pid == ref->tid || thread_at(lives->model, id->utid)->upid == NO_ROW)
            join_if_alone(lives->model, id->utid, lives_process(lives, ref->pid));
    }
    struct thread *thread = thread_at(lives->model, id->utid);
    if (ref->comm != STRING_NONE && (!ref->guessed || thread->name == STRING_NONE))
        thread->name = ref->comm;
}

static bool changes_process(const struct kernel_id *id, const struct kernel_ref *ref) {
    return ref->pid != NO_ROW && id->stated_pid != NO_ROW && ref->pid != id->stated_pid;
}

static void start_unforked_life(struct kernel_lives *lives, struct kernel_id *id, int64_t ts) {
    start_life(lives, id, id->utid == NO_ROW ? INT64_MIN : ts);
}

static bool is_still_exiting(struct kernel_lives *lives, const struct kernel_id *id,
                             const struct kernel_ref *ref, int64_t ts) {
    return !id->freed && ts - id->died_ts < LAST_STEPS_NS &&
           (ref->comm == STRING_NONE || ref->comm == thread_at(lives->model, id->utid)->name);
}

uint32_t lives_revise_thread(struct kernel_lives *lives, uint32_t number, int64_t ts) {
    const struct kernel_ref *ref = &lives->refs.items[number - 1];
    struct kernel_id *id = &lives->ids.items[ref->tid];
    const bool dead = id->died_ts != CELL_NULL;
    if (id->utid == NO_ROW || changes_process(id, ref) || (dead && !is_still_exiting(lives, id, ref, ts)))
        start_unforked_life(lives, id, ts);
    id->died_ts = CELL_NULL;
    id->active = true;
    apply(lives, id, ref);
    id->applied[ref->guessed] = number;
    return id->utid;
}

uint32_t lives_last_thread(struct kernel_lives *lives, uint32_t number, int64_t ts) {
    const struct kernel_ref *ref = &lives->refs.items[number - 1];
    struct kernel_id *id = &lives->ids.items[ref->tid];
    if (id->utid == NO_ROW || changes_process(id, ref))
        start_unforked_life(lives, id, ts);
    apply(lives, id, ref);
    forget_applied(id);
    return id->utid;
}

uint32_t lives_fork(struct kernel_lives *lives, int64_t ts, uint32_t parent, enum fork_kind kind,
                    uint32_t child) {
    struct model *model = lives->model;
    const struct kernel_ref *ref = &lives->refs.items[child - 1];
    struct kernel_id *id = &lives->ids.items[ref->tid];
    if (id->number == 0)
        return IDLE_UTID;
    if (!id->newborn) {
        if (id->utid == NO_ROW || id->active)
            start_life(lives, id, ts);
        thread_at(model, id->utid)->start_ts = ts;
        if (parent != NO_ROW && parent != IDLE_UTID && thread_at(model, id->utid)->name == STRING_NONE)
            thread_at(model, id->utid)->name = thread_at(model, parent)->name;
    }
    id->active = id->newborn = true;
    apply(lives, id, ref);
    if (kind == FORK_PROCESS)
        join_if_alone(model, id->utid, lives_process(lives, ref->tid));
    if (parent != NO_ROW && parent != IDLE_UTID) {
        if (kind == FORK_THREAD)
            join_if_alone(model, id->utid, thread_at(model, parent)->upid);
        model_require(model, vec_push(&lives->births, (struct birth){parent, id->utid, kind}));
    }
    return id->utid;
}

uint32_t lives_exec(struct kernel_lives *lives, int64_t ts, uint32_t ref, uint32_t name) {
    if (lives_last_thread(lives, ref, ts) == IDLE_UTID)
        return IDLE_UTID;
    struct kernel_id *id = lives_id_of(lives, ref);
    const uint32_t claim = next_claim(lives, id, ts);
    const uint32_t utid = id->utid = claim != NO_ROW ? claim : id->utid;
    revive(lives, id);
    id->active = true;
    const uint32_t upid = lives_process(lives, lives->refs.items[ref - 1].tid);
    process_at(lives->model, upid)->name = name;
    lives_rename(lives, utid, name);
    return utid;
}

void lives_rename(struct kernel_lives *lives, uint32_t utid, uint32_t name) {
    if (utid == NO_ROW || utid == IDLE_UTID || name == STRING_NONE)
        return;
    struct kernel_id *id = id_of_thread(lives, utid);
    if (id)
        forget_applied(id);
    thread_at(lives->model, utid)->name = name;
}

void lives_describe(struct kernel_lives *lives, int64_t ts, uint32_t ref, uint32_t process_name,
                    uint32_t parent_id) {
    const uint32_t utid = lives_last_thread(lives, ref, ts), upid = thread_at(lives->model, utid)->upid;
    if (upid == NO_ROW || upid < lives->first_upid)
        return;
    if (process_name != STRING_NONE)
        process_at(lives->model, upid)->name = process_name;
    if (parent_id != NO_ROW && process_at(lives->model, upid)->parent_upid == NO_ROW) {
        const uint32_t parent = lives_process(lives, parent_id);
        process_at(lives->model, upid)->parent_upid = parent == upid ? NO_ROW : parent;
    }
}

void lives_exit(struct kernel_lives *lives, int64_t ts, uint32_t utid) {
    if (utid != NO_ROW && utid != IDLE_UTID)
        thread_at(lives->model, utid)->end_ts = ts;
}

void lives_die(struct kernel_lives *lives, int64_t ts, uint32_t utid, bool for_good) {
    struct kernel_id *id = utid == NO_ROW || utid == IDLE_UTID ? NULL : id_of_thread(lives, utid);
    if (!id)
        return;
    if (id->died_ts == CELL_NULL) {
        id->died_ts = ts;
        lives_exit(lives, ts, utid);
    }
    id->freed |= for_good;
    id->active = true;
    id->newborn = false;
    forget_applied(id);
}

static int compare_sightings(const void *left, const void *right) {
    const struct sighting *a = left, *b = right;
    if (a->id != b->id)
        return a->id < b->id ? -1 : 1;
    return a->ts != b->ts ? (a->ts > b->ts) - (a->ts < b->ts) : (a->utid > b->utid) - (a->utid < b->utid);
}

static void sort_sightings(struct kernel_lives *lives) {
    if (lives->sightings.count)
        qsort(lives->sightings.items, lives->sightings.count, sizeof(struct sighting), compare_sightings);
    for (size_t i = lives->sightings.count; i-- > 0;)
        lives->ids.items[lives->sightings.items[i].id].next_sighting = (uint32_t)i;
}

void lives_begin(struct kernel_lives *lives) {
    sort_sightings(lives);
    struct model *model = lives->model;
    const uint32_t file = model_file_id(model);
    lives->first_utid = (uint32_t)model->threads.count;
    while (lives->first_utid > 1 && thread_at(model, lives->first_utid - 1)->file == file)
        lives->first_utid--;
    lives->first_upid = (uint32_t)model->processes.count;
    while (lives->first_upid > 1 && process_at(model, lives->first_upid - 1)->file == file)
        lives->first_upid--;
    for (uint32_t utid = lives->first_utid; utid < model->threads.count; utid++)
        model_require(model, vec_push(&lives->thread_names, thread_at(model, utid)->name));
    for (uint32_t upid = lives->first_upid; upid < model->processes.count; upid++)
        model_require(model, vec_push(&lives->process_names, process_at(model, upid)->name));
}

/* A thread's process may have become known only after it made others, or only through them. */
static void settle_families(struct kernel_lives *lives) {
    struct model *model = lives->model;
    for (size_t i = lives->births.count; i-- > 0;) {
        const struct birth *birth = &lives->births.items[i];
        if (birth->kind == FORK_THREAD)
            join_if_alone(model, birth->parent, thread_at(model, birth->child)->upid);
    }
    for (size_t i = 0; i < lives->births.count; i++) {
        const struct birth *birth = &lives->births.items[i];
        const uint32_t parent_upid = thread_at(model, birth->parent)->upid;
        if (birth->kind == FORK_THREAD)
            join_if_alone(model, birth->child, parent_upid);
        const struct thread *child = thread_at(model, birth->child);
        if (is_main_thread(model, child) && parent_upid != NO_ROW && parent_upid != child->upid)
            process_at(model, child->upid)->parent_upid = parent_upid;
    }
}

/* A process begins with its main thread and has its name by default. It ends with the last of its threads. */
static void settle_processes(struct kernel_lives *lives) {
    struct model *model = lives->model;
    for (uint32_t utid = lives->first_utid; utid < model->threads.count; utid++) {
        const struct thread *thread = thread_at(model, utid);
        if (!is_main_thread(model, thread))
            continue;
        struct process *process = process_at(model, thread->upid);
        if (process->name == STRING_NONE)
            process->name = thread->name;
        if (thread->start_ts != CELL_NULL)
            process->start_ts = thread->start_ts;
        process->end_ts = MAX(process->end_ts, thread->end_ts);
    }
    for (uint32_t utid = lives->first_utid; utid < model->threads.count; utid++) {
        const struct thread *thread = thread_at(model, utid);
        struct process *process = thread->upid == NO_ROW ? NULL : process_at(model, thread->upid);
        if (process && process->end_ts != CELL_NULL)
            process->end_ts = MAX(process->end_ts, thread->end_ts);
    }
}

void lives_end(struct kernel_lives *lives) {
    struct model *model = lives->model;
    for (uint32_t i = 0; i < lives->thread_names.count; i++)
        if (lives->thread_names.items[i] != STRING_NONE)
            thread_at(model, lives->first_utid + i)->name = lives->thread_names.items[i];
    for (uint32_t i = 0; i < lives->process_names.count; i++)
        if (lives->process_names.items[i] != STRING_NONE)
            process_at(model, lives->first_upid + i)->name = lives->process_names.items[i];
    settle_families(lives);
    settle_processes(lives);
}

void lives_free(struct kernel_lives *lives) {
    vec_free(&lives->ids);
    vec_free(&lives->refs);
    vec_free(&lives->births);
    vec_free(&lives->sightings);
    vec_free(&lives->thread_names);
    vec_free(&lives->process_names);
    map_free(&lives->id_indexes);
    map_free(&lives->ref_numbers);
}
