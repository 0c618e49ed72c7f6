/* The stages of work that a GPU's driver reports, as slices on a track for each hardware queue. */
#ifndef IMPORT_PERFETTO_RENDER_STAGES_H
#define IMPORT_PERFETTO_RENDER_STAGES_H

#include "import/perfetto/reader.h"

/* Takes a GpuRenderStageEvent. */
void render_stages_read(struct perfetto_reader *reader, struct text bytes, int64_t ts);

#endif
