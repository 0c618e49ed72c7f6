/* Starting and stopping sessions. All but the last function need the control lock. */
#ifndef SDK_CONTROL_H
#define SDK_CONTROL_H

#include "sdk/session.h"

/* Gives a session whose ring and output are ready a slot, and makes it take events. */
LOCAL weft_status session_activate(weft_session *session, weft_error *err);
/* Opens its sink and its output, and activates it. */
LOCAL weft_status session_open(weft_session *session, const weft_session_options *options, weft_error *err);
LOCAL void session_stop(weft_session *session, enum run_ending ending);
/* For a session that is being destroyed: the exit has nothing more to do for it. */
LOCAL void session_forget(weft_session *session);
LOCAL void sessions_finish_at_exit(void);

#endif
