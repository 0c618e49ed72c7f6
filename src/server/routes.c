/* The table of routes. */
#include "server/routes.h"

#define JSON "application/json"

static const struct api_route routes[] = {
    {"trace", JSON, api_trace},
    {"items", "application/octet-stream", api_items},
    {"search", JSON, api_search},
    {"peers", JSON, api_peers},
    {"names", JSON, api_names},
    {"stacks", JSON, api_stacks},
    {"profile", JSON, api_profile},
    {"report", JSON, api_report},
    {"tables", JSON, api_tables},
    {"why", JSON, api_why},
    {"tail", JSON, api_tail},
    {"sql", JSON, api_sql},
    {"csv", "text/csv; charset=utf-8", api_csv},
};

const struct api_route *api_find(const char *name) {
    for (size_t i = 0; i < COUNT_OF(routes); i++)
        if (strcmp(routes[i].name, name) == 0)
            return &routes[i];
    return NULL;
}

weft_status api_answer(const struct api_route *route, const struct api_request *request, struct buffer *out,
                       weft_error *err) {
    const weft_status status = route->answer(request, out, err);
    if (status != WEFT_OK)
        return status;
    return out->failed ? error_nomem(err) : store_check(request->store, err);
}
