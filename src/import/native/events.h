/* Gives the model events whose fields have been read. */
#ifndef IMPORT_NATIVE_EVENTS_H
#define IMPORT_NATIVE_EVENTS_H

#include "import/native/state.h"

/* Gives the event to the model, now or in events_finish. */
void events_add(struct native *native, struct native_event *event);
void events_finish(struct native *native);

#endif
