/* An atomic file is an O_TMPFILE file, which the kernel removes however the process ends. Where the file
 * system has none it is a hidden file, which a handler removes on the signals that would end the process. */
#include "base/atomic_file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/mem.h"

#define MAX_LINKS 40
#define MAX_NAME_TRIES 1000
#define DESCRIPTOR_PATH_BYTES 40

static const int fatal_signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGTERM, SIGXFSZ};
static _Atomic(const char *) named_files[64];
static bool names_forced;

void atomic_file_force_names(bool force) {
    names_forced = force;
}

static void remove_named_files(int signal_number) {
    for (size_t i = 0; i < COUNT_OF(named_files); i++) {
        const char *name = atomic_load(&named_files[i]);
        if (name)
            unlink(name);
    }
    (void)raise(signal_number); /* The default action is back. */
}

/* Signals that the program handles or ignores are left to it. */
static void catch_fatal_signals(void) {
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++) {
        struct sigaction action;
        if (sigaction(fatal_signals[i], NULL, &action) != 0 || action.sa_handler != SIG_DFL)
            continue;
        action = (struct sigaction){.sa_handler = remove_named_files, .sa_flags = (int)SA_RESETHAND};
        sigaction(fatal_signals[i], &action, NULL);
    }
}

static void swap_named_file(const char *from, const char *to) {
    for (size_t i = 0; i < COUNT_OF(named_files); i++) {
        const char *expected = from;
        if (atomic_compare_exchange_strong(&named_files[i], &expected, to))
            return;
    }
}

/* Sets `out` to `name` in the folder of `path`. */
static bool path_beside(char out[static PATH_MAX], const char *path, const char *name) {
    const char *slash = strrchr(path, '/');
    const size_t folder_bytes = slash && name[0] != '/' ? (size_t)(slash - path) + 1 : 0;
    const size_t name_bytes = strlen(name) + 1;
    if (folder_bytes + name_bytes > PATH_MAX) {
        errno = ENAMETOOLONG;
        return false;
    }
    memmove(out, path, folder_bytes);
    memcpy(out + folder_bytes, name, name_bytes);
    return true;
}

/* Unlike realpath, this also follows a link to a file that does not exist yet. */
static bool follow_links(char path[static PATH_MAX]) {
    for (int i = 0; i < MAX_LINKS; i++) {
        char target[PATH_MAX];
        const ssize_t length = readlink(path, target, sizeof target - 1);
        if (length < 0)
            return true;
        target[length] = '\0';
        if (!path_beside(path, path, target))
            return false;
    }
    errno = ELOOP;
    return false;
}

static const char *descriptor_path(int fd, char path[static DESCRIPTOR_PATH_BYTES]) {
    (void)snprintf(path, DESCRIPTOR_PATH_BYTES, "/proc/self/fd/%d", fd);
    return path;
}

static bool link_nameless(const struct atomic_file *file, const char *name) {
    char source[DESCRIPTOR_PATH_BYTES];
    return linkat(AT_FDCWD, descriptor_path(file->fd, source), AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
}

/* Gives the file a hidden name, creating it if it is not open yet. */
static bool take_temporary_name(struct atomic_file *file) {
    for (int attempt = 0; attempt < MAX_NAME_TRIES; attempt++) {
        char name[64];
        (void)snprintf(name, sizeof name, ".weft-%ld-%d.tmp", (long)getpid(), attempt);
        if (!path_beside(file->temporary, file->path, name))
            break;
        if (file->fd >= 0
                ? link_nameless(file, file->temporary)
                : (file->fd = open(file->temporary, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666)) >= 0)
            return true;
        if (errno != EEXIST)
            break;
    }
    file->temporary[0] = '\0';
    return false;
}

static bool open_nameless(struct atomic_file *file) {
    char folder[PATH_MAX];
    char source[DESCRIPTOR_PATH_BYTES];
    if (names_forced || !path_beside(folder, file->path, "."))
        return false;
    file->fd = open(folder, O_RDWR | O_TMPFILE | O_CLOEXEC, 0666);
    if (file->fd >= 0 && access(descriptor_path(file->fd, source), F_OK) != 0) {
        close(file->fd); /* Without /proc it could never be given a name. */
        file->fd = -1;
    }
    return file->fd >= 0;
}

static bool open_named(struct atomic_file *file) {
    catch_fatal_signals();
    if (!take_temporary_name(file))
        return false;
    swap_named_file(NULL, file->temporary);
    return true;
}

bool atomic_file_open(struct atomic_file *file, const char *path) {
    *file = (struct atomic_file){.fd = -1, .direct = true};
    if (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0) {
        file->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
        return file->fd >= 0;
    }
    struct stat old;
    file->replaces = stat(path, &old) == 0;
    if (!file->replaces && (errno != ENOENT || !path[0]))
        return false;
    if (file->replaces && !S_ISREG(old.st_mode)) {
        file->fd = open(path, O_WRONLY | O_CLOEXEC);
        return file->fd >= 0;
    }
    file->direct = false;
    if (!path_beside(file->path, "", path) || !follow_links(file->path))
        return false;
    if (file->replaces && faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) != 0)
        return false;
    if (!open_nameless(file) && !open_named(file))
        return false;
    if (file->replaces) {
        /* Best effort: only root may give a file away, and some file systems have no modes. */
        (void)!fchown(file->fd, old.st_uid, old.st_gid);
        (void)fchmod(file->fd, old.st_mode & 0777);
    }
    return true;
}

void atomic_file_discard(struct atomic_file *file) {
    const int cause = errno;
    if (file->fd >= 0)
        close(file->fd);
    if (file->temporary[0])
        unlink(file->temporary);
    swap_named_file(file->temporary, NULL);
    file->fd = -1;
    file->temporary[0] = '\0';
    errno = cause;
}

static bool move_into_place(struct atomic_file *file) {
    if (!file->temporary[0] && link_nameless(file, file->path))
        return true;
    if (!file->temporary[0] && !take_temporary_name(file))
        return false;
    if (rename(file->temporary, file->path) != 0)
        return false;
    file->temporary[0] = '\0';
    return true;
}

/* An earlier file gives way only to bytes that are on the disk. File systems that lack nameless files
 * are often remote, and tell of a full disk only now. */
static bool make_durable(const struct atomic_file *file) {
    return (!file->replaces && !file->temporary[0]) || fdatasync(file->fd) == 0 || errno == EINVAL;
}

bool atomic_file_commit(struct atomic_file *file) {
    bool done = file->direct;
    if (!done && make_durable(file)) {
        sigset_t all;
        sigset_t before;
        sigfillset(&all);
        pthread_sigmask(SIG_BLOCK, &all, &before);
        done = move_into_place(file);
        atomic_file_discard(file);
        pthread_sigmask(SIG_SETMASK, &before, NULL);
    }
    atomic_file_discard(file);
    return done;
}
