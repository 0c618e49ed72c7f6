/* A diff on a document: the verdict, then what changed by name and by stack, then what is new or gone. */
#include <math.h>

#include "render/diff.h"

#define STACK_NAMES 3
#define WITHIN_NOISE_SHOWN 3

static const char *const metric_titles[DIFF_METRICS] = {"Self", "Total", "Count", "Median", "p99"};
static const char *const metric_phrases[DIFF_METRICS] = {"self time", "total time", "count", "median", "p99"};

static struct phrase amount(enum diff_metric metric, double value) {
    if (isnan(value))
        return phrase_format("-");
    if (metric == DIFF_COUNT)
        return phrase_quantity(round(value * 10) / 10, TEXT(""));
    return phrase_duration(llround(fmin(value, 9e18)));
}

static struct phrase percent(double change) {
    if (!isfinite(change))
        return phrase_format(isnan(change) ? "-" : "from 0");
    if (fabs(change) < 0.0005)
        return phrase_format("0%%");
    if (change >= 9)
        return phrase_format("%.0fx", 1 + change);
    return phrase_format(fabs(change) < 0.0995 ? "%+.1f%%" : "%+.0f%%", 100 * change);
}

static struct phrase interval(const struct diff_change *estimate) {
    if (isnan(estimate->low))
        return phrase_format("-");
    return phrase_format("%s to %s", percent(estimate->low).text, percent(estimate->high).text);
}

/* "1.00 ms to 1.10 ms (+10%, +8.0% to +12%)" */
static struct phrase movement(enum diff_metric metric, const struct diff_change *estimate) {
    const bool ranged = !isnan(estimate->low) && estimate->low < estimate->high;
    return phrase_format("%s to %s (%s%s%s)", amount(metric, estimate->before).text,
                         amount(metric, estimate->after).text, percent(estimate->change).text,
                         ranged ? ", interval " : "", ranged ? interval(estimate).text : "");
}

static struct phrase stack_of(const struct diff *diff, const struct diff_entry *stack) {
    struct phrase words = phrase_name(stack->name);
    for (int names = 1; stack->parent != NO_ROW; names++) {
        if (names == STACK_NAMES)
            return phrase_format("... > %s", words.text);
        stack = &diff->stacks.entries.items[stack->parent];
        words = phrase_format("%s > %s", phrase_name(stack->name).text, words.text);
    }
    return words;
}

static struct phrase title_of(const struct diff *diff, const struct diff_entry *entry) {
    const struct phrase name = entry->of_name == NO_ROW ? phrase_name(entry->name) : stack_of(diff, entry);
    if (diff->requests[DIFF_BEFORE]) /* A span's category is its service. */
        return phrase_format("%s of %s", name.text, phrase_name(entry->category).text);
    return phrase_format("%s%s", name.text, entry->is_span ? " (span)" : "");
}

/* What the sums are for. */
static const char *unit_of(const struct diff *diff) {
    return diff->requests[DIFF_BEFORE] ? "request" : "run";
}

/* ", called from a > b" */
static struct phrase called_from(const struct diff *diff, const struct diff_entry *entry) {
    const uint32_t caller =
        entry->blamed == NO_ROW ? NO_ROW : diff->stacks.entries.items[entry->blamed].parent;
    if (caller == NO_ROW)
        return (struct phrase){""};
    return phrase_format(", %s %s", entry->stacks > 1 ? "most of all in" : "in",
                         stack_of(diff, &diff->stacks.entries.items[caller]).text);
}

/* The entry to speak of first, or NULL if nothing rose. */
static const struct diff_entry *worst_entry(const struct diff *diff) {
    const struct diff_entry *worst = NULL;
    for (size_t i = 0; !worst && i < diff->names.ranking.count; i++)
        worst = diff->names.ranking.items[i]->direction > 0 ? diff->names.ranking.items[i] : NULL;
    for (size_t i = 0; i < diff->stacks.ranking.count; i++) {
        const struct diff_entry *stack = diff->stacks.ranking.items[i];
        if (stack->direction > 0 && !diff_is_new(stack) && (!worst || (stack->fails && !worst->fails)))
            return stack;
    }
    return worst;
}

