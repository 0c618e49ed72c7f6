/* Passes a recording's stacks, samples and processes to the model. wire/profile.h has their layout. */
#ifndef IMPORT_NATIVE_PROFILE_RECORDS_H
#define IMPORT_NATIVE_PROFILE_RECORDS_H

#include "model/kernel/kernel.h"
#include "model/profile/profile.h"

struct open_wait {
    struct kernel_site site;
    uint32_t callsite, args;
    bool over;
};

/* A zeroed one is ready. */
struct profile_records {
    struct map defined;   /* From a writer's number and an id, and a kind of entry, to the model's id. */
    VEC(uint32_t) frames; /* For each location their number, and then the frames. */
    struct buffer text_parts;
    VEC(struct open_wait) waits; /* One for each thread that has had any. */
    struct map wait_of_thread, callsite_of_key;
    int64_t latest_ts;
    int64_t undefined; /* Samples whose stacks were not. */
};

/* Takes the value of a RECORD_PROFILE. Returns false if it is damaged. */
bool profile_records_import(struct profile_records *records, struct model *model, struct text block);
/* The model's call site that a PROFILE_KEY has given this number, or NO_ROW. */
uint32_t profile_records_callsite(const struct profile_records *records, uint64_t key);
/* Ends the waits that are still open at end_ns, which is 0 when unknown. `wrapped` says that the recording
 * comes from a ring which overwrote its oldest blocks. */
void profile_records_finish(struct profile_records *records, struct model *model, int64_t end_ns,
                            bool wrapped);
void profile_records_free(struct profile_records *records);

#endif
