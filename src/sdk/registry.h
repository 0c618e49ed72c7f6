/* The registry: the sessions that run, and the trace points whose state follows them. */
#ifndef SDK_REGISTRY_H
#define SDK_REGISTRY_H

#include <weft/inline.h>

#include "sdk/session.h"

#define SITE_ID_BITS 24 /* The bits above a site's id are the triggers that watch it. */

/* NULL if the slot is free. The session stays valid while the caller holds the control lock. */
LOCAL weft_session *session_in_slot(uint32_t slot);
/* Frees its slot. Safe in a signal handler whose thread was not busy. */
LOCAL void session_deactivate(weft_session *session);
/* Turns it off in all processes, and says why the first time. */
LOCAL void session_fail(weft_session *session, const char *cause, int error);

/* The rest need the registry lock. */

/* Returns false if all are taken. */
LOCAL bool registry_find_free_slot(uint32_t *slot);
/* Gives the session a slot, and makes it take events. Returns false if all are taken. */
LOCAL bool registry_add_session(weft_session *session);
/* Returns the bitmap of the sessions that want the site. */
LOCAL uint32_t registry_add_site(weft_site *site);
/* Remembers the id that a site has got in the session's ring. */
LOCAL void registry_set_site_id(weft_site *site, const weft_session *session, uint32_t id);
/* Also forgets the ids of the slots in the bitmap. */
LOCAL void sites_refresh(uint32_t changed_slots);
LOCAL void sites_make_new(void);

#endif
