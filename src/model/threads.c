/* Who is who: turns a file's pids and tids into processes and threads. After a failure, the idle ones. */
#include "model/trackers.h"

#define IDLE 0

/* The second half of a key in process_ids and thread_ids: a upid, or one of these. */
#define ANY_PROCESS ((uint64_t)1 << 32)
#define BY_NAME ((uint64_t)1 << 33) /* Or'ed in when the first half is a string id. */

struct process *process_at(struct model *model, uint32_t upid) {
    return &model->processes.items[upid];
}

struct thread *thread_at(struct model *model, uint32_t utid) {
    return &model->threads.items[utid];
}

static uint32_t add_process(struct model *model, int64_t pid) {
    const struct process process = {.pid = pid,
                                    .start_ts = CELL_NULL,
                                    .end_ts = CELL_NULL,
                                    .parent_upid = NO_ROW,
                                    .file = model_file_id(model),
                                    .exit_status = CELL_NULL,
                                    .uid = CELL_NULL};
    if (!model_has_room(model, model->processes.count, "processes") ||
        !model_require(model, vec_push(&model->processes, process)))
        return IDLE;
    return (uint32_t)model->processes.count - 1;
}

static uint32_t add_thread(struct model *model, int64_t tid, uint32_t upid) {
    const struct thread thread = {.tid = tid,
                                  .start_ts = CELL_NULL,
                                  .end_ts = CELL_NULL,
                                  .history_start_ts = CELL_NULL,
                                  .upid = upid,
                                  .file = model_file_id(model),
                                  .track = NO_ROW};
    if (!model_has_room(model, model->threads.count, "threads") ||
        !model_require(model, vec_push(&model->threads, thread)))
        return IDLE;
    return (uint32_t)model->threads.count - 1;
}

static uint32_t remember(struct model *model, struct map *ids, uint64_t key, uint64_t subkey, uint32_t id) {
    model_require(model, map_put(ids, key, subkey, id));
    return id;
}

void threads_add_idle(struct model *model) {
    add_thread(model, 0, add_process(model, 0));
}

uint32_t process_start(struct model *model, int64_t pid) {
    return remember(model, &model->process_ids, (uint64_t)pid, 0, add_process(model, pid));
}

uint32_t process_find(const struct model *model, int64_t pid) {
    const uint32_t upid = map_get(&model->process_ids, (uint64_t)pid, 0);
    return upid != MAP_ABSENT ? upid : NO_ROW;
}

uint32_t process_of_pid(struct model *model, int64_t pid) {
    const uint32_t upid = process_find(model, pid);
    return upid != NO_ROW ? upid : process_start(model, pid);
}

uint32_t process_of_name(struct model *model, uint32_t name) {
    uint32_t upid = map_get(&model->process_ids, name, BY_NAME);
    if (upid != MAP_ABSENT)
        return upid;
    upid = add_process(model, FIRST_MADE_UP_ID + (int64_t)model->processes.count * 2);
    process_at(model, upid)->name = name;
    return remember(model, &model->process_ids, name, BY_NAME, upid);
}

uint32_t thread_made_up(struct model *model, uint32_t upid, uint32_t name) {
    /* Odd, where made-up pids are even, so that none passes for a main thread. */
    const uint32_t utid = add_thread(model, FIRST_MADE_UP_ID + (int64_t)model->threads.count * 2 + 1, upid);
    thread_at(model, utid)->name = name;
    return utid;
}

uint32_t thread_of_name(struct model *model, uint32_t upid, uint32_t name) {
    const uint32_t utid = map_get(&model->thread_ids, name, BY_NAME | upid);
    return utid != MAP_ABSENT
               ? utid
               : remember(model, &model->thread_ids, name, BY_NAME | upid, thread_made_up(model, upid, name));
}

uint32_t thread_start(struct model *model, int64_t tid) {
    return remember(model, &model->thread_ids, (uint64_t)tid, ANY_PROCESS, add_thread(model, tid, NO_ROW));
}

uint32_t thread_of_tid(struct model *model, int64_t tid) {
    if (tid == 0)
        return IDLE;
    const uint32_t utid = map_get(&model->thread_ids, (uint64_t)tid, ANY_PROCESS);
    return utid != MAP_ABSENT ? utid : thread_start(model, tid);
}

