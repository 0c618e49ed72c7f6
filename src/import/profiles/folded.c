/* Folded stacks: lines of "outer;inner WEIGHT". */
#include "base/decimal.h"
#include "import/frame_tree.h"
#include "import/lines.h"
#include "import/profiles/profiles.h"

/* So many of a file's first lines must be sound for each that is not. */
#define SOUND_LINES_A_STRAY 2

struct folded_line {
    struct text stack;
    int64_t weight;
    bool rounded;
};

static bool is_blank(char c) {
    return c == ' ' || c == '\t';
}

static bool split_line(struct text text, struct folded_line *line) {
    size_t start = text.length;
    while (start && !is_blank(text.data[start - 1]))
        start--;
    const struct text number = {text.data + start, text.length - start};
    line->rounded = !decimal_to_int(number, &line->weight);
    if (!start || (line->rounded && !decimal_to_scaled(number, 0, &line->weight)))
        return false;
    line->stack = (struct text){text.data, start};
    while (line->stack.length && is_blank(line->stack.data[line->stack.length - 1]))
        line->stack.length--;
    while (line->stack.length && is_blank(line->stack.data[0]))
        line->stack = (struct text){line->stack.data + 1, line->stack.length - 1};
    return true;
}

static bool is_comment(struct text text) {
    return !text.length || (text.data[0] == '#' && !memchr(text.data, ';', text.length));
}

/* A list of words and numbers is folded stacks only if every line is so, or if some have several frames. */
static bool looks_folded(struct text head, bool needs_depth) {
    const bool is_whole = head.length < IMPORT_HEAD_BYTES;
    size_t sound = 0, deep = 0, stray = 0;
    if (memchr(head.data, 0, head.length))
        return false;
    struct folded_line line;
    for (struct text text; lines_take(&head, &text) && (head.length || is_whole);) {
        if (is_comment(text))
            continue;
        const bool is_sound = split_line(text, &line);
        sound += is_sound;
        deep += is_sound && memchr(text.data, ';', text.length);
        stray += !is_sound;
    }
    return deep ? sound >= SOUND_LINES_A_STRAY * stray && deep >= stray : sound && !stray && !needs_depth;
}

bool folded_detect(struct text head) {
    return looks_folded(head, false);
}

bool folded_confirm(struct text head) {
    return looks_folded(head, true);
}

/* `frames` remembers the frame of each name. */
static uint32_t callsite_of(struct model *model, struct map *frames, struct text stack) {
    uint32_t callsite = NO_ROW;
    while (stack.length) {
        const char *semicolon = memchr(stack.data, ';', stack.length);
        const struct text name = {stack.data, semicolon ? (size_t)(semicolon - stack.data) : stack.length};
        const struct hash128 hash = hash_bytes_wide(name.data, name.length);
        uint32_t *frame = map_slot(frames, hash.low, hash.high);
        if (!model_require(model, frame != NULL))
            return NO_ROW;
        if (*frame == MAP_ABSENT && name.length)
            *frame = profile_frame_named(model, model_string(model, name));
        callsite = profile_callsite(model, callsite, *frame);
        const size_t taken = name.length + (semicolon != NULL);
        stack = (struct text){stack.data + taken, stack.length - taken};
    }
    return callsite;
}

weft_status folded_read(struct input *input, struct model *model, weft_error *err) {
    (void)err;
    struct map frames = {.space = model_space(model)};
    struct profile_sample sample = {.ts = CELL_NULL,
                                    .type = import_sample_type(model, "samples", "count"),
                                    .utid = NO_ROW,
                                    .cpu = NO_ROW};
    struct folded_line line;
    for (struct text_line text; lines_next(input, model, &text);) {
        if (is_comment(text.text))
            continue;
        if (!split_line(text.text, &line)) {
            model_warn(model, STAT_profile_damaged, text.offset, "expected a stack, a space and a number");
            continue;
        }
        model_count(model, STAT_profile_weight_rounded, line.rounded);
        sample.weight = line.weight;
        sample.callsite = callsite_of(model, &frames, line.stack);
        profile_add_sample(model, &sample);
    }
    map_free(&frames);
    return WEFT_OK;
}
