/* The calling thread's stack, as a record's field. */
#ifndef PRELOAD_STACK_H
#define PRELOAD_STACK_H

#include "ring/fields.h"

/* Adds a ROLE_STACK, without this library's own frames. The thread must be busy. */
void stack_put(struct field_writer *fields);

#endif
