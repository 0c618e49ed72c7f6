/* Tells observers of sessions that start and stop. The caller holds the control lock. */
#ifndef SDK_OBSERVER_H
#define SDK_OBSERVER_H

#include "sdk/session.h"

enum session_moment {
    MOMENT_SETUP,
    MOMENT_START,
    MOMENT_STOP
};

LOCAL void observers_tell(weft_session *session, enum session_moment moment);
/* Tells the new observer of the sessions that run. Returns false if there are too many. */
LOCAL bool observers_add(const weft_observer *observer);
LOCAL void observers_remove(const weft_observer *observer);

#endif
