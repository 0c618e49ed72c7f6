/* The viewer as one HTML file, which needs neither Weft nor a network. */
#ifndef SERVER_SAVED_PAGE_H
#define SERVER_SAVED_PAGE_H

#include "store/store.h"

/* Fails with WEFT_ERR_ARG if the trace is too large for a browser to hold. */
weft_status saved_page_write(struct store *store, const char *title, struct buffer *out, weft_error *err);

#endif
