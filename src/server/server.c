/* Turns HTTP into calls on api.h, through libmicrohttpd. Nothing is answered before access_check passes. */
#include "server/server.h"

#include <arpa/inet.h>
#include <errno.h>
#include <microhttpd.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "base/decimal.h"
#include "base/lazy_library.h"
#include "server/access.h"
#include "server/assets.h"
#include "server/routes.h"

/* clang-format off */
#define HTTP_FUNCTIONS(F) \
    F(MHD_add_response_header) \
    F(MHD_create_response_from_buffer) \
    F(MHD_create_response_from_buffer_with_free_callback) \
    F(MHD_destroy_response) \
    F(MHD_get_connection_info) \
    F(MHD_get_connection_values) \
    F(MHD_lookup_connection_value) \
    F(MHD_queue_response) \
    F(MHD_start_daemon) \
    F(MHD_stop_daemon)
/* clang-format on */
LAZY_LIBRARY_DECLARE(mhd, HTTP_FUNCTIONS);
LAZY_LIBRARY_DEFINE(mhd, HTTP_FUNCTIONS, "libmicrohttpd.so.12");

#define MAX_BODY_BYTES ((size_t)8 << 20)
/* Cookies are not kept apart by port, so a request carries those of every program on localhost. A browser
 * keeps up to 180 of 4 kB for a host, and the library spends only part of a connection's memory on headers.
 */
#define CONNECTION_BYTES ((size_t)2 << 20)
#define MAX_CONNECTIONS 256U
#define IDLE_TIMEOUT_S 120U
#define THREAD_STACK_BYTES ((size_t)8 << 20)
#define PLAIN_TEXT "text/plain; charset=utf-8"

struct server {
    struct server_options options;
    struct MHD_Daemon *daemon;
    struct access_token token;
    struct current_trace current;
    pthread_mutex_t snapshot_lock;
    atomic_bool stopping; /* Relaxed throughout: it guards no data. */
    char url[sizeof "http://127.0.0.1:65535//" + ACCESS_TOKEN_LENGTH];
};

/* One request, from its headers to its answer. */
struct exchange {
    struct server *server;
    struct MHD_Connection *connection;
    int socket;
    struct buffer body;
};

static const char *const safety_headers[][2] = {
    {"Content-Security-Policy", "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
                                "connect-src 'self'; base-uri 'none'; form-action 'none'; "
                                "frame-ancestors 'none'; require-trusted-types-for 'script'"},
    {"X-Content-Type-Options", "nosniff"},
    {"Referrer-Policy", "same-origin"}, /* With no-referrer, browsers may post with the origin "null". */
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Cross-Origin-Opener-Policy", "same-origin"},
    {"Cache-Control", "no-store"},
};

/* Sends the response with one header of its own, and lets go of it. */
static enum MHD_Result send_response(struct MHD_Connection *connection, unsigned code,
                                     struct MHD_Response *response, const char *header, const char *value) {
    if (!response)
        return MHD_NO;
    bool ok = mhd.MHD_add_response_header(response, header, value) == MHD_YES;
    for (size_t i = 0; ok && i < COUNT_OF(safety_headers); i++)
        ok = mhd.MHD_add_response_header(response, safety_headers[i][0], safety_headers[i][1]) == MHD_YES;
    const enum MHD_Result result = ok ? mhd.MHD_queue_response(connection, code, response) : MHD_NO;
    mhd.MHD_destroy_response(response);
    return result;
}

static struct MHD_Response *copy_response(const void *data, size_t bytes) {
    return mhd.MHD_create_response_from_buffer(bytes, (void *)data, MHD_RESPMEM_MUST_COPY);
}

static enum MHD_Result send_message(struct MHD_Connection *connection, unsigned code, const char *message) {
    return send_response(connection, code, copy_response(message, strlen(message)), "Content-Type",
                         PLAIN_TEXT);
}

static enum MHD_Result send_failure(struct MHD_Connection *connection, weft_status status, weft_error *err) {
    char text[ERROR_TEXT_BYTES];
    const bool ours = status == WEFT_ERR_NOMEM || status == WEFT_ERR_IO || status == WEFT_ERR_FORMAT;
    if (!ours)
        err->offset = -1;
    return send_message(connection, ours ? MHD_HTTP_INTERNAL_SERVER_ERROR : MHD_HTTP_BAD_REQUEST,
                        error_describe(err, text));
}

/* Takes the buffer over. */
static enum MHD_Result send_buffer(struct MHD_Connection *connection, const char *type, struct buffer *body) {
    struct MHD_Response *response =
        body->failed
            ? NULL
            : mhd.MHD_create_response_from_buffer_with_free_callback(body->length, body->data, mem_free);
    if (!response)
        buffer_free(body);
    return send_response(connection, MHD_HTTP_OK, response, "Content-Type", type);
}

