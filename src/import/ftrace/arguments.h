/* The fields of any event. Splitting them touches no model, so it can run on any thread. */
#ifndef IMPORT_FTRACE_ARGUMENTS_H
#define IMPORT_FTRACE_ARGUMENTS_H

#include "model/model.h"

struct argument {
    struct text key, text;
    enum arg_type type;
    int64_t bits; /* Unless it is a string. */
};

typedef VEC(struct argument) argument_list;

/* Appends the arguments in an event's body, which point into it. Returns false when memory runs out. */
bool arguments_split(struct text body, argument_list *list);

#endif
