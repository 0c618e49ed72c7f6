/* The scopes that a running process has open, if it records to a ring. */
#ifndef CLI_OPEN_SCOPES_H
#define CLI_OPEN_SCOPES_H

#include <sys/types.h>

#include "base/text.h"
#include "base/vec.h"

struct open_scope {
    int32_t tid;
    int64_t open_ns; /* For how long so far. */
    char *name;
};

/* A zeroed one is empty. */
struct open_scopes {
    VEC(struct open_scope) list; /* Each thread's together, outermost first. */
};

/* A process without a ring has none, and that is no failure. */
weft_status open_scopes_read(pid_t pid, struct open_scopes *scopes, weft_error *err);
void open_scopes_free(struct open_scopes *scopes);

#endif
