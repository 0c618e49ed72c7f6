/* Triggers: snapshots that a slow scope asks for.
 *
 * A watched scope begins and ends on the general path, which times it. The snapshot is saved by a thread of
 * the session, so that the slow request is not made slower; that thread is also the watchdog. Where there is
 * none, as after a fork without a watchdog, the scope's own thread saves it. */
#include "sdk/trigger.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "sdk/filter.h"
#include "sdk/host.h"
#include "sdk/output.h"
#include "sdk/process.h"
#include "sdk/registry.h"
#include "sdk/session.h"
#include "sdk/writer.h"

#define DEFAULT_TRIGGER_INTERVAL_NS (10 * NS_PER_S)
#define DEFAULT_TRIGGER_FILES 10

/* All but the last four are fixed once it is counted in the session. */
struct trigger {
    char name[WEFT_MAX_NAME_BYTES + 1], prefix[SESSION_PATH_BYTES - 64];
    int64_t threshold_ns, interval_ns;
    uint32_t max_files;
    bool watchdog;
    int64_t quiet_until_ns;
    uint32_t pending;
    uint32_t saved;   /* Snapshots so far. */
    uint32_t failing; /* The latest could not be saved, and that has been said. */
};

struct triggers {
    struct trigger list[WEFT_MAX_TRIGGERS];
    pthread_t thread;
    uint32_t running, requests;
};

static uint32_t count_triggers(const weft_session *session) {
    /* trigger:B pairs with trigger:A; the triggers below the count are written. */
    return __atomic_load_n(&session->trigger_count, __ATOMIC_ACQUIRE);
}

uint32_t triggers_matching(const weft_session *session, const char *name) {
    uint32_t matching = 0;
    for (uint32_t i = name ? count_triggers(session) : 0; i-- > 0;) {
        const char *pattern = session->triggers->list[i].name;
        matching |= (uint32_t)glob_matches(pattern, strlen(pattern), name, strlen(name)) << i;
    }
    return matching;
}

/* Triggers may share a prefix, so all but the first add a letter. */
static void path_of_snapshot(const weft_session *session, uint32_t index, uint32_t number,
                             char path[static SESSION_PATH_BYTES]) {
    char which[16] = "";
    if (index > 0)
        (void)snprintf(which, sizeof which, "%c", 'a' + index);
    (void)snprintf(path, SESSION_PATH_BYTES, "%s-%" PRIu32 "-%" PRIu32 "%s.weft",
                   session->triggers->list[index].prefix, this_process.pid, number, which);
}

static void save_pending(weft_session *session) {
    for (uint32_t i = 0; i < count_triggers(session); i++) {
        struct trigger *trigger = &session->triggers->list[i];
        /* fire:B pairs with fire:A; the slow scope's end is in the ring. */
        if (!__atomic_exchange_n(&trigger->pending, 0, __ATOMIC_ACQUIRE))
            continue;
        char path[SESSION_PATH_BYTES];
        uint32_t number = ADD_RELAXED(&trigger->saved, 1) + 1;
        path_of_snapshot(session, i, number, path);
        const int error = output_snapshot(session, path, trigger->name);
        if (!__atomic_exchange_n(&trigger->failing, error != 0, __ATOMIC_RELAXED) && error)
            complain("%s: cannot save a trigger's snapshot: %s", path, strerror(error));
        if (error) { /* Its number is given back, so that it pushes out no earlier snapshot. */
            ring_count(&session->ring, LOSS_TRIGGER_FAILED, 1);
            __atomic_compare_exchange_n(&trigger->saved, &number, number - 1, false, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED);
        } else if (number > trigger->max_files) {
            path_of_snapshot(session, i, number - trigger->max_files, path);
            (void)unlink(path);
        }
    }
}

