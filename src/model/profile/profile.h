/* What importers call to add stacks and samples.
 *
 *   mapping    a binary: a program, a library, "[kernel]"
 *   frame      a place in the code: a function, with its address and source line where they are known
 *   call site  a frame and the call site that called it, so one call site stands for a whole stack
 *   sample     a weight, charged to a call site
 *
 * For the stack main;serve, seen on the CPU for a millisecond:
 *
 *   uint32_t callsite = profile_callsite(model, NO_ROW, profile_frame(model, &main_frame));
 *   callsite = profile_callsite(model, callsite, profile_frame(model, &serve_frame));
 *   profile_add_sample(model, &(struct profile_sample){
 *       .type = profile_sample_type(model, model_string(model, text_of("cpu")),
 *                                   model_string(model, text_of("nanoseconds"))),
 *       .ts = ts, .utid = utid, .cpu = NO_ROW, .callsite = callsite, .weight = 1000000});
 *
 * Equal things get equal ids, in all files of a trace. Each call is a hash lookup, so an importer whose
 * format numbers its stacks should remember their ids. NO_ROW stands for none. It is also what a call returns
 * after a failure, and every call accepts it.
 *
 * A process's cmdline, exit_status and uid are members of struct process, in model/model.h. */
#ifndef MODEL_PROFILE_PROFILE_H
#define MODEL_PROFILE_PROFILE_H

#include "model/model.h"

/* Takes string ids. The name is the binary's path, and the build id is in hexadecimal or STRING_NONE. */
uint32_t profile_mapping(struct model *model, uint32_t name, uint32_t build_id);

/* An inlined function is a frame of its own, called by the one that it was inlined into. The two have the
 * same mapping and rel_pc. */
struct profile_frame {
    uint32_t name;        /* A string id: the demangled function, or "libfoo.so+0x1234". */
    uint32_t mapping;     /* Or NO_ROW. */
    int64_t rel_pc;       /* The address as the binary has it, or CELL_NULL. */
    uint32_t source_file; /* A string id, or STRING_NONE. */
    uint32_t source_line; /* Or 0. */
    bool inlined;         /* Into its caller. */
};

/* The result is for profile_callsite alone: with --symbols it may stand for several rows. */
uint32_t profile_frame(struct model *model, const struct profile_frame *frame);
/* A frame of which only the name (a string id) is known. */
uint32_t profile_frame_named(struct model *model, uint32_t name);

/* The stack of `parent` (NO_ROW at the root) with one more frame. Without a frame it is `parent`. */
uint32_t profile_callsite(struct model *model, uint32_t parent, uint32_t frame);

/* The stack of `parent` with all the frames of another call site on top. That may have up to 64. */
uint32_t profile_callsite_on_top(struct model *model, uint32_t parent, uint32_t callsite);

/* What a sample measures. Takes string ids: a kind such as "cpu", "wait" or "alloc", and a unit such as
 * "nanoseconds", "bytes" or "count". */
uint32_t profile_sample_type(struct model *model, uint32_t kind, uint32_t unit);

struct profile_sample {
    int64_t ts; /* Or CELL_NULL. For a wait, when it began. */
    int64_t weight;
    uint32_t type;
    uint32_t callsite, utid, cpu; /* Each may be NO_ROW. */
    uint32_t args;                /* A set, such as a wait's system call and path, or ARGS_NONE. */
};

/* Samples may come in any order. The model finds the slice that each fell in. */
void profile_add_sample(struct model *model, const struct profile_sample *sample);

/* A label like `label` that also carries a stack. Slices and flows with it show that stack in their column
 * origin_callsite_id. */
uint32_t profile_label_with_callsite(struct model *model, uint32_t label, uint32_t callsite);
/* The same in two steps, for formats whose stacks come after the events that have them. */
uint32_t profile_copy_label(struct model *model, uint32_t label);
void profile_set_label_callsite(struct model *model, uint32_t copy, uint32_t callsite);
/* Gives a copy the name and the source line of the outermost frame of a call site. */
void profile_name_label(struct model *model, uint32_t copy, uint32_t callsite);

#endif
