/* The call's arguments lead to the object: a descriptor to its file or socket, and a futex's address to the C
 * library's lock around it, which records its owner. */
#include "capture/profile/blocked.h"

#include <arpa/inet.h>
#include <errno.h>
#include <inttypes.h>
#include <linux/futex.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/kernel/procfs.h"
#include "capture/profile/syscalls.h"
#include "symbols/process_files.h"

enum thread_look blocked_read_call(int syscall_fd, struct blocked_call *call) {
    char text[256];
    const ssize_t length = syscall_fd < 0 ? -1 : pread(syscall_fd, text, sizeof text - 1, 0);
    if (length <= 0)
        return length == 0 || errno == ESRCH || errno == ENOENT ? LOOK_GONE : LOOK_REFUSED;
    text[length] = '\0';
    if (text[0] == 'r')
        return LOOK_RUNNING;
    char *at = text;
    *call = (struct blocked_call){.number = strtoll(text, &at, 10)};
    for (size_t i = 0; call->number >= 0 && i < COUNT_OF(call->args); i++)
        call->args[i] = strtoull(at, &at, 16);
    call->sp = strtoull(at, &at, 16);
    call->pc = strtoull(at, &at, 16);
    return call->sp ? LOOK_BLOCKED : LOOK_GONE; /* A zombie has no stack. */
}

/* The arguments are still in their registers, and vfork keeps its return address in one of those. */
struct registers blocked_registers(const struct blocked_call *call) {
    static const unsigned of_args[][6] = {
        [MACHINE_X86_64] = {5, 4, 1, 10, 8, 9}, [MACHINE_AARCH64] = {0, 1, 2, 3, 4, 5}};
    struct registers registers = registers_of_sp_and_pc(MACHINE_NATIVE, call->sp, call->pc);
    for (size_t i = 0; call->number >= 0 && i < COUNT_OF(call->args); i++)
        registers_set(&registers, of_args[MACHINE_NATIVE][i], call->args[i]);
    return registers;
}

static void set_object(struct wait_cause *cause, const char *kind, const char *format, ...) PRINTF_LIKE(3, 4);

static void set_object(struct wait_cause *cause, const char *kind, const char *format, ...) {
    va_list args;
    va_start(args, format);
    vsnprintf(cause->object, sizeof cause->object, format, args);
    va_end(args);
    cause->object_kind = kind;
}

/* ---- Descriptors ---- */

union socket_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
    struct sockaddr_un local;
    char terminated[sizeof(struct sockaddr_un) + 1];
};

static void describe_unix_socket(struct wait_cause *cause, int fd, const union socket_address *own,
                                 const union socket_address *peer, bool connected) {
    const char *path = (peer->local.sun_path[0] || peer->local.sun_path[1] ? peer : own)->local.sun_path;
    struct ucred other = {0};
    if (path[0] || path[1])
        set_object(cause, "socket", "Unix socket %s%s", path[0] ? "" : "@", path[0] ? path : path + 1);
    else if (connected && getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &other, &(socklen_t){sizeof other}) == 0)
        set_object(cause, "socket", "Unix socket pair of process %d", (int)other.pid);
}

static void describe_own_socket(struct wait_cause *cause, int fd) {
    union socket_address own = {0}, peer = {0};
    int type = 0;
    if (getsockname(fd, &own.any, &(socklen_t){sizeof own.local}) != 0 ||
        getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type}) != 0)
        return;
    const bool connected = getpeername(fd, &peer.any, &(socklen_t){sizeof peer.local}) == 0;
    const union socket_address *shown = connected ? &peer : &own;
    const bool is_v6 = own.any.sa_family == AF_INET6;
    char host[INET6_ADDRSTRLEN];
    if (own.any.sa_family == AF_UNIX)
        describe_unix_socket(cause, fd, &own, &peer, connected);
    else if (inet_ntop(own.any.sa_family, is_v6 ? (const void *)&shown->v6.sin6_addr : &shown->v4.sin_addr,
                       host, sizeof host))
        set_object(cause, "socket", "%s %s %s%s%s:%d", type == SOCK_STREAM ? "TCP" : "UDP",
                   connected ? "to" : "at", is_v6 ? "[" : "", host, is_v6 ? "]" : "",
                   ntohs(shown->v4.sin_port));
}

