#include "import/perfetto/namespaces.h"

void namespaces_add(struct pid_namespaces *namespaces, struct model *model, uint32_t pid, uint32_t tid,
                    uint32_t inner_tid) {
    model_require(model, map_put(&namespaces->machine_tids, pid, inner_tid, tid));
}

static bool is_translated(const struct pid_namespaces *namespaces, uint32_t trusted_pid, int64_t pid) {
    return map_get(&namespaces->machine_tids, trusted_pid, (uint64_t)pid) == trusted_pid;
}

/* A writer may also describe another process, so one whose pid is not its own is not yet known to be in a
 * container. But two such writers with one pid are kept apart: each is most likely pid 1 of its own. */
uint32_t namespaces_process(struct pid_namespaces *namespaces, struct model *model, int32_t pid) {
    const uint32_t trusted_pid = namespaces->trusted_pid;
    if (!trusted_pid || trusted_pid == (uint32_t)pid)
        return process_of_pid(model, pid);
    uint32_t upid = map_get(&namespaces->processes, trusted_pid, (uint32_t)pid);
    if (upid != MAP_ABSENT)
        return upid;
    if (is_translated(namespaces, trusted_pid, pid))
        return process_of_pid(model, trusted_pid);
    upid = process_of_pid(model, pid);
    if (map_get(&namespaces->writers, upid, 0) != MAP_ABSENT)
        upid = process_start(model, pid);
    model_require(
        model, map_put(&namespaces->processes, trusted_pid, (uint32_t)pid, upid) &&
                   map_put(&namespaces->writers, upid, 0, trusted_pid) &&
                   vec_push(&namespaces->untranslated, (struct untranslated_id){trusted_pid, upid, NO_ROW}));
    return upid;
}

uint32_t namespaces_thread(struct pid_namespaces *namespaces, struct model *model, int32_t pid, int64_t tid) {
    const uint32_t trusted_pid = namespaces->trusted_pid, upid = namespaces_process(namespaces, model, pid);
    if (!trusted_pid || trusted_pid == (uint32_t)pid)
        return thread_of_pair(model, upid, tid);
    const uint32_t machine_tid = map_get(&namespaces->machine_tids, trusted_pid, (uint64_t)tid);
    if (machine_tid != MAP_ABSENT && process_at(model, upid)->pid == trusted_pid)
        return thread_of_pair(model, upid, machine_tid);
    const uint32_t utid = thread_of_pair(model, upid, tid);
    const uint64_t key = (uint64_t)utid + 1;
    if (map_get(&namespaces->writers, upid, key) == MAP_ABSENT)
        model_require(model, map_put(&namespaces->writers, upid, key, trusted_pid) &&
                                 vec_push(&namespaces->untranslated,
                                          (struct untranslated_id){trusted_pid, upid, utid}));
    return utid;
}

/* A process stands in the list before its threads. */
static void translate(const struct pid_namespaces *namespaces, struct model *model,
                      const struct untranslated_id *id) {
    const int64_t pid = process_at(model, id->upid)->pid;
    if (id->utid == NO_ROW) {
        if (is_translated(namespaces, id->trusted_pid, pid))
            process_renumber(model, id->upid, id->trusted_pid);
        return;
    }
    const uint32_t tid =
        map_get(&namespaces->machine_tids, id->trusted_pid, (uint64_t)thread_at(model, id->utid)->tid);
    if (pid == id->trusted_pid && tid != MAP_ABSENT)
        thread_renumber(model, id->utid, tid);
}

void namespaces_finish(struct pid_namespaces *namespaces, struct model *model) {
    for (size_t i = 0; i < namespaces->untranslated.count && model_ok(model); i++)
        translate(namespaces, model, &namespaces->untranslated.items[i]);
    vec_free(&namespaces->untranslated);
    map_free(&namespaces->machine_tids);
    map_free(&namespaces->processes);
    map_free(&namespaces->writers);
}
