/* Where a session's ring lives, and how its events reach their destination. */
#ifndef SDK_OUTPUT_H
#define SDK_OUTPUT_H

#include "sdk/session.h"

LOCAL weft_status output_open(weft_session *session, const weft_session_options *options, weft_error *err);
/* For a session that joined a ring: gets ready to drain it, if its processes share that job. */
LOCAL void output_join(weft_session *session);
LOCAL void output_start_thread(weft_session *session);
LOCAL void output_stop_thread(weft_session *session);
/* Whether the caller may drain, and must since nobody else does. */
LOCAL bool output_is_unattended(const weft_session *session);
LOCAL void output_drain(weft_session *session, enum drain_pass pass);
LOCAL void output_flush(weft_session *session);
LOCAL void output_discard_ring(weft_session *session);
/* For a destroyed session: frees what an idle thread's writer would otherwise go on holding. */
LOCAL void output_give_up_ring(weft_session *session);
/* Writes all that is left, with the ending. */
LOCAL void output_finish(weft_session *session, enum run_ending ending);
/* Stops the session if its ring has been closed or its files deleted, and notices a new leader. */
LOCAL void output_check(weft_session *session);
/* Returns 0 or an errno value. */
LOCAL int output_snapshot(const weft_session *session, const char *path, const char *trigger);
LOCAL void output_close(weft_session *session);

#endif
