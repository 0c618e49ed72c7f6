/* In a container the machine's memory says little: the limit is that of a control group, of either version.
 */
#include "base/memory_limit.h"

#include <limits.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/decimal.h"

/* A missing file, or "max" in it, is no limit. */
static uint64_t read_limit(const char *path) {
    char line[32];
    uint64_t bytes = 0;
    FILE *file = fopen(path, "re");
    if (!file)
        return UINT64_MAX;
    const bool known =
        fgets(line, sizeof line, file) && decimal_to_uint((struct text){line, strcspn(line, "\n")}, &bytes);
    (void)fclose(file);
    return known ? bytes : UINT64_MAX;
}

/* The limits of the groups above apply too. In a container, the group itself may be the tree's root. */
static uint64_t least_up_to_root(const char *tree, const char *controller, char *group, const char *name) {
    uint64_t least = UINT64_MAX;
    for (char *end = group + strcspn(group, "\n"); end; end = strrchr(group, '/')) {
        char path[PATH_MAX];
        *end = '\0';
        if (snprintf(path, sizeof path, "%s%s%s/%s", tree, controller, group, name) >= PATH_MAX)
            continue;
        const uint64_t bytes = read_limit(path);
        least = MIN(least, bytes);
    }
    return least;
}

uint64_t memory_limit_of_groups(const char *membership_path, const char *tree_path) {
    static const char version_1[] = ":memory:";
    static const char version_2[] = "0::";
    uint64_t least = UINT64_MAX;
    FILE *membership = fopen(membership_path, "re");
    if (!membership)
        return least;
    for (char line[PATH_MAX]; fgets(line, sizeof line, membership);) {
        char *found = strstr(line, version_1);
        uint64_t bytes = UINT64_MAX;
        if (text_starts_with(text_of(line), text_of(version_2)))
            bytes = least_up_to_root(tree_path, "", line + strlen(version_2), "memory.max");
        else if (found)
            bytes =
                least_up_to_root(tree_path, "/memory", found + strlen(version_1), "memory.limit_in_bytes");
        least = MIN(least, bytes);
    }
    (void)fclose(membership);
    return least;
}

uint64_t memory_limit_bytes(void) {
    const uint64_t installed = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    uint64_t least = memory_limit_of_groups("/proc/self/cgroup", "/sys/fs/cgroup");
    struct rlimit limit;
    if (getrlimit(RLIMIT_DATA, &limit) == 0)
        least = MIN(least, limit.rlim_cur);
    if (getrlimit(RLIMIT_AS, &limit) == 0)
        least = MIN(least, limit.rlim_cur);
    return MIN(least, installed);
}
