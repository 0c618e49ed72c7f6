/* Traces and profiles of kinds that Weft knows but does not read. An error that names the kind
 * helps more than "not a trace". */
#ifndef IMPORT_UNREAD_KINDS_H
#define IMPORT_UNREAD_KINDS_H

#include "base/input.h"

/* WEFT_ERR_FORMAT if the input, from where it stands, is of such a kind; and otherwise WEFT_OK. */
weft_status unread_kind_refuse(struct input *input, weft_error *err);

#endif
