/* The public functions for sessions, their triggers and their observers. */
#include <errno.h>

#include "sdk/control.h"
#include "sdk/host.h"
#include "sdk/lifetime.h"
#include "sdk/observer.h"
#include "sdk/output.h"
#include "sdk/process.h"
#include "sdk/trigger.h"

static weft_status status_of_session(const weft_session *session, weft_error *err) {
    registry_lock();
    const bool failed = session->failure.cause[0] != '\0';
    if (failed && err)
        *err = session->failure;
    registry_unlock();
    return failed ? WEFT_ERR_IO : WEFT_OK;
}

weft_status weft_session_start(const weft_session_options *given, weft_session **out, weft_error *err) {
    weft_session_options options = {0};
    if (out)
        *out = NULL;
    if (!out || (given && !options_copy(&options, sizeof options, given)))
        return fail_with(err, WEFT_ERR_ARG, NULL, "the options have no size, or are of a newer version", 0);
    const struct host_state host = host_state_save();
    process_start_once();
    control_lock();
    weft_session *session = session_create();
    const weft_status status = session ? session_open(session, &options, err)
                                       : fail_with(err, WEFT_ERR_NOMEM, NULL, "out of memory", 0);
    if (status == WEFT_OK)
        *out = session;
    else if (session)
        session_release(session);
    control_unlock();
    host_state_restore(host);
    return status;
}

weft_status weft_session_flush(weft_session *session, weft_error *err) {
    if (!session)
        return fail_with(err, WEFT_ERR_ARG, NULL, "there is no session", 0);
    control_lock();
    if (!session->stopped)
        output_flush(session);
    control_unlock();
    return status_of_session(session, err);
}

weft_status weft_session_stop(weft_session *session, weft_error *err) {
    if (!session)
        return fail_with(err, WEFT_ERR_ARG, NULL, "there is no session", 0);
    const struct host_state host = host_state_save();
    control_lock();
    session_stop(session, ENDING_STOPPED);
    control_unlock();
    host_state_restore(host);
    return status_of_session(session, err);
}

const void *weft_session_data(const weft_session *session, size_t *bytes) {
    const bool ready = session && session->stopped && session->destination == DESTINATION_MEMORY;
    if (bytes)
        *bytes = ready ? session->memory_used : 0;
    return ready ? session->memory : NULL;
}

void weft_session_destroy(weft_session *session) {
    if (!session || session->inherited)
        return;
    (void)weft_session_stop(session, NULL);
    control_lock();
    session_forget(session);
    control_unlock();
    system_unmap(session->memory, session->memory_capacity);
    session->memory = NULL;
    output_give_up_ring(session);
    session_release(session);
}

weft_session *weft_session_inherited(void) {
    process_start_once();
    return this_process.inherited;
}

weft_status weft_session_snapshot(weft_session *session, const char *path) {
    session = session ? session : this_process.inherited;
    if (!session || !path)
        return WEFT_ERR_ARG;
    const int saved_errno = errno;
    const int error = output_snapshot(session, path, NULL);
    errno = error ? error : saved_errno;
    return error ? WEFT_ERR_IO : WEFT_OK;
}

weft_status weft_session_add_trigger(weft_session *session, const weft_trigger_options *given,
                                     weft_error *err) {
    session = session ? session : weft_session_inherited();
    if (!session)
        return fail_with(err, WEFT_ERR_ARG, NULL, "there is no session", 0);
    return triggers_add(session, given, err);
}

weft_status weft_observer_add(const weft_observer *given) {
    weft_observer observer;
    if (!options_copy(&observer, sizeof observer, given))
        return WEFT_ERR_ARG;
    process_start_once();
    control_lock();
    const bool added = observers_add(&observer);
    control_unlock();
    return added ? WEFT_OK : WEFT_ERR_LIMIT;
}

void weft_observer_remove(const weft_observer *given) {
    weft_observer observer;
    if (!options_copy(&observer, sizeof observer, given))
        return;
    control_lock();
    observers_remove(&observer);
    control_unlock();
}
