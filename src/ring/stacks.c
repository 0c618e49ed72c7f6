/* How a process gets the stacks of its own threads for a snapshot. To read and name them takes more than the
 * C library, so its launcher does that:
 *
 *     the process                      the launcher
 *     connects                  ───►   reads and names the stacks of the process that connected
 *     copies its ring
 *     sends the copy's time     ───►
 *                               ◄───   sends a count of words, and the stacks as that many of definitions
 *
 * So the copy does not wait for the stacks, and the ring cannot overwrite the slow scope meanwhile. */
#include "ring/ring.h"

#include <errno.h>
#include <poll.h>
#include <sys/auxv.h>
#include <unistd.h>

/* Naming the first address of a large binary can take seconds. */
#define STACKS_PATIENCE_NS (5 * NS_PER_S)
#define STACKS_MAX_WORDS ((uint32_t)64 << 20)
/* A program that saves snapshots in a loop must not be slowed to the launcher's pace. */
#define STACKS_MIN_INTERVAL_NS NS_PER_S

static int64_t stacks_quiet_until_ns;

/* Once a launcher has ended, anyone may take its socket's name. From inside a pid namespace it has no pid. */
static bool is_marked_launcher(int socket, uint64_t mark) {
    struct ucred peer;
    socklen_t bytes = sizeof peer;
    return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &bytes) == 0 &&
           (peer.pid == 0 || (uint64_t)peer.pid == (mark & RING_MARK_MASK));
}

int ring_stacks_ask(bool is_trigger) {
    const uint64_t mark = getauxval(AT_SECURE) ? 0 : ring_mark_find();
    /* Relaxed: it only spaces the requests out. */
    if (!mark || (!is_trigger && system_now_ns() < LOAD_RELAXED(&stacks_quiet_until_ns)))
        return -1;
    struct sockaddr_un address;
    const socklen_t bytes = ring_mark_socket(mark, SOCK_STREAM, &address);
    const int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 ||
        (connect(fd, (const struct sockaddr *)&address, bytes) == 0 && is_marked_launcher(fd, mark)))
        return fd;
    close(fd);
    return -1;
}

static bool receive_by(int socket, void *data, size_t bytes, int64_t deadline_ns) {
    for (size_t done = 0; done < bytes;) {
        const ssize_t got = recv(socket, (char *)data + done, bytes - done, 0);
        const int64_t left_ns = deadline_ns - system_now_ns();
        if (got > 0)
            done += (size_t)got;
        else if (got == 0 || (errno != EAGAIN && errno != EINTR) || left_ns <= 0)
            return false;
        else
            (void)poll(&(struct pollfd){.fd = socket, .events = POLLIN}, 1, (int)(left_ns / NS_PER_MS) + 1);
    }
    return true;
}

static bool are_whole_definitions(const uint32_t *words, size_t count) {
    size_t at = 0;
    while (at < count && definition_words(words[at]) >= DEFINITION_HEAD_WORDS &&
           definition_words(words[at]) <= DEFINITION_MAX_WORDS)
        at += definition_words(words[at]);
    return at == count;
}

uint32_t *ring_stacks_await(int socket, int64_t ts, size_t *count) {
    const int64_t deadline_ns = system_now_ns() + STACKS_PATIENCE_NS;
    uint32_t announced = 0, *words = NULL;
    if (send(socket, &ts, sizeof ts, MSG_NOSIGNAL) == sizeof ts &&
        receive_by(socket, &announced, sizeof announced, deadline_ns) && announced <= STACKS_MAX_WORDS)
        words = system_map((size_t)4 * announced);
    if (words && !(receive_by(socket, words, (size_t)4 * announced, deadline_ns) &&
                   are_whole_definitions(words, announced))) {
        system_unmap(words, (size_t)4 * announced);
        words = NULL;
    }
    close(socket);
    STORE_RELAXED(&stacks_quiet_until_ns, system_now_ns() + STACKS_MIN_INTERVAL_NS);
    *count = words ? announced : 0;
    return words;
}
