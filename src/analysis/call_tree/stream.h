/* The call tree of slices, handed out in pieces while it is being built.
 *
 * In some traces most slices have a stack that no other slice has. Such a "lone" stack needs no summing: its
 * weight is that of its one slice. A stream hands those out at once, so that they can be written while the
 * rest is read, and never take memory. Only the other stacks go into a tree, which is ready at the end.
 *
 *     slices          pieces                  tree at the end
 *     a      1        a      0
 *       b    2          b    2
 *     a      3        a      0                a      4
 *       c    4          c    0                  c    9
 *       c    5          c    0
 *
 * Each stack has its self weight in exactly one node, of a piece or of the tree. */
#ifndef ANALYSIS_CALL_TREE_STREAM_H
#define ANALYSIS_CALL_TREE_STREAM_H

#include "analysis/call_tree/slice_blocks.h"

struct call_tree_stream {
    struct call_tree names; /* The functions that the nodes of pieces refer to. It has no nodes. */

    struct stack_id_reader reader;
    struct slice_tree rest;
    VEC(_Atomic uint64_t) sightings;
    VEC(uint32_t) function_of_label;
    VEC(uint32_t) path; /* By depth: the piece's latest node. */
    size_t run;         /* The next slice is row `done` of this run of the scan. */
    uint32_t done;
};

/* Nodes of which only `parent`, `depth`, `function` and `self` are set. Parents are in the same piece. */
struct call_tree_piece {
    VEC(struct call_tree_node) nodes;
};

/* `rename` is as for call_tree_rename, and applies to `names`. Sets *pays to false if few stacks are lone, or
 * if renaming could join some; the stream is then of no use, and call_tree_of_slices does the job. Close it
 * in any case. */
bool call_tree_stream_open(struct call_tree_stream *stream, const struct slice_scan *scan,
                           call_tree_renamer *rename, bool *pays);
/* Replaces the piece with the next, whose stacks have about `frames` frames in all. It is empty at the end.
 */
bool call_tree_stream_next(struct call_tree_stream *stream, size_t frames, struct call_tree_piece *piece);
/* After the last piece: hands over the tree of the stacks that no piece weighed, with self weights alone. */
bool call_tree_stream_finish(struct call_tree_stream *stream, struct call_tree *out);
void call_tree_stream_close(struct call_tree_stream *stream);

#endif
