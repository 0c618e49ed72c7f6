/* The layout of a ring: a header, a state for each block, the definitions and their hash table, and the
 * blocks. docs/internals/format-ring.md is the specification, and src/ring has the code that uses it. */
#ifndef WIRE_RING_H
#define WIRE_RING_H

#include "wire/preload.h"
#include "wire/recording.h"

#define RING_MAGIC "\x89WEFTRNG"
#define RING_VERSION 1U
#define RING_MIN_BYTES ((size_t)64 << 10)
#define RING_MAX_BYTES ((size_t)1 << (sizeof(size_t) > 4 ? 36 : 30))
#define RING_HEADER_BYTES 8192
#define RING_FILTER_BYTES 1024
#define RING_PATH_BYTES 2048
#define RING_NAME_PREFIX "weft-" /* Of the launcher's rings. */
#define RING_NAME_SUFFIX ".ring"
#define SMALL_BLOCK_WORDS 1024U
#define LARGE_BLOCK_WORDS 4096U

/* How a process finds the launcher's ring. The value is "ID:FD:KEY:PATH": the ring's id in hexadecimal, an
 * inherited descriptor or -1, a hash of the settings that it was made from or 0, and its path. */
#define RING_VARIABLE "WEFT_SESSION"

/* The launcher also leaves a mark that outlasts a cleared environment and a change of user. It is the soft
 * limit RLIMIT_LOCKS, which Linux hands down and never enforces. From the top: a tag, the low bits of the
 * ring's id, the ring's descriptor in the launcher, and the launcher's pid. A descendant that cannot join
 * says so with a datagram to the abstract socket that is named after the mark. */
#define RING_MARK_TAG 0x157U
#define RING_MARK_TAG_SHIFT 54
#define RING_MARK_ID_SHIFT 32
#define RING_MARK_FD_SHIFT 22
#define RING_MARK_MASK 0x3fffffU /* Of the id, and of the pid. */
#define RING_MARK_FDS 1024U
/* A descendant that saves a snapshot gets its stacks through a stream socket, whose name has this added. */
#define RING_STACKS_SOCKET_SUFFIX "-stacks"
/* The name of libweft's thread that saves a trigger's snapshots, and whose stack is left out of them. */
#define RING_TRIGGER_THREAD "weft-trigger"

/* The first pair is kept for good; then come those of long ago, and the recent ones. */
#define RING_OLD_PAIRS 31
#define RING_NEW_PAIRS 64
#define RING_PAIRS (1 + RING_OLD_PAIRS + RING_NEW_PAIRS)

struct pair_slot {
    uint64_t words[4]; /* A struct clock_pair. */
    uint64_t check;    /* Its hash: one that is torn does not match. */
};

struct ring_header {
    char magic[MAGIC_BYTES];
    uint32_t version, policy;
    uint64_t bytes; /* Of the file. The layout follows from it. */
    uint64_t id;
    uint32_t tick_source;
    uint32_t leader_pid; /* The process whose end is the run's: the creator, until a descendant takes over. */
    uint32_t pid_space;
    uint32_t closed; /* Nonzero tells all writers to stop. */
    uint32_t ending;
    int32_t status;
    int64_t end_ns;

    /* Touched once for each block. */
    uint64_t hand; /* The next ticket; a ticket's block is the ticket modulo the number of blocks. */
    uint64_t losses[LOSS_COUNT];
    uint64_t next_pair_ticks, ticks_per_s, next_old_pair_ns;
    uint32_t new_pairs, old_pairs;
    uint32_t writers, processes;
    uint32_t definitions_end, next_id;

    /* Draining. A thread is named as its pid << 32 | its tid. */
    uint64_t drain_thread; /* The one that drains unasked, or 0. */
    uint64_t drain_lock;   /* The one that is draining now, or 0. */
    uint32_t drain_requests, drain_progress;
    uint32_t stalled_at; /* One more than the progress at which a writer gave up waiting. */
    uint32_t definitions_drained, drain_passes;
    uint32_t launched; /* A launcher saves the ring, and says how the run ended. */
    uint64_t output_device, output_inode;
    char output[RING_PATH_BYTES]; /* If it is not empty, any process may drain to this file. */

    char filter[RING_FILTER_BYTES];
    struct pair_slot pairs[RING_PAIRS];
    uint64_t cut_ticks;        /* Unless it is 0, later events are ignored. */
    uint32_t leader_session;   /* The leader's session id. */
    uint64_t death_kept_until; /* The hand at which the last block of a process that died will be reused. */
    uint32_t answers; /* Grows whenever the launcher has answered requests; 0 if nobody answers them. */
    struct preload_settings preload;
};

/* A block's state is its ticket << 3 | one of these. Ticket 0 has never been used. */
enum block_state {
    BLOCK_FREE,
    BLOCK_CLAIMED, /* Its header is being written. */
    BLOCK_OPEN,
    BLOCK_HELD, /* Its thread would like to keep it, but it is taken when no other can be. */
    BLOCK_FULL
};

static inline uint64_t state_make(uint64_t ticket, enum block_state state) {
    return ticket << 3 | state;
}

static inline enum block_state state_kind(uint64_t state) {
    return (enum block_state)(state & 7);
}

static inline uint64_t state_ticket(uint64_t state) {
    return state >> 3;
}

/* Places in a block are counted in words from its start. The records begin with the preamble: a begin for
 * each open scope that is carried over. So the last block of a thread tells all that it is inside, however
 * long ago that began. */
struct block_header {
    uint32_t used;    /* Events << 16 | the end of the records. */
    uint32_t drained; /* The end of those that are in the recording; 0 for none. */
    uint64_t ticks;   /* The base until a time record changes it. */
    uint32_t writer, sequence;
    uint32_t previous_end; /* Of the writer's previous block. */
    uint32_t pid, tid, pid_space;
    uint32_t image; /* Differs before and after an exec. */
    uint32_t depth, carried;
    uint32_t flags;    /* RUN_STARTS_THREAD and RUN_NO_THREAD. */
    uint32_t departed; /* Its process has exited, though it may linger as a zombie. */
    uint32_t birth;    /* As in a run. */
    char thread_name[THREAD_NAME_BYTES];
};

#define BLOCK_HEADER_WORDS ((uint32_t)(sizeof(struct block_header) / 4))
#define BLOCK_WORD(member) (offsetof(struct block_header, member) / 4)

_Static_assert(sizeof(struct ring_header) <= RING_HEADER_BYTES, "the header must fit its pages");
_Static_assert(offsetof(struct ring_header, hand) == 64, "the hand must not share a line with constants");
_Static_assert(sizeof(struct block_header) == 128, "the size of a block's header is part of the format");

#endif
