/* libmicrohttpd, loaded when a server starts. Linked in, it and the TLS library that it brings would double
 * the time that every other command takes to start. */
#ifndef SERVER_HTTP_LIBRARY_H
#define SERVER_HTTP_LIBRARY_H

#include <microhttpd.h>

#include "base/error.h"

/* clang-format off */
#define HTTP_FUNCTIONS(F) \
    F(add_response_header) \
    F(create_response_from_buffer) \
    F(create_response_from_buffer_with_free_callback) \
    F(destroy_response) \
    F(get_connection_info) \
    F(get_connection_values) \
    F(lookup_connection_value) \
    F(queue_response) \
    F(start_daemon) \
    F(stop_daemon)
/* clang-format on */

/* mhd.NAME is MHD_NAME, once http_library_load has succeeded. */
extern struct http_library {
#define HTTP_MEMBER(name) __typeof__(MHD_##name) *(name);
    HTTP_FUNCTIONS(HTTP_MEMBER)
#undef HTTP_MEMBER
} mhd;

/* Call it while no server runs. The library stays loaded. */
weft_status http_library_load(weft_error *err);

#endif
