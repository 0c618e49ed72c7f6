/* Follows the lives of threads and processes. A tid starts a new thread when it is forked, when it shows up
 * after its death, or when events move it to another process. */
#include "model/kernel/lives.h"

#include <stdlib.h>

#include "model/kernel/sched.h"

/* An exiting thread is reported as a zombie even when it only blocks, and then it runs once more. A tid that
 * is back this soon, under the same name, is taken for that. */
#define LAST_STEPS_NS ((int64_t)100 * 1000 * 1000)

uint32_t tasks_id(struct kernel_tasks *tasks, int64_t number) {
    uint32_t *index = map_slot(&tasks->id_indexes, (uint64_t)number, 0);
    if (index && *index != MAP_ABSENT)
        return *index;
    const struct kernel_id id = {
        .number = number, .utid = NO_ROW, .upid = NO_ROW, .stated_pid = NO_ROW, .died_ts = CELL_NULL};
    if (!index || !vec_push(&tasks->ids, id)) {
        model_require(tasks->model, false);
        return NO_ROW;
    }
    *index = (uint32_t)tasks->ids.count - 1;
    return *index;
}

uint32_t tasks_add(struct kernel_tasks *tasks, int64_t tid, int64_t pid, uint32_t comm, bool guessed) {
    const struct kernel_task task = {tasks_id(tasks, tid), pid > 0 && tid ? tasks_id(tasks, pid) : NO_ROW,
                                     tid ? comm : STRING_NONE, guessed};
    if (!model_ok(tasks->model))
        return TASK_CURRENT;
    uint32_t *number = map_slot(&tasks->task_numbers, (uint64_t)task.tid << 32 | task.pid,
                                (uint64_t)task.comm << 1 | guessed);
    if (number && *number != MAP_ABSENT)
        return *number;
    if (!number || !vec_push(&tasks->tasks, task)) {
        model_require(tasks->model, false);
        return TASK_CURRENT;
    }
    *number = (uint32_t)tasks->tasks.count;
    return *number;
}

static struct kernel_id *id_of_thread(struct kernel_tasks *tasks, uint32_t utid) {
    const uint32_t index = map_get(&tasks->id_indexes, (uint64_t)thread_at(tasks->model, utid)->tid, 0);
    return index != MAP_ABSENT && tasks->ids.items[index].utid == utid ? &tasks->ids.items[index] : NULL;
}

static bool is_main_thread(struct model *model, const struct thread *thread) {
    return thread->upid != NO_ROW && process_at(model, thread->upid)->pid == thread->tid;
}

static void join_if_alone(struct model *model, uint32_t utid, uint32_t upid) {
    if (utid != NO_ROW && upid != NO_ROW && thread_at(model, utid)->upid == NO_ROW)
        thread_set_process(model, utid, upid);
}

uint32_t tasks_process(struct kernel_tasks *tasks, uint32_t id_index) {
    struct kernel_id *id = &tasks->ids.items[id_index];
    if (id->number == 0)
        return thread_at(tasks->model, IDLE_UTID)->upid;
    if (id->upid == NO_ROW || id->process_over) {
        id->upid = id->process_over ? process_start(tasks->model, id->number)
                                    : process_of_pid(tasks->model, id->number);
        id->process_over = false;
        join_if_alone(tasks->model, id->utid, id->upid);
    }
    return id->upid;
}

static void forget_applied(struct kernel_id *id) {
    id->applied[0] = id->applied[1] = TASK_CURRENT;
}

void tasks_add_sighting(struct kernel_tasks *tasks, struct sighting sighting) {
    if (sighting.id == NO_ROW || !model_require(tasks->model, vec_push(&tasks->sightings, sighting)))
        return;
    tasks->ids.items[sighting.id].claimed |= sighting.utid != NO_ROW;
}

/* The importer's thread that is next seen with this tid after ts, unless a fork comes first; or NO_ROW. */
static uint32_t next_claim(struct kernel_tasks *tasks, struct kernel_id *id, int64_t ts) {
    for (; id->claimed && id->next_sighting < tasks->sightings.count; id->next_sighting++) {
        const struct sighting *sighting = &tasks->sightings.items[id->next_sighting];
        if (&tasks->ids.items[sighting->id] != id)
            break;
        if (sighting->ts > ts)
            return sighting->utid;
    }
    return NO_ROW;
}

/* `ts` is when the life began, or INT64_MIN if that was before the trace. Without claims, the first thread
 * with a tid is the importer's, if it made one. */
