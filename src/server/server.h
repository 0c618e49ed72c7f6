/* The viewer's HTTP server. It listens on loopback, with a thread for each connection, so that a slow query
 * holds up no other request. It starts before the trace is read, for the page to show the progress. */
#ifndef SERVER_SERVER_H
#define SERVER_SERVER_H

#include "server/current_trace.h"

struct server;

struct server_options {
    uint16_t port;     /* 0 for any that is free. */
    const char *title; /* What is on show. It must outlive the server. */
    /* For a running program: makes a store of a new snapshot. Calls come one at a time, on any thread. */
    weft_status (*take_snapshot)(void *context, struct store **out, weft_error *err);
    void *context;
    bool follow; /* Whether the page starts by asking for one snapshot after another. */
};

weft_status server_start(const struct server_options *options, struct server **out, weft_error *err);
/* Cancels the requests that are running, and destroys the trace. Does nothing to NULL. */
void server_stop(struct server *server);

/* The page's address, with the token. */
const char *server_url(const struct server *server);
struct current_trace *server_current_trace(struct server *server);

#endif
