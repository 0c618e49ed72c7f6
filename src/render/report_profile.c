/* The report's sections on samples: what ran, by function, path and line; and apart from that, what was
 * blocked. */
#include <inttypes.h>

#include "analysis/callsites.h"
#include "render/report_sheet.h"
#include "store/strings.h"

#define LIST_BYTES 80
#define PATH_BYTES 100
/* After a list's first row, those with less than this fraction of the whole are only noise. */
#define UNSEEN_DIVISOR 5
#define LEAST_DIVISOR 200
#define HOT_DIVISOR 40
#define LONGEST_CYCLE 64
/* With fewer samples than this, shares say next to nothing. */
#define FEW_SAMPLES 25

static bool is_cpu(const struct report_profile *profile) {
    return text_equal(profile->kind, SAMPLE_KIND_CPU) && text_equal(profile->unit, TEXT("nanoseconds"));
}

static struct phrase share_of(const struct report_profile *profile, int64_t weight) {
    return phrase_share((double)weight, (double)profile->weight);
}

/* A longer list was asked for if `top` is beyond what fits a screen. */
static bool is_noise(const struct sheet *sheet, size_t index, int64_t weight, int64_t whole) {
    return !weight || (index && sheet->top <= REPORT_USUAL_TOP && weight < whole / LEAST_DIVISOR);
}

void sheet_add_profile_overview(const struct sheet *sheet) {
    const struct report *report = sheet->report;
    const struct report_profile *profile = &report->profile;
    if (!profile->samples && !report->waits.dur)
        return;
    if (profile->samples && !is_cpu(profile)) {
        document_line(sheet->document, "%s %s of the kind %s, which weigh %s.",
                      report->filtered ? "The filter keeps" : "The profile has",
                      phrase_counted(profile->samples, "sample").text, phrase_name(profile->kind).text,
                      phrase_weight(profile->weight, profile->unit).text);
        return;
    }
    struct phrase words = {""};
    if (profile->samples)
        words = phrase_format(", %s on a CPU (%s)", phrase_duration(profile->weight).text,
                              phrase_counted(profile->samples, "sample").text);
    if (report->waits.dur)
        words = phrase_format("%s, %s blocked", words.text, phrase_duration(report->waits.dur).text);
    if (report->runnable_dur)
        words =
            phrase_format("%s, %s waiting for a CPU", words.text, phrase_duration(report->runnable_dur).text);
    const char *who = report->filtered           ? "the threads that the filter keeps"
                      : report->of_command.count ? "the command's threads"
                                                 : "all threads together";
    if (interval_length(report->time))
        document_line(sheet->document, "In %s, %s spent%s.",
                      phrase_duration(interval_length(report->time)).text, who, words.text + 1);
    else
        document_line(sheet->document, "The profile has%s.", words.text + 1);
}

/* ", called from parse", for a function that is not telling itself. */
static struct phrase called_from(const struct sheet *sheet, const struct call_tree_sum *sum) {
    const struct ranking_row *telling = report_profile_telling_frame(&sheet->report->profile, sum->function);
    if (!telling || telling->key == telling->subkey || telling->weight < sum->self / 2)
        return (struct phrase){""};
    return phrase_format(", %s from %s", telling->weight >= sum->self - sum->self / 10 ? "called" : "mostly",
                         phrase_function(sheet->store, telling->example).text);
}

static void add_owners(const struct sheet *sheet) {
    const struct report_profile *profile = &sheet->report->profile;
    const bool by_process = profile->processes.rows.count > 1;
    const struct ranking *owners = by_process ? &profile->processes : &profile->threads;
    struct phrase list = {""};
    for (size_t i = 0; i < owners->rows.count && strlen(list.text) < LIST_BYTES &&
                       !is_noise(sheet, i, owners->rows.items[i].weight, profile->weight);
         i++) {
        const struct ranking_row *row = &owners->rows.items[i];
        const uint32_t upid = store_get_row(sheet->store, TABLE_THREAD, THREAD_UPID, row->example);
        const struct phrase name =
            by_process ? phrase_process(store_text(sheet->store, TABLE_PROCESS, PROCESS_NAME, upid))
                       : phrase_thread(sheet->store, row->example);
        list = phrase_format(
            "%s%s%s %s%s", list.text, i ? ", " : "", name.text, share_of(profile, row->weight).text,
            row->count > 1
                ? phrase_format(" (%s)", phrase_counted(row->count, by_process ? "process" : "thread").text)
                      .text
                : "");
    }
    if (owners->rows.count &&
        (owners->rows.items[0].count > 1 ||
         owners->rows.items[0].weight < profile->weight - profile->weight / LEAST_DIVISOR))
        document_item(sheet->document, "By %s: %s", by_process ? "process" : "thread", list.text);
}

