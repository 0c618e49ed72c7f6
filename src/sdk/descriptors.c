/* What describes the events: tracks, the process's name, and the sync points of the user's clocks.
 * Each is kept here, under the registry lock, so that a session that starts later gets it too. */
#include "sdk/descriptors.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "sdk/host.h"
#include "sdk/process.h"
#include "sdk/session.h"
#include "sdk/thread.h"
#include "sdk/writer.h"

#define TRACK_BUCKETS 4096
#define DESCRIPTOR_WORDS 160
#define USER_CLOCKS (WEFT_CLOCK_USER_LAST - WEFT_CLOCK_USER + 1)

struct track_entry {
    struct track_entry *next;
    weft_track track, parent;
    char name[WEFT_MAX_NAME_BYTES + 1], unit[WEFT_MAX_NAME_BYTES + 1];
};

struct user_clock_point {
    int64_t reading, trace_ns;
};

static struct track_entry *track_buckets[TRACK_BUCKETS];
static char given_process_name[WEFT_MAX_NAME_BYTES + 1];
static struct {
    uint64_t count;
    struct user_clock_point previous, latest;
} user_clocks[USER_CLOCKS];

/* A thread that is inside an event, in one of its callbacks, may not add a record. */
static void describe_to(uint32_t slots, enum record_kind kind, const struct field_writer *fields,
                        bool lasting) {
    for (; slots; slots &= slots - 1) {
        const uint32_t slot = (uint32_t)__builtin_ctz(slots);
        const weft_session *session = this_process.sessions[slot];
        const bool inside_event = this_thread.busy_before_lock;
        if (!session ||
            ((lasting || inside_event) && ring_define(&session->ring, kind, fields, SHARE_DESCRIPTOR)))
            continue;
        struct ring_writer *writer = inside_event ? NULL : thread_writer(slot);
        if (writer)
            writer_add(writer, tag_make(kind, SITE_INLINE), writer_ticks(writer), fields);
        else
            ring_count(&session->ring, LOSS_REENTERED, 1);
    }
}

static void put_given_text(struct field_writer *fields, enum field_role role, const char *text) {
    if (*text)
        field_put_text(fields, field_head(role, ENCODING_TEXT, 0), text, strlen(text));
}

/* ---- The process ---- */

void process_name(char name[static WEFT_MAX_NAME_BYTES + 1]) {
    registry_lock();
    copy_text(name, WEFT_MAX_NAME_BYTES + 1, given_process_name);
    registry_unlock();
    char command[1024];
    if (*name || !system_read_file("/proc/self/cmdline", command, sizeof command))
        return;
    const char *slash = strrchr(command, '/');
    copy_text(name, WEFT_MAX_NAME_BYTES + 1, slash ? slash + 1 : command);
}

static void put_identity(struct field_writer *fields) {
    field_put(fields, field_head(ROLE_PID, ENCODING_INT32, 0), this_process.pid);
    field_put(fields, field_head(ROLE_ID, ENCODING_INT32, 0), process_birth());
}

void descriptors_ask_who(const struct ring *ring) {
    if (!LOAD_RELAXED(&ring->header->answers) || !ring->pid_space ||
        ring->pid_space == LOAD_RELAXED(&ring->header->pid_space))
        return;
    uint32_t words[DESCRIPTOR_WORDS];
    struct field_writer fields = {words, 0, DESCRIPTOR_WORDS};
    put_identity(&fields);
    field_put(&fields, field_head(ROLE_VALUE, ENCODING_INT32, 0), ring->pid_space);
    field_put(&fields, field_head(ROLE_TRACK, ENCODING_INT32, 0), this_thread.tid);
    (void)ring_await_answer(ring, ring_define_entry(ring, RECORD_WHO, &fields, SHARE_DYNAMIC));
}

static void put_process(struct field_writer *fields) {
    char name[WEFT_MAX_NAME_BYTES + 1];
    process_name(name);
    put_identity(fields);
    field_put(fields, field_head(ROLE_VALUE, ENCODING_INT32, 0), system_pid_space());
    field_put(fields, field_head(ROLE_PARENT, ENCODING_INT32, 0), (uint64_t)getppid());
    put_given_text(fields, ROLE_NAME, name);
}

void descriptors_add_process(struct ring_writer *writer) {
    uint32_t words[DESCRIPTOR_WORDS];
    struct field_writer fields = {words, 0, DESCRIPTOR_WORDS};
    put_process(&fields);
    writer_describe(writer, RECORD_PROCESS, &fields);
}

void weft_process_set_name(const char *name) {
    const struct host_state host = host_state_save();
    uint32_t words[DESCRIPTOR_WORDS];
    struct field_writer fields = {words, 0, DESCRIPTOR_WORDS};
    process_start_once();
    registry_lock();
    copy_text(given_process_name, sizeof given_process_name, name);
    ADD_RELAXED(&this_process.renamings, 1);
    put_process(&fields);
    describe_to(LOAD_RELAXED(&this_process.active_slots), RECORD_PROCESS, &fields, true);
    registry_unlock();
    host_state_restore(host);
}