static void start_life(struct kernel_tasks *tasks, struct kernel_id *id, int64_t ts) {
    struct model *model = tasks->model;
    const bool fresh = id->utid != NO_ROW || id->claimed;
    const uint32_t claim = next_claim(tasks, id, ts);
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

static void revive(struct kernel_tasks *tasks, struct kernel_id *id) {
    id->died_ts = CELL_NULL;
    id->freed = false;
    thread_at(tasks->model, id->utid)->end_ts = CELL_NULL;
}

static void apply(struct kernel_tasks *tasks, struct kernel_id *id, const struct kernel_task *task) {
    if (id->utid == IDLE_UTID)
        return;
    if (task->pid != NO_ROW) {
        id->stated_pid = task->pid;
        if (task->pid == task->tid || thread_at(tasks->model, id->utid)->upid == NO_ROW)
            join_if_alone(tasks->model, id->utid, tasks_process(tasks, task->pid));
    }
    struct thread *thread = thread_at(tasks->model, id->utid);
    if (task->comm != STRING_NONE && (!task->guessed || thread->name == STRING_NONE))
        thread->name = task->comm;
}

static bool changes_process(const struct kernel_id *id, const struct kernel_task *task) {
    return task->pid != NO_ROW && id->stated_pid != NO_ROW && task->pid != id->stated_pid;
}

static void start_unforked_life(struct kernel_tasks *tasks, struct kernel_id *id, int64_t ts) {
    start_life(tasks, id, id->utid == NO_ROW ? INT64_MIN : ts);
}

static bool is_still_exiting(struct kernel_tasks *tasks, const struct kernel_id *id,
                             const struct kernel_task *task, int64_t ts) {
    return !id->freed && ts - id->died_ts < LAST_STEPS_NS &&
           (task->comm == STRING_NONE || task->comm == thread_at(tasks->model, id->utid)->name);
}

uint32_t tasks_revise_thread(struct kernel_tasks *tasks, uint32_t number, int64_t ts) {
    const struct kernel_task *task = &tasks->tasks.items[number - 1];
    struct kernel_id *id = &tasks->ids.items[task->tid];
    const bool dead = id->died_ts != CELL_NULL;
    if (id->utid == NO_ROW || changes_process(id, task) || (dead && !is_still_exiting(tasks, id, task, ts)))
        start_unforked_life(tasks, id, ts);
    id->died_ts = CELL_NULL;
    id->active = true;
    apply(tasks, id, task);
    id->applied[task->guessed] = number;
    return id->utid;
}

uint32_t tasks_last_thread(struct kernel_tasks *tasks, uint32_t number, int64_t ts) {
    const struct kernel_task *task = &tasks->tasks.items[number - 1];
    struct kernel_id *id = &tasks->ids.items[task->tid];
    if (id->utid == NO_ROW || changes_process(id, task))
        start_unforked_life(tasks, id, ts);
    apply(tasks, id, task);
    forget_applied(id);
    return id->utid;
}

uint32_t tasks_fork(struct kernel_tasks *tasks, int64_t ts, uint32_t parent, enum fork_kind kind,
                    uint32_t child) {
    struct model *model = tasks->model;
    const struct kernel_task *task = &tasks->tasks.items[child - 1];
    struct kernel_id *id = &tasks->ids.items[task->tid];
    if (id->number == 0)
        return IDLE_UTID;
    if (!id->newborn) {
        if (id->utid == NO_ROW || id->active)
            start_life(tasks, id, ts);
        thread_at(model, id->utid)->start_ts = ts;
        if (parent != NO_ROW && parent != IDLE_UTID && thread_at(model, id->utid)->name == STRING_NONE)
            thread_at(model, id->utid)->name = thread_at(model, parent)->name;
    }
    id->active = id->newborn = true;
    apply(tasks, id, task);
    if (kind == FORK_PROCESS)
        join_if_alone(model, id->utid, tasks_process(tasks, task->tid));
    if (parent != NO_ROW && parent != IDLE_UTID) {
        if (kind == FORK_THREAD)
            join_if_alone(model, id->utid, thread_at(model, parent)->upid);
        model_require(model, vec_push(&tasks->births, (struct birth){parent, id->utid, kind}));
    }
    return id->utid;
}

uint32_t tasks_exec(struct kernel_tasks *tasks, int64_t ts, uint32_t task, uint32_t name) {
    if (tasks_last_thread(tasks, task, ts) == IDLE_UTID)
        return IDLE_UTID;
    struct kernel_id *id = tasks_id_of(tasks, task);
    const uint32_t claim = next_claim(tasks, id, ts);
    const uint32_t utid = id->utid = claim != NO_ROW ? claim : id->utid;
    revive(tasks, id);
    id->active = true;
    const uint32_t upid = tasks_process(tasks, tasks->tasks.items[task - 1].tid);
    process_at(tasks->model, upid)->name = name;
    tasks_rename(tasks, utid, name);
    return utid;
}

void tasks_rename(struct kernel_tasks *tasks, uint32_t utid, uint32_t name) {
    if (utid == NO_ROW || utid == IDLE_UTID || name == STRING_NONE)
        return;
    struct kernel_id *id = id_of_thread(tasks, utid);
    if (id)
        forget_applied(id);
    thread_at(tasks->model, utid)->name = name;
}

void tasks_describe(struct kernel_tasks *tasks, int64_t ts, uint32_t task, uint32_t process_name,
                    uint32_t parent_id) {
    const uint32_t utid = tasks_last_thread(tasks, task, ts), upid = thread_at(tasks->model, utid)->upid;
    if (upid == NO_ROW || upid < tasks->first_upid)
        return;
    if (process_name != STRING_NONE)
        process_at(tasks->model, upid)->name = process_name;
    if (parent_id != NO_ROW && process_at(tasks->model, upid)->parent_upid == NO_ROW) {
        const uint32_t parent = tasks_process(tasks, parent_id);
        process_at(tasks->model, upid)->parent_upid = parent == upid ? NO_ROW : parent;
    }
}

void tasks_exit(struct kernel_tasks *tasks, int64_t ts, uint32_t utid) {
    if (utid != NO_ROW && utid != IDLE_UTID)
        thread_at(tasks->model, utid)->end_ts = ts;
}

void tasks_die(struct kernel_tasks *tasks, int64_t ts, uint32_t utid, bool for_good) {
    struct kernel_id *id = utid == NO_ROW || utid == IDLE_UTID ? NULL : id_of_thread(tasks, utid);
    if (!id)
        return;
    if (id->died_ts == CELL_NULL) {
        id->died_ts = ts;
        tasks_exit(tasks, ts, utid);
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

static void sort_sightings(struct kernel_tasks *tasks) {
    if (tasks->sightings.count)
        qsort(tasks->sightings.items, tasks->sightings.count, sizeof(struct sighting), compare_sightings);
    for (size_t i = tasks->sightings.count; i-- > 0;)
        tasks->ids.items[tasks->sightings.items[i].id].next_sighting = (uint32_t)i;
}

void tasks_begin(struct kernel_tasks *tasks) {
    sort_sightings(tasks);
    struct model *model = tasks->model;
    const uint32_t file = model_file_id(model);
    tasks->first_utid = (uint32_t)model->threads.count;
    while (tasks->first_utid > 1 && thread_at(model, tasks->first_utid - 1)->file == file)
        tasks->first_utid--;
    tasks->first_upid = (uint32_t)model->processes.count;
    while (tasks->first_upid > 1 && process_at(model, tasks->first_upid - 1)->file == file)
        tasks->first_upid--;
    for (uint32_t utid = tasks->first_utid; utid < model->threads.count; utid++)
        model_require(model, vec_push(&tasks->thread_names, thread_at(model, utid)->name));
    for (uint32_t upid = tasks->first_upid; upid < model->processes.count; upid++)
        model_require(model, vec_push(&tasks->process_names, process_at(model, upid)->name));
}

/* A thread's process may have become known only after it made others, or only through them. */
static void settle_families(struct kernel_tasks *tasks) {
    struct model *model = tasks->model;
    for (size_t i = tasks->births.count; i-- > 0;) {
        const struct birth *birth = &tasks->births.items[i];
        if (birth->kind == FORK_THREAD)
            join_if_alone(model, birth->parent, thread_at(model, birth->child)->upid);
    }
    for (size_t i = 0; i < tasks->births.count; i++) {
        const struct birth *birth = &tasks->births.items[i];
        const uint32_t parent_upid = thread_at(model, birth->parent)->upid;
        if (birth->kind == FORK_THREAD)
            join_if_alone(model, birth->child, parent_upid);
        const struct thread *child = thread_at(model, birth->child);
        if (is_main_thread(model, child) && parent_upid != NO_ROW && parent_upid != child->upid)
            process_at(model, child->upid)->parent_upid = parent_upid;
    }
}

/* A process begins with its main thread and has its name by default. It ends with the last of its threads. */
static void settle_processes(struct kernel_tasks *tasks) {
    struct model *model = tasks->model;
    for (uint32_t utid = tasks->first_utid; utid < model->threads.count; utid++) {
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
    for (uint32_t utid = tasks->first_utid; utid < model->threads.count; utid++) {
        const struct thread *thread = thread_at(model, utid);
        struct process *process = thread->upid == NO_ROW ? NULL : process_at(model, thread->upid);
        if (process && process->end_ts != CELL_NULL)
            process->end_ts = MAX(process->end_ts, thread->end_ts);
    }
}

void tasks_end(struct kernel_tasks *tasks) {
    struct model *model = tasks->model;
    for (uint32_t i = 0; i < tasks->thread_names.count; i++)
        if (tasks->thread_names.items[i] != STRING_NONE)
            thread_at(model, tasks->first_utid + i)->name = tasks->thread_names.items[i];
    for (uint32_t i = 0; i < tasks->process_names.count; i++)
        if (tasks->process_names.items[i] != STRING_NONE)
            process_at(model, tasks->first_upid + i)->name = tasks->process_names.items[i];
    settle_families(tasks);
    settle_processes(tasks);
}

void tasks_free(struct kernel_tasks *tasks) {
    vec_free(&tasks->ids);
    vec_free(&tasks->tasks);
    vec_free(&tasks->births);
    vec_free(&tasks->sightings);
    vec_free(&tasks->thread_names);
    vec_free(&tasks->process_names);
    map_free(&tasks->id_indexes);
    map_free(&tasks->task_numbers);
}
