/* Reads Perfetto's protobuf traces. */
#ifndef IMPORT_PERFETTO_PERFETTO_H
#define IMPORT_PERFETTO_PERFETTO_H

#include "import/import.h"

bool perfetto_detect(struct text head);
weft_status perfetto_read(struct input *input, struct model *model, weft_error *err);

/* For a trace that another format carries in pieces. perfetto_open returns NULL when the model has failed,
 * and perfetto_close accepts that. `offset` is where warnings say that the piece lies. */
struct perfetto_reader *perfetto_open(struct model *model);
void perfetto_feed(struct perfetto_reader *reader, struct text piece, int64_t offset);
void perfetto_close(struct perfetto_reader *reader);

#endif
