/* A thread's writers: made on its first event in a session, and given up when it or the session ends. */
#include "sdk/thread.h"

#include <errno.h>

#include "sdk/host.h"
#include "sdk/identity.h"
#include "sdk/output.h"
#include "sdk/registry.h"
#include "sdk/trigger.h"

static pthread_key_t exit_key;
static uint32_t exit_key_exists;
static uint32_t threads_seen; /* Under the registry lock. */

static void watch_for_exit(void) {
    if (LOAD_RELAXED(&exit_key_exists))
        (void)pthread_setspecific(exit_key, &this_thread);
}

static void close_writer(uint32_t slot) {
    struct ring_writer *writer = this_thread.writers[slot];
    this_thread.writers[slot] = NULL;
    if (weft_thread_v1.lane == &writer->lane) {
        weft_thread_v1.key = 0;
        weft_thread_v1.lane = NULL;
    }
    __atomic_signal_fence(__ATOMIC_SEQ_CST); /* A handler no longer finds it to count its drops. */
    registry_lock();
    *writer->link = writer->next;
    if (writer->next)
        writer->next->link = writer->link;
    registry_unlock();
    session_release(writer->session);
    system_unmap(writer, sizeof *writer);
}

void thread_close_stopped_writers(void) {
    for (uint32_t slot = 0; slot < WEFT_MAX_SESSIONS; slot++) {
        if (this_thread.writers[slot] && !session_is_active(this_thread.writers[slot]->session))
            close_writer(slot);
    }
}

static struct ring_writer *create_writer(weft_session *session) {
    struct ring_writer *writer = system_map(sizeof *writer);
    if (!writer) {
        session_fail(session, "cannot allocate a thread's buffer", errno);
        return NULL;
    }
    ADD_RELAXED(&session->references, 1);
    writer->session = session;
    writer->tid = this_thread.tid = system_tid();
    writer->thread_is_named = this_thread.named;
    writer->id = ADD_RELAXED(&session->ring.header->writers, 1);
    writer->starts_thread = this_thread.exit_rounds == 0;
    if (this_thread.turn_base == 0)
        this_thread.turn_base = (threads_seen++ % 0xffff + 1) * TURNS_PER_THREAD;
    writer_update_floor(writer);
    writer->next = this_process.writers;
    writer->link = &this_process.writers;
    if (writer->next)
        writer->next->link = &writer->next;
    this_process.writers = writer;
    return writer;
}

static void describe_process(struct ring_writer *writer) {
    uint32_t words[DESCRIPTOR_WORDS];
    struct field_writer fields = {words, 0, DESCRIPTOR_WORDS};
    identity_put_process(&fields);
    writer_describe(writer, RECORD_PROCESS, &fields);
}

struct ring_writer *thread_open_writer(uint32_t slot) {
    const struct host_state host = host_state_save();
    if (this_thread.writers[slot])
        close_writer(slot);
    registry_lock();
    weft_session *session = this_process.sessions[slot];
    struct ring_writer *writer = session && session_is_active(session) ? create_writer(session) : NULL;
    const bool first_in_process = writer && session->described_pid != this_process.pid;
    if (first_in_process)
        session->described_pid = this_process.pid;
    if (first_in_process && session->owner_pid != this_process.pid) /* A fork can change the namespace. */
        session->ring.pid_space = system_pid_space();
    registry_unlock();
    if (writer) {
        this_thread.writers[slot] = writer;
        (void)thread_read_kernel_name();
        watch_for_exit();
        ring_count(&session->ring, LOSS_REENTERED,
                   __atomic_exchange_n(&this_thread.reentries, 0, __ATOMIC_RELAXED));
        identity_ask_launcher(&session->ring);
        if (first_in_process)
            describe_process(writer);
    }
    host_state_restore(host);
    return writer;
}

void thread_count_reentry(uint32_t slots) {
    for (slots &= 0xff; slots; slots &= slots - 1) {
        const struct ring_writer *writer = this_thread.writers[__builtin_ctz(slots)];
        if (writer)
            ring_count(&writer->session->ring, LOSS_REENTERED, 1);
        else
            ADD_RELAXED(&this_thread.reentries, 1);
    }
}

