/* Turns argument lists into fields. */
#ifndef SDK_ARGUMENTS_H
#define SDK_ARGUMENTS_H

#include "sdk/writer.h"

static inline struct field_writer writer_scratch(struct ring_writer *writer) {
    return (struct field_writer){writer->scratch, 0, writer->session->ring.block_words / 8 * 5};
}

/* These two return false if they had to cut. A list's callbacks must have been run; its name and its
 * category are left to the caller. */
LOCAL bool arguments_add_list(struct ring_writer *writer, struct field_writer *fields, const weft_arg *list);
LOCAL bool arguments_add_name(struct ring_writer *writer, struct field_writer *fields, enum field_role role,
                              const char *name);
/* The id of a name that was made at run time; 0 if it is too long or there is no room. Counts nothing. */
LOCAL uint32_t arguments_name_id(struct ring_writer *writer, const char *name);
/* For a category that was made at run time. *id is that of its text without tags, or 0 if it has none. */
LOCAL bool arguments_category_is_wanted(struct ring_writer *writer, const char *category, uint32_t *id);
/* Runs the list's callbacks. The result lasts until the writer's next event. */
LOCAL const weft_args *arguments_expand(struct ring_writer *writer, const weft_arg *list);

#endif
