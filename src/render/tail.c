/* Renders a tail. */
#include "render/tail.h"
#include "analysis/requests.h"

#include <inttypes.h>
#include <math.h>

#include "analysis/callsites.h"
#include "render/json_parts.h"
#include "render/why.h"
#include "store/args.h"

#define USUAL_ROWS 6
#define SHOWN_ARGUMENTS 3
/* A difference matters if it is at least this fraction of the excess; in a summary, the second. */
#define LEAST_DIVISOR 100
#define SUMMARY_LEAST_DIVISOR 5

/* How much longer a slow slice takes than a typical one, on average. */
static int64_t excess_of(const struct why_tail *tail) {
    return tail_side_mean(&tail->slow, tail->slow.dur) - tail_side_mean(&tail->typical, tail->typical.dur);
}

static bool matters(const struct why_tail *tail, const struct tail_difference *difference, int64_t divisor) {
    return difference->slow_dur - difference->typical_dur > excess_of(tail) / divisor;
}

static struct phrase share_of_excess(const struct why_tail *tail, const struct tail_difference *difference) {
    return phrase_share((double)(difference->slow_dur - difference->typical_dur), (double)excess_of(tail));
}

static struct phrase describe_cause(const struct store *store, const struct why_tail *tail, uint32_t index) {
    const struct why_cause *cause = &tail->slow.causes.list.items[index];
    return phrase_format("%s%s", why_name_cause(store, cause).text,
                         why_detail_cause(store, cause, (int64_t)tail->slow.slices.count).text);
}

static struct phrase describe_argument(const struct store *store, const struct tail_argument *argument) {
    if (argument->typical_row != NO_ROW)
        return phrase_format("%s in the median, against %s", phrase_argument(store, argument->slow_row).text,
                             phrase_argument_value(store, argument->typical_row).text);
    return phrase_format("%s in %s of them, against %s", phrase_argument(store, argument->slow_row).text,
                         phrase_share(argument->slow_share, 1).text,
                         phrase_share(argument->typical_share, 1).text);
}

static struct phrase describe_sides(const struct why_tail *tail, struct text name) {
    return phrase_format("%s: %s of %s took %s or more; %s on average, against a typical %s",
                         phrase_name(name).text, phrase_count(tail->slow_count).text,
                         phrase_count(tail->count).text, phrase_duration(tail->threshold_dur).text,
                         phrase_duration(tail_side_mean(&tail->slow, tail->slow.dur)).text,
                         phrase_duration(tail_side_mean(&tail->typical, tail->typical.dur)).text);
}

static void add_difference(struct document *document, const struct why_tail *tail,
                           const struct tail_difference *difference) {
    document_cell(document, share_of_excess(tail, difference));
    document_cell(document, phrase_duration(difference->slow_dur));
    document_cell(document, phrase_duration(difference->typical_dur));
}

static void add_causes(struct document *document, const struct store *store, const struct why_tail *tail,
                       size_t top) {
    document_heading(document, "What makes them slow, for one slice on average");
    document_table(document, "rrrrrl",
                   "Of the excess|Slow|Typical|Largest in|Example|Along the critical path");
    for (size_t i = 0; i < MIN(tail->causes.count, top ? top : USUAL_ROWS); i++) {
        const struct tail_difference *difference = &tail->causes.items[i];
        const struct why_cause *cause = &tail->slow.causes.list.items[difference->index];
        if (i && !matters(tail, difference, top ? INT64_MAX : LEAST_DIVISOR))
            break;
        document_link(document, "slice", cause->origin);
        add_difference(document, tail, difference);
        document_cell(document, phrase_share((double)cause->leads, (double)tail->slow.slices.count));
        document_cell(document, cause->origin == NO_ROW ? phrase_format("-")
                                                        : phrase_format("%" PRIu32, cause->origin));
        document_cell(document, describe_cause(store, tail, difference->index));
    }
    document_table_end(document);
}

static void add_functions(struct document *document, const struct store *store, const struct why_tail *tail,
                          size_t top) {
    size_t shown = 0;
    for (; shown < MIN(tail->functions.count, top ? top : USUAL_ROWS) &&
           matters(tail, &tail->functions.items[shown], LEAST_DIVISOR);
         shown++) {
        if (!shown) {
            document_heading(document, "Functions that run longer in them");
            document_table(document, "rrrl", "Of the excess|Slow|Typical|Function");
        }
        add_difference(document, tail, &tail->functions.items[shown]);
        document_cell(document, phrase_function(store, tail->functions.items[shown].index));
    }
    if (shown)
        document_table_end(document);
}

static void add_parts(struct document *document, const struct store *store, const struct why_tail *tail) {
    static const char *const titles[][WHY_PARTS] = {
        {"their own work", "their children's work", "waiting for a CPU", "blocked"},
        {"in the slices themselves, running or waiting", "in their children, running or waiting",
         "waiting for a CPU", "blocked"}};
    const bool assumed = tail->slow.assumed_dur > tail->slow.dur / LEAST_DIVISOR;
    document_heading(document, "Where their time went");
    document_table(document, "rrl", "Slow|Typical|Part");
    for (int part = 0; part < WHY_PARTS; part++) {
        if (!tail->slow.parts[part] && !tail->typical.parts[part])
            continue;
        document_cell(document, phrase_share((double)tail->slow.parts[part], (double)tail->slow.dur));
        document_cell(document, phrase_share((double)tail->typical.parts[part], (double)tail->typical.dur));
        document_cell(document, phrase_format("%s", titles[assumed][part]));
    }
    document_table_end(document);
    if (assumed && !request_is_span(store, tail->slowest))
        document_item(document,
                      "The trace does not tell when these threads ran. `weft record --sched` does.");
}

