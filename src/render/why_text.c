/* The answer to why, on a document. */
#include "render/why.h"

#include <inttypes.h>

#include "analysis/gpu/gpu.h"

#define SHOWN_FUNCTIONS 6
#define SHOWN_CHILDREN 5
#define USUAL_CAUSES 8
#define ALWAYS_SHOWN_CAUSES 3

static void add_row(struct document *document, const struct why *why, int64_t dur, uint32_t slice,
                    struct phrase words) {
    document_link(document, "slice", slice);
    document_cell(document, phrase_share((double)dur, (double)why->dur));
    document_cell(document, slice == NO_ROW ? phrase_format("-") : phrase_format("%" PRIu32, slice));
    document_cell(document, phrase_format("%s %s", phrase_duration(dur).text, words.text));
}

static void add_cause(struct document *document, const struct store *store, const struct why *why,
                      const struct why_cause *cause) {
    const uint32_t slice = cause->step.place.slice;
    struct phrase details = why_detail_cause(store, cause, 1);
    const bool ends_with_slice = cause->step.state == WHY_WORKING && slice != NO_ROW && !details.text[0];
    if (ends_with_slice && cause->slices > 1)
        details = phrase_format(" (%s)", phrase_counted(cause->slices, "slice").text);
    else if (ends_with_slice && slice != why->subject.slice)
        details = phrase_arguments(store, slice, 1);
    document_link(document, "sample", cause->step.sample);
    add_row(document, why, cause->dur, slice,
            phrase_format("%s%s", why_name_cause(store, cause).text, details.text));
}

/* A thread that is starved waits in whatever slice it happens to be in. Those causes are then shown as one.
 * Gives how many they are, or 0 if one of them has most of that time. */
static int64_t count_scattered_waits(const struct why *why) {
    int64_t count = 0;
    for (size_t i = 0; i < why->causes.list.count; i++) {
        const struct why_cause *cause = &why->causes.list.items[i];
        if (cause->step.part == WHY_PART_RUNNABLE &&
            cause->dur >= why->parts[WHY_PART_RUNNABLE] - why->parts[WHY_PART_RUNNABLE] / 5)
            return 0;
        count += cause->step.part == WHY_PART_RUNNABLE;
    }
    return count;
}

static void add_causes(struct document *document, const struct store *store, const struct why *why,
                       size_t top) {
    document_heading(document, "What held it up");
    document_table(document, "rrl", "Share|Slice|Along the critical path");
    const int64_t scattered = count_scattered_waits(why);
    int64_t runnable_dur = scattered ? why->parts[WHY_PART_RUNNABLE] : 0; /* Until it has been shown. */
    int64_t rest_dur = why->dur;
    int64_t rest = (int64_t)why->causes.list.count;
    for (size_t next = 0, shown = 0; rest && shown < (top ? top : USUAL_CAUSES); shown++) {
        while (scattered && next < why->causes.list.count &&
               why->causes.list.items[next].step.part == WHY_PART_RUNNABLE)
            next++;
        const int64_t next_dur = next < why->causes.list.count ? why->causes.list.items[next].dur : 0;
        if (shown >= ALWAYS_SHOWN_CAUSES && MAX(next_dur, runnable_dur) < why->dur / 200 && !top)
            break;
        rest_dur -= MAX(next_dur, runnable_dur);
        if (runnable_dur > next_dur) {
            add_row(document, why, runnable_dur, NO_ROW,
                    phrase_format("waiting for a CPU in %s%s", phrase_counted(scattered, "place").text,
                                  phrase_rivals(store, &why->causes.rivals, runnable_dur, 1).text));
            rest -= scattered;
            runnable_dur = 0;
        } else {
            add_cause(document, store, why, &why->causes.list.items[next++]);
            rest--;
        }
    }
    if (rest)
        add_row(document, why, rest_dur, NO_ROW,
                phrase_format("in %s", phrase_counted(rest, "smaller cause").text));
    document_table_end(document);
}

static void add_threads(struct document *document, const struct store *store, const struct why *why) {
    struct phrase list = {""};
    for (size_t i = 0; i < why->threads.count && strlen(list.text) < 72; i++)
        list = phrase_format("%s%s%s %s", list.text, i ? ", " : "",
                             why_place_name(store, why->threads.items[i].place).text,
                             phrase_share((double)why->threads.items[i].dur, (double)why->dur).text);
    if (why->threads.count > (why->is_request ? 1 : 2))
        document_item(document, "By %s: %s", why->is_request ? "service" : "thread", list.text);
}

static void add_part(struct document *document, const struct why *why, int64_t dur, const char *title) {
    document_cell(document, phrase_share((double)dur, (double)why->dur));
    document_cell(document, phrase_duration(dur));
    document_cell(document, phrase_format("%s", title));
}

