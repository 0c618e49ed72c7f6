/* The calls that code built with -finstrument-functions reports. */
#ifndef PRELOAD_FUNCTIONS_H
#define PRELOAD_FUNCTIONS_H

#include "preload/preload.h"

/* Writes the begins that have been held back. Call it before a begin, which must lie inside them, or before
 * any record with a later time. The thread must be busy. */
void functions_write_begins(struct ring_writer *writer);

#endif