static struct phrase binary_of(const struct call_tree_function *function) {
    return function->module.length ? phrase_process(path_last_part(function->module)) : phrase_format("-");
}

/* Where no function stands out, the binaries still may. */
static void add_binaries(const struct sheet *sheet) {
    const struct report_profile *profile = &sheet->report->profile;
    if (profile->binaries.rows.count < 2 || profile->functions.rows.items[0].self > profile->weight / 5)
        return;
    struct phrase list = {""};
    for (size_t i = 0; i < profile->binaries.rows.count && strlen(list.text) < LIST_BYTES; i++) {
        const struct ranking_row *row = &profile->binaries.rows.items[i];
        if (!is_noise(sheet, i, row->weight, profile->weight))
            list = phrase_format("%s%s%s %s", list.text, i ? ", " : "",
                                 binary_of(&profile->tree.functions.items[row->example]).text,
                                 share_of(profile, row->weight).text);
    }
    document_item(sheet->document, "By binary: %s", list.text);
}

static void add_functions(const struct sheet *sheet, size_t top) {
    const struct report_profile *profile = &sheet->report->profile;
    const struct call_tree_sum *sums = profile->functions.rows.items;
    size_t shown = 0;
    size_t count = 0;
    for (; count < profile->functions.rows.count && sums[count].self; count++)
        shown += count < top && !is_noise(sheet, count, sums[count].self, profile->weight);
    const bool has_binaries = store_rows(sheet->store, TABLE_MAPPING);
    document_heading(sheet->document, "%s, by function%s",
                     is_cpu(profile)
                         ? "On the CPU"
                         : phrase_format("Samples of the kind %s", phrase_name(profile->kind).text).text,
                     shown_of(shown, count).text);
    document_table(sheet->document, has_binaries ? "rrrll" : "rrrl",
                   phrase_format("Self|%s|Total|%sFunction",
                                 text_equal(profile->unit, TEXT("nanoseconds")) ? "Time" : "Weight",
                                 has_binaries ? "Binary|" : "")
                       .text);
    for (size_t i = 0; i < shown; i++) {
        const struct call_tree_function *function = &profile->tree.functions.items[sums[i].function];
        document_cell(sheet->document, share_of(profile, sums[i].self));
        document_cell(sheet->document, phrase_weight(sums[i].self, profile->unit));
        document_cell(sheet->document, share_of(profile, sums[i].total));
        if (has_binaries)
            document_cell(sheet->document, binary_of(function));
        document_cell(sheet->document, phrase_format("%s%s", phrase_name(function->name).text,
                                                     called_from(sheet, &sums[i]).text));
    }
    document_table_end(sheet->document);
    add_binaries(sheet);
    add_owners(sheet);
}

/* With its binary, if another of the first `count` has the same name. */
static struct phrase name_of_caller(const struct report_profile *profile, size_t index, size_t count) {
    const struct call_tree_function *functions = profile->outline.functions.items;
    const struct call_tree_function *function = &functions[profile->callers.items[index].function];
    for (size_t i = 0; i < count; i++)
        if (i != index && text_equal(functions[profile->callers.items[i].function].name, function->name))
            return phrase_format("%s, in %s", phrase_name(function->name).text, binary_of(function).text);
    return phrase_name(function->name);
}

