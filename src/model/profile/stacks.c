/* Interns mappings, frames and call sites. A new one gets its row at once, so ids follow first use. */
#include "model/profile/stacks.h"

#include "model/trackers.h"

/* A frame with this bit is an index into the joined frames. */
#define JOINED (1U << 31)

#define SHORT_STACK_FRAMES 64

/* The id of the row with this key. If there is none, it is `row`, which is added. */
static uint32_t intern(struct model *model, enum table_id table, struct map *ids, struct hash128 key,
                       const int64_t *row) {
    uint32_t *slot = model_ok(model) ? map_slot(ids, key.low, key.high) : NULL;
    if (!slot) {
        model_fail_space(model);
        return NO_ROW;
    }
    if (*slot == MAP_ABSENT) {
        struct table_writer *writer = model_writer(model, table);
        table_writer_add(writer, row);
        if (!model_require(model, !writer->failed))
            return NO_ROW;
        *slot = writer->rows - 1;
    }
    return *slot;
}

uint32_t profile_mapping(struct model *model, uint32_t name, uint32_t build_id) {
    const int64_t row[MAPPING_STORED] = {[MAPPING_NAME] = name, [MAPPING_BUILD_ID] = build_id};
    return intern(model, TABLE_MAPPING, &model->mapping_ids, (struct hash128){name, build_id}, row);
}

uint32_t stacks_intern_frame(struct model *model, const struct profile_frame *frame) {
    const int64_t row[FRAME_STORED] = {
        [FRAME_NAME] = frame->name,
        [FRAME_MAPPING] = cell_of_row(frame->mapping),
        [FRAME_REL_PC] = frame->rel_pc,
        [FRAME_SOURCE_FILE] = frame->source_file,
        [FRAME_SOURCE_LINE] = frame->source_line ? (int64_t)frame->source_line : CELL_NULL,
        [FRAME_INLINED] = frame->inlined,
    };
    return intern(model, TABLE_FRAME, &model->frame_ids, hash_bytes_wide(row, sizeof row), row);
}

uint32_t stacks_join_frames(struct model *model, uint32_t outer, uint32_t inner) {
    if (!model_require(model, vec_push(&model->naming.joined, (struct joined_frame){outer, inner})))
        return NO_ROW;
    return JOINED | ((uint32_t)model->naming.joined.count - 1);
}

uint32_t profile_frame_named(struct model *model, uint32_t name) {
    return stacks_intern_frame(model,
                               &(struct profile_frame){.name = name, .mapping = NO_ROW, .rel_pc = CELL_NULL});
}

uint32_t profile_callsite(struct model *model, uint32_t parent, uint32_t frame) {
    if (frame == NO_ROW)
        return parent;
    if (frame & JOINED) {
        const struct joined_frame joined = model->naming.joined.items[frame & ~JOINED];
        return profile_callsite(model, profile_callsite(model, parent, joined.outer), joined.inner);
    }
    const uint32_t known = map_get(&model->callsite_ids, parent, frame);
    if (known != MAP_ABSENT)
        return known;
    const int64_t row[CALLSITE_STORED] = {
        [CALLSITE_DEPTH] =
            parent == NO_ROW
                ? 0
                : table_writer_get(model_writer(model, TABLE_CALLSITE), CALLSITE_DEPTH, parent) + 1,
        [CALLSITE_PARENT_ID] = cell_of_row(parent),
        [CALLSITE_FRAME_ID] = frame,
    };
    return intern(model, TABLE_CALLSITE, &model->callsite_ids, (struct hash128){parent, frame}, row);
}

/* Fills `frames` innermost first, and returns their number. */
static size_t frames_of(struct model *model, uint32_t callsite, uint32_t frames[static SHORT_STACK_FRAMES]) {
    struct table_writer *callsites = model_writer(model, TABLE_CALLSITE);
    size_t count = 0;
    for (; callsite != NO_ROW && count < SHORT_STACK_FRAMES && model_ok(model); count++) {
        frames[count] = (uint32_t)table_writer_get(callsites, CALLSITE_FRAME_ID, callsite);
        const int64_t parent = table_writer_get(callsites, CALLSITE_PARENT_ID, callsite);
        callsite = parent == CELL_NULL ? NO_ROW : (uint32_t)parent;
    }
    return count;
}

uint32_t profile_callsite_on_top(struct model *model, uint32_t parent, uint32_t callsite) {
    uint32_t frames[SHORT_STACK_FRAMES];
    for (size_t count = frames_of(model, callsite, frames); count > 0; count--)
        parent = profile_callsite(model, parent, frames[count - 1]);
    return parent;
}

void profile_name_label(struct model *model, uint32_t copy, uint32_t callsite) {
    uint32_t frames[SHORT_STACK_FRAMES];
    const size_t count = frames_of(model, callsite, frames);
    if (count == 0)
        return;
    struct table_writer *rows = model_writer(model, TABLE_FRAME);
    const int64_t line = table_writer_get(rows, FRAME_SOURCE_LINE, frames[count - 1]);
    struct label *label = &model->labels.items[copy];
    label->name = (uint32_t)table_writer_get(rows, FRAME_NAME, frames[count - 1]);
    label->source_file = (uint32_t)table_writer_get(rows, FRAME_SOURCE_FILE, frames[count - 1]);
    label->source_line = line == CELL_NULL ? 0 : (uint32_t)line;
}

uint32_t profile_copy_label(struct model *model, uint32_t label) {
    const struct label copy = *label_at(model, label);
    return model_require(model, vec_push(&model->labels, copy)) ? (uint32_t)model->labels.count - 1 : label;
}

void profile_set_label_callsite(struct model *model, uint32_t copy, uint32_t callsite) {
    model->labels.items[copy].callsite = callsite;
}

uint32_t profile_label_with_callsite(struct model *model, uint32_t label, uint32_t callsite) {
    if (callsite == NO_ROW)
        return label;
    uint32_t *slot = map_slot(&model->stack_label_ids, label, callsite);
    if (!model_require(model, slot != NULL))
        return label;
    if (*slot == MAP_ABSENT) {
        *slot = profile_copy_label(model, label);
        profile_set_label_callsite(model, *slot, callsite);
    }
    return *slot;
}
