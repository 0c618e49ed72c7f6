/* Typed arguments: fields of a track event whose messages the trace itself describes. */
#ifndef IMPORT_PERFETTO_TYPED_ARGS_H
#define IMPORT_PERFETTO_TYPED_ARGS_H

#include "import/perfetto/reader.h"

/* A typed message may hold debug annotations. The caller says how to read one that lies below `path`. */
typedef void typed_args_annotation_reader(struct perfetto_reader *reader, uint32_t path,
                                          struct text annotation, int depth);

void typed_args_describe(struct perfetto_reader *reader, struct text extension_descriptor);
/* Whether typed_args_add reads this field of a track event. */
bool typed_args_cover(const struct perfetto_reader *reader, uint32_t number);

/* These two add to reader->args. */
void typed_args_add(struct perfetto_reader *reader, struct text event,
                    typed_args_annotation_reader *read_annotation);
void typed_args_add_message(struct perfetto_reader *reader, uint32_t path, uint64_t type_id,
                            struct text bytes, int depth, typed_args_annotation_reader *read_annotation);

#endif
