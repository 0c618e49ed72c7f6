/* The tracks of instants that are on no thread. */
#ifndef IMPORT_INSTANTS_H
#define IMPORT_INSTANTS_H

#include "formats/instants.h"
#include "model/model.h"

/* That of a process, or for NO_ROW that of the whole trace. */
static inline uint32_t track_of_instants(struct model *model, uint32_t upid) {
    const bool global = upid == NO_ROW;
    return track_named(
        model, TRACK_SLICES, global ? OWNER_GLOBAL : OWNER_PROCESS, upid,
        model_string(model, global ? TEXT(GLOBAL_INSTANTS_TRACK) : TEXT(PROCESS_INSTANTS_TRACK)));
}

#endif
