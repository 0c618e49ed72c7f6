/* Making, mapping and closing a ring's file. Each writing process holds a shared lock on it, which the
 * kernel drops however the process ends: that is how a live ring is told from a dead one. */
#include "ring/ring.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#define LAYOUT_PAGE_BYTES ((size_t)4096)
#define MAX_RINGS_SET_ASIDE 9

static void lay_out_ring(struct ring *ring, void *memory, size_t bytes) {
    size_t definition_bytes = (size_t)16 << 10;
    while (definition_bytes * 2 <= bytes / 16 && definition_bytes < (size_t)16 << 20)
        definition_bytes *= 2;
    const size_t table_bytes = definition_bytes / 4;
    ring->block_words = bytes >= (size_t)4 << 20 ? LARGE_BLOCK_WORDS : SMALL_BLOCK_WORDS;
    const size_t block_bytes = (size_t)ring->block_words * 4;
    const size_t state_bytes = (bytes / block_bytes * 8 + LAYOUT_PAGE_BYTES - 1) & ~(LAYOUT_PAGE_BYTES - 1);
    const size_t blocks_at = RING_HEADER_BYTES + state_bytes + definition_bytes + table_bytes;

    ring->header = memory;
    ring->bytes = bytes;
    ring->states = (uint64_t *)memory + RING_HEADER_BYTES / 8;
    ring->definitions = (uint32_t *)(ring->states + state_bytes / 8);
    ring->definition_words = (uint32_t)(definition_bytes / 4);
    ring->table = ring->definitions + ring->definition_words;
    ring->table_slots = (uint32_t)(table_bytes / 4);
    ring->blocks = ring->table + ring->table_slots;
    ring->block_count = (uint32_t)((bytes - blocks_at) / block_bytes);
    ring->pid_space = system_pid_space();
}

static void hold_ring_file(int fd) {
    struct flock lock = {.l_type = F_RDLCK, .l_len = 1};
    (void)fcntl(fd, F_OFD_SETLK, &lock);
}

bool ring_file_is_live(int fd) {
    struct flock lock = {.l_type = F_WRLCK, .l_len = 1};
    return fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

bool ring_is_live(const struct ring *ring) {
    return ring->header && !LOAD_RELAXED(&ring->header->closed) && ring_file_is_live(ring->fd);
}

bool ring_file_is_in_memory(int fd) {
    const uint32_t tmpfs = 0x01021994, ramfs = 0x858458f6;
    struct statfs system;
    return fstatfs(fd, &system) == 0 &&
           ((uint32_t)system.f_type == tmpfs || (uint32_t)system.f_type == ramfs);
}

/* With all the space reserved, a full file system cannot turn a later store into SIGBUS. */
static int reserve_ring_file(int fd, size_t bytes) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY && limit.rlim_cur < bytes)
        return EFBIG;                    /* Asking would raise SIGXFSZ. */
    const size_t step = (size_t)2 << 20; /* A signal undoes a whole call, so a large one might never end. */
    for (size_t at = 0; at < bytes;) {
        const size_t part = bytes - at < step ? bytes - at : step;
        const int error = posix_fallocate(fd, (off_t)at, (off_t)part);
        if (error && error != EINTR)
            return error;
        at += error ? 0 : part;
    }
    return 0;
}

