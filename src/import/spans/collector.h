/* Takes batches of items in the file's order, finds each span's service and adds it to the model. */
#ifndef IMPORT_SPANS_COLLECTOR_H
#define IMPORT_SPANS_COLLECTOR_H

#include "import/spans/batch.h"

struct span_collector;

/* Returns NULL when memory runs out. `has_scopes` is false for Jaeger's format. */
struct span_collector *span_collector_create(struct model *model, bool has_scopes);
/* `offset` is where the batch's piece lies in the file. It uses up the items. */
void span_collector_add(struct span_collector *collector, struct span_batch *batch, int64_t offset);
/* Warns of damage, and keeps the first for span_collector_close. */
void span_collector_warn(struct span_collector *collector, enum stat_id stat, int64_t offset,
                         const char *cause);
/* Whether every OPEN has had its CLOSE. */
bool span_collector_is_balanced(const struct span_collector *collector);
/* Ends the file and frees the collector. Fails if the file gave no span, and was not simply empty. */
weft_status span_collector_close(struct span_collector *collector, const char *name, weft_error *err);

#endif
