/* The leader is the process whose end is the end of a run that has no launcher. */
#ifndef SDK_LEADER_H
#define SDK_LEADER_H

#include "sdk/session.h"

/* Makes this process the leader of an inherited session if that is due. Returns whether it did so just now.
 */
LOCAL bool leadership_take(const weft_session *session);
/* For a process that leaves: if it leads, hands over to `heir`, or for 0 gives the run its ending. */
LOCAL void leadership_give_up(const weft_session *session, uint32_t heir, enum run_ending ending);

#endif
