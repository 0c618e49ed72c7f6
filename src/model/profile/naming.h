/* Frames whose names come from binaries on this machine: those of formats that hold only addresses, and those
 * that were recorded from a stripped binary whose symbols the user has supplied since. */
#ifndef MODEL_PROFILE_NAMING_H
#define MODEL_PROFILE_NAMING_H

#include "model/profile/profile.h"
#include "symbols/symbols.h"

/* Call it before the first file. The folder must outlive the model. profile_frame then looks there for each
 * frame that has a build id and an address but no source file. */
void profile_set_symbol_folder(struct model *model, const char *folder);
/* The model's own. NULL after a failure. */
struct symbols *profile_symbols(struct model *model);

/* A function and those inlined into it, as one frame for profile_callsite. */
uint32_t profile_frame_of_code(struct model *model, struct code_address code);
/* The string id of "libfoo.so+0x1234". */
uint32_t profile_address_name(struct model *model, struct text path, uint64_t address);

#endif
