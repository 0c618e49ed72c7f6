/* How much memory this process can have. */
#ifndef BASE_MEMORY_LIMIT_H
#define BASE_MEMORY_LIMIT_H

#include <stdint.h>

/* The least of the machine's memory, the process's resource limits, and the limits of its control groups. */
uint64_t memory_limit_bytes(void);
/* The last part alone, or UINT64_MAX, from a file such as /proc/self/cgroup and a tree such as
 * /sys/fs/cgroup.
 */
uint64_t memory_limit_of_groups(const char *membership_path, const char *tree_path);

#endif