void weft_thread_set_name(const char *name) {
    if (!weft_enter_())
        return;
    char next[THREAD_NAME_BYTES];
    copy_text(next, sizeof next, name);
    this_thread.named = name != NULL;
    for (uint32_t slot = 0; slot < WEFT_MAX_SESSIONS; slot++) {
        if (this_thread.writers[slot])
            STORE_RELAXED(&this_thread.writers[slot]->thread_is_named, this_thread.named);
    }
    if (name && strcmp(next, this_thread.name) != 0) {
        memcpy(this_thread.name, next, sizeof next);
        writers_announce_name(0, NULL);
    }
    weft_leave_();
}

void weft_thread_set_track(weft_track track) {
    this_thread.track = track == weft_track_thread() ? 0 : track;
    STORE_RELAXED(&weft_thread_v1.key, 0); /* The inline path knows no tracks. */
}

/* A process whose main thread calls pthread_exit ends with its last thread, so none may be ours. */
static void stop_helper_threads(void) {
    control_lock();
    for (uint32_t slot = 0; slot < WEFT_MAX_SESSIONS; slot++) {
        weft_session *session = session_in_slot(slot);
        if (session) {
            triggers_stop(session);
            output_stop_thread(session);
        }
    }
    control_unlock();
}

void thread_close_writers(void) {
    for (uint32_t slot = 0; slot < WEFT_MAX_SESSIONS; slot++) {
        struct ring_writer *writer = this_thread.writers[slot];
        if (!writer)
            continue;
        if (writer->sequence && !writer->retry_ticks && session_is_active(writer->session))
            writer_add(writer, tag_make(RECORD_THREAD_EXIT, SITE_INLINE), writer_ticks(writer), NULL);
        writer_release_blocks(writer);
        close_writer(slot);
    }
}

/* Sits out the first round of destructors, so that the host's own can still end their scopes. */
static void finish_thread(void *unused) {
    (void)unused;
    if (this_thread.exit_rounds++ == 0) {
        watch_for_exit();
        return;
    }
    if (system_tid() == this_process.pid)
        stop_helper_threads();
    (void)weft_enter_();
    writers_refresh_name(0, NULL);
    thread_close_writers();
    weft_leave_();
}

void threads_start(void) {
    STORE_RELAXED(&exit_key_exists, pthread_key_create(&exit_key, finish_thread) == 0);
    watch_for_exit();
}

/* Threads that outlive the process's exit never look at their own names again. */
static void describe_other_threads(void) {
    registry_lock();
    for (const struct ring_writer *writer = this_process.writers; writer; writer = writer->next) {
        if (writer->tid != this_thread.tid && !LOAD_RELAXED(&writer->thread_is_named) &&
            session_is_active(writer->session))
            identity_name_thread(&writer->session->ring, writer->tid);
    }
    registry_unlock();
}

/* The key must go, since this copy of the library may be about to be unmapped. */
void threads_finish(void) {
    if (weft_enter_()) {
        writers_refresh_name(0, NULL);
        weft_leave_();
        describe_other_threads();
    }
    if (__atomic_exchange_n(&exit_key_exists, 0, __ATOMIC_RELAXED))
        (void)pthread_key_delete(exit_key);
}

/* The blocks of all these writers are still the parent's. */
void thread_after_fork(void) {
    memset(this_thread.writers, 0, sizeof this_thread.writers);
    weft_thread_v1.key = 0;
    weft_thread_v1.lane = NULL;
    this_thread.tid = 0;
    this_thread.reentries = 0;
    /* A fork from a signal handler or a callback returns into an event, which still needs its writer. */
    for (struct ring_writer *writer = this_process.writers, *next; writer && !this_thread.busy_before_lock;
         writer = next) {
        next = writer->next;
        session_release(writer->session);
        system_unmap(writer, sizeof *writer);
    }
    this_process.writers = NULL;
    watch_for_exit(); /* This is the main thread now, whether or not it ever traces. */
}
