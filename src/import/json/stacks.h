/* The stacks and samples of a Chrome trace: the sections "stackFrames" and "samples", events of phase 'P',
 * V8's profiles, and the stacks of other events. Each call takes the text of one object, which may go on
 * beyond it, and where that lies in the file. */
#ifndef IMPORT_JSON_STACKS_H
#define IMPORT_JSON_STACKS_H

#include "import/json/v8_profile.h"

struct json_stacks {
    struct frame_tree tree;
    struct v8_profiles v8;
    struct json_reader reader;
};

void json_stacks_init(struct json_stacks *stacks, struct model *model);
/* Adds the samples to the model, and frees the rest. */
void json_stacks_close(struct json_stacks *stacks);

/* `"ID": {...}` */
void json_stacks_add_frame(struct json_stacks *stacks, struct text member, int64_t offset);
/* An element of "samples" if utid is NO_ROW, and otherwise a 'P' event of that thread. */
void json_stacks_add_sample(struct json_stacks *stacks, struct text object, int64_t offset, uint32_t utid);
/* An event with a profile of V8, or part of one, in args.data. See v8_profiles_read. */
void json_stacks_add_v8_event(struct json_stacks *stacks, struct text event, int64_t offset, uint64_t id,
                              uint32_t utid, int64_t ts);
/* A label like `label`, with the stack that the event has in "sf" or "stack". */
uint32_t json_stacks_label(struct json_stacks *stacks, struct text event, int64_t offset, uint32_t label);

#endif
