/* A process's ring is found among its descriptors, or else among its mappings if it closed them all. */
#include "capture/rings.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/mem.h"
#include "capture/compressor.h"
#include "capture/stacks/moment.h"

size_t rings_folders(const char *folders[static RING_MAX_FOLDERS]) {
    static char chosen[PATH_MAX];
    const char *given = getenv("WEFT_RING_DIR"), *runtime = getenv("XDG_RUNTIME_DIR"),
               *temporary = getenv("TMPDIR");
    if (given && *given) {
        folders[0] = realpath(given, chosen) ? chosen : given;
        return 1;
    }
    size_t count = 0;
    folders[count++] = "/dev/shm";
    if (runtime && *runtime == '/')
        folders[count++] = runtime;
    folders[count++] = temporary && *temporary == '/' ? temporary : "/tmp";
    return count;
}

/* Opens nothing but a regular file: to open a device or a pipe can have effects. Returns an errno value. */
static int open_ring_at(const char *path, struct ring *ring) {
    struct stat status;
    if (stat(path, &status) != 0)
        return errno;
    if (!S_ISREG(status.st_mode) || (uint64_t)status.st_size < RING_MIN_BYTES)
        return EINVAL;
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return errno;
    const int error = ring_open(ring, fd, false);
    if (error)
        close(fd);
    return error;
}

bool rings_path_is_live(const char *path) {
    struct ring ring = {0};
    const bool live = open_ring_at(path, &ring) == 0 && ring_is_live(&ring);
    ring_close(&ring);
    return live;
}

void rings_list(void (*visit)(void *context, const struct ring_listing *ring), void *context) {
    const char *folders[RING_MAX_FOLDERS];
    const size_t count = rings_folders(folders);
    for (size_t i = 0; i < count; i++) {
        DIR *folder = i > 0 && strcmp(folders[i], folders[i - 1]) == 0 ? NULL : opendir(folders[i]);
        for (const struct dirent *entry; folder && (entry = readdir(folder)) != NULL;) {
            char path[PATH_MAX];
            struct ring ring = {0};
            snprintf(path, sizeof path, "%s/%s", folders[i], entry->d_name);
            if (ring_file_has_launchers_name(path) && open_ring_at(path, &ring) == 0 && ring.header)
                visit(context,
                      &(struct ring_listing){path, ring.bytes, ring.header->leader_pid, ring_is_live(&ring)});
            ring_close(&ring);
        }
        if (folder)
            closedir(folder);
    }
}

/* Keeps the most telling reason why nothing was found. */
static bool try_ring_at(const char *path, struct ring *ring, int *reason) {
    const int error = open_ring_at(path, ring);
    if (error == EPROTO)
        *reason = error;
    if (!error && ring->header && LOAD_RELAXED(&ring->header->closed))
        ring_close(ring); /* Its session has stopped. */
    return ring->header != NULL;
}

static bool find_among_descriptors(pid_t pid, struct ring *ring, int *reason) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "/proc/%d/fd", (int)pid);
    DIR *folder = opendir(path);
    if (!folder) {
        *reason = errno;
        return false;
    }
    bool found = false;
    for (const struct dirent *entry; !found && (entry = readdir(folder)) != NULL;) {
        snprintf(path, sizeof path, "/proc/%d/fd/%s", (int)pid, entry->d_name);
        found = try_ring_at(path, ring, reason);
    }
    closedir(folder);
    return found;
}

static bool find_among_mappings(pid_t pid, struct ring *ring, int *reason) {
    char path[PATH_MAX + 64], line[PATH_MAX];
    snprintf(path, sizeof path, "/proc/%d/maps", (int)pid);
    FILE *maps = fopen(path, "re");
    bool found = false;
    while (maps && !found && fgets(line, sizeof line, maps)) {
        const char *name = strchr(line, '/');
        if (!name || !strstr(line, " rw-s "))
            continue;
        snprintf(path, sizeof path, "/proc/%d/root%.*s", (int)pid, (int)strcspn(name, "\n"), name);
        found = try_ring_at(path, ring, reason);
    }
    if (maps)
        fclose(maps);
    return found;
}

/* A program without trace points does not open the ring that it is profiled into, but is told of it. */
static bool find_in_environment(pid_t pid, struct ring *ring, int *reason) {
    char path[64], *entry = NULL;
    size_t capacity = 0;
    snprintf(path, sizeof path, "/proc/%d/environ", (int)pid);
    FILE *environment = fopen(path, "re");
    bool found = false;
    while (environment && !found && getdelim(&entry, &capacity, '\0', environment) > 0)
        found = text_starts_with(text_of(entry), TEXT(RING_VARIABLE "=")) && strchr(entry, '/') &&
                try_ring_at(strchr(entry, '/'), ring, reason);
    free(entry);
    if (environment)
        fclose(environment);
    return found;
}

