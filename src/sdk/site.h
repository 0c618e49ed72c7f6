/* A trace point, or site, as its events need it: who wants it, and its definition in a ring. */
#ifndef SDK_SITE_H
#define SDK_SITE_H

#include <weft/inline.h>
#include <weft/session.h>

#include "ring/fields.h"
#include "ring/system.h"

/* The bitmap of the sessions that want the site, which is registered if it is new. */
LOCAL uint32_t site_sessions(weft_site *site);
LOCAL uint32_t site_define(weft_site *site, weft_session *session);
LOCAL void site_put_fields(const weft_site *site, struct field_writer *fields);

#endif
