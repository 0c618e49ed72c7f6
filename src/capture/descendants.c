/* See descendants.h. */
#include "capture/descendants.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/vec.h"

static uint64_t mark_of(const struct ring *ring) {
    return (uint64_t)RING_MARK_TAG << RING_MARK_TAG_SHIFT |
           (ring->header->id & RING_MARK_MASK) << RING_MARK_ID_SHIFT |
           (uint64_t)((unsigned)ring->fd % RING_MARK_FDS) << RING_MARK_FD_SHIFT | (uint64_t)getpid();
}

void descendants_mark(const struct ring *ring) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_LOCKS, &limit) == 0)
        (void)setrlimit(RLIMIT_LOCKS, &(struct rlimit){mark_of(ring), limit.rlim_max});
}

int descendants_listen(const struct ring *ring, int type) {
    struct sockaddr_un address;
    const socklen_t bytes = ring_mark_socket(mark_of(ring), type, &address);
    const int fd = socket(AF_UNIX, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || (bind(fd, (const struct sockaddr *)&address, bytes) == 0 &&
                   (type == SOCK_DGRAM || listen(fd, SOMAXCONN) == 0)))
        return fd;
    close(fd);
    return -1;
}

void descendants_count_absent(const struct ring *ring, int socket) {
    char report;
    for (int i = 0; i < 1000 && socket >= 0 && recv(socket, &report, 1, 0) > 0; i++)
        ring_count(ring, LOSS_PROCESS_NOT_JOINED, 1);
}

/* The last number of the line NSpid is the thread's id in its own namespace. */
static uint32_t inner_id(pid_t pid, pid_t tid) {
    char path[64], status[4096];
    snprintf(path, sizeof path, "/proc/%d/task/%d/status", (int)pid, (int)tid);
    system_read_file(path, status, sizeof status);
    char *at = strstr(status, "\nNSpid:");
    uint32_t id = 0;
    for (at = at ? at + strlen("\nNSpid:") : NULL; at && *at == '\t';)
        id = (uint32_t)strtoul(at, &at, 10);
    return id;
}

struct thread_search {
    uint32_t space, inner_pid, inner_tid;
    pid_t pid; /* Once it is found. */
};

static bool is_the_process(const struct thread_search *search, pid_t pid) {
    char path[64];
    struct stat status;
    snprintf(path, sizeof path, "/proc/%d/ns/pid", (int)pid);
    return stat(path, &status) == 0 && (uint32_t)status.st_ino == search->space &&
           inner_id(pid, pid) == search->inner_pid;
}

static bool is_the_thread(const struct thread_search *search, pid_t tid) {
    return inner_id(search->pid, tid) == search->inner_tid;
}

/* Tries a folder's numbers from the last, since the newest thread is the likeliest. Returns 0 for none. */
static pid_t find_in(const char *path, const struct thread_search *search,
                     bool (*matches)(const struct thread_search *, pid_t)) {
    VEC(pid_t) ids = {0};
    DIR *folder = opendir(path);
    for (const struct dirent *entry; folder && (entry = readdir(folder)) != NULL;) {
        const pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);
        if (id > 0 && !vec_push(&ids, id))
            break;
    }
    if (folder)
        closedir(folder);
    pid_t found = 0;
    for (size_t i = ids.count; i-- > 0 && !found;)
        found = matches(search, ids.items[i]) ? ids.items[i] : 0;
    vec_free(&ids);
    return found;
}

void descendants_identify(const struct ring *ring, struct field_reader request, pid_t *last_pid) {
    const struct field_numbers asked = field_read_numbers(request);
    struct thread_search search = {(uint32_t)asked.of[ROLE_VALUE], (uint32_t)asked.of[ROLE_PID],
                                   (uint32_t)asked.of[ROLE_TRACK], *last_pid};
    if (!is_the_process(&search, search.pid))
        search.pid = *last_pid = find_in("/proc", &search, is_the_process);
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task", (int)search.pid);
    const pid_t tid = find_in(path, &search, is_the_thread);
    if (!tid)
        return;
    uint32_t words[12];
    struct field_writer fields = {words, 0, COUNT_OF(words)};
    field_put(&fields, field_head(ROLE_PID, ENCODING_INT32, 0), search.inner_pid);
    field_put(&fields, field_head(ROLE_ID, ENCODING_INT32, 0), asked.of[ROLE_ID]);
    field_put(&fields, field_head(ROLE_TRACK, ENCODING_INT32, 0), search.inner_tid);
    field_put(&fields, field_head(ROLE_VALUE, ENCODING_UINT64, 0),
              (uint64_t)search.pid << 32 | (uint32_t)tid);
    (void)ring_define(ring, RECORD_OUTER_IDS, &fields, SHARE_DESCRIPTOR);
}