/* ---- Tracks ---- */

weft_track weft_track_thread(void) {
    return this_thread.tid
               ? track_id_born(TRACK_CLASS_THREAD, process_birth(), this_process.pid, this_thread.tid)
               : track_id_born(TRACK_CLASS_THREAD, process_birth(), (uint32_t)getpid(), system_tid());
}

weft_track weft_track_process(void) {
    return track_id_born(TRACK_CLASS_PROCESS, process_birth(),
                         this_process.pid ? this_process.pid : (uint32_t)getpid(), 0);
}

weft_track weft_track_global(void) {
    return track_id_make(TRACK_CLASS_GLOBAL, 0, 0);
}

static struct track_entry **find_track(weft_track track) {
    struct track_entry **link = &track_buckets[track % TRACK_BUCKETS];
    while (*link && (*link)->track != track)
        link = &(*link)->next;
    return link;
}

static void announce_track(uint32_t slots, const struct track_entry *entry) {
    uint32_t words[DESCRIPTOR_WORDS];
    struct field_writer fields = {words, 0, DESCRIPTOR_WORDS};
    field_put(&fields, field_head(ROLE_TRACK, ENCODING_UINT64, 0), entry->track);
    field_put(&fields, field_head(ROLE_PARENT, ENCODING_UINT64, 0), entry->parent);
    put_given_text(&fields, ROLE_NAME, entry->name);
    put_given_text(&fields, ROLE_UNIT, entry->unit);
    describe_to(slots, RECORD_TRACK, &fields, true);
}

void descriptors_name_thread(const struct ring *ring, uint32_t tid) {
    char path[64], name[THREAD_NAME_BYTES];
    (void)snprintf(path, sizeof path, "/proc/self/task/%" PRIu32 "/comm", tid);
    const size_t bytes = system_read_file(path, name, sizeof name);
    if (bytes < 2)
        return;
    uint32_t words[DESCRIPTOR_WORDS];
    struct field_writer fields = {words, 0, DESCRIPTOR_WORDS};
    field_put(&fields, field_head(ROLE_TRACK, ENCODING_UINT64, 0),
              track_id_born(TRACK_CLASS_THREAD, process_birth(), this_process.pid, tid));
    field_put_text(&fields, field_head(ROLE_NAME, ENCODING_TEXT, 0), name, bytes - 1); /* It ends a line. */
    (void)ring_define(ring, RECORD_TRACK, &fields, SHARE_DESCRIPTOR);
}

/* Returns whether that changed it. */
static bool update_text(char text[static WEFT_MAX_NAME_BYTES + 1], const char *given) {
    char next[WEFT_MAX_NAME_BYTES + 1];
    copy_text(next, sizeof next, given ? given : text);
    const bool changed = strcmp(next, text) != 0;
    copy_text(text, sizeof next, next);
    return changed;
}

weft_status weft_track_describe(weft_track track, const weft_track_options *given) {
    weft_track_options options;
    if (!options_copy(&options, sizeof options, given) || track_id_class(track) == TRACK_CLASS_NONE ||
        options.parent == track)
        return WEFT_ERR_ARG;
    const int saved_errno = errno;
    process_start_once();
    struct track_entry *spare = calloc(1, sizeof *spare);
    registry_lock();
    struct track_entry **link = find_track(track);
    bool changed = !*link && spare;
    if (changed) {
        spare->track = track;
        *link = spare;
        spare = NULL;
    }
    struct track_entry *entry = *link;
    if (entry) {
        changed |= options.parent && options.parent != entry->parent;
        entry->parent = options.parent ? options.parent : entry->parent;
        changed |= update_text(entry->name, options.name);
        changed |= update_text(entry->unit, options.unit);
        if (changed)
            announce_track(LOAD_RELAXED(&this_process.active_slots), entry);
    }
    registry_unlock();
    free(spare);
    errno = saved_errno;
    return entry ? WEFT_OK : WEFT_ERR_NOMEM;
}

void weft_track_erase(weft_track track) {
    const int saved_errno = errno;
    registry_lock();
    struct track_entry **link = find_track(track), *entry = *link;
    if (entry)
        *link = entry->next;
    registry_unlock();
    free(entry);
    errno = saved_errno;
}

static weft_track create_track(enum track_class class, const weft_track_options *options, uint64_t id) {
    const uint64_t place[2] = {options->parent, id};
    const char *name = options->name ? options->name : "";
    const uint64_t hash = wire_hash(name, strlen(name), wire_hash(place, sizeof place, 0));
    const weft_track track = track_id_make(class, 0, 0) | hash >> (64 - TRACK_CLASS_SHIFT);
    (void)weft_track_describe(track, options);
    return track;
}

