/* Stand-ins for the calls that wait for the world outside. Each reads the counter before and after the real
 * function, and does nothing more unless that was slow. */
#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <poll.h>
#include <stdarg.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/uio.h>
#include <unistd.h>

#include "preload/io_record.h"

/* With optimisation, <stdio.h> makes macros of these. */
#undef fread_unlocked
#undef fwrite_unlocked

/* `after` is a statement, and the rest are the members of a struct io_call. Both may use `result`. */
#define TIMED_BODY(type, name, arguments, after, ...)                                                        \
    CALL_SITE("io", name);                                                                                   \
    if (!preload_wants(PRELOAD_IO))                                                                          \
        return NEXT(name) arguments;                                                                         \
    const uint64_t start = preload_ticks();                                                                  \
    type result = NEXT(name) arguments;                                                                      \
    const uint64_t end = preload_ticks();                                                                    \
    after;                                                                                                   \
    if (!WEFT_LIKELY_((int64_t)(end - start) < (int64_t)preload.io_threshold_ticks))                         \
        io_record(&site, start, end, &(struct io_call){__VA_ARGS__});                                        \
    return result

#define TIMED(type, name, parameters, arguments, ...)                                                        \
    INTERPOSE(type, name, parameters) {                                                                      \
        TIMED_BODY(type, name, arguments, (void)0, __VA_ARGS__);                                             \
    }

#define TIMED_SOCKET(name, parameters, arguments, after, ...)                                                \
    INTERPOSE(int, name, parameters) {                                                                       \
        TIMED_BODY(int, name, arguments, after, __VA_ARGS__);                                                \
    }

#define TIMED_OPEN(name, parameters, arguments)                                                              \
    INTERPOSE(int, name, parameters) {                                                                       \
        va_list rest;                                                                                        \
        va_start(rest, flags);                                                                               \
        const mode_t mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;  \
        va_end(rest);                                                                                        \
        TIMED_BODY(int, name, arguments, (void)0, ON_FD(result), .path = path);                              \
    }

/* What the program's pointers lead to is only read after a call that succeeded. */
#define RESULT .result = result, .error = result < 0 ? errno : 0
#define ON_FD(fd) RESULT, .fd_plus_one = IO_FD(fd)
#define ON_STREAM(bytes) .result = (int64_t)(bytes), .stream = stream
#define PARTS(parts, count) (result < 0 ? 0 : bytes_of_parts(parts, (size_t)(count)))
#define POLLED(list, count)                                                                                  \
    RESULT, .fds = (count), .fd_plus_one = (count) == 1 && result >= 0 ? IO_FD((list)->fd) : 0

static uint64_t bytes_of_parts(const struct iovec *parts, size_t count) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes += parts[i].iov_len;
    return bytes;
}

/* clang-format off */

/* ---- Reading and writing ---- */

TIMED(ssize_t, read, (int fd, void *data, size_t bytes), (fd, data, bytes), ON_FD(fd), .bytes = bytes)
TIMED(ssize_t, write, (int fd, const void *data, size_t bytes), (fd, data, bytes), ON_FD(fd), .bytes = bytes)
TIMED(ssize_t, pread, (int fd, void *data, size_t bytes, off_t at),
      (fd, data, bytes, at), ON_FD(fd), .bytes = bytes)
TIMED(ssize_t, pread64, (int fd, void *data, size_t bytes, off_t at),
      (fd, data, bytes, at), ON_FD(fd), .bytes = bytes)
TIMED(ssize_t, pwrite, (int fd, const void *data, size_t bytes, off_t at),
      (fd, data, bytes, at), ON_FD(fd), .bytes = bytes)
TIMED(ssize_t, pwrite64, (int fd, const void *data, size_t bytes, off_t at),
      (fd, data, bytes, at), ON_FD(fd), .bytes = bytes)
TIMED(ssize_t, readv, (int fd, const struct iovec *parts, int count),
      (fd, parts, count), ON_FD(fd), .bytes = PARTS(parts, count))
TIMED(ssize_t, writev, (int fd, const struct iovec *parts, int count),
      (fd, parts, count), ON_FD(fd), .bytes = PARTS(parts, count))
TIMED(ssize_t, preadv, (int fd, const struct iovec *parts, int count, off_t at),
      (fd, parts, count, at), ON_FD(fd), .bytes = PARTS(parts, count))