static void add_callers(const struct sheet *sheet) {
    const struct report_profile *profile = &sheet->report->profile;
    const size_t most = MIN(profile->callers.count, MAX(half_of_top(sheet), 3));
    size_t shown = 0;
    for (; shown < most; shown++) {
        const struct call_tree_sum *sum = &profile->callers.items[shown];
        if (is_noise(sheet, shown + 1, sum->total, profile->weight))
            break;
        if (!shown) {
            document_heading(sheet->document, "With all that they call");
            document_table(sheet->document, "rrl",
                           text_equal(profile->unit, TEXT("nanoseconds")) ? "Total|Time|Function"
                                                                          : "Total|Weight|Function");
        }
        document_cell(sheet->document, share_of(profile, sum->total));
        document_cell(sheet->document, phrase_weight(sum->total, profile->unit));
        document_cell(sheet->document, name_of_caller(profile, shown, most));
    }
    if (shown)
        document_table_end(sheet->document);
}

static bool is_on_path(const struct call_tree *tree, uint32_t leaf, uint32_t node) {
    for (int steps = 0; leaf != node && steps < LONGEST_CYCLE;
         leaf = tree->nodes.items[leaf].parent, steps++) {
        if (tree->nodes.items[leaf].function == tree->nodes.items[node].function)
            return true;
    }
    return false;
}

/* As many of the innermost functions as fit. In a recursion, each function stands once. */
static struct phrase path_of(const struct call_tree *tree, uint32_t leaf) {
    struct phrase words = phrase_name(call_tree_function_of(tree, leaf)->name);
    for (uint32_t node = tree->nodes.items[leaf].parent; node != NO_ROW;
         node = tree->nodes.items[node].parent) {
        if (is_on_path(tree, leaf, node))
            continue;
        const struct phrase longer =
            phrase_format("%s > %s", phrase_name(call_tree_function_of(tree, node)->name).text, words.text);
        if (strlen(longer.text) > PATH_BYTES)
            return phrase_format("... > %s", words.text);
        words = longer;
    }
    return words;
}

/* In a flat profile no path or line stands out, and listing some would only mislead. */
static bool stands_out(const struct sheet *sheet, int64_t weight) {
    return weight && (sheet->top > REPORT_USUAL_TOP || weight >= sheet->report->profile.weight / HOT_DIVISOR);
}

static void add_paths(const struct sheet *sheet) {
    const struct report_profile *profile = &sheet->report->profile;
    for (size_t i = 0; i < MIN(profile->paths.count, MAX(third_of_top(sheet), 2)); i++) {
        const int64_t weight = profile->paths.items[i].weight;
        if (!stands_out(sheet, weight))
            break;
        if (!i)
            document_heading(sheet->document, "Hottest paths");
        document_item(sheet->document, "%4s  %s", share_of(profile, weight).text,
                      path_of(&profile->outline, profile->paths.items[i].node).text);
    }
}

static void add_lines(const struct sheet *sheet) {
    const struct report_profile *profile = &sheet->report->profile;
    for (size_t i = 0; i < MIN(profile->lines.rows.count, MAX(third_of_top(sheet), 2)); i++) {
        const struct ranking_row *line = &profile->lines.rows.items[i];
        if (!stands_out(sheet, line->weight))
            break;
        if (!i)
            document_heading(sheet->document, "Hottest source lines");
        document_item(sheet->document, "%4s  %s, in %s", share_of(profile, line->weight).text,
                      phrase_source_line(sheet->store, line->example).text,
                      phrase_name(store_text(sheet->store, TABLE_FRAME, FRAME_NAME, line->example)).text);
    }
}

static void add_other_kinds(const struct sheet *sheet) {
    const struct report_profile *profile = &sheet->report->profile;
    struct phrase list = {""};
    for (size_t i = 0; i < profile->other_kinds.count && strlen(list.text) < LIST_BYTES; i++)
        list = phrase_format("%s%s%s", list.text, i ? ", " : "",
                             phrase_name(store_text(sheet->store, TABLE_SAMPLE_SERIES, SAMPLE_SERIES_KIND,
                                                    profile->other_kinds.items[i]))
                                 .text);
    if (list.text[0])
        document_item(sheet->document, "Other kinds of samples, for --kind: %s", list.text);
}

