/* For naming.c: the frames that stacks.c keeps. */
#ifndef MODEL_PROFILE_STACKS_H
#define MODEL_PROFILE_STACKS_H

#include "model/profile/profile.h"

/* The row of a frame, exactly as it is given. */
uint32_t stacks_intern_frame(struct model *model, const struct profile_frame *frame);
/* Stands for `outer` with the row `inner` inlined into it. It is no row: profile_callsite takes it apart. */
uint32_t stacks_join_frames(struct model *model, uint32_t outer, uint32_t inner);

#endif
