/* A frame's width is a stack's mean weight on one side, and its colour the change in its self weight. */
#include "render/diff_flame.h"

#include <math.h>

#include "render/html.h"

#define RED 0
#define BLUE 215
/* A side gets a graph of its own if stacks that the other lacks have this share of it. */
#define LEAST_VANISHED_SHARE 0.02

/* One for each stack, and then one above the roots. */
struct flame_stack {
    double self[2], total[2];
    uint32_t parent, first_child, next_sibling;
};

static void sum_stacks(const struct diff *diff, bool of_functions, struct flame_stack *stacks) {
    const uint32_t top = (uint32_t)diff->stacks.entries.count;
    const enum diff_metric metric = diff->options.metric == DIFF_CPU ? DIFF_CPU : DIFF_SELF;
    for (uint32_t i = 0; i <= top; i++)
        stacks[i] = (struct flame_stack){.first_child = NO_ROW};
    for (size_t i = 0; i < diff->stacks.measurements.count; i++) {
        const struct diff_measurement *measurement = &diff->stacks.measurements.items[i];
        const struct diff_entry *entry = &diff->stacks.entries.items[measurement->entry];
        const struct diff_totals *run = &diff->run_totals.items[measurement->run];
        if (entry->is_function == of_functions && !entry->is_span)
            stacks[measurement->entry].self[run->side] += (double)measurement->values[metric] /
                                                          (double)diff->runs[run->side] /
                                                          (double)MAX(run->requests, 1);
    }
    for (uint32_t i = top; i-- > 0;) {
        struct flame_stack *stack = &stacks[i];
        stack->parent = MIN(diff->stacks.entries.items[i].parent, top);
        stack->next_sibling = stacks[stack->parent].first_child;
        stacks[stack->parent].first_child = i;
        for (int side = 0; side < 2; side++) {
            stack->total[side] += stack->self[side];
            stacks[stack->parent].total[side] += stack->total[side];
        }
    }
}

static struct phrase describe(const double *weights, struct text unit) {
    return phrase_format("%s to %s", phrase_weight(llround(fmin(weights[DIFF_BEFORE], 9e18)), unit).text,
                         phrase_weight(llround(fmin(weights[DIFF_AFTER], 9e18)), unit).text);
}

/* A change within the noise gets only a pale colour. */
static struct html_frame frame_of(const struct diff *diff, const struct flame_stack *stacks, uint32_t index,
                                  enum diff_side side, struct text unit) {
    const struct diff_entry *entry = &diff->stacks.entries.items[index];
    const struct flame_stack *stack = &stacks[index];
    const double shift = stack->self[DIFF_AFTER] - stack->self[DIFF_BEFORE];
    const double size =
        shift == 0 ? 0 : fabs(shift) / fmax(stack->total[DIFF_BEFORE], stack->total[DIFF_AFTER]);
    const bool is_clear = diff->names.entries.items[entry->of_name].direction * shift > 0 ||
                          (!entry->is_function && entry->direction * shift > 0);
    return (struct html_frame){
        .weight = stack->total[side],
        .parent_weight = stacks[stack->parent].total[side],
        .name = entry->name,
        .details = phrase_format(
            "%s (self %s%s): %s", describe(stack->total, unit).text, describe(stack->self, unit).text,
            is_clear || shift == 0 ? "" : ", within the noise", phrase_text(entry->name).text),
        .hue = shift > 0 ? RED : BLUE,
        .saturation = (unsigned)(is_clear ? 50 + 50 * fmin(2 * size, 1) : 20 * fmin(2 * size, 1))};
}

static void add_graph(struct document *document, const struct diff *diff, const struct flame_stack *stacks,
                      bool of_functions, enum diff_side side) {
    const uint32_t top = (uint32_t)diff->stacks.entries.count;
    const struct text unit = of_functions ? diff->unit : TEXT("nanoseconds");
    document_heading(document, "Differential flame graph of %s, as wide as the runs %s",
                     of_functions ? "functions" : "slices", side == DIFF_AFTER ? "after" : "before");
    document_line(document, "Red rose and blue fell, in the frame's own weight. Pale frames are within the "
                            "noise. Click a frame to zoom in.");
    struct html_flame flame = {.out = document->out, .id = (char)('a' + 2 * of_functions + side)};
    html_open_flame(&flame, stacks[top].total[side], describe(stacks[top].total, unit));
    uint32_t depth = 0;
    for (uint32_t at = stacks[top].first_child; at != NO_ROW;) {
        const bool shown = html_flame_shows(&flame, depth, stacks[at].total[side]);
        if (shown) {
            struct html_frame frame = frame_of(diff, stacks, at, side, unit);
            frame.depth = depth;
            html_add_frame(&flame, &frame);
        }
        if (shown && stacks[at].first_child != NO_ROW) {
            at = stacks[at].first_child;
            depth++;
            continue;
        }
        for (; depth && stacks[at].next_sibling == NO_ROW; depth--)
            at = stacks[at].parent;
        at = stacks[at].next_sibling;
    }
    html_close_flame(&flame);
}

void diff_add_flame_graphs(struct document *document, const struct diff *diff) {
    const size_t top = diff->stacks.entries.count;
    struct flame_stack *stacks = mem_zeroed(top + 1, sizeof *stacks);
    document->out->failed |= !stacks;
    for (int of_functions = 0; stacks && of_functions < 2; of_functions++) {
        sum_stacks(diff, of_functions, stacks);
        double vanished = 0;
        for (size_t i = 0; i < top; i++)
            vanished += stacks[i].total[DIFF_AFTER] == 0 ? stacks[i].self[DIFF_BEFORE] : 0;
        if (stacks[top].total[DIFF_AFTER] > 0)
            add_graph(document, diff, stacks, of_functions, DIFF_AFTER);
        if (vanished > LEAST_VANISHED_SHARE * stacks[top].total[DIFF_BEFORE])
            add_graph(document, diff, stacks, of_functions, DIFF_BEFORE);
    }
    mem_free(stacks);
}