/* Time is called work only where the scheduler shows the thread on a CPU. */
static void add_parts(struct document *document, const struct store *store, const struct why *why) {
    /* For a slice, a stretch of a thread with slices, and one of a thread without: what is known, and what is
     * not. */
    static const char *const titles[][2][WHY_PARTS] = {
        {{"its own work", "its children's work", "waiting for a CPU", "blocked"},
         {"in the slice itself, running or waiting", "in its children, running or waiting"}},
        {{"running outside slices", "running in slices", "waiting for a CPU", "blocked"},
         {"outside slices, running or waiting", "in slices, running or waiting"}},
        {{"running", "", "waiting for a CPU", "blocked"}, {"running or waiting"}}};
    const size_t wording = why->origin.slice != NO_ROW ? 0 : why->origin.track != NO_ROW ? 1 : 2;
    const bool is_stretch = why->origin.slice == NO_ROW;
    int64_t assumed[WHY_PARTS] = {0};
    int64_t gpu_dur = 0;
    for (size_t i = 0; i < why->causes.list.count; i++) {
        const struct why_cause *cause = &why->causes.list.items[i];
        if (cause->step.assumed && cause->step.part <= WHY_PART_CHILDREN)
            assumed[cause->step.part] += cause->dur;
        if (cause->step.wait != NO_ROW && cause->first_wait.link == WHY_LINK_GPU)
            gpu_dur += cause->dur;
    }
    document_heading(document, "Where its time went");
    document_table(document, "rrl", "Share|Time|Part");
    for (int part = 0; part < WHY_PARTS; part++) {
        const int64_t dur = why->parts[part] - (part == WHY_PART_BLOCKED ? gpu_dur : assumed[part]);
        if (dur || (!why->unscheduled_dur && !is_stretch && why->launch.call == NO_ROW))
            add_part(document, why, dur, titles[wording][0][part]);
        if (assumed[part])
            add_part(document, why, assumed[part], titles[wording][1][part]);
    }
    if (gpu_dur)
        add_part(document, why, gpu_dur, "waiting for the GPU");
    document_table_end(document);
    const int64_t clock_dur = store_get(store, TABLE_SLICE, SLICE_THREAD_DUR, why->origin.slice);
    if (why->unscheduled_dur && clock_dur >= 0)
        document_item(document, "By its thread's clock it was on a CPU for %s.",
                      phrase_duration(clock_dur).text);
}

static void add_functions(struct document *document, const struct store *store, const struct why *why,
                          size_t top) {
    size_t shown = 0;
    for (size_t i = 0; i < why->causes.functions.count && shown < (top ? top : SHOWN_FUNCTIONS); i++) {
        const struct why_function *function = &why->causes.functions.items[i];
        const struct why_step *step = &why->causes.list.items[function->cause].step;
        if (shown && !top && function->dur < why->dur / 200)
            break;
        if (!shown++) {
            document_heading(document, "On the CPU, by function");
            document_table(document, "rrrll", "Share|Time|Samples|Where|Function");
        }
        document_cell(document, phrase_share((double)function->dur, (double)why->dur));
        document_cell(document, phrase_duration(function->dur));
        document_cell(document, phrase_count(function->samples));
        document_cell(document, step->wait != NO_ROW || step->place.slice == NO_ROW
                                    ? why_place_name(store, step->place)
                                    : phrase_stack(store, step->place.slice, NO_ROW, 1));
        document_cell(document, phrase_function_in_context(store, function->callsite));
    }
    if (shown)
        document_table_end(document);
}

static void add_children(struct document *document, const struct store *store, const struct why *why) {
    document_heading(document, "Its children, with all that they did and waited for");
    document_table(document, "rrrrl", "Share|Time|Calls|Longest|Name");
    for (size_t i = 0; i < MIN(why->children.count, SHOWN_CHILDREN); i++) {
        const struct why_child *child = &why->children.items[i];
        document_link(document, "slice", child->longest);
        document_cell(document, phrase_share((double)child->dur, (double)why->dur));
        document_cell(document, phrase_duration(child->dur));
        document_cell(document, phrase_count(child->count));
        document_cell(document, phrase_format("%" PRIu32, child->longest));
        document_cell(document, phrase_stack(store, child->longest, NO_ROW, 1));
    }
    document_table_end(document);
}

static bool follows_flows(const struct why *why) {
    for (size_t i = 0; i < why->waits.count; i++) {
        if (why->waits.items[i].link == WHY_LINK_FLOW)
            return true;
    }
    return false;
}

static void add_stretch(struct document *document, const struct store *store, const struct why *why) {
    document_link(document, "thread", why->subject.utid);
    document_line(document, "%s, for %s from %s into the trace",
                  phrase_thread_fully(store, why->subject.utid).text, phrase_duration(why->dur).text,
                  phrase_moment(store, why->ts).text);
}

