/* Starting and stopping sessions.
 *
 * Stopping waits for no thread. One that is in the middle of an event finishes it in a ring that its writer
 * keeps mapped; the ring's memory is given back at once, and its addresses when the last writer lets go. */
#include "sdk/session.h"

#include <errno.h>

#include "sdk/descriptors.h"
#include "sdk/held_file.h"
#include "sdk/host.h"
#include "sdk/observer.h"
#include "sdk/output.h"
#include "sdk/process.h"
#include "sdk/sink.h"
#include "sdk/site.h"
#include "sdk/thread.h"
#include "sdk/trigger.h"

_Static_assert((int)POLICY_FILL == (int)WEFT_POLICY_FILL,
               "rings and the public header number policies alike");

/* The sessions that have been started and not destroyed, for the exit. Under the control lock. */
static weft_session *started_sessions;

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

weft_session *session_in_slot(uint32_t slot) {
    registry_lock();
    weft_session *session = this_process.sessions[slot];
    registry_unlock();
    return session;
}

static bool has_free_slot(uint32_t *slot) {
    for (*slot = 0; *slot < WEFT_MAX_SESSIONS; ++*slot) {
        if (!this_process.sessions[*slot])
            return true;
    }
    return false;
}

static weft_status refuse_ninth_session(weft_error *err) {
    return fail_with(err, WEFT_ERR_LIMIT, NULL, "8 sessions are running already", 0);
}

weft_status session_activate(weft_session *session, weft_error *err) {
    (void)process_birth(); /* Early, since the kernel may number an idle process's folder anew. */
    observers_tell(session, MOMENT_SETUP);
    registry_lock();
    const bool placed = has_free_slot(&session->slot);
    if (placed) {
        session_renew_key(session);
        this_process.sessions[session->slot] = session;
        sites_refresh(1U << session->slot);
        /* start:A pairs with start:B. */
        __atomic_store_n(&session->active, 1, __ATOMIC_RELEASE);
        __atomic_fetch_or(&this_process.active_slots, 1U << session->slot, __ATOMIC_RELAXED);
        descriptors_replay(session);
    }
    registry_unlock();
    if (!placed)
        return refuse_ninth_session(err);
    session->next_started = started_sessions;
    started_sessions = session;
    observers_tell(session, MOMENT_START);
    return WEFT_OK;
}

void session_deactivate(weft_session *session) {
    registry_lock();
    if (this_process.sessions[session->slot] == session) {
        STORE_RELAXED(&session->active, 0);
        __atomic_fetch_and(&this_process.active_slots, ~(1U << session->slot), __ATOMIC_RELAXED);
        this_process.sessions[session->slot] = NULL;
        sites_refresh(1U << session->slot);
    }
    registry_unlock();
}

void session_fail(weft_session *session, const char *cause, int error) {
    ring_cut(&session->ring);
    const bool first_in_tree = !__atomic_exchange_n(&session->ring.header->closed, 1, __ATOMIC_RELAXED);
    registry_lock();
    const bool first = session->failure.cause[0] == '\0';
    if (first)
        fail_with(&session->failure, WEFT_ERR_IO, session->path, cause, error);
    session_deactivate(session);
    registry_unlock();
    const struct host_state host = host_state_save();
    if (first && first_in_tree)
        complain("%s%s%s; tracing is off", session->path, session->path[0] ? ": " : "",
                 session->failure.cause);
    host_state_restore(host);
}

static weft_status status_of_session(const weft_session *session, weft_error *err) {
    registry_lock();
    const bool failed = session->failure.cause[0] != '\0';
    if (failed && err)
        *err = session->failure;
    registry_unlock();
    return failed ? WEFT_ERR_IO : WEFT_OK;
}

static const char *fault_in_options(const weft_session_options *options) {
    if (options->policy > WEFT_POLICY_FILL || options->output > WEFT_OUTPUT_NONE ||
        options->sink > WEFT_SINK_FXT || options->reserved)
        return "the policy, the output or the sink is unknown";
    if (options->buffer_bytes &&
        (options->buffer_bytes < RING_MIN_BYTES || options->buffer_bytes > RING_MAX_BYTES))
        return "the buffer must have between 64 KiB and 64 GiB";
    if (options->categories && strlen(options->categories) >= RING_FILTER_BYTES)
        return "the category filter is longer than 1023 bytes";
    if (options->path && options->output != WEFT_OUTPUT_DEFAULT)
        return "there are both a path and another output";
    return options->sink == WEFT_SINK_CALLBACK && !options->sink_callback ? "the sink has no callback" : NULL;
}

weft_status session_open(weft_session *session, const weft_session_options *options, weft_error *err) {
    const char *fault = fault_in_options(options);
    if (fault)
        return fail_with(err, WEFT_ERR_ARG, NULL, fault, 0);
    uint32_t slot;
    registry_lock();
    const bool has_room = has_free_slot(&slot);
    registry_unlock();
    if (!has_room)
        return refuse_ninth_session(err);
    copy_text(session->filter, sizeof session->filter, options->categories);
    weft_status status = sink_open(session, options, err);
    if (status == WEFT_OK)
        status = output_open(session, options, err);
    if (status != WEFT_OK)
        return status;
    output_start_thread(session);
    status = session_activate(session, err);
    if (status != WEFT_OK)
        output_stop_thread(session);
    return status;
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

/* A process that did not start the session only leaves it. */
static void stop_session(weft_session *session, enum run_ending ending) {
    if (session->stopped)
        return;
    session->stopped = true;
    if (ending == ENDING_STOPPED)
        observers_tell(session, MOMENT_STOP);
    const bool is_own = !session->inherited && session->owner_pid == this_process.pid;
    triggers_stop(session);
    if (is_own)
        ring_cut(&session->ring);
    session_deactivate(session);
    sink_stop(session);
    output_finish(session, ending);
    if (is_own) {
        STORE_RELAXED(&session->ring.header->closed, 1);
        if (session->destination == DESTINATION_FILE || session->destination == DESTINATION_MEMORY)
            output_discard_ring(session);
    }
    if (weft_enter_()) {
        thread_close_stopped_writers();
        weft_leave_();
    }
}

weft_status weft_session_stop(weft_session *session, weft_error *err) {
    if (!session)
        return fail_with(err, WEFT_ERR_ARG, NULL, "there is no session", 0);
    const struct host_state host = host_state_save();
    control_lock();
    stop_session(session, ENDING_STOPPED);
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
    weft_session **link = &started_sessions;
    while (*link && *link != session)
        link = &(*link)->next_started;
    if (*link)
        *link = session->next_started;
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

/* Inherited sessions stay on, for destructors that run later and for the rest of the process tree.
 * Observers are not told, since what they use may have been destroyed. */
void sessions_finish_at_exit(void) {
    control_lock();
    for (weft_session *session = started_sessions; session; session = session->next_started) {
        if (!session->inherited) {
            stop_session(session, ENDING_EXITED);
        } else if (!session->stopped) {
            triggers_stop(session);
            output_finish(session, ENDING_EXITED);
        }
        /* This may be a dlclose, and the next dlopen joins again. A later event reopens the output. */
        if (session->joined) {
            held_file_close(&session->output);
            held_file_close(&session->ring_file);
        }
    }
    registry_lock();
    sites_refresh(0);
    registry_unlock();
    control_unlock();
}
