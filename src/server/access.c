/* The checks that access.h describes. */
#include "server/access.h"

#include <stdio.h>
#include <sys/random.h>

#include "base/text.h"

weft_status access_token_create(struct access_token *token, weft_error *err) {
    char random[ACCESS_TOKEN_LENGTH / 2];
    if (getrandom(random, sizeof random, 0) != (ssize_t)sizeof random)
        return error_errno(err, NULL, "make a random token");
    token->text[text_to_hex((struct text){random, sizeof random}, token->text).length] = '\0';
    return WEFT_OK;
}

static bool is_loopback(const char *host) {
    static const char *const names[] = {"127.0.0.1", "localhost", "[::1]"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const size_t length = strlen(names[i]);
        if (strncasecmp(host, names[i], length) != 0)
            continue;
        const char *port = host + length;
        return !*port || (*port == ':' && !port[1 + strspn(port + 1, "0123456789")]);
    }
    return false;
}

static bool is_own_origin(const char *origin, const char *host) {
    const struct text scheme = TEXT("http://");
    return text_starts_with(text_of(origin), scheme) && strcasecmp(origin + scheme.length, host) == 0;
}

/* Takes the same time wherever the first wrong character is. */
static bool starts_with_token(const struct access_token *token, const char *path) {
    if (strlen(path) <= ACCESS_TOKEN_LENGTH || path[0] != '/')
        return false;
    unsigned differences = 0;
    for (size_t i = 0; i < ACCESS_TOKEN_LENGTH; i++)
        differences |= (unsigned char)(path[1 + i] ^ token->text[i]);
    const char after = path[1 + ACCESS_TOKEN_LENGTH];
    return differences == 0 && (after == '/' || after == '\0');
}

const char *access_check(const struct access_token *token, const char *path, const char *host,
                         const char *origin, const char **rest) {
    if (!host || !is_loopback(host))
        return "Weft's viewer answers only as localhost or 127.0.0.1. From another machine, use an SSH "
               "tunnel.";
    if (origin && !is_own_origin(origin, host))
        return "Weft's viewer does not answer other pages.";
    if (!starts_with_token(token, path))
        return "The token is missing or out of date. Open the address that `weft view` printed.";
    *rest = path + 1 + ACCESS_TOKEN_LENGTH;
    return NULL;
}
