/* See sessions.h. */
#include "sdk/sessions.h"

weft_session *start_session(weft_session_options options) {
    weft_session *session = NULL;
    weft_error err;
    options.size = sizeof options;
    options.buffer_bytes = options.buffer_bytes ? options.buffer_bytes : 64 << 10;
    if (weft_session_start(&options, &session, &err) != WEFT_OK)
        fail_msg("%s", err.cause);
    return session;
}

const char *finish(weft_session *session) {
    size_t bytes;
    assert_int_equal(weft_session_stop(session, NULL), WEFT_OK);
    const void *data = weft_session_data(session, &bytes);
    const char *path = test_write_bytes("memory.weft", data, bytes);
    weft_session_destroy(session);
    return path;
}
