/* Differential flame graphs, for a diff's HTML. */
#ifndef RENDER_DIFF_FLAME_H
#define RENDER_DIFF_FLAME_H

#include "analysis/diff/diff.h"
#include "render/document.h"

/* For slices and for functions: a graph as wide as the runs after, and one as wide as those before if stacks
 * vanished. */
void diff_add_flame_graphs(struct document *document, const struct diff *diff);

#endif
