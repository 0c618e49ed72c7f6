/* ftrace text: as tracefs, trace-cmd report and atrace write it, and inside systrace HTML or JSON. */
#ifndef IMPORT_FTRACE_FTRACE_H
#define IMPORT_FTRACE_FTRACE_H

#include "import/import.h"

bool ftrace_detect(struct text head);
bool ftrace_confirm(struct text head);
weft_status ftrace_read(struct input *input, struct model *model, weft_error *err);

/* For text inside another format, which comes in pieces that may be cut anywhere. */
struct ftrace_feed;

/* `offset` is where the text begins in the file, for warnings. Returns NULL, which the others accept,
 * after failing the model. */
struct ftrace_feed *ftrace_feed_open(struct model *model, int64_t offset);
/* Call it first if the file's other events are on the monotonic clock: the text's clock_sync marker, wherever
 * it stands, then moves the text's events onto that clock. */
void ftrace_feed_align(struct ftrace_feed *feed);
void ftrace_feed_add(struct ftrace_feed *feed, struct text piece);
/* Frees the feed. Returns false if the text was not ftrace text, and then has counted nothing. */
bool ftrace_feed_close(struct ftrace_feed *feed);

#endif
