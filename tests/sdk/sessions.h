/* Sessions for tests, which fail the test if they cannot be started or stopped. */
#ifndef TESTS_SDK_SESSIONS_H
#define TESTS_SDK_SESSIONS_H

#include <weft/session.h>

#include "support/support.h"

#define LOSSES "select name from stats where value > 0 and severity != 'info'"

/* Takes designated initialisers, or 0 for none. The buffer is the smallest unless they say otherwise. */
#define START(...) start_session((weft_session_options){__VA_ARGS__})
weft_session *start_session(weft_session_options options);

/* Stops and destroys a session that records to memory. Returns a file with its recording, until the next
 * call. */
const char *finish(weft_session *session);

#endif
