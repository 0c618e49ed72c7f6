/* The routes: which handler answers which question. */
#ifndef SERVER_ROUTES_H
#define SERVER_ROUTES_H

#include "server/api.h"

struct api_route {
    const char *name, *content_type;
    api_handler *answer;
};

/* NULL if there is none of that name. */
const struct api_route *api_find(const char *name);
/* Runs the handler, and also fails if memory ran out or the store proved damaged. */
weft_status api_answer(const struct api_route *route, const struct api_request *request, struct buffer *out,
                       weft_error *err);

#endif
