/* The sessions that a process inherits through its environment. */
#ifndef SDK_ENVIRONMENT_H
#define SDK_ENVIRONMENT_H

#include "ring/system.h"

LOCAL void environment_start_sessions(void);
/* In a new child: gives up a session that is meant for one process, and returns whether there was one. */
LOCAL bool environment_after_fork(void);

#endif
