/* Android's frame timeline: when each frame was expected and when it was really drawn and shown. */
#ifndef IMPORT_PERFETTO_FRAME_TIMELINE_H
#define IMPORT_PERFETTO_FRAME_TIMELINE_H

#include "import/perfetto/reader.h"

/* Takes a FrameTimelineEvent. */
void frame_timeline_read(struct perfetto_reader *reader, struct text event, int64_t ts);
/* Draws a flow from each surface frame to the display frame that showed it, and frees what was kept. */
void frame_timeline_finish(struct perfetto_reader *reader);

#endif
