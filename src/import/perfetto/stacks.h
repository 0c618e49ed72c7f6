/* Call stacks: interned or in place, and the symbols that name their addresses. A stack is a node of
 * reader->profile.tree, or NO_ROW. */
#ifndef IMPORT_PERFETTO_STACKS_H
#define IMPORT_PERFETTO_STACKS_H

#include "formats/perfetto_stacks.h"
#include "import/perfetto/reader.h"

void stacks_init(struct perfetto_reader *reader);
/* Names the frames, adds the samples to the model, and frees reader->profile. */
void stacks_finish(struct perfetto_reader *reader);

/* Keeps an entry of this field of InternedData. Returns false if that is no field for stacks or samples. */
bool stacks_intern(struct perfetto_reader *reader, uint32_t field, struct text entry);
/* The entry as it came, valid until the next is interned. Empty, with a warning, for an iid that is unknown.
 */
struct text stacks_entry(struct perfetto_reader *reader, uint32_t field, uint64_t iid);

uint32_t stacks_of_iid(struct perfetto_reader *reader, uint64_t iid);
uint32_t stacks_of_inline(struct perfetto_reader *reader, struct text callstack);
void stacks_read_symbols(struct perfetto_reader *reader, struct text module);

#endif
