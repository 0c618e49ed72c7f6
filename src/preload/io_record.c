/* What a descriptor stands for is only looked up once a call on it has been slow. Nothing here reads what the
 * program transferred. */
#include "preload/io_record.h"

#include <arpa/inet.h>
#include <errno.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>
#include <weft/trace.h>

#define NOTED_FDS (1 << 20)
#define TARGET_BYTES 1024

static uint8_t accepted_fds[NOTED_FDS / 8];

void io_note_socket(int fd, bool accepted) {
    if (fd < 0 || fd >= NOTED_FDS)
        return;
    if (accepted)
        __atomic_fetch_or(&accepted_fds[fd / 8], 1 << fd % 8, __ATOMIC_RELAXED);
    else
        __atomic_fetch_and(&accepted_fds[fd / 8], ~(1 << fd % 8), __ATOMIC_RELAXED);
}

static bool was_accepted(int fd) {
    return fd < NOTED_FDS && LOAD_RELAXED(&accepted_fds[fd / 8]) >> fd % 8 & 1;
}

/* snprintf is not safe in a signal handler. */
static char *add_number(char *out, unsigned number) {
    char digits[10];
    size_t count = 0;
    do
        digits[count++] = (char)('0' + number % 10);
    while ((number /= 10) > 0);
    while (count > 0)
        *out++ = digits[--count];
    *out = '\0';
    return out;
}

/* Leaves `text` empty for a socket that has no name. */
static void format_address(const void *address, socklen_t bytes, char text[static TARGET_BYTES]) {
    union {
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
        struct sockaddr_un local;
    } copy = {.local = {0}};
    memcpy(&copy, address, bytes < sizeof copy ? bytes : sizeof copy);
    const int family = copy.local.sun_family;
    text[0] = '\0';
    if (family == AF_INET && inet_ntop(family, &copy.v4.sin_addr, text, INET_ADDRSTRLEN)) {
        add_number(stpcpy(text + strlen(text), ":"), ntohs(copy.v4.sin_port));
    } else if (family == AF_INET6 &&
               inet_ntop(family, &copy.v6.sin6_addr, stpcpy(text, "["), INET6_ADDRSTRLEN)) {
        add_number(stpcpy(text + strlen(text), "]:"), ntohs(copy.v6.sin6_port));
    } else if (family == AF_UNIX && (copy.local.sun_path[0] || copy.local.sun_path[1])) {
        *(char *)mempcpy(text, copy.local.sun_path, sizeof copy.local.sun_path) = '\0';
        text[0] = (char)(text[0] ? text[0] : '@');
    }
}

/* Returns the key of what it has put into `text`. */
static const char *describe_fd(int fd, char text[static TARGET_BYTES]) {
    struct sockaddr_storage address;
    socklen_t bytes = sizeof address;
    if (getpeername(fd, (struct sockaddr *)&address, &bytes) == 0)
        format_address(&address, bytes, text);
    if (text[0])
        return "peer";
    bytes = sizeof address;
    if (getsockname(fd, (struct sockaddr *)&address, &bytes) == 0)
        format_address(&address, bytes, text);
    if (text[0])
        return "address";
    char link[48];
    add_number(stpcpy(link, "/proc/thread-self/fd/"), (unsigned)fd);
    const ssize_t length = readlink(link, text, TARGET_BYTES - 1);
    text[length > 0 ? length : 0] = '\0';
    return "path";
}

/* After EFAULT, the program's pointers may not be read. */
static weft_arg *add_target(weft_arg *list, const struct io_call *call, int fd,
                            char text[static TARGET_BYTES]) {
    const char *key = "peer";
    text[0] = '\0';
    if (call->peer && call->error != EFAULT && call->error != EBADF && call->error != ENOTSOCK)
        format_address(call->peer, call->peer_bytes, text);
    if (!text[0] && fd >= 0)
        key = describe_fd(fd, text);
    if (text[0])
        *list++ = weft_arg_string_(key, true, text);
    else if (call->path && call->error != EFAULT && call->error != EINVAL)
        *list++ = WEFT_STR("path", call->path);
    if (text[0] && strcmp(key, "path") != 0 && fd >= 0 && was_accepted(fd))
        *list++ = WEFT_BOOL("accepted", true);
    return list;
}

void io_record(struct call_site *site, uint64_t start_ticks, uint64_t end_ticks, const struct io_call *call) {
    struct ring_writer *writer = preload_enter();
    if (!writer)
        return;
    char text[TARGET_BYTES];
    weft_arg list[10], *end = list;
    const int fd = call->stream ? fileno_unlocked(call->stream) : call->fd_plus_one - 1;
    end = add_target(end, call, fd, text);
    if (fd >= 0)
        *end++ = WEFT_INT("fd", fd);
    if (call->host)
        *end++ = WEFT_STR("host", call->host);
    if (call->bytes)
        *end++ = WEFT_INT("size", call->bytes);
    if (call->fds)
        *end++ = WEFT_INT("fds", call->fds);
    *end++ = WEFT_INT("result", call->result);
    if (call->error)
        *end++ = WEFT_LITERAL("error", strerrorname_np(call->error));
    *end = (weft_arg){0};
    struct field_writer fields = writer_scratch(writer);
    arguments_add_list(writer, &fields, list);
    field_put(&fields, field_head(ROLE_TIME, ENCODING_UINT64, WIRE_CLOCK_TICKS), start_ticks);
    call_write(writer, RECORD_COMPLETE, site, end_ticks, &fields);
    preload_leave();
}
