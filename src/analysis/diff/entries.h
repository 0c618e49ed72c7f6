/* What the readers of runs share. */
#ifndef ANALYSIS_DIFF_ENTRIES_H
#define ANALYSIS_DIFF_ENTRIES_H

#include "analysis/diff/diff.h"

/* The entry of a label's name, made if there is none; NO_ROW when memory runs out. */
uint32_t diff_name_entry(struct diff *diff, const struct store *store, uint32_t label, bool is_span);
/* The same for a stack, which has this id and ends in that entry of the names. */
uint32_t diff_stack_entry(struct diff *diff, uint64_t stack_id, uint32_t parent, uint32_t name);
/* The entry of a pattern of names. */
uint32_t diff_pattern_entry(struct diff *diff, struct text category, struct text pattern, bool is_span);
/* The entry of a sampled function. */
uint32_t diff_function_entry(struct diff *diff, struct text name, struct text binary);

#endif
