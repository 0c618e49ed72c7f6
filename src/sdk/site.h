/* The registry of trace points, which keeps the state of each in step with the sessions. */
#ifndef SDK_SITE_H
#define SDK_SITE_H

#include <weft/inline.h>
#include <weft/session.h>

#include "ring/fields.h"
#include "ring/system.h"

#define SITE_ID_BITS 24 /* The bits above a site's id are the triggers that watch it. */

/* These need the registry lock. A refresh also forgets the ids of the slots in the bitmap. */
LOCAL void session_renew_key(weft_session *session);
LOCAL void sites_refresh(uint32_t changed_slots);
LOCAL void sites_make_new(void);
/* The bitmap of the sessions that want the site, which is registered if it is new. */
LOCAL uint32_t site_sessions(weft_site *site);
LOCAL uint32_t site_define(weft_site *site, weft_session *session);
LOCAL void site_put_fields(const weft_site *site, struct field_writer *fields);

#endif
