/* Names the frames of other tools' profiles as Weft names its own. */
#ifndef IMPORT_FRAME_NAME_H
#define IMPORT_FRAME_NAME_H

#include "model/model.h"

/* Takes and gives string ids. A mangled name is demangled, and a frame without a name is called
 * "libfoo.so+0x1234". rel_pc may be CELL_NULL. */
uint32_t import_frame_name(struct model *model, uint32_t name, uint32_t binary, int64_t rel_pc,
                           struct buffer *scratch);

#endif