static void add_launch(struct document *document, const struct store *store,
                       const struct why_launch *launch) {
    document_link(document, "slice", launch->call);
    document_line(document, "%s launched it in %s (slice %" PRIu32 "), which returned %s.",
                  phrase_thread(store, store_get_row(store, TABLE_SLICE, SLICE_UTID, launch->call)).text,
                  phrase_stack(store, launch->call, NO_ROW, 3).text, launch->call,
                  launch->queued_dur
                      ? phrase_format("%s before it began", phrase_duration(launch->queued_dur).text).text
                      : "after it began");
    document_link(document, "slice", launch->behind);
    if (launch->behind != NO_ROW)
        document_line(document,
                      "For %s of that its stream ran earlier work, most of all %s (slice %" PRIu32 ").",
                      phrase_duration(launch->behind_dur).text,
                      phrase_stack(store, launch->behind, NO_ROW, 1).text, launch->behind);
    if (launch->idle_dur <= launch->queued_dur)
        return;
    const bool in_slice = launch->idle_cause < GPU_IDLE_UNKNOWN;
    document_link(document, "slice", in_slice ? launch->idle_cause : NO_ROW);
    document_line(document, "The launch came late: the GPU had been idle for %s%s.",
                  phrase_duration(launch->idle_dur).text,
                  in_slice ? phrase_format(", and the thread spent %s of that in %s (slice %" PRIu32 ")",
                                           phrase_duration(launch->idle_cause_dur).text,
                                           phrase_stack(store, launch->idle_cause, NO_ROW, 1).text,
                                           launch->idle_cause)
                                 .text
                           : "");
}

static void add_slice(struct document *document, const struct store *store, const struct why *why) {
    const struct why_place subject = why->subject;
    const bool unfinished = store_get(store, TABLE_SLICE, SLICE_DUR, subject.slice) < 0;
    document_line(document, "%s%s %s %s", phrase_stack(store, subject.slice, NO_ROW, 1).text,
                  phrase_arguments(store, subject.slice, 3).text,
                  unfinished ? "was still open at the trace's end, after" : "took",
                  phrase_duration(why->dur).text);
    document_line(document, "Slice %" PRIu32 " on %s, from %s into the trace.", subject.slice,
                  phrase_place(store, subject.utid, subject.track, true).text,
                  phrase_moment(store, why->ts).text);
    if (why->origin.slice == NO_ROW)
        document_line(document,
                      "It marks an app's start, which is taken to be the work of its main thread, %s.",
                      phrase_thread_fully(store, why->origin.utid).text);
    else if (why->origin.slice != subject.slice)
        document_line(document,
                      "It begins and ends with %s (slice %" PRIu32 ") on %s, which is taken to be its work.",
                      phrase_stack(store, why->origin.slice, NO_ROW, 1).text, why->origin.slice,
                      why_place_name(store, why->origin).text);
    if (why->launch.call != NO_ROW) {
        add_launch(document, store, &why->launch);
    } else if (why->trigger != NO_ROW) {
        const int64_t gap = time_between(slice_interval(store, why->trigger).end_ts, why->ts);
        document_line(document, "A flow led to it from %s (slice %" PRIu32 "), which %s.",
                      phrase_stack(store, why->trigger, NO_ROW, 1).text, why->trigger,
                      gap ? phrase_format("ended %s before it began", phrase_duration(gap).text).text
                          : "was still open");
    }
}

void why_add_answer(struct document *document, const struct store *store, const struct why *why, size_t top) {
    if (why->subject.slice == NO_ROW)
        add_stretch(document, store, why);
    else
        add_slice(document, store, why);
    if (!why->dur)
        return;
    add_causes(document, store, why, top);
    add_threads(document, store, why);
    document_link(document, "slice", why->suspect);
    if (why->suspect != NO_ROW)
        document_item(document,
                      "A guess from timing: the longest sleep ended just after %s (slice %" PRIu32
                      ") did on %s.",
                      phrase_stack(store, why->suspect, NO_ROW, 1).text, why->suspect,
                      phrase_thread(store, store_get_row(store, TABLE_SLICE, SLICE_UTID, why->suspect)).text);
    add_parts(document, store, why);
    add_functions(document, store, why, top);
    if (why->children.count)
        add_children(document, store, why);
    if (document->style == DOCUMENT_TEXT && (why_advice(why) || follows_flows(why)))
        buffer_add_char(document->out, '\n');
    if (follows_flows(why))
        document_line(document,
                      "Waits for flows are inferred: the thread went on as soon as the sender let go.");
    if (why_advice(why))
        document_line(document, "%s", why_advice(why));
    const int64_t start_ns = time_between(store_start_ts(store), why->ts);
    if (why->origin.utid == NO_ROW && !why->waits.count)
        document_line(document,
                      "To see what ran meanwhile, give `weft report` --start %" PRId64 "ns --end %" PRId64
                      "ns.",
                      start_ns, time_add(start_ns, why->dur));
}
