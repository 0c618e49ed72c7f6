/* Track events that carry a phase of Chrome's JSON format. */
#ifndef IMPORT_PERFETTO_LEGACY_H
#define IMPORT_PERFETTO_LEGACY_H

#include "import/perfetto/event.h"

#define LEGACY_FIELDS_READ                                                                                   \
    (FIELD_BIT(PB_LEGACY_NAME_IID) | FIELD_BIT(PB_LEGACY_PHASE) | FIELD_BIT(PB_LEGACY_DURATION_US) |         \
     FIELD_BIT(PB_LEGACY_CPU_DURATION_US) | FIELD_BIT(PB_LEGACY_UNSCOPED_ID) |                               \
     FIELD_BIT(PB_LEGACY_ID_SCOPE) | FIELD_BIT(PB_LEGACY_BIND_ID) | FIELD_BIT(PB_LEGACY_LOCAL_ID) |          \
     FIELD_BIT(PB_LEGACY_GLOBAL_ID) | FIELD_BIT(PB_LEGACY_BIND_TO_ENCLOSING) |                               \
     FIELD_BIT(PB_LEGACY_FLOW_DIRECTION) | FIELD_BIT(PB_LEGACY_INSTANT_SCOPE) | FIELD_BIT(PB_LEGACY_PID) |   \
     FIELD_BIT(PB_LEGACY_TID))

void legacy_event_read(struct perfetto_reader *reader, const struct perfetto_event *event);

#endif
