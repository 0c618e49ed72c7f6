/* A diff on a document: the verdict, then what changed by name and by stack, then what is new or gone. */
#include <math.h>

#include "analysis/diff/doubt.h"
#include "render/diff.h"
#include "render/diff_flame.h"
#include "render/html.h"

#define STACK_NAMES 3
#define WITHIN_NOISE_SHOWN 3

static const char *const metric_titles[DIFF_METRICS] = {"Self", "Total", "Count", "Median", "p99", "CPU"};
static const char *const metric_phrases[DIFF_METRICS] = {"self time", "total time", "count",
                                                         "median",    "p99",        "CPU time"};

static struct phrase amount(struct text unit, enum diff_metric metric, double value) {
    if (isnan(value))
        return phrase_format("-");
    if (metric == DIFF_COUNT)
        return phrase_quantity(round(value * 10) / 10, TEXT(""));
    return phrase_weight(llround(fmin(value, 9e18)), unit);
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
static struct phrase movement(struct text unit, enum diff_metric metric, const struct diff_change *estimate) {
    const bool ranged = !isnan(estimate->low) && estimate->low < estimate->high;
    return phrase_format("%s to %s (%s%s%s)", amount(unit, metric, estimate->before).text,
                         amount(unit, metric, estimate->after).text, percent(estimate->change).text,
                         ranged ? ", interval " : "", ranged ? interval(estimate).text : "");
}

static struct text weight_unit(const struct diff *diff) {
    return diff->has_functions && !diff->has_slices ? diff->unit : TEXT("nanoseconds");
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
    return phrase_format("%s%s", name.text,
                         entry->is_span                           ? " (span)"
                         : entry->is_function && diff->has_slices ? " (function)"
                                                                  : "");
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

/* A name with an id is left to its pattern, unless it fails by itself. */
static bool is_shown(const struct diff *diff, const struct diff_entry *entry) {
    return entry->fails || !diff_is_grouped(diff, entry);
}

/* The entry to speak of first, or NULL if nothing rose. */
static const struct diff_entry *worst_entry(const struct diff *diff) {
    const struct diff_entry *worst = NULL;
    for (size_t i = 0; !worst && i < diff->names.ranking.count; i++)
        worst = diff->names.ranking.items[i]->direction > 0 && is_shown(diff, diff->names.ranking.items[i])
                    ? diff->names.ranking.items[i]
                    : NULL;
    for (size_t i = 0; i < diff->stacks.ranking.count; i++) {
        const struct diff_entry *stack = diff->stacks.ranking.items[i];
        if (stack->direction > 0 && is_shown(diff, stack) && !diff_is_new(stack) &&
            (!worst || (stack->fails && !worst->fails)))
            return stack;
    }
    return worst;
}

static const char *metric_phrase(const struct diff *diff) {
    const bool is_weight = !text_equal(weight_unit(diff), TEXT("nanoseconds"));
    return !is_weight                           ? metric_phrases[diff->options.metric]
           : diff->options.metric == DIFF_TOTAL ? "total weight"
                                                : "self weight";
}

static void add_worst(struct document *document, const struct diff *diff, const struct diff_entry *entry) {
    const enum diff_metric metric = diff->options.metric;
    const struct diff_change *count = &entry->metrics[DIFF_COUNT];
    if (diff_is_new(entry)) {
        document_line(document, "%s is new%s: %s of self time a %s.", title_of(diff, entry).text,
                      called_from(diff, entry).text,
                      amount(weight_unit(diff), DIFF_SELF, entry->metrics[DIFF_SELF].after).text,
                      unit_of(diff));
        return;
    }
    document_line(document, "%s got worse%s: its %s went from %s.", title_of(diff, entry).text,
                  called_from(diff, entry).text, metric_phrase(diff),
                  movement(weight_unit(diff), metric, &entry->metrics[metric]).text);
    if (!entry->is_function && (metric <= DIFF_TOTAL || metric == DIFF_CPU) && count->direction > 0 &&
        log1p(count->change) > log1p(entry->metrics[metric].change) / 2)
        document_line(document, "It is called more often: its count went from %s.",
                      movement(weight_unit(diff), DIFF_COUNT, count).text);
}

static const char *whole_phrase(const struct diff *diff) {
    return diff->options.metric == DIFF_CPU ? "a run's time on a CPU" : "the sum of all samples";
}

static void add_doubt(struct document *document, const struct diff *diff) {
    const struct diff_doubt *doubt = &diff->doubt;
    const double limit = 100 * diff->options.fail_above;
    if (!diff_knows_noise(diff)) {
        document_line(
            document,
            "Inconclusive: one run a side cannot rule out a rise of %g%%. Start with %zu more a side.", limit,
            doubt->more_runs);
        return;
    }
    const struct phrase what =
        doubt->entry ? phrase_format("the %s of %s", metric_phrase(diff), title_of(diff, doubt->entry).text)
                     : phrase_format("%s", whole_phrase(diff));
    const struct phrase remedy =
        doubt->more_runs < DIFF_MAX_RUNS
            ? phrase_format("About %s a side would settle it",
                            phrase_counted((int64_t)doubt->more_runs, "more run").text)
            : phrase_format("Even %d runs a side would not settle it", DIFF_MAX_RUNS / 2);
    document_line(
        document, "Inconclusive: the runs cannot rule out a rise of %g%% in %s (%s, interval %s). %s%s.",
        limit, what.text, percent(doubt->change.change).text, interval(&doubt->change).text, remedy.text,
        diff->options.metric == DIFF_CPU || diff->has_functions || diff->requests[DIFF_BEFORE]
            ? ""
            : "; on a busy machine --metric cpu needs fewer");
}

static void add_gate(struct document *document, const struct diff *diff, const char *noise) {
    const double limit = 100 * diff->options.fail_above;
    if (diff->whole_fails)
        document_line(document, "Failed: %s rose by more than %g%%, and beyond %s: %s.", whole_phrase(diff),
                      limit, noise, movement(weight_unit(diff), DIFF_SELF, diff_whole(diff)).text);
    else if (diff->failures)
        document_line(document, "Failed: %s rose by more than %g%%, and beyond %s, in the rows marked FAIL.",
                      metric_phrase(diff), limit, noise);
    else if (diff->unsure)
        add_doubt(document, diff);
    else if (!isnan(limit) && !diff->has_slices && diff_whole(diff))
        document_line(document, "Passed: the runs rule out a rise of more than %g%% in %s.", limit,
                      whole_phrase(diff));
    else if (!isnan(limit))
        document_line(document,
                      "Passed: no %s rose both by more than %g%% and beyond %s, and the runs rule that out "
                      "for every name with %g%% of the time.",
                      metric_phrase(diff), limit, noise, 100 * DIFF_DOUBT_LEAST_SHARE);
}

static void add_grouping_note(struct document *document, const struct diff *diff) {
    for (size_t i = 0; i < diff->names.ranking.count; i++) {
        if (diff_is_group(diff->names.ranking.items[i])) {
            document_item(
                document,
                "Names that differ only in an id are grouped, as in %s. --exact-names compares each alone.",
                phrase_name(diff->names.ranking.items[i]->name).text);
            return;
        }
    }
}

static void add_verdict(struct document *document, const struct diff *diff) {
    const struct diff_entry *worst = worst_entry(diff);
    const char *metric = metric_phrase(diff);
    const char *noise = diff_knows_noise(diff) ? "the noise" : "the noise that one run can show";
    if (worst)
        add_worst(document, diff, worst);
    else if (!diff->whole_fails)
        document_line(document, "No %s's %s rose beyond %s.", diff->has_slices ? "slice" : "function", metric,
                      noise);
    add_gate(document, diff, noise);
    if (diff->options.ignore_below > 0)
        document_line(document, "What takes less than %s a %s was passed over.",
                      phrase_duration(diff->options.ignore_below).text, unit_of(diff));
    if (diff->requests[DIFF_BEFORE]) {
        document_heading(document, "%s before and %s after; sums are for one request, on average",
                         phrase_counted(diff->requests[DIFF_BEFORE], "request").text,
                         phrase_count(diff->requests[DIFF_AFTER]).text);
        document_item(document, "Length of a request: %s",
                      movement(weight_unit(diff), DIFF_TOTAL, &diff->wall).text);
        document_item(document, "All spans' self time: %s",
                      movement(weight_unit(diff), DIFF_SELF, &diff->self).text);
    } else {
        document_heading(document, "%s before and %zu after",
                         phrase_counted((int64_t)diff->runs[DIFF_BEFORE], "run").text,
                         diff->runs[DIFF_AFTER]);
        if (diff->wall.before > 0 || diff->has_slices)
            document_item(document, "Length of a run: %s",
                          movement(TEXT("nanoseconds"), DIFF_TOTAL, &diff->wall).text);
        if (diff->reads_cpu)
            document_item(document, "Time on a CPU, from %s: %s", cpu_source_name(diff->cpu_source),
                          movement(TEXT("nanoseconds"), DIFF_CPU, &diff->cpu).text);
        if (diff->has_slices)
            document_item(document, "All threads' self time: %s",
                          movement(weight_unit(diff), DIFF_SELF, &diff->self).text);
        else if (!diff->reads_cpu)
            document_item(document, "All samples: %s",
                          movement(weight_unit(diff), DIFF_SELF, &diff->sampled).text);
    }
    add_grouping_note(document, diff);
    if (diff_knows_noise(diff))
        document_item(document, "Intervals are at 95%%, corrected for comparing %s and %s%s.",
                      phrase_counted((int64_t)diff->names.ranking.count, "name").text,
                      phrase_counted((int64_t)diff->stacks.ranking.count, "stack").text,
                      diff->options.looks > 1 ? ", and for looking again and again" : "");
    else
        document_item(document,
                      "With one run a side, the noise between runs is unknown, and any change may be noise. "
                      "Give two directories of repeated runs.");
}

static const char *verdict_of(const struct diff *diff, const struct diff_entry *entry) {
    if (entry->fails)
        return "FAIL";
    if (entry->unsure && !entry->direction && diff_knows_noise(diff))
        return "unsure";
    if (!entry->direction)
        return entry->metrics[diff->options.metric].direction ? "small" : "noise";
    if (diff->options.metric == DIFF_COUNT)
        return entry->direction > 0 ? "more" : "fewer";
    return entry->direction > 0 ? "slower" : "faster";
}

/* The metrics that stand beside the chosen one. */
static bool is_beside(const struct diff *diff, enum diff_metric metric) {
    return metric != diff->options.metric && metric != DIFF_CPU &&
           (diff->has_slices || metric == DIFF_TOTAL || (metric == DIFF_SELF && !diff->reads_cpu));
}

static void add_change(struct document *document, const struct diff *diff, const struct diff_entry *entry) {
    const enum diff_metric metric = diff->options.metric;
    const struct diff_change *estimate = &entry->metrics[metric];
    document_cell(document, phrase_format("%s", verdict_of(diff, entry)));
    document_cell(document, amount(weight_unit(diff), metric, estimate->before));
    document_cell(document, amount(weight_unit(diff), metric, estimate->after));
    document_cell(document, percent(estimate->change));
    if (diff_knows_noise(diff))
        document_cell(document, interval(estimate));
    for (enum diff_metric other = 0; other < DIFF_METRICS; other++) {
        const struct diff_change *beside = &entry->metrics[other];
        const bool doubtful = !beside->direction && fabs(beside->change) >= 0.0005;
        if (is_beside(diff, other))
            document_cell(document, phrase_format("%s%s", doubtful ? "~" : "", percent(beside->change).text));
    }
    document_cell(document, title_of(diff, entry));
}

static void open_changes(struct document *document, const struct diff *diff, const char *last_title) {
    struct phrase titles =
        phrase_format("Verdict|Before|After|Change%s", diff_knows_noise(diff) ? "|Interval" : "");
    static const char *const alignments[] = {"lrrrl",     "lrrrrl",     "lrrrrrl",    "lrrrrrrl",
                                             "lrrrrrrrl", "lrrrrrrrrl", "lrrrrrrrrrl"};
    size_t extra = diff_knows_noise(diff);
    for (enum diff_metric other = 0; other < DIFF_METRICS; other++) {
        if (is_beside(diff, other)) {
            titles = phrase_format("%s|%s", titles.text, metric_titles[other]);
            extra++;
        }
    }
    document_table(document, alignments[extra], phrase_format("%s|%s", titles.text, last_title).text);
}

static void add_changes(struct document *document, const struct diff *diff, const struct diff_entries *family,
                        size_t top) {
    const bool of_names = family == &diff->names;
    size_t beyond_noise = 0;
    size_t shown = 0;
    for (size_t i = 0; i < family->ranking.count; i++) {
        const struct diff_entry *entry = family->ranking.items[i];
        if (!is_shown(diff, entry) || diff_is_new(entry) || diff_has_vanished(entry) || entry->shift == 0 ||
            isnan(entry->metrics[diff->options.metric].change))
            continue;
        beyond_noise += entry->direction != 0;
        if (shown == top || (!entry->direction && (!of_names || shown >= beyond_noise + WITHIN_NOISE_SHOWN)))
            continue;
        if (shown++ == 0) {
            document_heading(document, "Changes in %s, by %s (~ marks what is within the noise)",
                             metric_phrase(diff),
                             !of_names          ? "stack"
                             : diff->has_slices ? "name"
                                                : "function");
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
    return entry->runs[!side] == 0 && is_shown(diff, entry) &&
           (entry->of_name == NO_ROW || diff->names.entries.items[entry->of_name].runs[!side]);
}

static void add_one_sided(struct document *document, const struct diff *diff, enum diff_side side,
                          size_t top) {
    const struct diff_entries *const families[] = {&diff->names, &diff->stacks};
    size_t count = 0;
    for (size_t family = 0; family < COUNT_OF(families); family++) {
        for (size_t i = 0; i < families[family]->ranking.count; i++) {
            const struct diff_entry *entry = families[family]->ranking.items[i];
            if (!is_only_on(diff, entry, side) || (entry->is_function && !entry->direction) || count++ >= top)
                continue;
            if (count == 1) {
                document_heading(document, side == DIFF_AFTER ? "New" : "Vanished");
                document_table(document, "lrrrrl", "Verdict|Self|Total|Count|In runs|Name or stack");
            }
            document_cell(document, phrase_format("%s", verdict_of(diff, entry)));
            for (enum diff_metric metric = DIFF_SELF; metric <= DIFF_COUNT; metric++)
                document_cell(document, amount(weight_unit(diff), metric,
                                               side == DIFF_AFTER ? entry->metrics[metric].after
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
    if (style == DOCUMENT_HTML)
        html_open_page(out, phrase_format("Weft diff"));
    add_verdict(&document, diff);
    if (style == DOCUMENT_HTML)
        diff_add_flame_graphs(&document, diff);
    add_changes(&document, diff, &diff->names, top);
    add_changes(&document, diff, &diff->stacks, (top + 1) / 2);
    add_one_sided(&document, diff, DIFF_AFTER, (top + 1) / 2);
    add_one_sided(&document, diff, DIFF_BEFORE, (top + 1) / 2);
    if (style == DOCUMENT_HTML)
        html_close_page(out);
}
