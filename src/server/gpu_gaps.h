/* The times in which GPUs ran nothing, as part of api/trace. */
#ifndef SERVER_GPU_GAPS_H
#define SERVER_GPU_GAPS_H

#include "store/store.h"

/* Adds `gpuGaps`, device by device in time order, and `leastGpuGap`: where there are very many, shorter ones
 * are left out. */
void gpu_gaps_put(const struct store *store, struct buffer *out);

#endif