int ring_create(struct ring *ring, int fd, const struct ring_options *options) {
    const char *filter = options->filter ? options->filter : "";
    if (options->bytes < RING_MIN_BYTES || options->bytes > RING_MAX_BYTES ||
        strlen(filter) >= RING_FILTER_BYTES)
        return EINVAL;
    system_find_clock_offsets();
    const struct clock_pair origin = system_clock_pair(options->tick_source);
    const int error = reserve_ring_file(fd, options->bytes);
    if (error)
        return error;
    const int flags = MAP_SHARED | (options->only_drains ? 0 : MAP_POPULATE);
    void *memory = mmap(NULL, options->bytes, PROT_READ | PROT_WRITE, flags, fd, 0);
    if (memory == MAP_FAILED)
        return errno;
    *ring = (struct ring){.fd = fd, .policy = options->policy, .tick_source = options->tick_source};
    lay_out_ring(ring, memory, options->bytes);
    hold_ring_file(fd);

    struct ring_header *header = ring->header;
    header->version = RING_VERSION;
    header->policy = options->policy;
    header->bytes = options->bytes;
    header->leader_pid = (uint32_t)getpid();
    header->leader_session = (uint32_t)getsid(0);
    header->id = wire_hash(&origin, sizeof origin, header->leader_pid);
    header->tick_source = options->tick_source;
    header->pid_space = ring->pid_space;
    header->hand = ring->block_count;
    header->next_id = FIRST_DEFINITION_ID;
    memcpy(header->filter, filter, strlen(filter) + 1);
    ring_clock_start(ring, origin);
    memcpy(header->magic, RING_MAGIC, MAGIC_BYTES);
    return 0;
}

static int check_ring_header(const struct ring_header *header, uint64_t file_bytes) {
    if (memcmp(header->magic, RING_MAGIC, MAGIC_BYTES) != 0)
        return EINVAL;
    if (header->version != RING_VERSION)
        return EPROTO;
    const bool sound = header->bytes >= RING_MIN_BYTES && header->bytes <= RING_MAX_BYTES &&
                       header->bytes <= file_bytes && header->policy <= POLICY_FILL &&
                       header->tick_source <= TICKS_MONOTONIC;
    return sound ? 0 : EINVAL;
}

static void adopt_ring(struct ring *ring, void *memory, const struct ring_header *checked, int fd) {
    *ring = (struct ring){.fd = fd, .policy = checked->policy, .tick_source = checked->tick_source};
    ring->origin_ticks = checked->pairs[0].words[0];
    lay_out_ring(ring, memory, (size_t)checked->bytes);
}

int ring_view(struct ring *ring, void *memory, size_t bytes) {
    const int error = bytes < sizeof(struct ring_header) ? EINVAL : check_ring_header(memory, bytes);
    if (!error)
        adopt_ring(ring, memory, memory, -1);
    return error;
}

int ring_open(struct ring *ring, int fd, bool writable) {
    struct ring_header header;
    struct stat status;
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) ||
        pread(fd, &header, sizeof header, 0) != (ssize_t)sizeof header)
        return EINVAL;
    const int error = check_ring_header(&header, (uint64_t)status.st_size);
    if (error)
        return error;
    void *memory = mmap(NULL, (size_t)header.bytes, writable ? PROT_READ | PROT_WRITE : PROT_READ,
                        MAP_SHARED | (WEFT_PRELOADED ? 0 : MAP_POPULATE), fd, 0);
    if (memory == MAP_FAILED)
        return errno;
    adopt_ring(ring, memory, &header, fd);
    system_find_clock_offsets();
    if (writable)
        hold_ring_file(fd);
    return 0;
}

void ring_close(struct ring *ring) {
    if (!ring->header)
        return;
    (void)munmap(ring->header, ring->bytes);
    if (ring->fd >= 0)
        close(ring->fd);
    ring->header = NULL;
}

bool ring_file_has_launchers_name(const char *path) {
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    const size_t length = strlen(name), suffix = strlen(RING_NAME_SUFFIX);
    return strncmp(name, RING_NAME_PREFIX, strlen(RING_NAME_PREFIX)) == 0 && length > suffix &&
           strcmp(name + length - suffix, RING_NAME_SUFFIX) == 0;
}

bool ring_file_is_launchers_link(const char *path) {
    char target[RING_PATH_BYTES];
    const ssize_t bytes = readlink(path, target, sizeof target - 1);
    target[bytes > 0 ? bytes : 0] = '\0';
    return ring_file_has_launchers_name(target);
}