static void add_worst(struct document *document, const struct diff *diff, const struct diff_entry *entry) {
    const enum diff_metric metric = diff->options.metric;
    const struct diff_change *count = &entry->metrics[DIFF_COUNT];
    if (diff_is_new(entry)) {
        document_line(document, "%s is new%s: %s of self time a %s.", title_of(diff, entry).text,
                      called_from(diff, entry).text, amount(DIFF_SELF, entry->metrics[DIFF_SELF].after).text,
                      unit_of(diff));
        return;
    }
    document_line(document, "%s got worse%s: its %s went from %s.", title_of(diff, entry).text,
                  called_from(diff, entry).text, metric_phrases[metric],
                  movement(metric, &entry->metrics[metric]).text);
    if (metric <= DIFF_TOTAL && count->direction > 0 &&
        log1p(count->change) > log1p(entry->metrics[metric].change) / 2)
        document_line(document, "It is called more often: its count went from %s.",
                      movement(DIFF_COUNT, count).text);
}

static void add_verdict(struct document *document, const struct diff *diff) {
    const struct diff_entry *worst = worst_entry(diff);
    const char *metric = metric_phrases[diff->options.metric];
    const char *noise = diff_knows_noise(diff) ? "the noise" : "the noise that one run can show";
    if (worst)
        add_worst(document, diff, worst);
    else
        document_line(document, "No slice's %s rose beyond %s.", metric, noise);
    if (diff->failures)
        document_line(document, "Failed: %s rose by more than %g%%, and beyond %s, in the rows marked FAIL.",
                      metric, 100 * diff->options.fail_above, noise);
    else if (!isnan(diff->options.fail_above))
        document_line(document, "Passed: no %s rose both by more than %g%% and beyond %s.", metric,
                      100 * diff->options.fail_above, noise);

    if (diff->options.ignore_below > 0)
        document_line(document, "What takes less than %s a %s was passed over.",
                      phrase_duration(diff->options.ignore_below).text, unit_of(diff));
    if (diff->requests[DIFF_BEFORE]) {
        document_heading(document, "%s before and %s after; sums are for one request, on average",
                         phrase_counted(diff->requests[DIFF_BEFORE], "request").text,
                         phrase_count(diff->requests[DIFF_AFTER]).text);
        document_item(document, "Length of a request: %s", movement(DIFF_TOTAL, &diff->wall).text);
        document_item(document, "All spans' self time: %s", movement(DIFF_SELF, &diff->self).text);
    } else {
        document_heading(document, "%s before and %zu after",
                         phrase_counted((int64_t)diff->runs[DIFF_BEFORE], "run").text,
                         diff->runs[DIFF_AFTER]);
        document_item(document, "Length of a run: %s", movement(DIFF_TOTAL, &diff->wall).text);
        document_item(document, "All threads' self time: %s", movement(DIFF_SELF, &diff->self).text);
    }
    if (diff_knows_noise(diff))
        document_item(document, "Intervals are at 95%%, corrected for comparing %s and %s.",
                      phrase_counted((int64_t)diff->names.ranking.count, "name").text,
                      phrase_counted((int64_t)diff->stacks.ranking.count, "stack").text);
    else
        document_item(document,
                      "With one run a side, the noise between runs is unknown, and any change may be noise. "
                      "Give two directories of repeated runs.");
}

static const char *verdict_of(const struct diff *diff, const struct diff_entry *entry) {
    if (entry->fails)
        return "FAIL";
    if (!entry->direction)
        return entry->metrics[diff->options.metric].direction ? "small" : "noise";
    if (diff->options.metric == DIFF_COUNT)
        return entry->direction > 0 ? "more" : "fewer";
    return entry->direction > 0 ? "slower" : "faster";
}

static void add_change(struct document *document, const struct diff *diff, const struct diff_entry *entry) {
    const enum diff_metric metric = diff->options.metric;
    const struct diff_change *estimate = &entry->metrics[metric];
    document_cell(document, phrase_format("%s", verdict_of(diff, entry)));
    document_cell(document, amount(metric, estimate->before));
    document_cell(document, amount(metric, estimate->after));
    document_cell(document, percent(estimate->change));
    if (diff_knows_noise(diff))
        document_cell(document, interval(estimate));
    for (enum diff_metric other = 0; other < DIFF_METRICS; other++) {
        const struct diff_change *beside = &entry->metrics[other];
        const bool doubtful = !beside->direction && fabs(beside->change) >= 0.0005;
        if (other != metric)
            document_cell(document, phrase_format("%s%s", doubtful ? "~" : "", percent(beside->change).text));
    }
    document_cell(document, title_of(diff, entry));
}