TIMED(ssize_t, preadv64, (int fd, const struct iovec *parts, int count, off_t at),
      (fd, parts, count, at), ON_FD(fd), .bytes = PARTS(parts, count))
TIMED(ssize_t, pwritev, (int fd, const struct iovec *parts, int count, off_t at),
      (fd, parts, count, at), ON_FD(fd), .bytes = PARTS(parts, count))
TIMED(ssize_t, pwritev64, (int fd, const struct iovec *parts, int count, off_t at),
      (fd, parts, count, at), ON_FD(fd), .bytes = PARTS(parts, count))
TIMED(ssize_t, preadv2, (int fd, const struct iovec *parts, int count, off_t at, int flags),
      (fd, parts, count, at, flags), ON_FD(fd), .bytes = PARTS(parts, count))
TIMED(ssize_t, preadv64v2, (int fd, const struct iovec *parts, int count, off_t at, int flags),
      (fd, parts, count, at, flags), ON_FD(fd), .bytes = PARTS(parts, count))
TIMED(ssize_t, pwritev2, (int fd, const struct iovec *parts, int count, off_t at, int flags),
      (fd, parts, count, at, flags), ON_FD(fd), .bytes = PARTS(parts, count))
TIMED(ssize_t, pwritev64v2, (int fd, const struct iovec *parts, int count, off_t at, int flags),
      (fd, parts, count, at, flags), ON_FD(fd), .bytes = PARTS(parts, count))
TIMED(ssize_t, sendfile, (int fd, int from, off_t *at, size_t bytes),
      (fd, from, at, bytes), ON_FD(fd), .bytes = bytes)
TIMED(ssize_t, sendfile64, (int fd, int from, off_t *at, size_t bytes),
      (fd, from, at, bytes), ON_FD(fd), .bytes = bytes)
TIMED(ssize_t, copy_file_range, (int from, off_t *from_at, int fd, off_t *at, size_t bytes, unsigned flags),
      (from, from_at, fd, at, bytes, flags), ON_FD(fd), .bytes = bytes)
TIMED(ssize_t, splice, (int from, off_t *from_at, int fd, off_t *at, size_t bytes, unsigned flags),
      (from, from_at, fd, at, bytes, flags), ON_FD(fd), .bytes = bytes)
TIMED(ssize_t, __read_chk, (int fd, void *data, size_t bytes, size_t room),
      (fd, data, bytes, room), ON_FD(fd), .bytes = bytes)
TIMED(ssize_t, __pread_chk, (int fd, void *data, size_t bytes, off_t at, size_t room),
      (fd, data, bytes, at, room), ON_FD(fd), .bytes = bytes)
TIMED(ssize_t, __pread64_chk, (int fd, void *data, size_t bytes, off_t at, size_t room),
      (fd, data, bytes, at, room), ON_FD(fd), .bytes = bytes)

/* ---- Streams ---- */

/* The C library's own calls of read and write reach no stand-in. */
TIMED(size_t, fread, (void *data, size_t size, size_t count, FILE *stream),
      (data, size, count, stream), ON_STREAM(result * size), .bytes = size * count)
TIMED(size_t, fread_unlocked, (void *data, size_t size, size_t count, FILE *stream),
      (data, size, count, stream), ON_STREAM(result * size), .bytes = size * count)
TIMED(size_t, __fread_chk, (void *data, size_t room, size_t size, size_t count, FILE *stream),
      (data, room, size, count, stream), ON_STREAM(result * size), .bytes = size * count)
TIMED(size_t, __fread_unlocked_chk, (void *data, size_t room, size_t size, size_t count, FILE *stream),
      (data, room, size, count, stream), ON_STREAM(result * size), .bytes = size * count)
TIMED(size_t, fwrite, (const void *data, size_t size, size_t count, FILE *stream),
      (data, size, count, stream), ON_STREAM(result * size), .bytes = size * count)
TIMED(size_t, fwrite_unlocked, (const void *data, size_t size, size_t count, FILE *stream),
      (data, size, count, stream), ON_STREAM(result * size), .bytes = size * count)
TIMED(char *, fgets, (char *text, int bytes, FILE *stream),
      (text, bytes, stream), ON_STREAM(result ? strlen(result) : 0))
