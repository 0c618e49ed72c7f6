/* A ring is the memory that trace points write to. It is a file that every traced process maps, so what they
 * wrote is still there after they die, and another process can read it while they run.
 *
 * Most of the file is cut into blocks. A thread takes a whole block and fills it alone, which is why an event
 * needs no lock. Blocks are handed out in turn, like tickets at a counter. The "hand" is the next ticket, and
 * a ticket's block is the ticket modulo the number of blocks. Each block has a state, which says which ticket
 * it was last taken with and what it is used for now.
 *
 * An example, with four blocks and two threads. The hand starts at 4, so that ticket 0 means "never used".
 *
 *                                            block 0     block 1     block 2     block 3     hand
 *   A records its first event                A 4 open    free        free        free        5
 *   B records its first event                A 4 open    B 5 open    free        free        6
 *   A fills its block, and takes the next    A 4 full    B 5 open    A 6 open    free        7
 *   A fills that one too                     A 4 full    B 5 open    A 6 full    A 7 open    8
 *   the drain copies both to the file        free        B 5 open    free        A 7 open    8
 *   A takes another                          A 8 open    B 5 open    free        A 7 full    9
 *   and another: B still has ticket 9's      A 8 full    B 5 open    A 10 open   A 7 full    11
 *
 * A flight recorder has no drain. There a writer simply takes a full block, and its old events are lost.
 * Quiet B keeps its block for as long as it lives, so the ring always shows what each thread did last. A
 * reader that copies block 0 looks at its ticket before and after: had 4 become 8, it would discard the copy.
 *
 * An event names its trace point by a number. The "definitions" say what those numbers mean. They lie outside
 * the blocks, and are never overwritten.
 *
 * Two rules shape the code. Any process may die at any instruction, so nothing takes a lock. And any process
 * may scribble on the file, so sizes come from the private `struct ring` and every offset is checked. Words
 * that change are accessed atomically. docs/internals/format-ring.md is the specification. */
#ifndef RING_RING_H
#define RING_RING_H

#include <sys/socket.h>
#include <sys/un.h>

#include "ring/fields.h"
#include "ring/hash.h"
#include "ring/system.h"
#include "wire/ring.h"

/* Whether a run that ended well has the last moments of a process that died inside a scope. */
static inline bool ring_keeps_a_death(const struct ring_header *header) {
    return LOAD_RELAXED(&header->hand) < LOAD_RELAXED(&header->death_kept_until);
}

/* The words of the record at `at`, which begins with `tag`; 0 if it runs past `end`. */
static inline uint32_t block_record_words(const uint32_t *block, uint32_t tag, uint32_t at, uint32_t end) {
    const uint32_t left = end - at;
    if (tag & TAG_SHORT_END)
        return 1;
    if (tag_kind(tag) == RECORD_TIME)
        return left >= TIME_RECORD_WORDS ? TIME_RECORD_WORDS : 0;
    if (!(tag & TAG_HAS_FIELDS))
        return left >= 2 ? 2 : 0;
    if (left < 3)
        return 0;
    const uint32_t fields = LOAD_RELAXED(&block[at + 2]);
    return fields <= left - 3 ? 3 + fields : 0;
}

/* One process's view of a ring. */
struct ring {
    struct ring_header *header; /* NULL when nothing is mapped. */
    size_t bytes;
    uint64_t *states;
    uint32_t *definitions, *table, *blocks;
    uint32_t block_count, block_words, definition_words, table_slots;
    enum ring_policy policy;
    enum tick_source tick_source;
    uint64_t origin_ticks;
    uint32_t pid_space; /* Of this process. */
    int fd;
};

static inline uint32_t *ring_block(const struct ring *ring, uint64_t ticket) {
    return ring->blocks + (size_t)(ticket % ring->block_count) * ring->block_words;
}

static inline uint64_t *ring_state(const struct ring *ring, uint64_t ticket) {
    return &ring->states[ticket % ring->block_count];
}