/* It asks a copy of the descriptor, which takes Linux 5.6. Otherwise the object stays "socket:[INODE]". */
static void describe_socket(struct wait_cause *cause, int32_t pid, int fd) {
    const int process = (int)syscall(SYS_pidfd_open, pid, 0);
    const int copy = process < 0 ? -1 : (int)syscall(SYS_pidfd_getfd, process, fd, 0);
    if (copy >= 0) {
        describe_own_socket(cause, copy);
        close(copy);
    }
    if (process >= 0)
        close(process);
}

static void describe_descriptor(struct wait_cause *cause, int32_t pid, int32_t tid, int fd) {
    char link[64];
    snprintf(link, sizeof link, "/proc/%d/fd/%d", (int)tid, fd);
    if (readlink(link, cause->object, sizeof cause->object - 1) <= 0)
        return;
    const struct text object = text_of(cause->object);
    const bool is_socket = text_starts_with(object, TEXT("socket:"));
    cause->object_kind = object.data[0] == '/'                     ? "file"
                         : is_socket                               ? "socket"
                         : text_starts_with(object, TEXT("pipe:")) ? "pipe"
                                                                   : "other";
    if (is_socket)
        describe_socket(cause, pid, fd);
}

static void describe_path(struct wait_cause *cause, int32_t tid, uint64_t address) {
    if (process_read_memory(tid, address, cause->object, sizeof cause->object - 1) && cause->object[0])
        cause->object_kind = "file";
}

static void describe_poll(struct wait_cause *cause, int32_t pid, int32_t tid, const uint64_t *args) {
    struct pollfd only;
    if (args[1] == 1 && process_read_memory(tid, args[0], &only, sizeof only) == sizeof only)
        describe_descriptor(cause, pid, tid, only.fd);
    else if (args[1] > 1)
        set_object(cause, "poll", "%" PRIu64 " descriptors", args[1]);
}

static void describe_child(struct wait_cause *cause, int32_t pid, int32_t tid, int32_t child) {
    if (child <= 0) { /* Any child will do, which is no riddle if there is only one. */
        struct id_list children = {0};
        procfs_list_children(pid, tid, &children);
        child = children.ids.count == 1 ? children.ids.items[0] : 0;
        vec_free(&children.ids);
    }
    cause->owner_tid = child;
    set_object(cause, "child", child ? "child %d" : "any child", (int)child);
}

/* ---- Futexes ---- */

/* How glibc's locks begin, on 64-bit machines. */
struct glibc_mutex {
    uint32_t lock, count;
    int32_t owner;
    uint32_t users, kind;
};

struct glibc_rwlock {
    uint32_t readers, writers, phase_futex, writers_futex, padding[2];
    int32_t writer;
};

#define MUTEX_CONTENDED 2U
#define MUTEX_KINDS 1024U
#define RWLOCK_WRITE_LOCKED 3U

static bool find_mutex(struct wait_cause *cause, int32_t pid, int32_t tid, uint32_t expected, bool inherits) {
    struct glibc_mutex mutex;
    if (process_read_memory(tid, cause->address, &mutex, sizeof mutex) != sizeof mutex ||
        mutex.kind >= MUTEX_KINDS || mutex.owner <= 0 || mutex.users == 0)
        return false;
    const bool holds_tid = (mutex.lock & FUTEX_TID_MASK) == (uint32_t)mutex.owner;
    if (inherits || expected & FUTEX_WAITERS ? !holds_tid
                                             : expected != MUTEX_CONTENDED || mutex.lock != expected)
        return false;
    /* Only a mutex that is shared between processes can have its owner in another. */
    const bool is_shared = mutex.kind & 128;
    cause->owner_tid = procfs_find_thread(is_shared ? mutex.owner : pid, mutex.owner);
    cause->object_kind = "mutex";
    return true;
}