TIMED(char *, __fgets_chk, (char *text, size_t room, int bytes, FILE *stream),
      (text, room, bytes, stream), ON_STREAM(result ? strlen(result) : 0))
TIMED(ssize_t, getline, (char **text, size_t *room, FILE *stream), (text, room, stream), ON_STREAM(result))
TIMED(ssize_t, getdelim, (char **text, size_t *room, int delimiter, FILE *stream),
      (text, room, delimiter, stream), ON_STREAM(result))
TIMED(ssize_t, __getdelim, (char **text, size_t *room, int delimiter, FILE *stream),
      (text, room, delimiter, stream), ON_STREAM(result))
TIMED(int, fflush, (FILE *stream), (stream), ON_STREAM(result))
TIMED(FILE *, fopen, (const char *path, const char *mode),
      (path, mode), .result = result ? 0 : -1, .error = result ? 0 : errno, .stream = result, .path = path)
TIMED(FILE *, fopen64, (const char *path, const char *mode),
      (path, mode), .result = result ? 0 : -1, .error = result ? 0 : errno, .stream = result, .path = path)

/* ---- Opening and syncing ---- */

TIMED(int, creat, (const char *path, mode_t mode), (path, mode), ON_FD(result), .path = path)
TIMED(int, creat64, (const char *path, mode_t mode), (path, mode), ON_FD(result), .path = path)
TIMED(int, __open_2, (const char *path, int flags), (path, flags), ON_FD(result), .path = path)
TIMED(int, __open64_2, (const char *path, int flags), (path, flags), ON_FD(result), .path = path)
TIMED(int, __openat_2, (int folder, const char *path, int flags),
      (folder, path, flags), ON_FD(result), .path = path)
TIMED(int, __openat64_2, (int folder, const char *path, int flags),
      (folder, path, flags), ON_FD(result), .path = path)
TIMED_OPEN(open, (const char *path, int flags, ...), (path, flags, mode))
TIMED_OPEN(open64, (const char *path, int flags, ...), (path, flags, mode))
TIMED_OPEN(openat, (int folder, const char *path, int flags, ...), (folder, path, flags, mode))
TIMED_OPEN(openat64, (int folder, const char *path, int flags, ...), (folder, path, flags, mode))
TIMED(int, fsync, (int fd), (fd), ON_FD(fd))
TIMED(int, fdatasync, (int fd), (fd), ON_FD(fd))
TIMED(int, syncfs, (int fd), (fd), ON_FD(fd))
TIMED(int, sync_file_range, (int fd, off_t at, off_t bytes, unsigned flags),
      (fd, at, bytes, flags), ON_FD(fd), .bytes = (uint64_t)bytes)
TIMED(int, msync, (void *pages, size_t bytes, int flags), (pages, bytes, flags), RESULT, .bytes = bytes)
TIMED(int, flock, (int fd, int operation), (fd, operation), ON_FD(fd))

/* ---- Sockets ---- */

TIMED(ssize_t, recv, (int fd, void *data, size_t bytes, int flags),
      (fd, data, bytes, flags), ON_FD(fd), .bytes = bytes)
TIMED(ssize_t, send, (int fd, const void *data, size_t bytes, int flags),
      (fd, data, bytes, flags), ON_FD(fd), .bytes = bytes)
TIMED(ssize_t, recvfrom, (int fd, void *data, size_t bytes, int flags, struct sockaddr *peer, socklen_t *peer_bytes),
      (fd, data, bytes, flags, peer, peer_bytes), ON_FD(fd), .bytes = bytes)
TIMED(ssize_t, sendto, (int fd, const void *data, size_t bytes, int flags, const struct sockaddr *peer, socklen_t peer_bytes),
      (fd, data, bytes, flags, peer, peer_bytes), ON_FD(fd), .bytes = bytes, .peer = peer, .peer_bytes = peer_bytes)
TIMED(ssize_t, recvmsg, (int fd, struct msghdr *message, int flags),
      (fd, message, flags), ON_FD(fd), .bytes = PARTS(message->msg_iov, message->msg_iovlen))
TIMED(ssize_t, sendmsg, (int fd, struct msghdr *message, int flags),
      (fd, message, flags), ON_FD(fd), .bytes = PARTS(message->msg_iov, message->msg_iovlen))
