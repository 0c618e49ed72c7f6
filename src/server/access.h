/* Who may ask. A request must carry the token as the first part of its path, which keeps other users of the
 * machine out; name a loopback host, which defeats DNS rebinding; and come from no other page's origin. */
#ifndef SERVER_ACCESS_H
#define SERVER_ACCESS_H

#include <stdbool.h>

#include "base/error.h"

#define ACCESS_TOKEN_LENGTH 32

struct access_token {
    char text[ACCESS_TOKEN_LENGTH + 1];
};

weft_status access_token_create(struct access_token *token, weft_error *err);
/* Returns NULL and sets *rest to the path after the token, or returns why the request is refused.
 * host and origin are the headers, or NULL. Any port will do, so that a tunnel may use another. */
const char *access_check(const struct access_token *token, const char *path, const char *host,
                         const char *origin, const char **rest);

#endif
