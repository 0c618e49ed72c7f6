/* The call tree of samples. A function is a frame's name and its binary, whatever the address or the line. */
#ifndef ANALYSIS_CALL_TREE_SAMPLES_H
#define ANALYSIS_CALL_TREE_SAMPLES_H

#include "analysis/call_tree/call_tree.h"
#include "analysis/ranking.h"
#include "analysis/samples.h"

/* Samples summed by their call sites: the one pass over them that the tree and the lists share. */
struct callsite_weights {
    const struct store *store;
    /* For each call site, and then for the samples that have no stack. */
    VEC(struct callsite_weight {
        int64_t weight;
        uint32_t count;
    })
    rows;
    int64_t weight, count;
};

/* Free them with vec_free even after a failure. */
bool callsite_weights_sum(const struct store *store, const struct sample_query *query,
                          struct callsite_weights *out);

/* The tree is not sorted. Samples without a stack are the root "[no stack]". */
bool call_tree_of_callsites(const struct callsite_weights *weights, struct call_tree *out);
/* Both steps. Also gives false once the filter's stop has fired. */
bool call_tree_of_samples(const struct store *store, const struct sample_query *query, struct call_tree *out);

/* The same tree with only the telling frames (see callsites.h), and each stack's innermost. */
bool call_tree_of_telling_frames(const struct callsite_weights *weights, struct call_tree *out);

/* Self weight by the name of the function (the key) and that of the stack's innermost telling frame (the
 * subkey), sorted. A row's example is the latter's call site. */
bool callsite_weights_by_telling_frame(const struct callsite_weights *weights, struct ranking *out);
/* Self weight by source line, sorted. A row's example is a frame, which has the file, the line and the
 * function.
 */
bool callsite_weights_by_line(const struct callsite_weights *weights, struct ranking *out);

#endif
