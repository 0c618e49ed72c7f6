/* What describes the events: tracks, the process's name and the user's clocks. */
#ifndef SDK_DESCRIPTORS_H
#define SDK_DESCRIPTORS_H

#include "sdk/session.h"

/* These tell the sessions that run, and keep what they are given for later ones. */
LOCAL void descriptors_rename_process(const char *name);
/* Returns false if memory runs out. */
LOCAL bool descriptors_update_track(weft_track track, const weft_track_options *options);
LOCAL void descriptors_sync_clock(weft_clock clock, int64_t reading, int64_t trace_ns);

LOCAL void descriptors_erase_track(weft_track track);
/* Gives a session that has just become active all tracks and clocks that are known. */
LOCAL void descriptors_send_known(const weft_session *session);

#endif
