/* What the kinds of sink share. */
#ifndef SDK_SINK_KINDS_H
#define SDK_SINK_KINDS_H

#include "sdk/session.h"

struct sink {
    weft_sink kind;
    uint32_t off;   /* It has failed, or the session has stopped. */
    uint32_t users; /* Threads that are inside it. */
    weft_event_callback *callback;
    void *user;
    struct held_file file;
    struct fxt_stream *fxt;
};

/* The last option of that type, or NULL. */
static inline const weft_arg *find_option(const weft_arg *list, weft_arg_type type) {
    const weft_arg *found = NULL;
    for (; list->type != WEFT_ARG_LAST; list++)
        found = list->type == type ? list : found;
    return found;
}

/* These return 0 or an errno value. A write gives up on a reader that has stalled. */
LOCAL int sink_write(const struct sink *sink, const void *data, size_t bytes);
LOCAL int marker_forward(const struct sink *sink, const weft_event *event);
LOCAL int fxt_stream_open(struct sink *sink);
LOCAL int fxt_stream_forward(const struct sink *sink, const weft_event *event);
LOCAL void fxt_stream_close(struct fxt_stream *stream);

#endif
