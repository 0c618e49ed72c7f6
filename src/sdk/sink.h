/* A session's sink, to which each event is forwarded as it happens. */
#ifndef SDK_SINK_H
#define SDK_SINK_H

#include "sdk/session.h"

LOCAL weft_status sink_open(weft_session *session, const weft_session_options *options, weft_error *err);
/* Completes the event from its list, and passes it on. */
LOCAL void sink_forward(weft_session *session, weft_event *event);
/* Returns once no thread is inside the sink. */
LOCAL void sink_stop(weft_session *session);
LOCAL void sink_after_fork(weft_session *session);
LOCAL void sink_close(weft_session *session);

#endif
