/* The scheduler of a kernel that is not Linux, such as QNX's, which reports each change of a thread's state.
 */
#ifndef IMPORT_PERFETTO_GENERIC_KERNEL_H
#define IMPORT_PERFETTO_GENERIC_KERNEL_H

#include "import/perfetto/reader.h"

/* Takes a packet of any of the generic kernel's kinds. */
void generic_kernel_read(struct perfetto_reader *reader, const struct perfetto_packet *packet, int64_t ts);

#endif
