/* Folders and archives. Each trace inside one is read, and every other entry is counted and passed over. */
#ifndef DB_CONTAINER_H
#define DB_CONTAINER_H

#include "base/input.h"
#include "model/model.h"

/* Reads one trace into the model. */
typedef weft_status container_trace_reader(void *context, struct input *input, weft_error *err);

/* These fail if no trace can be read. A trace that is unreadable beside others is a warning. */
weft_status container_read_folder(const char *path, struct model *model, container_trace_reader *read,
                                  void *context, weft_error *err);
weft_status container_read_archive(struct input *input, struct model *model, container_trace_reader *read,
                                   void *context, weft_error *err);

#endif