static enum MHD_Result send_asset(struct MHD_Connection *connection, const char *path) {
    for (const struct server_asset *asset = server_assets; asset->path; asset++)
        if (strcmp(asset->path, *path ? path : "index.html") == 0)
            return send_response(connection, MHD_HTTP_OK, copy_response(asset->data, asset->bytes),
                                 "Content-Type", asset->content_type);
    return send_message(connection, MHD_HTTP_NOT_FOUND, "There is no such file.");
}

static enum MHD_Result send_status(struct exchange *exchange) {
    struct server *server = exchange->server;
    struct buffer out = {0};
    json_put_open(&out, NULL, '{');
    json_put_text(&out, "title", text_of(server->options.title));
    current_trace_describe(&server->current, &out);
    json_put_bool(&out, "live", server->options.take_snapshot != NULL);
    json_put_bool(&out, "follow", server->options.follow);
    json_put_close(&out, '}');
    return send_buffer(exchange->connection, "application/json", &out);
}

/* The snapshot that the page shows, or 0 if it names none. */
static int64_t asked_generation(const struct exchange *exchange) {
    const char *text =
        mhd.MHD_lookup_connection_value(exchange->connection, MHD_GET_ARGUMENT_KIND, "generation");
    int64_t generation;
    return text && decimal_to_int(text_of(text), &generation) ? generation : 0;
}

static enum MHD_Result send_new_snapshot(struct exchange *exchange) {
    struct server *server = exchange->server;
    if (!server->options.take_snapshot)
        return send_message(exchange->connection, MHD_HTTP_BAD_REQUEST,
                            "This is a file, not a running program.");
    struct store *store = NULL;
    weft_error err;
    pthread_mutex_lock(&server->snapshot_lock);
    weft_status status = server->options.take_snapshot(server->options.context, &store, &err);
    if (status == WEFT_OK)
        status = current_trace_show(&server->current, store, asked_generation(exchange), &err);
    pthread_mutex_unlock(&server->snapshot_lock);
    return status == WEFT_OK ? send_status(exchange) : send_failure(exchange->connection, status, &err);
}

static bool is_abandoned(void *context) {
    const struct exchange *exchange = context;
    struct pollfd client = {.fd = exchange->socket, .events = POLLRDHUP};
    return atomic_load_explicit(&exchange->server->stopping, memory_order_relaxed) || poll(&client, 1, 0) > 0;
}

static enum MHD_Result keep_parameter(void *context, enum MHD_ValueKind kind, const char *name,
                                      const char *value) {
    struct api_request *request = context;
    (void)kind;
    if (request->parameter_count == API_MAX_PARAMETERS)
        return MHD_NO;
    request->parameters[request->parameter_count].name = name;
    request->parameters[request->parameter_count++].value = value;
    return MHD_YES;
}

static enum MHD_Result send_answer(struct exchange *exchange, const struct api_route *route,
                                   const struct served_trace *served) {
    struct api_request request = {.store = served->store, .abandoned = is_abandoned, .context = exchange};
    request.body = (struct text){buffer_string(&exchange->body), exchange->body.length};
    mhd.MHD_get_connection_values(exchange->connection, MHD_GET_ARGUMENT_KIND, keep_parameter, &request);
    /* Ids mean nothing in another snapshot. */
    if (asked_generation(exchange) && asked_generation(exchange) != served->generation)
        return send_message(exchange->connection, MHD_HTTP_CONFLICT,
                            "A newer snapshot is on show: reload the page.");

    struct buffer out = {0};
    weft_error err;
    const weft_status status =
        exchange->body.failed ? error_nomem(&err) : api_answer(route, &request, &out, &err);
    if (status == WEFT_OK)
        return send_buffer(exchange->connection, route->content_type, &out);
    buffer_free(&out);
    return send_failure(exchange->connection, status, &err);
}

static enum MHD_Result send_api(struct exchange *exchange, const char *name, bool posted) {
    if (strcmp(name, "status") == 0)
        return send_status(exchange);
    if (strcmp(name, "snapshot") == 0 && posted)
        return send_new_snapshot(exchange);
    const struct api_route *route = api_find(name);
    if (!route)
        return send_message(exchange->connection, MHD_HTTP_NOT_FOUND, "There is no such request.");
    struct served_trace *served = current_trace_hold(&exchange->server->current, asked_generation(exchange));
    if (!served)
        return send_message(exchange->connection, MHD_HTTP_SERVICE_UNAVAILABLE,
                            "The trace is still loading.");
    const enum MHD_Result result = send_answer(exchange, route, served);
    current_trace_release(&exchange->server->current, served);
    return result;
}