static bool find_ring(pid_t pid, struct ring *ring, int *reason) {
    return find_among_descriptors(pid, ring, reason) || find_among_mappings(pid, ring, reason) ||
           find_in_environment(pid, ring, reason);
}

int rings_copy_of_process(pid_t pid) {
    struct ring ring = {0};
    int reason = 0, fd = find_ring(pid, &ring, &reason) ? memfd_create("weft-snapshot", MFD_CLOEXEC) : -1;
    if (fd >= 0 &&
        snapshot_write(&ring, (struct snapshot_options){.live = true},
                       (struct encoder_output){.write = encoder_write_fd, .context = &fd}, NULL) != 0) {
        close(fd);
        fd = -1;
    }
    ring_close(&ring);
    return fd;
}

/* Of a launcher, it is its command's that are wanted. */
static void add_stacks(const struct ring *ring, pid_t pid, struct buffer *definitions) {
    struct id_list children = {0};
    struct process_moment moment;
    if (ring->header->launched && (pid_t)(LOAD_RELAXED(&ring->header->drain_thread) >> 32) == pid) {
        procfs_list_children(pid, pid, &children);
        pid = children.ids.count ? children.ids.items[0] : 0;
    }
    if (moment_take(pid, (struct moment_options){.left_out = RING_TRIGGER_THREAD}, &moment, NULL) == WEFT_OK)
        moment_write(&moment, definitions);
    moment_free(&moment);
    vec_free(&children.ids);
}

/* `pid` is the process whose stacks are added, or 0. */
static weft_status save_and_close(struct ring *ring, pid_t pid, const char *output,
                                  struct snapshot_totals *totals, weft_error *err) {
    struct buffer stacks = {0};
    if (pid)
        add_stacks(ring, pid, &stacks);
    struct snapshot_options options = {.live = ring_is_live(ring),
                                       .more_definitions = (const void *)stacks.data,
                                       .more_words = stacks.failed ? 0 : stacks.length / 4};
    struct stat own, other;
    int fd = STDOUT_FILENO, error = compressor_create(&options.compressor) ? 0 : ENOMEM;
    const bool replaces_ring = options.live && fstat(ring->fd, &own) == 0 && stat(output, &other) == 0 &&
                               own.st_dev == other.st_dev && own.st_ino == other.st_ino;
    if (!error && strcmp(output, "-") == 0)
        error = snapshot_write(ring, options,
                               (struct encoder_output){encoder_write_fd, &fd, options.compressor}, totals);
    else if (!error && !replaces_ring)
        error = snapshot_save(ring, options, output, totals);
    buffer_free(&stacks);
    compressor_destroy(&options.compressor);
    ring_close(ring);
    if (replaces_ring)
        return error_set(err, WEFT_ERR_ARG, output, -1, "that is the ring itself; choose another output");
    errno = error;
    return error ? error_errno(err, output, "save the snapshot") : WEFT_OK;
}

weft_status rings_snapshot_process(pid_t pid, const char *output, struct snapshot_totals *totals,
                                   weft_error *err) {
    struct ring ring = {0};
    int reason = 0;
    if (find_ring(pid, &ring, &reason))
        return save_and_close(&ring, pid, output, totals, err);
    if (reason == ENOENT)
        return error_set(err, WEFT_ERR_ARG, NULL, -1, "there is no process %d", (int)pid);
    if (reason == EPROTO)
        return error_set(err, WEFT_ERR_FORMAT, NULL, -1, "process %d uses another version of Weft", (int)pid);
    if (reason)
        return error_set(err, WEFT_ERR_IO, NULL, -1, "cannot look into process %d: %s", (int)pid,
                         strerror(reason));
    return error_set(
        err, WEFT_ERR_ARG, NULL, -1,
        "process %d is not recording; start it with `weft record --ring 16M` or with WEFT_OUTPUT and "
        "WEFT_RING",
        (int)pid);
}

weft_status rings_snapshot_file(const char *path, const char *output, struct snapshot_totals *totals,
                                weft_error *err) {
    struct ring ring = {0};
    errno = open_ring_at(path, &ring);
    if (errno == EINVAL || errno == EPROTO)
        return error_set(err, WEFT_ERR_FORMAT, path, -1, "%s",
                         errno == EINVAL ? "not a ring, or one that is cut short"
                                         : "a ring of another version of Weft");
    return errno ? error_errno(err, path, "open the ring") : save_and_close(&ring, 0, output, totals, err);
}