weft_track weft_track_create(weft_track parent, const char *name, uint64_t id) {
    const weft_track_options options = {sizeof options, name, NULL, parent ? parent : weft_track_process()};
    return create_track(TRACK_CLASS_SLICES, &options, id);
}

weft_track weft_track_create_counter(weft_track parent, const char *name, const char *unit) {
    const weft_track_options options = {sizeof options, name, unit, parent ? parent : weft_track_process()};
    return create_track(TRACK_CLASS_COUNTER, &options, 0);
}

/* ---- Clocks ---- */

int64_t weft_clock_now(void) {
    return system_now_ns() + system_clock_offset_ns(WIRE_CLOCK_TRACE);
}

weft_clock weft_clock_of_trace(void) {
    return WEFT_CLOCK_MONOTONIC;
}

static void announce_sync(uint32_t slots, uint32_t clock, struct user_clock_point point, bool lasting) {
    uint32_t words[DESCRIPTOR_WORDS];
    struct field_writer fields = {words, 0, DESCRIPTOR_WORDS};
    put_identity(&fields);
    field_put(&fields, field_head(ROLE_TIME, ENCODING_INT64, clock), (uint64_t)point.reading);
    field_put(&fields, field_head(ROLE_VALUE, ENCODING_INT64, 0),
              machine_time(WIRE_CLOCK_TRACE, point.trace_ns));
    describe_to(slots, RECORD_CLOCK_SYNC, &fields, lasting);
}

/* Ever fewer of a clock's sync points are kept for good; the others go with the events of their time. */
weft_status weft_clock_sync(weft_clock clock, int64_t reading, int64_t trace_ns) {
    if (clock < WEFT_CLOCK_USER || clock > WEFT_CLOCK_USER_LAST)
        return WEFT_ERR_ARG;
    const uint32_t index = clock - WEFT_CLOCK_USER;
    process_start_once();
    registry_lock();
    user_clocks[index].previous = user_clocks[index].latest;
    user_clocks[index].latest = (struct user_clock_point){reading, trace_ns};
    const uint64_t count = ++user_clocks[index].count;
    announce_sync(LOAD_RELAXED(&this_process.active_slots), clock, user_clocks[index].latest,
                  (count & (count - 1)) == 0);
    registry_unlock();
    return WEFT_OK;
}

static int64_t user_clock_to_trace_ns(uint32_t index, int64_t reading) {
    registry_lock();
    const struct user_clock_point previous = user_clocks[index].previous, latest = user_clocks[index].latest;
    const bool has_rate = user_clocks[index].count > 1 && latest.reading != previous.reading;
    registry_unlock();
    const double rate = has_rate
                            ? ((double)latest.trace_ns - (double)previous.trace_ns) /
                                  (double)(int64_t)((uint64_t)latest.reading - (uint64_t)previous.reading)
                            : 1;
    const double since = (double)(int64_t)((uint64_t)reading - (uint64_t)latest.reading) * rate;
    return since > -4e18 && since < 4e18 ? (int64_t)((uint64_t)latest.trace_ns + (uint64_t)(int64_t)since)
                                         : 0;
}

int64_t clock_to_trace_ns(uint32_t clock, int64_t reading) {
    if (clock >= WEFT_CLOCK_USER && clock <= WEFT_CLOCK_USER_LAST)
        return user_clock_to_trace_ns(clock - WEFT_CLOCK_USER, reading);
    if (clock != WEFT_CLOCK_BOOTTIME && clock != WEFT_CLOCK_REALTIME)
        return reading;
    const struct clock_pair now = system_clock_pair(TICKS_MONOTONIC);
    const int64_t delta =
        (clock == WEFT_CLOCK_BOOTTIME ? now.boottime_ns : now.realtime_ns) - now.monotonic_ns;
    return (int64_t)(machine_time(clock, reading) - (uint64_t)delta +
                     (uint64_t)system_clock_offset_ns(WIRE_CLOCK_TRACE));
}

void descriptors_replay(const weft_session *session) {
    const uint32_t slots = 1U << session->slot;
    for (size_t bucket = 0; bucket < TRACK_BUCKETS; bucket++) {
        for (const struct track_entry *entry = track_buckets[bucket]; entry; entry = entry->next)
            announce_track(slots, entry);
    }
    for (uint32_t index = 0; index < USER_CLOCKS; index++) {
        if (user_clocks[index].count > 1)
            announce_sync(slots, WEFT_CLOCK_USER + index, user_clocks[index].previous, true);
        if (user_clocks[index].count > 0)
            announce_sync(slots, WEFT_CLOCK_USER + index, user_clocks[index].latest, true);
    }
}
