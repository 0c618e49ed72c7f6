/* Gives the model each writer's runs of events, in file order. */
#ifndef IMPORT_NATIVE_STREAMS_H
#define IMPORT_NATIVE_STREAMS_H

#include "import/native/plain_args.h"

void streams_commit_run(struct native *native, const struct decoded_chunk *decoded, struct plain_args *plain,
                        const struct decoded_run *run, const unsigned char *chunk);
/* Tells the kernel's events, after the last of them, when each thread had its tid. */
void streams_claim_threads(struct native *native);

#endif
