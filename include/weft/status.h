/* What both libraries share: the mark of an exported function, and how functions report failure. */
#ifndef WEFT_STATUS_H
#define WEFT_STATUS_H

#include <stdint.h>

#ifndef WEFT_API
#define WEFT_API __attribute__((visibility("default")))
#endif

typedef enum weft_status {
    WEFT_OK,
    WEFT_ERR_ARG,      /* The caller asked for something invalid. */
    WEFT_ERR_NOMEM,    /* Memory ran out. */
    WEFT_ERR_IO,       /* The system refused to read or write. */
    WEFT_ERR_FORMAT,   /* The input is damaged, or not a trace. */
    WEFT_ERR_LIMIT,    /* A documented limit was reached. */
    WEFT_ERR_SQL,      /* A statement is wrong, or failed. */
    WEFT_ERR_CANCELLED /* The work was interrupted on request. */
} weft_status;

/* Owned by the caller; filling it never allocates. */
typedef struct weft_error {
    char file[256];  /* The file concerned, cut to fit; empty if there is none. */
    int64_t offset;  /* The byte offset in that file, or -1. */
    char cause[256]; /* What went wrong, as a phrase. */
} weft_error;

#endif
