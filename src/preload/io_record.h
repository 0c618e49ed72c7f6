/* The record of a call that read, wrote, slept or looked something up, and was slow. */
#ifndef PRELOAD_IO_RECORD_H
#define PRELOAD_IO_RECORD_H

#include <stdio.h>
#include <sys/socket.h>

#include "preload/call.h"

/* A descriptor, or none for 0: so a member that is left out says nothing. */
#define IO_FD(fd) ((fd) + 1)

struct io_call {
    int64_t result;
    int fd_plus_one;
    FILE *stream;     /* Instead of a descriptor. */
    const char *path; /* As the program gave it, for when there is no descriptor. */
    const char *host;
    const struct sockaddr *peer; /* The same. */
    socklen_t peer_bytes;
    uint64_t bytes; /* That were asked for; 0 when there is no such thing. */
    uint64_t fds;   /* That were watched. */
    int error;      /* An errno value, or 0. */
};

void io_record(struct call_site *site, uint64_t start_ticks, uint64_t end_ticks, const struct io_call *call);
/* Notes whether a socket came from accept: its peer is then a client. */
void io_note_socket(int fd, bool accepted);

#endif