static void open_changes(struct document *document, const struct diff *diff, const char *last_title) {
    struct phrase titles =
        phrase_format("Verdict|Before|After|Change%s", diff_knows_noise(diff) ? "|Interval" : "");
    for (enum diff_metric other = 0; other < DIFF_METRICS; other++) {
        if (other != diff->options.metric)
            titles = phrase_format("%s|%s", titles.text, metric_titles[other]);
    }
    document_table(document, diff_knows_noise(diff) ? "lrrrrrrrrl" : "lrrrrrrrl",
                   phrase_format("%s|%s", titles.text, last_title).text);
}

static void add_changes(struct document *document, const struct diff *diff, const struct diff_entries *family,
                        size_t top) {
    const bool of_names = family == &diff->names;
    size_t beyond_noise = 0;
    size_t shown = 0;
    for (size_t i = 0; i < family->ranking.count; i++) {
        const struct diff_entry *entry = family->ranking.items[i];
        if (diff_is_new(entry) || diff_has_vanished(entry) || entry->shift == 0)
            continue;
        beyond_noise += entry->direction != 0;
        if (shown == top || (!entry->direction && (!of_names || shown >= beyond_noise + WITHIN_NOISE_SHOWN)))
            continue;
        if (shown++ == 0) {
            document_heading(document, "Changes in %s, by %s (~ marks what is within the noise)",
                             metric_phrases[diff->options.metric], of_names ? "name" : "stack");
            open_changes(document, diff, of_names ? "Name" : "Stack");
        }
        add_change(document, diff, entry);
    }
    if (shown)
        document_table_end(document);
    if (beyond_noise > shown)
        document_line(document, "%s more; see --top.", phrase_count((int64_t)(beyond_noise - shown)).text);
}

/* Whether it has slices on that side alone. For a stack, its name must not say as much already. */
static bool is_only_on(const struct diff *diff, const struct diff_entry *entry, enum diff_side side) {
    return entry->runs[!side] == 0 &&
           (entry->of_name == NO_ROW || diff->names.entries.items[entry->of_name].runs[!side]);
}

static void add_one_sided(struct document *document, const struct diff *diff, enum diff_side side,
                          size_t top) {
    const struct diff_entries *const families[] = {&diff->names, &diff->stacks};
    size_t count = 0;
    for (size_t family = 0; family < COUNT_OF(families); family++) {
        for (size_t i = 0; i < families[family]->ranking.count; i++) {
            const struct diff_entry *entry = families[family]->ranking.items[i];
            if (!is_only_on(diff, entry, side) || count++ >= top)
                continue;
            if (count == 1) {
                document_heading(document, side == DIFF_AFTER ? "New" : "Vanished");
                document_table(document, "lrrrrl", "Verdict|Self|Total|Count|In runs|Name or stack");
            }
            document_cell(document, phrase_format("%s", verdict_of(diff, entry)));
            for (enum diff_metric metric = DIFF_SELF; metric <= DIFF_COUNT; metric++)
                document_cell(document, amount(metric, side == DIFF_AFTER ? entry->metrics[metric].after
                                                                          : entry->metrics[metric].before));
            document_cell(document, phrase_format("%u of %zu", entry->runs[side], diff->runs[side]));
            document_cell(document, title_of(diff, entry));
        }
    }
    if (count)
        document_table_end(document);
    if (count > top)
        document_line(document, "%s more; see --top.", phrase_count((int64_t)(count - top)).text);
}

void diff_render_document(const struct diff *diff, enum document_style style, size_t top,
                          struct buffer *out) {
    struct document document = {.style = style, .out = out};
    add_verdict(&document, diff);
    add_changes(&document, diff, &diff->names, top);
    add_changes(&document, diff, &diff->stacks, (top + 1) / 2);
    add_one_sided(&document, diff, DIFF_AFTER, (top + 1) / 2);
    add_one_sided(&document, diff, DIFF_BEFORE, (top + 1) / 2);
}
