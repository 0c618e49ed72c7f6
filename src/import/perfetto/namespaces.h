/* Joins a program in a container with the kernel's view of it.
 *
 * The program describes itself with the ids of its own pid namespace: pid 1, tid 7. The kernel's events use
 * the machine's ids: 5000 and 5006. The service stamps each packet with the writer's pid on the machine, the
 * "trusted pid", and the process tree lists both ids of each thread. The tree may come after the program's
 * descriptors, so those that cannot be translated yet are renumbered when the file ends. */
#ifndef IMPORT_PERFETTO_NAMESPACES_H
#define IMPORT_PERFETTO_NAMESPACES_H

#include "model/model.h"

/* A process or thread that may still have a namespace's id. */
struct untranslated_id {
    uint32_t trusted_pid;
    uint32_t upid, utid; /* utid is NO_ROW for the process itself. */
};

/* A zeroed one is empty. */
struct pid_namespaces {
    uint32_t trusted_pid;    /* Of the packet being read, or 0. */
    struct map machine_tids; /* (pid on the machine, tid in its namespace): the tid on the machine. */
    struct map processes;    /* (trusted pid, stated pid): a upid, for those not yet translated. */
    struct map writers;      /* (upid, 0) and (upid, utid + 1), for those in the list: the trusted pid. */
    VEC(struct untranslated_id) untranslated;
};

/* From the process tree: thread `tid` of process `pid` is `inner_tid` in its own namespace. */
void namespaces_add(struct pid_namespaces *namespaces, struct model *model, uint32_t pid, uint32_t tid,
                    uint32_t inner_tid);
/* The process and the thread that the current packet's writer means by these ids. */
uint32_t namespaces_process(struct pid_namespaces *namespaces, struct model *model, int32_t pid);
uint32_t namespaces_thread(struct pid_namespaces *namespaces, struct model *model, int32_t pid, int64_t tid);
/* Renumbers what the tree has explained since, and frees the rest. */
void namespaces_finish(struct pid_namespaces *namespaces, struct model *model);

#endif