static inline bool ring_streams(const struct ring *ring) {
    return ring->policy <= POLICY_STREAM_DROP;
}

static inline void ring_count(const struct ring *ring, enum ring_loss loss, uint64_t count) {
    ADD_RELAXED(&ring->header->losses[loss], count);
}

/* ---- file.c ---- Functions that return an int give 0 or an errno value. */

struct ring_options {
    size_t bytes;
    enum ring_policy policy;
    enum tick_source tick_source;
    const char *filter; /* May be NULL. */
    bool only_drains;   /* This process has no trace points, which a page fault would delay. */
};

/* Makes a ring in an empty file, reserving all its space. The ring owns `fd` only after success. */
LOCAL int ring_create(struct ring *ring, int fd, const struct ring_options *options);
/* Maps an existing ring. EINVAL if it is none, or is cut; EPROTO if it is of another version. */
LOCAL int ring_open(struct ring *ring, int fd, bool writable);
/* The same for a copy in memory, aligned to 8 bytes. It must not be closed. */
LOCAL int ring_view(struct ring *ring, void *memory, size_t bytes);
LOCAL void ring_close(struct ring *ring);
/* Whether a process still has the ring in this file open for writing. */
LOCAL bool ring_file_is_live(int fd);
/* The same, but false once its session has stopped, though an idle thread may keep it mapped. */
LOCAL bool ring_is_live(const struct ring *ring);
LOCAL bool ring_file_has_launchers_name(const char *path);
/* Whether this is the output of a launcher that has not saved its ring. Nothing may be written through it. */
LOCAL bool ring_file_is_launchers_link(const char *path);
/* The name that a rename must replace: it follows links to regular or absent files, but not a launcher's
 * link to its ring. False if that is too long. */
LOCAL bool ring_file_resolve(const char *path, char resolved[static RING_PATH_BYTES]);
LOCAL bool ring_file_is_in_memory(int fd);
/* If `path` is a ring in use, or what a run that died has left, renames it to PATH.N and returns N; else 0.
 * A launcher's link to a ring that is gone is removed. Returns -1, with errno set, on failure. */
LOCAL int ring_file_set_aside(const char *path);
/* Ends the recording at this moment, unless it has ended. Trace points are turned off one by one afterwards,
 * so what they write meanwhile may lack begins or ends. */
LOCAL void ring_cut(const struct ring *ring);
/* UINT64_MAX if it has not been cut. */
LOCAL uint64_t ring_cut_ticks(const struct ring *ring);
/* Says how the run ended, and when. */
LOCAL void ring_set_ending(const struct ring *ring, enum run_ending ending, int status);
LOCAL struct recording_summary ring_summary(const struct ring *ring);

/* ---- clock.c ---- */

LOCAL void ring_clock_start(struct ring *ring, struct clock_pair origin);
/* Stores a clock pair if one is due, or if `force`. */
LOCAL void ring_clock_sync(const struct ring *ring, uint64_t ticks, bool force);
/* How long after `ticks` the next pair is due. It grows with the ring's age, up to 100 ms. */
LOCAL uint64_t ring_clock_interval(const struct ring *ring, uint64_t ticks);
/* Copies the whole pairs, in no order, and returns how many there are. */
LOCAL size_t ring_clock_pairs(const struct ring *ring, struct clock_pair pairs[static RING_PAIRS]);

/* ---- blocks.c ---- */

enum ring_claim {
    CLAIM_DONE,
    CLAIM_FULL,    /* Blocks hold events that may not be overwritten. */
    CLAIM_NO_BLOCK /* Every block is some live thread's last. */
};

/* Claims the next block in turn. The caller fills in its header and then calls ring_publish_block. */
LOCAL enum ring_claim ring_claim_block(const struct ring *ring, uint32_t own_pid, uint64_t *ticket);
LOCAL void ring_publish_block(const struct ring *ring, uint64_t ticket);
/* Moves a block from one state to another, or returns false if it has been taken meanwhile. */
LOCAL bool ring_move_block(const struct ring *ring, uint64_t ticket, enum block_state from,
                           enum block_state to);