void tail_add_answer(struct document *document, const struct store *store, const struct why_tail *tail,
                     struct text name, size_t top) {
    if (!tail->slow_count) {
        document_line(document, "%s has no tail: of %s with a median of %s, none took %s.",
                      phrase_name(name).text, phrase_counted(tail->count, "slice").text,
                      phrase_duration(tail->median_dur).text,
                      tail->threshold_dur > tail->median_dur + 1 ? phrase_duration(tail->threshold_dur).text
                                                                 : "longer");
        return;
    }
    document_line(document, "%s.", describe_sides(tail, name).text);
    document_link(document, "slice", tail->slowest);
    document_line(document,
                  "This compares %s slow and %s typical slices. The slowest is slice %" PRIu32 ", at %s.",
                  phrase_count((int64_t)tail->slow.slices.count).text,
                  phrase_count((int64_t)tail->typical.slices.count).text, tail->slowest,
                  phrase_duration(interval_length(slice_interval(store, tail->slowest))).text);
    add_causes(document, store, tail, top);
    add_functions(document, store, tail, top);
    if (tail->arguments.count)
        document_heading(document, "Arguments that set them apart");
    for (size_t i = 0; i < MIN(tail->arguments.count, top ? top : SHOWN_ARGUMENTS); i++)
        document_item(document, "%s", describe_argument(store, &tail->arguments.items[i]).text);
    add_parts(document, store, tail);
}

void tail_add_summary(struct document *document, const struct store *store, const struct why_tail *tail,
                      struct text name) {
    document_link(document, "slice", tail->slowest);
    document_item(document, "%s%s%s", describe_sides(tail, name).text, tail->arguments.count ? "; " : "",
                  tail->arguments.count ? describe_argument(store, &tail->arguments.items[0]).text : "");
    for (size_t i = 0; i < MIN(tail->causes.count, 2); i++) {
        const struct tail_difference *difference = &tail->causes.items[i];
        if (!i || matters(tail, difference, SUMMARY_LEAST_DIVISOR))
            document_item(document, "    %s of the excess: %s", share_of_excess(tail, difference).text,
                          describe_cause(store, tail, difference->index).text);
    }
}

static void put_side(struct buffer *out, const char *name, const struct tail_side *side) {
    json_put_open(out, name, '{');
    json_put_int(out, "slices", (int64_t)side->slices.count);
    json_put_int(out, "mean_dur", tail_side_mean(side, side->dur));
    json_put_int(out, "assumed_dur", tail_side_mean(side, side->assumed_dur));
    json_put_open(out, "parts", '{');
    for (int part = 0; part < WHY_PARTS; part++)
        json_put_int(out, why_part_name((enum why_part)part), tail_side_mean(side, side->parts[part]));
    json_put_close(out, '}');
    json_put_close(out, '}');
}

static void open_difference(struct buffer *out, const struct tail_difference *difference) {
    json_put_open(out, NULL, '{');
    json_put_int(out, "slow_dur", difference->slow_dur);
    json_put_int(out, "typical_dur", difference->typical_dur);
}

static void put_argument(struct buffer *out, const struct store *store,
                         const struct tail_argument *argument) {
    json_put_open(out, NULL, '{');
    json_put_text(out, "key", arg_bare_key(store_text(store, TABLE_ARG, ARG_KEY, argument->slow_row)));
    json_put_argument(out, "value", store, argument->slow_row);
    json_put_argument(out, "typical_value", store, argument->typical_row);
    json_put_real(out, "slow_share", argument->typical_row == NO_ROW ? argument->slow_share : NAN);
    json_put_real(out, "typical_share", argument->typical_row == NO_ROW ? argument->typical_share : NAN);
    json_put_close(out, '}');
}

void tail_put_members(struct buffer *out, const struct store *store, const struct why_tail *tail,
                      struct text name, size_t top) {
    json_put_text(out, "name", name);
    json_put_int(out, "count", tail->count);
    json_put_int(out, "p50_dur", tail->median_dur);
    json_put_int(out, "threshold_dur", tail->threshold_dur);
    json_put_int(out, "slow_count", tail->slow_count);
    json_put_slice(out, "slowest", store, tail->slowest);
    put_side(out, "slow", &tail->slow);
    put_side(out, "typical", &tail->typical);
    json_put_open(out, "causes", '[');
    for (size_t i = 0; i < MIN(tail->causes.count, top); i++) {
        const struct why_cause *cause = &tail->slow.causes.list.items[tail->causes.items[i].index];
        open_difference(out, &tail->causes.items[i]);
        json_put_text(out, "description",
                      text_of(describe_cause(store, tail, tail->causes.items[i].index).text));
        json_put_int(out, "largest_in", cause->leads);
        why_put_cause(out, store, cause);
        json_put_close(out, '}');
    }
    json_put_close(out, ']');
    json_put_open(out, "functions", '[');
    for (size_t i = 0; i < MIN(tail->functions.count, top); i++) {
        open_difference(out, &tail->functions.items[i]);
        json_put_frame(out, "frame", store, callsite_frame(store, tail->functions.items[i].index));
        json_put_close(out, '}');
    }
    json_put_close(out, ']');
    json_put_open(out, "arguments", '[');
    for (size_t i = 0; i < MIN(tail->arguments.count, top); i++)
        put_argument(out, store, &tail->arguments.items[i]);
    json_put_close(out, ']');
}
