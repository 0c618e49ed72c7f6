/* The critical path of a span, through its children in every service. */
#ifndef ANALYSIS_WHY_REQUEST_PATH_H
#define ANALYSIS_WHY_REQUEST_PATH_H

#include "analysis/why/why.h"

/* As why_trace_path, for an origin that is a span, but the steps are left in no order. */
bool why_trace_request(const struct store *store, struct stop *stop, struct why *why);

#endif
