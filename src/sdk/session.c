/* A session's memory, which lasts as long as its handle or any writer does. */
#include "sdk/session.h"

#include "sdk/host.h"
#include "sdk/output.h"
#include "sdk/process.h"
#include "sdk/sink.h"
#include "sdk/trigger.h"

weft_session *session_create(void) {
    weft_session *session = system_map(sizeof *session);
    if (session) {
        session->references = 1;
        session->owner_pid = this_process.pid;
        session->ring_file.fd = session->output.fd = -1;
    }
    return session;
}

void session_release(weft_session *session) {
    /* release:A pairs with itself; every use of the session comes before its end. */
    if (__atomic_sub_fetch(&session->references, 1, __ATOMIC_ACQ_REL) != 0)
        return;
    const struct host_state host = host_state_save();
    sink_close(session);
    triggers_close(session);
    output_close(session);
    system_unmap(session, sizeof *session);
    host_state_restore(host);
}
