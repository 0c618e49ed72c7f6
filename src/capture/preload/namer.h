/* Answers the preloaded library's requests to name addresses, from the binaries on disk. For the main thread.
 */
#ifndef CAPTURE_PRELOAD_NAMER_H
#define CAPTURE_PRELOAD_NAMER_H

#include "capture/kernel_writer.h"

struct namer;

/* `blocks` and `functions`, which is as in struct preload_options, must outlive it. NULL when memory runs
 * out. */
struct namer *namer_create(struct kernel_writer *blocks, const char *functions);
/* Accepts NULL. */
void namer_destroy(struct namer *namer);

/* These take a request's id and fields. The first two add only to the ring's definitions. */
void namer_add_module(struct namer *namer, uint32_t id, struct field_reader fields);
void namer_name_variable(struct namer *namer, uint32_t id, struct field_reader fields);
void namer_name_code(struct namer *namer, uint32_t id, struct field_reader fields);
/* Returns false for a function that is not to be recorded. */
bool namer_name_function(struct namer *namer, uint32_t id, struct field_reader fields);
/* Writes the names of those two out. */
void namer_flush(struct namer *namer);

#endif
