/* Who the process and its threads are: their names and ids, as records give them. */
#ifndef SDK_IDENTITY_H
#define SDK_IDENTITY_H

#include "ring/fields.h"
#include "sdk/session.h"

#define DESCRIPTOR_WORDS 160 /* Enough for the fields of any descriptor. */

static inline void put_given_text(struct field_writer *fields, enum field_role role, const char *text) {
    if (*text)
        field_put_text(fields, field_head(role, ENCODING_TEXT, 0), text, strlen(text));
}

LOCAL void process_name(char name[static WEFT_MAX_NAME_BYTES + 1]);
/* Needs the registry lock. */
LOCAL void process_rename(const char *name);
/* The fields that tell this process from all others, and those of its whole descriptor. */
LOCAL void identity_put_ids(struct field_writer *fields);
LOCAL void identity_put_process(struct field_writer *fields);
/* For a new writer. In another pid namespace than the launcher's, has that record the thread's ids as it sees
 * them, since those are the ones in the kernel's events. */
LOCAL void identity_ask_launcher(const struct ring *ring);
/* Records the name that the kernel now has for another thread of this process. */
LOCAL void identity_name_thread(const struct ring *ring, uint32_t tid);

#endif
