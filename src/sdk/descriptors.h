/* What describes the events: tracks, the process's name and the user's clocks. */
#ifndef SDK_DESCRIPTORS_H
#define SDK_DESCRIPTORS_H

#include "sdk/writer.h"

/* Gives a session that has just become active all tracks and clocks that are known. */
LOCAL void descriptors_replay(const weft_session *session);
/* For a new writer. In another pid namespace than the launcher's, has that record the thread's ids as it sees
 * them, since those are the ones in the kernel's events. */
LOCAL void descriptors_ask_who(const struct ring *ring);
LOCAL void descriptors_add_process(struct ring_writer *writer);
/* Records the name that the kernel now has for another thread of this process. */
LOCAL void descriptors_name_thread(const struct ring *ring, uint32_t tid);
LOCAL void process_name(char name[static WEFT_MAX_NAME_BYTES + 1]);
LOCAL int64_t clock_to_trace_ns(uint32_t clock, int64_t reading);

#endif
