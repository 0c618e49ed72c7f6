/* What describes the events: tracks, the process's name, and the sync points of the user's clocks.
 * Each is kept here, under the registry lock, so that a session that starts later gets it too. */
#include "sdk/descriptors.h"

#include <stdlib.h>

#include "sdk/clock.h"
#include "sdk/host.h"
#include "sdk/identity.h"
#include "sdk/thread.h"

#define TRACK_BUCKETS 4096

struct track_entry {
    struct track_entry *next;
    weft_track track, parent;
    char name[WEFT_MAX_NAME_BYTES + 1], unit[WEFT_MAX_NAME_BYTES + 1];
};

static struct track_entry *track_buckets[TRACK_BUCKETS];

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

/* ---- The process ---- */

void descriptors_rename_process(const char *name) {
    uint32_t words[DESCRIPTOR_WORDS];
    struct field_writer fields = {words, 0, DESCRIPTOR_WORDS};
    registry_lock();
    process_rename(name);
    identity_put_process(&fields);
    describe_to(LOAD_RELAXED(&this_process.active_slots), RECORD_PROCESS, &fields, true);
    registry_unlock();
}

/* ---- Tracks ---- */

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

/* Returns whether that changed it. */
static bool update_text(char text[static WEFT_MAX_NAME_BYTES + 1], const char *given) {
    char next[WEFT_MAX_NAME_BYTES + 1] = "";
    copy_text(next, sizeof next, given ? given : text);
    const bool changed = strcmp(next, text) != 0;
    copy_text(text, sizeof next, next);
    return changed;
}

bool descriptors_update_track(weft_track track, const weft_track_options *options) {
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
        changed |= options->parent && options->parent != entry->parent;
        entry->parent = options->parent ? options->parent : entry->parent;
        changed |= update_text(entry->name, options->name);
        changed |= update_text(entry->unit, options->unit);
        if (changed)
            announce_track(LOAD_RELAXED(&this_process.active_slots), entry);
    }
    registry_unlock();
    free(spare);
    return entry != NULL;
}

void descriptors_erase_track(weft_track track) {
    registry_lock();
    struct track_entry **link = find_track(track), *entry = *link;
    if (entry)
        *link = entry->next;
    registry_unlock();
    free(entry);
}

/* ---- Clocks ---- */

static void announce_sync(uint32_t slots, uint32_t clock, struct user_clock_point point, bool lasting) {
    uint32_t words[DESCRIPTOR_WORDS];
    struct field_writer fields = {words, 0, DESCRIPTOR_WORDS};
    identity_put_ids(&fields);
    field_put(&fields, field_head(ROLE_TIME, ENCODING_INT64, clock), (uint64_t)point.reading);
    field_put(&fields, field_head(ROLE_VALUE, ENCODING_INT64, 0),
              machine_time(WIRE_CLOCK_TRACE, point.trace_ns));
    describe_to(slots, RECORD_CLOCK_SYNC, &fields, lasting);
}

/* Ever fewer of a clock's sync points are kept for good; the others go with the events of their time. */
void descriptors_sync_clock(weft_clock clock, int64_t reading, int64_t trace_ns) {
    const uint32_t index = clock - WEFT_CLOCK_USER;
    registry_lock();
    user_clocks[index].previous = user_clocks[index].latest;
    user_clocks[index].latest = (struct user_clock_point){reading, trace_ns};
    const uint64_t count = ++user_clocks[index].count;
    announce_sync(LOAD_RELAXED(&this_process.active_slots), clock, user_clocks[index].latest,
                  (count & (count - 1)) == 0);
    registry_unlock();
}

void descriptors_send_known(const weft_session *session) {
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