static bool find_rwlock(struct wait_cause *cause, int32_t pid, int32_t tid) {
    struct glibc_rwlock lock;
    const uint64_t start = cause->address - (cause->address % 8 ? offsetof(struct glibc_rwlock, writers_futex)
                                                                : offsetof(struct glibc_rwlock, phase_futex));
    if (process_read_memory(tid, start, &lock, sizeof lock) != sizeof lock ||
        (lock.readers & RWLOCK_WRITE_LOCKED) != RWLOCK_WRITE_LOCKED || lock.padding[0] || lock.padding[1] ||
        lock.phase_futex > 3 || lock.writers_futex > 3)
        return false;
    cause->owner_tid = procfs_find_thread(pid, lock.writer);
    if (!cause->owner_tid)
        return false;
    cause->address = start;
    cause->object_kind = "rwlock";
    return true;
}

static void describe_futex(struct wait_cause *cause, int32_t pid, int32_t tid, const uint64_t *args) {
    const int operation = (int)args[1] & FUTEX_CMD_MASK;
    const uint32_t expected = (uint32_t)args[2];
    const bool inherits = operation == FUTEX_LOCK_PI || operation == FUTEX_LOCK_PI2;
    /* pthread_join waits on a word that holds the thread's id until the kernel clears it. */
    if (!inherits && !(args[1] & FUTEX_PRIVATE_FLAG) && expected > MUTEX_CONTENDED &&
        (cause->owner_tid = procfs_find_thread(pid, (int32_t)expected)) != 0) {
        set_object(cause, "thread", "thread %d", (int)cause->owner_tid);
        return;
    }
    cause->address = args[0];
    if (!find_mutex(cause, pid, tid, expected, inherits) && !(expected <= 3 && find_rwlock(cause, pid, tid)))
        cause->object_kind = "futex";
}

struct wait_cause blocked_read_cause(int32_t pid, int32_t tid, const struct blocked_call *call) {
    struct wait_cause cause = {0};
    const struct syscall_info info = syscall_describe(call->number);
    const uint64_t *args = call->args;
    if (call->number < 0)
        snprintf(cause.syscall, sizeof cause.syscall,
                 procfs_thread_state(tid) == 'D' ? "page fault" : "stopped");
    else if (info.name)
        snprintf(cause.syscall, sizeof cause.syscall, "%s", info.name);
    else
        snprintf(cause.syscall, sizeof cause.syscall, "system call %d", (int)call->number);
    switch (info.object) {
    case SYSCALL_ON_DESCRIPTOR:
        describe_descriptor(&cause, pid, tid, (int)args[info.arg]);
        break;
    case SYSCALL_ON_PATH:
        describe_path(&cause, tid, args[info.arg]);
        break;
    case SYSCALL_ON_POLLED:
        describe_poll(&cause, pid, tid, args);
        break;
    case SYSCALL_ON_FUTEX:
        describe_futex(&cause, pid, tid, args);
        break;
    case SYSCALL_ON_CHILD:
        describe_child(&cause, pid, tid, info.arg == 0 || args[0] == P_PID ? (int32_t)args[info.arg] : 0);
        break;
    case SYSCALL_ON_NOTHING:
        break;
    }
    return cause;
}

void wait_cause_name_address(struct wait_cause *cause, struct address_space *space) {
    if (!cause->address)
        return;
    struct buffer name = {0};
    if (!space || !address_space_name_variable(space, cause->address, &name))
        buffer_printf(&name, "0x%" PRIx64, cause->address);
    set_object(cause, cause->object_kind, "%s %s", cause->object_kind, buffer_string(&name));
    buffer_free(&name);
}

size_t wait_cause_args(const struct wait_cause *cause, struct profile_arg args[static WAIT_CAUSE_MAX_ARGS]) {
    size_t count = 0;
    args[count++] = (struct profile_arg){"syscall", PROFILE_ARG_STRING, .string = cause->syscall};
    if (cause->object_kind) {
        args[count++] = (struct profile_arg){"object", PROFILE_ARG_STRING, .string = cause->object};
        args[count++] = (struct profile_arg){"object_kind", PROFILE_ARG_STRING, .string = cause->object_kind};
    }
    if (cause->owner_tid)
        args[count++] =
            (struct profile_arg){"owner_tid", PROFILE_ARG_INT, .number = (uint64_t)cause->owner_tid};
    return count;
}
