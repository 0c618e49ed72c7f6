/* The public functions that describe the process, tracks and clocks. */
#include <errno.h>

#include "sdk/descriptors.h"
#include "sdk/host.h"
#include "sdk/lifetime.h"

void weft_process_set_name(const char *name) {
    const struct host_state host = host_state_save();
    process_start_once();
    descriptors_rename_process(name);
    host_state_restore(host);
}

weft_status weft_track_describe(weft_track track, const weft_track_options *given) {
    weft_track_options options;
    if (!options_copy(&options, sizeof options, given) || track_id_class(track) == TRACK_CLASS_NONE ||
        options.parent == track)
        return WEFT_ERR_ARG;
    const int saved_errno = errno;
    process_start_once();
    const bool kept = descriptors_update_track(track, &options);
    errno = saved_errno;
    return kept ? WEFT_OK : WEFT_ERR_NOMEM;
}

void weft_track_erase(weft_track track) {
    const int saved_errno = errno;
    descriptors_erase_track(track);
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

weft_status weft_clock_sync(weft_clock clock, int64_t reading, int64_t trace_ns) {
    if (clock < WEFT_CLOCK_USER || clock > WEFT_CLOCK_USER_LAST)
        return WEFT_ERR_ARG;
    process_start_once();
    descriptors_sync_clock(clock, reading, trace_ns);
    return WEFT_OK;
}