/* Gives up the blocks of threads that are gone, and those that process `pid` wrote before it became
 * `image`. Pid 0 names no process. */
LOCAL void ring_reclaim_blocks(const struct ring *ring, uint32_t pid, uint32_t image);
/* Marks the open blocks of `own_pid` as departed. Returns a process that still has one open, or 0. */
LOCAL uint32_t ring_depart(const struct ring *ring, uint32_t own_pid);
/* Whether most blocks are open, so that a further thread should not keep one. */
LOCAL bool ring_is_crowded(const struct ring *ring);
/* In a ring that streams: takes back the blocks that borrowers hold, for the drain. False if there are none.
 */
LOCAL bool ring_recall_blocks(const struct ring *ring);
/* Copies a block's published words. Returns their number, or 0 if the block was reused meanwhile. */
LOCAL uint32_t ring_copy_block(const struct ring *ring, uint64_t ticket, uint32_t *copy);
/* Fills `states` with those of the published blocks whose tickets are below the hand, oldest first. */
LOCAL uint32_t ring_list_blocks(const struct ring *ring, uint64_t *states, bool drained_too);

/* ---- definitions.c ---- */

/* How much of the definitions' room a kind of entry may use, in quarters. What is made at run time without
 * end thus leaves room for the trace points. */
enum definition_share {
    SHARE_DYNAMIC = 2,
    SHARE_DESCRIPTOR = 3,
    SHARE_STATIC = 4
};

/* These return the entry's id, or 0 if there is no room. Interning reuses an entry with the same contents. */
LOCAL uint32_t ring_define(const struct ring *ring, enum record_kind kind, const struct field_writer *fields,
                           enum definition_share share);
LOCAL uint32_t ring_intern(const struct ring *ring, enum record_kind kind, const struct field_writer *fields,
                           enum definition_share share);
/* The head of the entry at `at`; 0 at the end of the entries, or if it is damaged. */
LOCAL uint32_t ring_definition_head(const struct ring *ring, uint32_t at);
/* Copies the fields of a ready entry to `words`, which has room for DEFINITION_MAX_WORDS. */
LOCAL struct field_reader ring_definition_fields(const struct ring *ring, uint32_t at, uint32_t head,
                                                 uint32_t *words);
/* Like ring_define and ring_intern, but these give the entry itself, or NULL. */
LOCAL uint32_t *ring_define_entry(const struct ring *ring, enum record_kind kind,
                                  const struct field_writer *fields, enum definition_share share);
LOCAL uint32_t *ring_intern_entry(const struct ring *ring, enum record_kind kind,
                                  const struct field_writer *fields, enum definition_share share);

static inline uint32_t definition_id(const uint32_t *entry) {
    return entry ? LOAD_RELAXED(&entry[1]) & MAX_DEFINITION_ID : 0;
}

/* ---- launcher.c ---- */

/* A request is a definition that the launcher acts on. Waits until it has, and returns false if there is no
 * launcher or it takes too long. `entry` may be NULL. */
LOCAL bool ring_await_answer(const struct ring *ring, const uint32_t *entry);
/* The mark that a launcher has left on this process, or 0. wire/ring.h explains it. */
LOCAL uint64_t ring_mark_find(void);
/* Fills in the address of that launcher's socket of this type, and returns its size. */
LOCAL socklen_t ring_mark_socket(uint64_t mark, int type, struct sockaddr_un *address);

/* ---- stacks.c ---- Both are safe in a signal handler. */

/* Asks the launcher to take the stacks of this process's threads, and does not wait. Returns a socket for the
 * next call, or -1 if there is no launcher to ask. Unless `is_trigger`, it asks once a second at most. */
LOCAL int ring_stacks_ask(bool is_trigger);
/* Waits for the answer, and closes the socket. Returns *count words of whole definitions, whose samples have
 * the time `ts`, for system_unmap; or NULL. */
LOCAL uint32_t *ring_stacks_await(int socket, int64_t ts, size_t *count);

#endif
