/* What the Perfetto importer keeps of stacks and samples until the file ends. A symbolizer appends the names
 * of addresses to a finished trace, so no frame is final before then. */
#ifndef IMPORT_PERFETTO_PROFILE_STATE_H
#define IMPORT_PERFETTO_PROFILE_STATE_H

#include "import/frame_tree.h"

/* An interned message, kept as it came, since it may refer to others that follow it. */
struct perfetto_entry {
    size_t start, length; /* In `bytes`. */
    uint32_t resolved;    /* A string id, a binary, a frame or a node. */
    bool is_resolved;
};

/* String ids. */
struct perfetto_binary {
    uint32_t path, build_id;
};

struct perfetto_stack_frame {
    struct profile_frame known; /* But for its mapping. */
    struct perfetto_binary binary;
};

struct perfetto_stack_node {
    uint32_t node, frame;
};

/* One of the functions at an address. */
struct perfetto_symbol {
    uint32_t name, source_file, source_line;
    bool inlined; /* Into the next one. */
};

/* What one stack of one heap has come to by a dump. Dumps count from the start of the profile. */
struct perfetto_heap_total {
    int64_t ts;
    uint64_t callstack_iid, allocated, freed, peak, count, freed_count, peak_count;
    uint32_t sequence_id, utid, args, node;
};

struct perfetto_profile_state {
    struct frame_tree tree;
    bool has_whole_paths;
    VEC(char) bytes;
    VEC(struct perfetto_entry) entries;
    VEC(struct perfetto_binary) binaries;
    VEC(struct perfetto_stack_frame) frames;
    struct map frame_ids; /* From a hash of a frame. */
    VEC(struct perfetto_stack_node) nodes;
    VEC(struct perfetto_symbol) symbols;
    struct map symbol_ids; /* From a binary's build id, or else its path, and an address: the innermost. */

    VEC(struct perfetto_heap_total) dumped; /* Those of dumps that go on in another packet. */
    VEC(struct perfetto_heap_total) heap_totals;
    struct map heap_total_ids;
    struct map timebase_counts; /* From a sequence and a CPU, to an item of the next. */
    VEC(uint64_t) last_counts;
};

#endif
