/* Without a launcher, a process tree's ending is that of its leader. A leader that leaves hands the lead to a
 * process that is still tracing, if there is one. Otherwise a process takes the lead when the leader has
 * exited, or is gone and this one has left its session, as a daemon does. A worker that merely outlives a
 * crash must not, or its own clean exit would hide that. */
#include "sdk/leader.h"

#include <unistd.h>

#include "sdk/process.h"
#include "sdk/session.h"

bool leadership_take(const weft_session *session) {
    struct ring_header *header = session->ring.header;
    const uint32_t leader = LOAD_RELAXED(&header->leader_pid);
    if (!session->inherited || session->destination == DESTINATION_NONE || leader == this_process.pid)
        return false;
    const uint32_t own_session = (uint32_t)getsid(0);
    if (LOAD_RELAXED(&header->ending) == ENDING_UNKNOWN &&
        (own_session == LOAD_RELAXED(&header->leader_session) || !system_thread_is_gone(leader, leader)))
        return false;
    STORE_RELAXED(&header->leader_pid, this_process.pid);
    STORE_RELAXED(&header->leader_session, own_session);
    STORE_RELAXED(&header->ending, ENDING_UNKNOWN);
    STORE_RELAXED(&header->end_ns, 0);
    return true;
}

void leadership_give_up(const weft_session *session, uint32_t heir, enum run_ending ending) {
    const struct ring *ring = &session->ring;
    (void)leadership_take(session);
    if (LOAD_RELAXED(&ring->header->leader_pid) != this_process.pid)
        return;
    if (heir) {
        STORE_RELAXED(&ring->header->leader_pid, heir);
        STORE_RELAXED(&ring->header->leader_session, (uint32_t)getsid((pid_t)heir));
    } else {
        ring_set_ending(ring, ending, -1);
    }
}