/* Returns whether a snapshot is now pending. */
static bool fire_trigger(const weft_session *session, struct trigger *trigger, int64_t now) {
    int64_t quiet_until = LOAD_RELAXED(&trigger->quiet_until_ns);
    /* Relaxed: the exchange only picks which of several threads fires. */
    if (now < quiet_until ||
        !__atomic_compare_exchange_n(&trigger->quiet_until_ns, &quiet_until, now + trigger->interval_ns,
                                     false, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
        /* "Suppressed" says that there is a snapshot of a scope like this one. */
        ring_count(&session->ring,
                   LOAD_RELAXED(&trigger->failing) ? LOSS_TRIGGER_FAILED : LOSS_TRIGGER_SUPPRESSED, 1);
        return false;
    }
    /* fire:A pairs with fire:B. */
    __atomic_store_n(&trigger->pending, 1, __ATOMIC_RELEASE);
    return true;
}

void triggers_begin(struct ring_writer *writer, uint32_t watching) {
    for (; watching; watching &= watching - 1) {
        struct trigger_watch *watch = &writer->watches[__builtin_ctz(watching)];
        if (watch->depth == 0) {
            watch->depth = writer_depth(writer);
            STORE_RELAXED(&watch->since_ns, system_now_ns());
            writer_update_floor(writer);
        }
    }
}

void triggers_end(struct ring_writer *writer) {
    weft_session *session = writer->session;
    bool fired = false;
    for (uint32_t i = 0; i < count_triggers(session); i++) {
        struct trigger_watch *watch = &writer->watches[i];
        if (watch->depth <= writer_depth(writer))
            continue;
        struct trigger *trigger = &session->triggers->list[i];
        const int64_t since = __atomic_exchange_n(&watch->since_ns, 0, __ATOMIC_RELAXED),
                      now = system_now_ns();
        watch->depth = 0;
        writer_update_floor(writer);
        fired |= since > 0 && now - since > trigger->threshold_ns && fire_trigger(session, trigger, now);
    }
    if (!fired)
        return;
    const struct host_state host = host_state_save();
    system_wake(&session->triggers->requests);
    /* Sequentially consistent, as is the stop: either the thread sees the request, or this one its end. */
    if (!__atomic_load_n(&session->triggers->running, __ATOMIC_SEQ_CST))
        save_pending(session);
    host_state_restore(host);
}

/* Fires for the scopes that are overdue, each once. Returns how long to sleep. */
static int64_t watch_open_scopes(weft_session *session) {
    int64_t sleep_ns = NS_PER_S;
    for (uint32_t i = 0; i < count_triggers(session); i++) {
        struct trigger *trigger = &session->triggers->list[i];
        if (!trigger->watchdog)
            continue;
        sleep_ns = trigger->threshold_ns / 4 < sleep_ns ? trigger->threshold_ns / 4 : sleep_ns;
        const int64_t now = system_now_ns();
        if (now < LOAD_RELAXED(&trigger->quiet_until_ns))
            continue;
        registry_lock();
        for (struct ring_writer *writer = this_process.writers; writer; writer = writer->next) {
            int64_t since = LOAD_RELAXED(&writer->watches[i].since_ns);
            if (writer->session == session && since > 0 && now - since > trigger->threshold_ns &&
                __atomic_compare_exchange_n(&writer->watches[i].since_ns, &since, -since, false,
                                            __ATOMIC_RELAXED, __ATOMIC_RELAXED))
                (void)fire_trigger(session, trigger, now);
        }
        registry_unlock();
    }
    return sleep_ns < NS_PER_MS ? NS_PER_MS : sleep_ns;
}

static void *serve_triggers(void *argument) {
    weft_session *session = argument;
    struct triggers *triggers = session->triggers;
    (void)prctl(PR_SET_NAME, RING_TRIGGER_THREAD);
    for (bool running = true; running;) {
        const uint32_t seen = __atomic_load_n(&triggers->requests, __ATOMIC_SEQ_CST);
        running = __atomic_load_n(&triggers->running, __ATOMIC_SEQ_CST);
        const int64_t sleep_ns = watch_open_scopes(session);
        save_pending(session);
        if (running)
            system_wait(&triggers->requests, seen, sleep_ns);
    }
    return NULL;
}

/* Returns 0 or an errno value. */
static int start_serving(weft_session *session) {
    struct triggers *triggers = session->triggers;
    if (__atomic_exchange_n(&triggers->running, 1, __ATOMIC_SEQ_CST))
        return 0;
    const int error = system_start_thread(&triggers->thread, serve_triggers, session);
    if (error)
        STORE_RELAXED(&triggers->running, 0);
    return error;
}

static void fill_trigger(struct trigger *trigger, const weft_trigger_options *options) {
    const char *prefix = options->prefix ? options->prefix : "weft-trigger";
    char directory[SESSION_PATH_BYTES / 2] = "";
    const bool relative = prefix[0] != '/' && getcwd(directory, sizeof directory);
    (void)snprintf(trigger->prefix, sizeof trigger->prefix, "%s%s%s", relative ? directory : "",
                   relative ? "/" : "", prefix);
    copy_text(trigger->name, sizeof trigger->name, options->name);
    trigger->threshold_ns = options->threshold_ns;
    trigger->interval_ns = options->interval_ns ? options->interval_ns : DEFAULT_TRIGGER_INTERVAL_NS;
    trigger->max_files = options->max_files ? options->max_files : DEFAULT_TRIGGER_FILES;
    trigger->watchdog = options->watchdog != 0;
}

/* Needs the control lock. */
static weft_status install_trigger(weft_session *session, const weft_trigger_options *options,
                                   weft_error *err) {
    const uint32_t count = count_triggers(session);
    if (session->stopped)
        return fail_with(err, WEFT_ERR_ARG, NULL, "the session has stopped", 0);
    if (count == WEFT_MAX_TRIGGERS)
        return fail_with(err, WEFT_ERR_LIMIT, NULL, "the session has 8 triggers already", 0);
    if (!session->triggers && !(session->triggers = system_map(sizeof *session->triggers)))
        return fail_with(err, WEFT_ERR_NOMEM, NULL, "out of memory", 0);
    struct triggers *triggers = session->triggers;
    const int error = start_serving(session);
    if (error)
        return fail_with(err, WEFT_ERR_NOMEM, NULL, "cannot start a thread", error);
    fill_trigger(&triggers->list[count], options);
    registry_lock();
    /* trigger:A pairs with trigger:B. */
    __atomic_store_n(&session->trigger_count, count + 1, __ATOMIC_RELEASE);
    sites_refresh(this_process.sessions[session->slot] == session ? 1U << session->slot : 0);
    registry_unlock();
    system_wake(&triggers->requests);
    return WEFT_OK;
}

weft_status triggers_add(weft_session *session, const weft_trigger_options *given, weft_error *err) {
    weft_trigger_options options;
    if (!options_copy(&options, sizeof options, given) || !options.name || options.threshold_ns <= 0 ||
        options.interval_ns < 0 || options.interval_ns > INT64_MAX / 2)
        return fail_with(err, WEFT_ERR_ARG, NULL, "a trigger needs a size, a name and a positive threshold",
                         0);
    const int saved_errno = errno;
    control_lock();
    const weft_status status = install_trigger(session, &options, err);
    control_unlock();
    errno = saved_errno;
    return status;
}

void triggers_add_from_text(weft_session *session, const char *text) {
    char copy[RING_FILTER_BYTES], *rest = NULL;
    copy_text(copy, sizeof copy, text);
    for (char *term = strtok_r(copy, ",", &rest); term; term = strtok_r(NULL, ",", &rest)) {
        weft_trigger_options options = {.size = sizeof options,
                                        .name = term,
                                        .prefix = secure_getenv("WEFT_TRIGGER_PREFIX"),
                                        .watchdog = 1};
        weft_error err = {.cause = "it is not NAME:DURATION, such as request:50ms"};
        char *colon = strrchr(term, ':');
        if (colon)
            *colon = '\0';
        if (!colon || !system_parse_duration(colon + 1, &options.threshold_ns) ||
            triggers_add(session, &options, &err) != WEFT_OK)
            complain("WEFT_TRIGGER: %s is ignored: %s", term, err.cause);
    }
}

/* The thread saves what is pending before it ends. */
void triggers_stop(weft_session *session) {
    struct triggers *triggers = session->triggers;
    if (triggers && __atomic_exchange_n(&triggers->running, 0, __ATOMIC_SEQ_CST)) {
        system_wake(&triggers->requests);
        pthread_join(triggers->thread, NULL);
    }
}

void triggers_after_fork(weft_session *session) {
    for (uint32_t i = 0; session->triggers && i < WEFT_MAX_TRIGGERS; i++) {
        session->triggers->running = 0;
        session->triggers->list[i].pending = session->triggers->list[i].saved = 0;
    }
}

void triggers_resume_watchdog(weft_session *session) {
    for (uint32_t i = 0; i < count_triggers(session); i++) {
        if (session->triggers->list[i].watchdog)
            (void)start_serving(session);
    }
}

void triggers_close(weft_session *session) {
    system_unmap(session->triggers, sizeof *session->triggers);
}
