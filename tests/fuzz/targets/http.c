/* Fuzzes what the viewer's server makes of a request, with no socket. The input has these parts, which
 * tabs separate: the Host header, the Origin header, ROUTE?NAME=VALUE&... and the body. */
#include "fuzz/fuzz.h"

#include "analysis/lod/lod.h"
#include "server/access.h"
#include "server/routes.h"

#define TOKEN "0123456789abcdef0123456789abcdef"

static char *next_part(char **rest, const char *separator) {
    static char empty[1];
    return *rest ? strsep(rest, separator) : empty;
}

static void check_access(const char *path, const char *host, const char *origin) {
    static const struct access_token token = {TOKEN};
    const char *rest;
    fuzz_require(access_check(&token, path, host, origin, &rest) || strstr(path, TOKEN), "a token is needed");
    if (!access_check(&token, "/" TOKEN "/api/trace", host, *origin ? origin : NULL, &rest))
        fuzz_require(strcasestr(host, "localhost") || strstr(host, "127.") || strstr(host, "::1"),
                     "only a loopback host is served");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = fuzz_text(data, size), *rest = text;
    const char *host = next_part(&rest, "\t"), *origin = next_part(&rest, "\t");
    char *query = next_part(&rest, "\t");
    check_access(query, host, origin);

    int questions = 0;
    struct api_request request = {.store = fuzz_sample_store(),
                                  .body = text_of(next_part(&rest, "")),
                                  .abandoned = fuzz_has_run_long,
                                  .context = &questions};
    const struct api_route *route = api_find(next_part(&query, "?"));
    for (; query && request.parameter_count < API_MAX_PARAMETERS; request.parameter_count++) {
        char *value = next_part(&query, "&");
        request.parameters[request.parameter_count].name = next_part(&value, "=");
        request.parameters[request.parameter_count].value = next_part(&value, "");
    }
    if (route) {
        struct buffer answer = {0};
        weft_error err = {0};
        fuzz_require(lod_index(request.store, &err) == WEFT_OK, "the sample has an index");
        fuzz_require(api_answer(route, &request, &answer, &err) == WEFT_OK || err.cause[0],
                     "a failure has a cause");
        buffer_free(&answer);
    }
    free(text);
    return 0;
}
