/* Builds a store straight from slices, for tests that need many or large ones. */
#ifndef TESTS_ANALYSIS_BUILDER_H
#define TESTS_ANALYSIS_BUILDER_H

#include "model/model.h"

struct builder {
    struct store *store;
    struct model *model;
};

struct builder builder_start(void);
/* The track of a thread named "thread-TID" in process 1. */
uint32_t builder_track(const struct builder *builder, int64_t tid);
uint32_t builder_label(const struct builder *builder, const char *category, const char *name);
/* The caller destroys the store. */
struct store *builder_finish(struct builder *builder);

/* Random call trees on a few threads, with instants, equal durations, unfinished slices, durations of every
 * magnitude, and names that have several sources and categories. */
struct store *builder_random_store(uint64_t seed, uint32_t slices, uint32_t names);

#endif