TIMED(ssize_t, __recv_chk, (int fd, void *data, size_t bytes, size_t room, int flags),
      (fd, data, bytes, room, flags), ON_FD(fd), .bytes = bytes)
TIMED(ssize_t, __recvfrom_chk, (int fd, void *data, size_t bytes, size_t room, int flags, struct sockaddr *peer, socklen_t *peer_bytes),
      (fd, data, bytes, room, flags, peer, peer_bytes), ON_FD(fd), .bytes = bytes)
TIMED_SOCKET(connect, (int fd, const struct sockaddr *peer, socklen_t bytes),
      (fd, peer, bytes), io_note_socket(fd, false), ON_FD(fd), .peer = peer, .peer_bytes = bytes)
TIMED_SOCKET(accept, (int fd, struct sockaddr *peer, socklen_t *bytes),
      (fd, peer, bytes), io_note_socket(result, true), ON_FD(fd))
TIMED_SOCKET(accept4, (int fd, struct sockaddr *peer, socklen_t *bytes, int flags),
      (fd, peer, bytes, flags), io_note_socket(result, true), ON_FD(fd))

/* ---- Waiting for descriptors ---- */

TIMED(int, poll, (struct pollfd *fds, nfds_t count, int timeout), (fds, count, timeout), POLLED(fds, count))
TIMED(int, __poll_chk, (struct pollfd *fds, nfds_t count, int timeout, size_t room),
      (fds, count, timeout, room), POLLED(fds, count))
TIMED(int, ppoll, (struct pollfd *fds, nfds_t count, const struct timespec *timeout, const sigset_t *mask),
      (fds, count, timeout, mask), POLLED(fds, count))
TIMED(int, __ppoll_chk, (struct pollfd *fds, nfds_t count, const struct timespec *timeout, const sigset_t *mask, size_t room),
      (fds, count, timeout, mask, room), POLLED(fds, count))
TIMED(int, select, (int count, fd_set *in, fd_set *out, fd_set *odd, struct timeval *timeout),
      (count, in, out, odd, timeout), RESULT)
TIMED(int, pselect, (int count, fd_set *in, fd_set *out, fd_set *odd, const struct timespec *timeout, const sigset_t *mask),
      (count, in, out, odd, timeout, mask), RESULT)
TIMED(int, epoll_wait, (int fd, struct epoll_event *events, int count, int timeout),
      (fd, events, count, timeout), RESULT)
TIMED(int, epoll_pwait, (int fd, struct epoll_event *events, int count, int timeout, const sigset_t *mask),
      (fd, events, count, timeout, mask), RESULT)
TIMED(int, epoll_pwait2, (int fd, struct epoll_event *events, int count, const struct timespec *timeout, const sigset_t *mask),
      (fd, events, count, timeout, mask), RESULT)

/* ---- Sleeping ---- */

TIMED(unsigned, sleep, (unsigned seconds), (seconds), .result = result)
TIMED(int, usleep, (useconds_t microseconds), (microseconds), RESULT)
TIMED(int, nanosleep, (const struct timespec *time, struct timespec *left), (time, left), RESULT)
TIMED(int, clock_nanosleep, (clockid_t clock, int flags, const struct timespec *time, struct timespec *left),
      (clock, flags, time, left), .result = result, .error = result)

/* ---- Looking names up ---- */

TIMED(int, getaddrinfo, (const char *host, const char *service, const struct addrinfo *hints, struct addrinfo **found),
      (host, service, hints, found), .result = result, .host = host)
TIMED(int, getnameinfo, (const struct sockaddr *peer, socklen_t bytes, char *host, socklen_t host_room, char *service, socklen_t service_room, int flags),
      (peer, bytes, host, host_room, service, service_room, flags), .result = result, .peer = peer, .peer_bytes = bytes)
TIMED(struct hostent *, gethostbyname, (const char *host), (host), .result = result ? 0 : -1, .host = host)
TIMED(struct hostent *, gethostbyname2, (const char *host, int family),
      (host, family), .result = result ? 0 : -1, .host = host)
TIMED(int, gethostbyname_r, (const char *host, struct hostent *entry, char *room, size_t bytes, struct hostent **found, int *error),
      (host, entry, room, bytes, found, error), .result = *found ? 0 : -1, .host = host)

/* clang-format on */
