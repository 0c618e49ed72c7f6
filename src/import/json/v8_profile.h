/* V8's CPU profiles: whole, as in a .cpuprofile, or in chunks among a trace's events. */
#ifndef IMPORT_JSON_V8_PROFILE_H
#define IMPORT_JSON_V8_PROFILE_H

#include "import/frame_tree.h"
#include "import/json/reader.h"

struct v8_profile {
    uint32_t utid;
    int64_t start_ts, end_ts; /* CELL_NULL when unknown. */
    int64_t reached_ts;
};

/* Each sample's time is given from the one before, so chunks are put in order before they are read. */
struct v8_chunk {
    uint32_t profile;
    size_t first_node, node_count, first_time, time_count;
    bool has_whole_times; /* As the oldest profiles have. */
};

/* A node that the profile says was sampled so many times. */
struct v8_hits {
    uint32_t node;
    int64_t count;
};

struct v8_profiles {
    struct frame_tree *tree;
    VEC(struct v8_profile) profiles;
    struct map profile_ids;
    VEC(struct v8_chunk) chunks;
    struct sorter chunk_order;
    VEC(uint32_t) sampled_nodes;
    VEC(int64_t) times;
    VEC(struct v8_hits) hits;
};

void v8_profiles_init(struct v8_profiles *profiles, struct frame_tree *tree);
void v8_profiles_free(struct v8_profiles *profiles);
/* Reads the object at the reader, which is a profile or part of one. `id` and `subid` tell which. It belongs
 * to the thread that comes with its start time, or else with its first part. `ts` orders the parts. */
void v8_profiles_read(struct v8_profiles *profiles, struct json_reader *reader, uint64_t id, uint64_t subid,
                      uint32_t utid, int64_t ts);
/* Adds the samples to the tree. */
void v8_profiles_finish(struct v8_profiles *profiles);

#endif
