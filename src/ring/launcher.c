/* How a traced process reaches its launcher: by requests in the ring, and without the ring by its mark. */
#include "ring/ring.h"

#include <sys/resource.h>

#define ANSWER_PATIENCE_NS (10 * NS_PER_S)

/* Once one thread has run out of patience, none waits until the launcher has answered again. */
bool ring_await_answer(const struct ring *ring, const uint32_t *entry) {
    struct ring_header *header = ring->header;
    const int64_t since = system_now_ns();
    for (uint32_t answers; entry && (answers = LOAD_RELAXED(&header->answers)) != 0;) {
        /* answer:B pairs with answer:A; the answer is written. */
        if (__atomic_load_n(entry, __ATOMIC_ACQUIRE) & DEFINITION_ANSWERED)
            return true;
        if (LOAD_RELAXED(&header->closed) || system_now_ns() - since > ANSWER_PATIENCE_NS) {
            STORE_RELAXED(&header->answers, 0);
            break;
        }
        system_wake(&header->drain_requests);
        system_wait(&header->answers, answers, 10 * NS_PER_MS);
    }
    return false;
}

uint64_t ring_mark_find(void) {
    struct rlimit limit;
    const uint64_t mark = getrlimit(RLIMIT_LOCKS, &limit) == 0 ? limit.rlim_cur : 0;
    return mark >> RING_MARK_TAG_SHIFT == RING_MARK_TAG ? mark : 0;
}

/* "weft-MARK", in hexadecimal. snprintf is not safe in a signal handler. */
socklen_t ring_mark_socket(uint64_t mark, int type, struct sockaddr_un *address) {
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    char *at = stpcpy(address->sun_path + 1, "weft-");
    for (int shift = 60; shift >= 0; shift -= 4) /* A mark's first digit is not 0. */
        *at++ = "0123456789abcdef"[mark >> shift & 15];
    at = stpcpy(at, type == SOCK_STREAM ? RING_STACKS_SOCKET_SUFFIX : "");
    return (socklen_t)(at - (char *)address);
}
