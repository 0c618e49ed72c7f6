/* A recording's sites, strings and descriptors. */
#ifndef IMPORT_NATIVE_DEFINITIONS_H
#define IMPORT_NATIVE_DEFINITIONS_H

#include "import/native/state.h"

void definitions_import(struct native *native, const unsigned char *data, size_t bytes);
/* Takes a record that describes, whether it came as a definition or among the events. */
void definitions_describe(struct native *native, enum record_kind kind, struct field_reader fields);

#endif
