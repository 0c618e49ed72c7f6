/* Perfetto as a peer, where TRACE_PROCESSOR names its trace processor. */
#ifndef WEFT_BENCH_PERFETTO_H
#define WEFT_BENCH_PERFETTO_H

#include "bench/support/harness.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Has it count the trace's slices, and prints its cost beside Weft's. Fails if it finds another number. */
void bench_against_perfetto(const char *trace, uint64_t slices, struct bench_sample weft);

#ifdef __cplusplus
}
#endif
#endif
