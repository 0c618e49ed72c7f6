/* Triggers: snapshots that a slow scope asks for. */
#ifndef SDK_TRIGGER_H
#define SDK_TRIGGER_H

#include "sdk/writer.h"

/* The bitmap of the triggers that watch scopes of this name. */
LOCAL uint32_t triggers_matching(const weft_session *session, const char *name);
/* To be called after a watched scope is begun, and after any is ended. */
LOCAL void triggers_begin(struct ring_writer *writer, uint32_t watching);
LOCAL void triggers_end(struct ring_writer *writer);
LOCAL weft_status triggers_add(weft_session *session, const weft_trigger_options *given, weft_error *err);
/* Adds those of WEFT_TRIGGER. */
LOCAL void triggers_add_from_text(weft_session *session, const char *text);
LOCAL void triggers_stop(weft_session *session);
LOCAL void triggers_after_fork(weft_session *session);
/* Then, outside the registry lock: a watchdog needs a thread in the child too. */
LOCAL void triggers_resume_watchdog(weft_session *session);
LOCAL void triggers_close(weft_session *session);

#endif