void thread_set_process(struct model *model, uint32_t utid, uint32_t upid) {
    if (utid == IDLE)
        return;
    thread_at(model, utid)->upid = upid;
    remember(model, &model->thread_ids, (uint64_t)thread_at(model, utid)->tid, upid, utid);
}

uint32_t thread_of_pair(struct model *model, uint32_t upid, int64_t tid) {
    uint32_t utid = map_get(&model->thread_ids, (uint64_t)tid, ANY_PROCESS);
    if (utid == MAP_ABSENT || thread_at(model, utid)->upid != NO_ROW) {
        const uint32_t known = map_get(&model->thread_ids, (uint64_t)tid, upid);
        if (known != MAP_ABSENT)
            return known;
        utid = thread_start(model, tid);
    }
    thread_set_process(model, utid, upid);
    return utid;
}

static void forget(struct map *ids, int64_t key, uint64_t subkey, uint32_t id) {
    if (map_get(ids, (uint64_t)key, subkey) == id)
        map_remove(ids, (uint64_t)key, subkey);
}

void process_renumber(struct model *model, uint32_t upid, int64_t pid) {
    if (upid == IDLE)
        return;
    forget(&model->process_ids, process_at(model, upid)->pid, 0, upid);
    process_at(model, upid)->pid = pid;
    remember(model, &model->process_ids, (uint64_t)pid, 0, upid);
}

void thread_renumber(struct model *model, uint32_t utid, int64_t tid) {
    struct thread *thread = thread_at(model, utid);
    if (utid == IDLE)
        return;
    forget(&model->thread_ids, thread->tid, ANY_PROCESS, utid);
    forget(&model->thread_ids, thread->tid, thread->upid, utid);
    thread->tid = tid;
    remember(model, &model->thread_ids, (uint64_t)tid, ANY_PROCESS, utid);
    thread_set_process(model, utid, thread->upid);
}

/* The idle ones belong to no file, and have no times. */
static int64_t time_cell(const struct model *model, uint32_t file, int64_t ts) {
    return file == NO_ROW ? CELL_NULL : shifted_time(model, file, ts);
}

void threads_finish(struct model *model) {
    struct table_writer *writer = model_writer(model, TABLE_PROCESS);
    for (uint32_t upid = 0; upid < model->processes.count; upid++) {
        const struct process *process = process_at(model, upid);
        const int64_t row[PROCESS_STORED] = {
            [PROCESS_PID] = process->pid,
            [PROCESS_NAME] = process->name,
            [PROCESS_PARENT_UPID] = cell_of_row(process->parent_upid),
            [PROCESS_START_TS] = time_cell(model, process->file, process->start_ts),
            [PROCESS_END_TS] = time_cell(model, process->file, process->end_ts),
            [PROCESS_FILE_ID] = cell_of_row(process->file),
            [PROCESS_CMDLINE] = process->cmdline,
            [PROCESS_LABELS] = process->labels,
            [PROCESS_EXIT_STATUS] = process->exit_status,
            [PROCESS_UID] = process->uid,
        };
        table_writer_add(writer, row);
    }
    writer = model_writer(model, TABLE_THREAD);
    for (uint32_t utid = 0; utid < model->threads.count; utid++) {
        const struct thread *thread = thread_at(model, utid);
        const int64_t row[THREAD_STORED] = {
            [THREAD_TID] = thread->tid,
            [THREAD_NAME] = thread->name,
            [THREAD_UPID] = cell_of_row(thread->upid),
            [THREAD_IS_MAIN_THREAD] =
                thread->upid == NO_ROW ? CELL_NULL : process_at(model, thread->upid)->pid == thread->tid,
            [THREAD_START_TS] = time_cell(model, thread->file, thread->start_ts),
            [THREAD_END_TS] = time_cell(model, thread->file, thread->end_ts),
            [THREAD_HISTORY_START_TS] = time_cell(model, thread->file, thread->history_start_ts),
            [THREAD_FILE_ID] = cell_of_row(thread->file),
            [THREAD_FIRST_STATE] = thread->first_state,
            [THREAD_STATE_COUNT] = thread->state_count,
        };
        table_writer_add(writer, row);
    }
}
