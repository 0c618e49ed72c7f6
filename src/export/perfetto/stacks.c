/* Stacks, as interned data. The iid of a mapping, a frame or a stack is its row plus 1, and so are those of
 * their strings. */
#include <ctype.h>

#include "export/perfetto/writer.h"
#include "formats/perfetto_stacks.h"

static void intern_text(const struct perfetto_writer *writer, uint32_t field, uint32_t row,
                        struct text text) {
    const struct open_entry open = entry_begin(writer, field, row);
    proto_add_text(writer->out, PB_INTERNED_TEXT, text.data ? text : TEXT(""));
    entry_end(writer, open);
}

static int hex_value(char digit) {
    return isdigit((unsigned char)digit) ? digit - '0' : (digit | 0x20) - 'a' + 10;
}

/* One in hexadecimal is written as its bytes. */
static void intern_build_id(const struct perfetto_writer *writer, uint32_t row, struct text id) {
    const struct open_entry open = entry_begin(writer, PB_INTERNED_BUILD_IDS, row);
    const size_t start = proto_begin(writer->out, PB_INTERNED_TEXT);
    if (id.length % 2 || (id.length && strspn(id.data, "0123456789abcdefABCDEF") != id.length))
        buffer_add_text(writer->out, id);
    else
        for (size_t i = 0; i < id.length; i += 2)
            buffer_add_char(writer->out, (char)(hex_value(id.data[i]) << 4 | hex_value(id.data[i + 1])));
    proto_end(writer->out, start);
    entry_end(writer, open);
}

/* Perfetto wants a mapping for every frame, so one without a name follows the last row. */
static void write_mappings(const struct perfetto_writer *writer) {
    const struct store *store = writer->store;
    for (uint32_t row = 0; row <= store_rows(store, TABLE_MAPPING); row++) {
        intern_text(writer, PB_INTERNED_MAPPING_PATHS, row,
                    store_text(store, TABLE_MAPPING, MAPPING_NAME, row));
        intern_build_id(writer, row, store_text(store, TABLE_MAPPING, MAPPING_BUILD_ID, row));
        const struct open_entry open = entry_begin(writer, PB_INTERNED_MAPPINGS, row);
        proto_add_varint(writer->out, PB_MAPPING_BUILD_ID, (uint64_t)row + 1);
        proto_add_varint(writer->out, PB_MAPPING_PATH, (uint64_t)row + 1);
        entry_end(writer, open);
    }
}

static void write_frame(const struct perfetto_writer *writer, uint32_t row) {
    const struct store *store = writer->store;
    const struct text file = store_text(store, TABLE_FRAME, FRAME_SOURCE_FILE, row);
    const uint32_t mapping = job_reference(store, TABLE_FRAME, FRAME_MAPPING, row, TABLE_MAPPING);
    intern_text(writer, PB_INTERNED_FUNCTION_NAMES, row, store_text(store, TABLE_FRAME, FRAME_NAME, row));
    if (file.length)
        intern_text(writer, PB_INTERNED_SOURCE_PATHS, row, file);
    const struct open_entry open = entry_begin(writer, PB_INTERNED_FRAMES, row);
    proto_add_varint(writer->out, PB_FRAME_NAME, (uint64_t)row + 1);
    proto_add_varint(writer->out, PB_FRAME_MAPPING,
                     (uint64_t)MIN(mapping, store_rows(store, TABLE_MAPPING)) + 1);
    add_unless_null(writer->out, PB_FRAME_REL_PC, store_get(store, TABLE_FRAME, FRAME_REL_PC, row));
    add_unless_null(writer->out, PB_FRAME_SOURCE_PATH, file.length ? (int64_t)row + 1 : CELL_NULL);
    add_unless_null(writer->out, PB_FRAME_LINE, store_get(store, TABLE_FRAME, FRAME_SOURCE_LINE, row));
    entry_end(writer, open);
}

struct stack_writer stack_writer_open(const struct perfetto_writer *writer) {
    struct stack_writer stacks = {.writer = writer,
                                  .has_stack = job_alloc_rows(writer->job, TABLE_CALLSITE, sizeof(bool)),
                                  .has_frame = job_alloc_rows(writer->job, TABLE_FRAME, sizeof(bool)),
                                  .frames = {.space = writer->store->space}};
    stacks.failed = !stacks.has_stack || !stacks.has_frame;
    return stacks;
}

void stack_writer_intern(struct stack_writer *stacks, uint32_t callsite) {
    const struct perfetto_writer *writer = stacks->writer;
    const struct store *store = writer->store;
    if (callsite == NO_ROW || stacks->failed || stacks->has_stack[callsite])
        return;
    if (!stacks->has_mappings)
        write_mappings(writer);
    stacks->has_mappings = stacks->has_stack[callsite] = true;
    for (uint32_t site = callsite; site != NO_ROW; site = store_callsite_parent(store, site)) {
        const uint32_t frame = job_reference(store, TABLE_CALLSITE, CALLSITE_FRAME_ID, site, TABLE_FRAME);
        if (frame == NO_ROW)
            continue;
        if (!stacks->has_frame[frame])
            write_frame(writer, frame);
        stacks->has_frame[frame] = true;
        stacks->failed |= !vec_push(&stacks->frames, frame);
    }
    const struct open_entry open = entry_begin(writer, PB_INTERNED_CALLSTACKS, callsite);
    while (stacks->frames.count)
        proto_add_varint(writer->out, PB_CALLSTACK_FRAMES,
                         (uint64_t)stacks->frames.items[--stacks->frames.count] + 1);
    entry_end(writer, open);
}

bool stack_writer_close(struct stack_writer *stacks) {
    job_free_rows(stacks->writer->job, TABLE_CALLSITE, stacks->has_stack, sizeof(bool));
    job_free_rows(stacks->writer->job, TABLE_FRAME, stacks->has_frame, sizeof(bool));
    vec_free(&stacks->frames);
    return !stacks->failed;
}

bool label_stacks_write(const struct perfetto_writer *writer) {
    const struct store *store = writer->store;
    struct stack_writer stacks = stack_writer_open(writer);
    for (uint32_t row = 0; row < store_rows(store, TABLE_LABEL); row++)
        stack_writer_intern(&stacks,
                            job_reference(store, TABLE_LABEL, LABEL_CALLSITE_ID, row, TABLE_CALLSITE));
    for (uint32_t row = 0; row < store_rows(store, TABLE_FRAME); row++)
        job_lose(writer->job, LOSS_inlined, store_get(store, TABLE_FRAME, FRAME_INLINED, row) == 1);
    return stack_writer_close(&stacks);
}