/* Says how to get a script's own functions, if most of the time is under an interpreter that did not name
 * them. */
static void add_interpreter_hint(const struct sheet *sheet) {
    static const struct {
        const char *entry, *hint;
    } interpreters[] = {
        {"_PyEval_EvalFrameDefault", "For Python's own functions, run Python 3.12 or later with -X perf."},
        {"Builtins_JSEntry", "For JavaScript's own functions, run node with --perf-basic-prof "
                             "--interpreted-frames-native-stack."}};
    const struct report_profile *profile = &sheet->report->profile;
    const char *hint = NULL;
    for (size_t i = 0; i < profile->functions.rows.count; i++) {
        const struct call_tree_sum *sum = &profile->functions.rows.items[i];
        const struct text name = profile->tree.functions.items[sum->function].name;
        if (frame_name_is_of_script(name))
            return;
        for (size_t at = 0; at < COUNT_OF(interpreters) && sum->total > profile->weight / 2; at++)
            hint = text_equal(name, text_of(interpreters[at].entry)) ? interpreters[at].hint : hint;
    }
    if (hint)
        document_item(sheet->document, "%s", hint);
}

static void add_work(const struct sheet *sheet, size_t functions) {
    const struct report_profile *profile = &sheet->report->profile;
    if (!profile->weight)
        return;
    const bool is_thin = profile->samples < FEW_SAMPLES && is_cpu(profile) &&
                         interval_length(sheet->report->time) && sheet->top <= REPORT_USUAL_TOP;
    add_functions(sheet, is_thin ? MIN(functions, 3) : functions);
    add_other_kinds(sheet);
    add_interpreter_hint(sheet);
    if (is_thin) {
        const struct call_tree_sum *first = profile->functions.rows.items;
        const bool has_none =
            first && first->self == profile->weight &&
            text_equal(profile->tree.functions.items[first->function].name, TEXT("[not sampled]"));
        document_item(sheet->document, "%s",
                      has_none ? "No stack was taken on the CPU." : "So few samples give only a rough idea.");
        return;
    }
    add_callers(sheet);
    add_paths(sheet);
    add_lines(sheet);
}

/* Without perf events, the sleeps between two looks are added to one that was seen. */
static bool has_merged_waits(const struct store *store, const struct report_wait *wait) {
    const uint32_t row = store_find_metadata(store, TEXT("sampling_method"));
    return row != NO_ROW &&
           !text_equal(store_text(store, TABLE_METADATA, METADATA_STR_VALUE, row), TEXT("perf")) &&
           wait->estimated_count;
}

static void add_wait(const struct sheet *sheet, const struct report_wait *wait) {
    const struct wait_site site = wait_site_of(sheet->store, wait->sample);
    const struct phrase others =
        wait->objects > 1
            ? phrase_format(" (%s) and %s", phrase_share((double)wait->object_dur, (double)wait->dur).text,
                            phrase_counted(wait->objects - 1, "other").text)
            : (struct phrase){""};
    const uint32_t owner =
        wait->class == WAIT_HELD_UP ? wait_site_owner(sheet->store, wait->sample, &site) : NO_ROW;
    const struct phrase thread = phrase_thread(sheet->store, wait->utid);
    document_link(sheet->document, "sample", wait->sample);
    document_cell(sheet->document, phrase_duration(wait->dur));
    const bool is_merged = has_merged_waits(sheet->store, wait);
    document_cell(sheet->document,
                  phrase_format("%s%s", phrase_count(wait->count).text, is_merged ? "+" : ""));
    document_cell(sheet->document,
                  site.estimated && is_merged ? phrase_format("?") : phrase_duration(wait->longest_dur));
    document_cell(sheet->document,
                  wait->threads > 1 ? phrase_format("%s +%" PRId64, thread.text, wait->threads - 1) : thread);
    document_cell(
        sheet->document,
        phrase_format("%s%s%s", phrase_wait_site(sheet->store, &site, others.text).text,
                      owner == NO_ROW   ? ""
                      : wait->count > 1 ? "; in the longest, held by "
                                        : "; held by ",
                      owner == NO_ROW ? "" : phrase_other_thread(sheet->store, owner, wait->utid).text));
}

