/* Who may ask. A request must carry the token as the first part of its path, which keeps other users of the
 * machine out; name a loopback host, which defeats DNS rebinding; and come from no other page's origin. */
#ifndef SERVER_GUARD_H
#define SERVER_GUARD_H

#include <stdbool.h>

#include "base/error.h"

#define GUARD_TOKEN_LENGTH 32

struct guard {
    char token[GUARD_TOKEN_LENGTH + 1];
};

weft_status guard_init(struct guard *guard, weft_error *err);
/* Returns NULL and sets *rest to the path after the token, or returns why the request is refused.
 * host and origin are the headers, or NULL. Any port will do, so that a tunnel may use another. */
const char *guard_check(const struct guard *guard, const char *path, const char *host, const char *origin,
                        const char **rest);

#endif