bool ring_file_resolve(const char *path, char resolved[static RING_PATH_BYTES]) {
    struct stat status;
    if (strlen(path) >= RING_PATH_BYTES)
        return false;
    memcpy(resolved, path, strlen(path) + 1);
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return true;
    for (int links = 0; links < 40; links++) {
        char target[RING_PATH_BYTES / 2];
        const ssize_t bytes = readlink(resolved, target, sizeof target - 1);
        if (bytes <= 0)
            return true;
        target[bytes] = '\0';
        if (ring_file_has_launchers_name(target))
            return true;
        const char *slash = target[0] == '/' ? NULL : strrchr(resolved, '/');
        const size_t folder = slash ? (size_t)(slash - resolved) + 1 : 0;
        if ((size_t)bytes == sizeof target - 1 || folder + (size_t)bytes >= RING_PATH_BYTES)
            return false;
        memcpy(resolved + folder, target, (size_t)bytes + 1);
    }
    return false;
}

static bool is_unfinished_ring(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    union {
        struct ring_header ring;
        struct recording_header recording;
    } head = {0};
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    const bool has_head = read(fd, &head, sizeof head) > 0;
    const bool unfinished = has_head && memcmp(head.ring.magic, RING_MAGIC, MAGIC_BYTES) == 0
                                ? head.ring.ending == ENDING_UNKNOWN || head.ring.ending == ENDING_SIGNAL ||
                                      ring_keeps_a_death(&head.ring) ||
                                      (!head.ring.closed && ring_file_is_live(fd))
                                : memcmp(head.recording.magic, RECORDING_MAGIC, MAGIC_BYTES) == 0 &&
                                      head.recording.flags & RECORDING_OF_CRASH;
    close(fd);
    return unfinished;
}

/* A crash loop must not fill the disk: the first rings are kept, and the latest takes the last name. */
int ring_file_set_aside(const char *path) {
    struct stat status;
    const bool is_link = ring_file_is_launchers_link(path);
    if (is_link && stat(path, &status) != 0 && errno == ENOENT)
        return unlink(path);
    if (!is_link && !is_unfinished_ring(path))
        return 0;
    char aside[RING_PATH_BYTES + 16];
    int number = 0;
    do
        (void)snprintf(aside, sizeof aside, "%s.%d", path, ++number);
    while (number < MAX_RINGS_SET_ASIDE && lstat(aside, &status) == 0);
    return rename(path, aside) == 0 ? number : -1;
}

void ring_cut(const struct ring *ring) {
    uint64_t uncut = 0;
    /* cut:A pairs with cut:B; it is seen before any trace point is seen to be off. */
    __atomic_compare_exchange_n(&ring->header->cut_ticks, &uncut, system_ticks(ring->tick_source), false,
                                __ATOMIC_SEQ_CST, __ATOMIC_RELAXED);
}

uint64_t ring_cut_ticks(const struct ring *ring) {
    /* cut:B pairs with cut:A. */
    return __atomic_load_n(&ring->header->cut_ticks, __ATOMIC_SEQ_CST) - 1;
}

void ring_set_ending(const struct ring *ring, enum run_ending ending, int status) {
    if (ring->policy == POLICY_RING)
        ring_reclaim_blocks(ring, (uint32_t)getpid(), 0); /* To notice the processes that have died. */
    ring_clock_sync(ring, system_ticks(ring->tick_source), true);
    STORE_RELAXED(&ring->header->end_ns, system_now_ns());
    STORE_RELAXED(&ring->header->status, status);
    STORE_RELAXED(&ring->header->ending, ending);
}

struct recording_summary ring_summary(const struct ring *ring) {
    struct recording_summary summary = {.policy = ring->policy,
                                        .ending = LOAD_RELAXED(&ring->header->ending),
                                        .status = LOAD_RELAXED(&ring->header->status),
                                        .end_ns = LOAD_RELAXED(&ring->header->end_ns)};
    for (int loss = 0; loss < LOSS_COUNT; loss++)
        summary.losses[loss] = LOAD_RELAXED(&ring->header->losses[loss]);
    return summary;
}