/* `listed` has the sums of a table's rows. */
static void add_estimate_note(const struct sheet *sheet, const struct report_wait *listed) {
    if (listed->estimated_dur > listed->dur / UNSEEN_DIVISOR && !has_merged_waits(sheet->store, listed))
        document_item(sheet->document,
                      "Weft saw %s of these %s. The others, %s of the time, count with like ones.",
                      phrase_count(listed->count - listed->estimated_count).text,
                      phrase_counted(listed->count, "wait").text,
                      phrase_share((double)listed->estimated_dur, (double)listed->dur).text);
}

/* The sites of the classes from `first` to `last`. Returns how many it listed. */
static size_t add_waits(const struct sheet *sheet, enum wait_class first, enum wait_class last, size_t top) {
    const struct report *report = sheet->report;
    const int64_t whole = interval_length(report->time);
    struct report_wait listed = {0};
    size_t shown = 0;
    for (size_t i = 0; i < report->waits.sites.count && shown < top; i++) {
        const struct report_wait *wait = &report->waits.sites.items[i];
        if (wait->is_unseen || wait->class < first || wait->class > last ||
            is_noise(sheet, 1, wait->dur, whole))
            continue;
        if (!shown++) {
            document_heading(sheet->document, first == WAIT_HELD_UP
                                                  ? "Blocked, by call"
                                                  : "Asleep, or waiting for work or for a child");
            document_table(sheet->document, "rrrll", "Time|Waits|Longest|Thread|In");
        }
        add_wait(sheet, wait);
        listed.dur = time_add(listed.dur, wait->dur);
        listed.count += wait->count;
        listed.estimated_dur = time_add(listed.estimated_dur, wait->estimated_dur);
        listed.estimated_count += wait->estimated_count;
    }
    if (shown)
        document_table_end(sheet->document);
    add_estimate_note(sheet, &listed);
    return shown;
}

/* Nothing is known of these but their time, so they get a line only if the tables would seem to lack it. */
static void add_unseen_waits(const struct sheet *sheet) {
    const struct report_waits *waits = &sheet->report->waits;
    int64_t dur = 0, count = 0;
    for (size_t i = waits->sites.count; i-- > 0 && waits->sites.items[i].is_unseen;) {
        dur = time_add(dur, waits->sites.items[i].dur);
        count += waits->sites.items[i].count;
    }
    if (dur > waits->dur / UNSEEN_DIVISOR && !is_noise(sheet, 1, dur, interval_length(sheet->report->time)))
        document_heading(sheet->document, "%s of the blocked time is in %s whose stack was not seen",
                         phrase_duration(dur).text, phrase_counted(count, "wait").text);
}

void sheet_add_profile(const struct sheet *sheet, size_t functions) {
    const struct report *report = sheet->report;
    const struct report_wait *worst = report->waits.sites.items;
    /* What matters most comes first: a wait that outweighs all the work, or any sleep of a program that
     * hardly ran. */
    const bool hardly_ran =
        !report->profile.weight ||
        (is_cpu(&report->profile) && report->profile.weight < interval_length(report->time) / 20);
    const bool held_up = report->waits.sites.count && worst->class == WAIT_HELD_UP && !worst->is_unseen &&
                         is_cpu(&report->profile) && worst->dur > report->profile.weight;
    const size_t rows = MAX(half_of_top(sheet), 3);
    if (!hardly_ran && !held_up)
        add_work(sheet, functions);
    const size_t shown = add_waits(sheet, WAIT_HELD_UP, WAIT_HELD_UP, rows);
    if (held_up && !hardly_ran)
        add_work(sheet, functions);
    add_waits(sheet, WAIT_ASLEEP, WAIT_IDLE, shown ? MAX(third_of_top(sheet), 2) : rows);
    add_unseen_waits(sheet);
    if (hardly_ran)
        add_work(sheet, functions);
}
