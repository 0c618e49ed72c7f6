/* The record of one call of a C library function. */
#ifndef PRELOAD_CALL_H
#define PRELOAD_CALL_H

#include "preload/preload.h"
#include "sdk/arguments.h"

struct call_site {
    const char *category, *name;
    uint32_t id; /* 0 until it is defined. */
};

/* Declares `site`, for the stand-in of the function `name`. */
#define CALL_SITE(category, name) static struct call_site site = {category, #name, 0}

/* Adds the caller's stack to the fields, and writes the record. The thread must be busy. */
void call_write(struct ring_writer *writer, enum record_kind kind, struct call_site *site, uint64_t ticks,
                struct field_writer *fields);

#endif