/* `path` is what follows the token. */
static enum MHD_Result respond(struct exchange *exchange, const char *method, const char *path) {
    struct MHD_Connection *connection = exchange->connection;
    const bool posted = strcmp(method, "POST") == 0;
    if (!posted && strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0)
        return send_response(connection, MHD_HTTP_METHOD_NOT_ALLOWED, copy_response("", 0), "Allow",
                             "GET, HEAD, POST");
    if (exchange->body.length > MAX_BODY_BYTES)
        return send_message(connection, MHD_HTTP_CONTENT_TOO_LARGE, "The request is over 8 MB.");
    if (!*path) /* The page's links are relative, and need the slash. */
        return send_response(connection, MHD_HTTP_FOUND, copy_response("", 0), "Location",
                             strchr(exchange->server->url + sizeof "http://", '/'));
    const struct text prefix = TEXT("/api/");
    if (text_starts_with(text_of(path), prefix))
        return send_api(exchange, path + prefix.length, posted);
    return send_asset(connection, path + 1);
}

/* Called for the headers, for each piece of the body, and once more at its end. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *url,
                                  const char *method, const char *version, const char *upload,
                                  size_t *upload_bytes, void **state) {
    struct server *server = context;
    struct exchange *exchange = *state;
    const char *path = NULL;
    (void)version;
    const char *refusal = access_check(
        &server->token, url, mhd.MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Host"),
        mhd.MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Origin"), &path);
    if (refusal)
        return send_message(connection, MHD_HTTP_FORBIDDEN, refusal);
    if (!exchange) {
        const union MHD_ConnectionInfo *info =
            mhd.MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD);
        *state = exchange = info ? mem_alloc(sizeof *exchange) : NULL;
        if (!exchange)
            return MHD_NO;
        *exchange = (struct exchange){.server = server, .connection = connection, .socket = info->connect_fd};
        return MHD_YES;
    }
    if (!*upload_bytes)
        return respond(exchange, method, path);
    if (exchange->body.length <= MAX_BODY_BYTES)
        buffer_add(&exchange->body, upload, *upload_bytes);
    *upload_bytes = 0;
    return MHD_YES;
}

static void on_completed(void *context, struct MHD_Connection *connection, void **state,
                         enum MHD_RequestTerminationCode code) {
    struct exchange *exchange = *state;
    (void)context;
    (void)connection;
    (void)code;
    if (exchange)
        buffer_free(&exchange->body);
    mem_free(exchange);
    *state = NULL;
}

/* Weft makes the socket itself, to be able to say why a port cannot be had. */
static weft_status listen_on_loopback(struct server *server, int *out, weft_error *err) {
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(server->options.port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t length = sizeof address;
    const int yes = 1;
    *out = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (*out < 0 || setsockopt(*out, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) != 0 ||
        bind(*out, (struct sockaddr *)&address, length) != 0 || listen(*out, SOMAXCONN) != 0 ||
        getsockname(*out, (struct sockaddr *)&address, &length) != 0) {
        const weft_status status =
            error_set(err, WEFT_ERR_IO, NULL, -1, "cannot listen on port %u: %s; choose another with --port",
                      server->options.port, strerror(errno));
        if (*out >= 0)
            close(*out);
        return status;
    }
    (void)snprintf(server->url, sizeof server->url, "http://127.0.0.1:%u/%s/", ntohs(address.sin_port),
                   server->token.text);
    return WEFT_OK;
}

weft_status server_start(const struct server_options *options, struct server **out, weft_error *err) {
    struct server *server = mem_zeroed(1, sizeof *server);
    int listener = -1;
    *out = NULL;
    if (!server)
        return error_nomem(err);
    server->options = *options;
    pthread_mutex_init(&server->current.lock, NULL);
    pthread_mutex_init(&server->snapshot_lock, NULL);
    weft_status status = lazy_library_load(&mhd.library, "the viewer", err);
    if (status == WEFT_OK)
        status = access_token_create(&server->token, err);
    if (status == WEFT_OK)
        status = listen_on_loopback(server, &listener, err);
    if (status == WEFT_OK) {
        server->daemon = mhd.MHD_start_daemon(
            MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL,
            on_request, server, MHD_OPTION_LISTEN_SOCKET, listener, MHD_OPTION_NOTIFY_COMPLETED, on_completed,
            NULL, MHD_OPTION_CONNECTION_LIMIT, MAX_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT, IDLE_TIMEOUT_S,
            MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_BYTES, MHD_OPTION_THREAD_STACK_SIZE,
            THREAD_STACK_BYTES, MHD_OPTION_END);
        if (!server->daemon)
            status = error_errno(err, NULL, "start the server");
    }
    if (status == WEFT_OK)
        *out = server;
    else
        server_stop(server);
    return status;
}

void server_stop(struct server *server) {
    if (!server)
        return;
    atomic_store_explicit(&server->stopping, true, memory_order_relaxed);
    if (server->daemon)
        mhd.MHD_stop_daemon(server->daemon);
    current_trace_clear(&server->current);
    pthread_mutex_destroy(&server->current.lock);
    pthread_mutex_destroy(&server->snapshot_lock);
    mem_free(server);
}

const char *server_url(const struct server *server) {
    return server->url;
}

struct current_trace *server_current_trace(struct server *server) {
    return &server->current;
}
