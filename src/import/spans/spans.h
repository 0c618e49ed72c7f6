/* Distributed traces: OpenTelemetry's OTLP, as JSON and as protobuf, and Jaeger's JSON. */
#ifndef IMPORT_SPANS_SPANS_H
#define IMPORT_SPANS_SPANS_H

#include "import/import.h"

bool otlp_protobuf_detect(struct text head);
weft_status otlp_protobuf_read(struct input *input, struct model *model, weft_error *err);

bool otlp_json_detect(struct text head);
bool jaeger_detect(struct text head);
/* Reads either. */
weft_status span_json_read(struct input *input, struct model *model, weft_error *err);
/* For tests: the same, reading about piece_bytes at a time. The result does not depend on it. */
weft_status span_json_read_in_pieces(struct input *input, struct model *model, size_t piece_bytes,
                                     weft_error *err);

#endif
