/* The files of ui/, which embed.cmake builds into the program. */
#ifndef SERVER_ASSETS_H
#define SERVER_ASSETS_H

#include <stddef.h>

struct server_asset {
    const char *path; /* Below ui/. */
    const char *content_type;
    const unsigned char *data;
    size_t bytes;
};

/* The last has no path. */
extern const struct server_asset server_assets[];

#endif
