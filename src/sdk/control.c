/* Starting and stopping sessions.
 *
 * Stopping waits for no thread. One that is in the middle of an event finishes it in a ring that its writer
 * keeps mapped; the ring's memory is given back at once, and its addresses when the last writer lets go. */
#include "sdk/control.h"

#include "sdk/descriptors.h"
#include "sdk/held_file.h"
#include "sdk/host.h"
#include "sdk/observer.h"
#include "sdk/output.h"
#include "sdk/process.h"
#include "sdk/registry.h"
#include "sdk/sink.h"
#include "sdk/thread.h"
#include "sdk/trigger.h"

_Static_assert((int)POLICY_FILL == (int)WEFT_POLICY_FILL,
               "rings and the public header number policies alike");

/* The sessions that have been started and not destroyed, for the exit. Under the control lock. */
static weft_session *started_sessions;

static weft_status refuse_ninth_session(weft_error *err) {
    return fail_with(err, WEFT_ERR_LIMIT, NULL, "8 sessions are running already", 0);
}

weft_status session_activate(weft_session *session, weft_error *err) {
    (void)process_birth(); /* Early, since the kernel may number an idle process's folder anew. */
    observers_tell(session, MOMENT_SETUP);
    registry_lock();
    const bool placed = registry_add_session(session);
    if (placed)
        descriptors_send_known(session);
    registry_unlock();
    if (!placed)
        return refuse_ninth_session(err);
    session->next_started = started_sessions;
    started_sessions = session;
    observers_tell(session, MOMENT_START);
    return WEFT_OK;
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
    const bool has_room = registry_find_free_slot(&slot);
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

/* A process that did not start the session only leaves it. */
void session_stop(weft_session *session, enum run_ending ending) {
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

void session_forget(weft_session *session) {
    weft_session **link = &started_sessions;
    while (*link && *link != session)
        link = &(*link)->next_started;
    if (*link)
        *link = session->next_started;
}

/* Inherited sessions stay on, for destructors that run later and for the rest of the process tree.
 * Observers are not told, since what they use may have been destroyed. */
void sessions_finish_at_exit(void) {
    control_lock();
    for (weft_session *session = started_sessions; session; session = session->next_started) {
        if (!session->inherited) {
            session_stop(session, ENDING_EXITED);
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
