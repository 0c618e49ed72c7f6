/* Many formats are JSON. This tells them apart by the names of the members near a file's start. */
#ifndef IMPORT_JSON_KIND_H
#define IMPORT_JSON_KIND_H

#include "base/text.h"

enum json_kind {
    JSON_UNKNOWN, /* Or not JSON at all. */
    JSON_CHROME,
    JSON_CPUPROFILE,
    JSON_SPEEDSCOPE,
    JSON_OTLP,
    JSON_JAEGER,
    JSON_FIREFOX,
    JSON_ZIPKIN,
    JSON_V8_HEAP,
    JSON_KIND_COUNT
};

/* `head` may be cut anywhere. */
enum json_kind json_kind_of(struct text head);

#endif
