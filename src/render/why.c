/* Renders the answer to why. */
#include "render/why.h"

#include <inttypes.h>

#include "analysis/interval.h"
#include "render/document.h"
#include "render/json_parts.h"

#define STACK_NAMES 3
#define SHOWN_CHILDREN 5
#define USUAL_CAUSES 8
#define ALWAYS_SHOWN_CAUSES 3

static struct phrase place_name(const struct store *store, struct why_place place) {
    return phrase_place(store, place.utid, place.track, false);
}

/* " in a > b", leaving out the slice that is being explained. */
static struct phrase in_slice(const struct store *store, const struct why *why, uint32_t slice) {
    if (slice == NO_ROW || slice == why->origin.slice)
        return (struct phrase){""};
    return phrase_format(" in %s", phrase_stack(store, slice, why->origin.slice, STACK_NAMES).text);
}

static void describe_own_step(const struct store *store, const struct why *why, const struct why_cause *cause,
                              struct buffer *out) {
    const struct why_step *step = &why->steps.items[cause->longest];
    const struct phrase where = in_slice(store, why, step->place.slice);
    if (step->state == WHY_RUNNABLE)
        buffer_printf(out, " waiting for a CPU%s%s", where.text, phrase_rival(store, cause->rival).text);
    else if (step->state == WHY_BLOCKED)
        buffer_printf(out, " blocked%s", where.text);
    else if (step->place.slice == NO_ROW)
        buffer_add_string(out, " outside any slice");
    else if (step->place.slice == why->origin.slice)
        buffer_printf(out, " in %s itself", phrase_stack(store, step->place.slice, NO_ROW, 1).text);
    else
        buffer_add_string(out, where.text);
}

static void describe_chain(const struct store *store, const struct why *why, const struct why_wait *last,
                           struct buffer *out) {
    const struct why_wait *first = last;
    while (first->outer != NO_ROW)
        first = &why->waits.items[first->outer];
    static const char *const formats[] = {[WHY_LINK_WAKE] = " blocked%s, woken by %s",
                                          [WHY_LINK_FLOW] = " waiting%s for a flow from %s",
                                          [WHY_LINK_QUEUE] = " queued%s for %s"};
    buffer_printf(out, formats[first->link], in_slice(store, why, first->waiter.slice).text,
                  place_name(store, first->waker).text);
    if (last->hops > 2)
        buffer_printf(out, ", which waited, through %s,",
                      phrase_counted(last->hops - 2, "other thread").text);
    else if (last->hops == 2)
        buffer_add_string(out, ", which waited");
    if (last->hops > 1)
        buffer_printf(out, " for %s", place_name(store, last->waker).text);
}

static void describe_other_step(const struct store *store, const struct why *why,
                                const struct why_cause *cause, struct buffer *out) {
    const struct why_step *step = &why->steps.items[cause->longest];
    const uint32_t slice = step->place.slice;
    const struct phrase where = slice == NO_ROW
                                    ? (struct phrase){""}
                                    : phrase_format(" in %s", phrase_stack(store, slice, NO_ROW, 1).text);
    describe_chain(store, why, &why->waits.items[step->wait], out);
    if (step->state == WHY_RUNNABLE)
        buffer_printf(out, ", which was waiting for a CPU%s%s", where.text,
                      phrase_rival(store, cause->rival).text);
    else if (step->state == WHY_BLOCKED)
        buffer_printf(out, ", which was%s%s asleep", where.text, slice == NO_ROW ? "" : ",");
    else
        buffer_printf(out, ", which was%s", slice == NO_ROW ? " outside any slice" : where.text);
}

void why_describe_cause(const struct store *store, const struct why *why, size_t index, struct buffer *out) {
    const struct why_cause *cause = &why->causes.items[index];
    buffer_add_duration(out, cause->dur);
    if (why->steps.items[cause->longest].wait == NO_ROW)
        describe_own_step(store, why, cause, out);
    else
        describe_other_step(store, why, cause, out);
}

static void add_causes(struct document *document, const struct store *store, const struct why *why,
                       size_t top) {
    document_heading(document, "What held it up");
    document_table(document, "rrl", "Share|Slice|Along the critical path");
    int64_t rest = why->dur;
    size_t shown = 0;
    for (; shown < MIN(top ? top : USUAL_CAUSES, why->causes.count); shown++) {
        const struct why_cause *cause = &why->causes.items[shown];
        if (shown >= ALWAYS_SHOWN_CAUSES && cause->dur < why->dur / 200 && !top)
            break;
        const uint32_t slice = why->steps.items[cause->longest].place.slice;
        struct buffer sentence = {0};
        why_describe_cause(store, why, shown, &sentence);
        const bool ends_with_slice = why->steps.items[cause->longest].state == WHY_WORKING && slice != NO_ROW;
        if (ends_with_slice && cause->slices > 1)
            buffer_printf(&sentence, " (%s)", phrase_counted(cause->slices, "slice").text);
        else if (ends_with_slice && slice != why->subject.slice)
            buffer_add_string(&sentence, phrase_arguments(store, slice, 1).text);
        document_cell(document, phrase_share((double)cause->dur, (double)why->dur));
        document_cell(document, slice == NO_ROW ? phrase_format("-") : phrase_format("%" PRIu32, slice));
        document_cell(document, phrase_format("%s", buffer_string(&sentence)));
        document->out->failed |= sentence.failed;
        buffer_free(&sentence);
        rest -= cause->dur;
    }
    if (shown < why->causes.count) {
        document_cell(document, phrase_share((double)rest, (double)why->dur));
        document_cell(document, phrase_format("-"));
        document_cell(
            document,
            phrase_format("%s in %s", phrase_duration(rest).text,
                          phrase_counted((int64_t)(why->causes.count - shown), "smaller cause").text));
    }
    document_table_end(document);
}

static void add_threads(struct document *document, const struct store *store, const struct why *why) {
    struct phrase list = {""};
    for (size_t i = 0; i < why->threads.count && strlen(list.text) < 72; i++)
        list = phrase_format("%s%s%s %s", list.text, i ? ", " : "",
                             place_name(store, why->threads.items[i].place).text,
                             phrase_share((double)why->threads.items[i].dur, (double)why->dur).text);
    if (why->threads.count > 2)
        document_item(document, "By thread: %s", list.text);
}

static void add_parts(struct document *document, const struct why *why) {
    static const char *const titles[WHY_PARTS] = {"its own work", "its children's work", "waiting for a CPU",
                                                  "blocked"};
    document_heading(document, "Where its time went");
    document_table(document, "rrl", "Share|Time|Part");
    for (int part = 0; part < WHY_PARTS; part++) {
        if (part >= WHY_PART_RUNNABLE && !why->parts[part] && why->unscheduled_dur == why->dur)
            continue;
        document_cell(document, phrase_share((double)why->parts[part], (double)why->dur));
        document_cell(document, phrase_duration(why->parts[part]));
        document_cell(document, phrase_format("%s", titles[part]));
    }
    document_table_end(document);
}

static void add_children(struct document *document, const struct store *store, const struct why *why) {
    document_heading(document, "Its children, with all that they did and waited for");
    document_table(document, "rrrrl", "Share|Time|Calls|Longest|Name");
    for (size_t i = 0; i < MIN(why->children.count, SHOWN_CHILDREN); i++) {
        const struct why_child *child = &why->children.items[i];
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

static bool has_unexplained_sleep(const struct why *why) {
    for (size_t i = 0; i < why->causes.count; i++) {
        if (why->steps.items[why->causes.items[i].longest].state == WHY_BLOCKED)
            return true;
    }
    return false;
}

/* What the trace cannot tell, and what to record for it; or NULL. */
static const char *advice(const struct why *why) {
    if (!why->dur)
        return NULL;
    if (why->origin.utid == NO_ROW)
        return why->waits.count
                   ? NULL
                   : "This slice is on no thread, so only its children and flows can explain it.";
    if (why->unscheduled_dur == why->dur)
        return "Without scheduler data, a wait that no flow shows counts as work. `weft record --sched` "
               "tells them "
               "apart, and --system (as root) also tells who woke the thread.";
    if (!why->has_wakers && has_unexplained_sleep(why))
        return "The trace does not tell who woke the thread. Record with --system (as root) for that, or "
               "mark "
               "handoffs with flows.";
    return why->unscheduled_dur ? "The thread's state is unknown for part of this time, which counts as work."
                                : NULL;
}

void why_render_text(const struct store *store, const struct why *why, size_t top, struct buffer *out) {
    struct document document = {.style = DOCUMENT_TEXT, .out = out};
    const struct why_place subject = why->subject;
    const bool unfinished = store_get(store, TABLE_SLICE, SLICE_DUR, subject.slice) < 0;
    document_line(&document, "%s%s %s %s", phrase_stack(store, subject.slice, NO_ROW, 1).text,
                  phrase_arguments(store, subject.slice, 3).text,
                  unfinished ? "was still open at the trace's end, after" : "took",
                  phrase_duration(why->dur).text);
    document_line(&document, "Slice %" PRIu32 " on %s, from %s into the trace.", subject.slice,
                  phrase_place(store, subject.utid, subject.track, true).text,
                  phrase_moment(store, why->ts).text);
    if (why->origin.slice != subject.slice)
        document_line(&document,
                      "It begins and ends with %s (slice %" PRIu32 ") on %s, which is taken to be its work.",
                      phrase_stack(store, why->origin.slice, NO_ROW, 1).text, why->origin.slice,
                      place_name(store, why->origin).text);
    if (why->trigger != NO_ROW) {
        const int64_t gap = time_between(slice_interval(store, why->trigger).end_ts, why->ts);
        document_line(&document, "A flow led to it from %s (slice %" PRIu32 "), which %s.",
                      phrase_stack(store, why->trigger, NO_ROW, 1).text, why->trigger,
                      gap ? phrase_format("ended %s before it began", phrase_duration(gap).text).text
                          : "was still open");
    }
    if (!why->dur)
        return;
    add_causes(&document, store, why, top);
    add_threads(&document, store, why);
    if (why->suspect != NO_ROW)
        document_item(&document,
                      "A guess from timing: the longest sleep ended just after %s (slice %" PRIu32
                      ") did on %s.",
                      phrase_stack(store, why->suspect, NO_ROW, 1).text, why->suspect,
                      phrase_thread(store, store_get_row(store, TABLE_SLICE, SLICE_UTID, why->suspect)).text);
    add_parts(&document, why);
    if (why->children.count)
        add_children(&document, store, why);
    if (advice(why) || follows_flows(why))
        buffer_add_char(out, '\n');
    if (follows_flows(why))
        document_line(&document,
                      "Waits for flows are inferred: the thread went on as soon as the sender let go.");
    if (advice(why))
        document_line(&document, "%s", advice(why));
    const int64_t start_ns = time_between(store_start_ts(store), why->ts);
    if (why->origin.utid == NO_ROW && !why->waits.count)
        document_line(&document,
                      "To see what ran meanwhile, give `weft report` --start %" PRId64 "ns --end %" PRId64
                      "ns.",
                      start_ns, time_add(start_ns, why->dur));
}

static void put_place(struct buffer *out, const char *name, struct why_place place) {
    json_put_open(out, name, '{');
    json_put_int(out, "utid", cell_of_row(place.utid));
    json_put_int(out, "track_id", cell_of_row(place.track));
    json_put_int(out, "slice_id", cell_of_row(place.slice));
    json_put_close(out, '}');
}

static void put_causes(struct buffer *out, const struct store *store, const struct why *why) {
    struct buffer sentence = {0};
    json_put_open(out, "causes", '[');
    for (size_t i = 0; i < why->causes.count; i++) {
        const struct why_cause *cause = &why->causes.items[i];
        const struct why_step *step = &why->steps.items[cause->longest];
        sentence.length = 0;
        why_describe_cause(store, why, i, &sentence);
        json_put_open(out, NULL, '{');
        json_put_int(out, "dur", cause->dur);
        json_put_text(out, "description", buffer_text(&sentence));
        json_put_text(out, "part", text_of(why_part_name(step->part)));
        json_put_text(out, "state", text_of(why_state_name(step->state)));
        json_put_thread(out, "thread", store, step->place.utid);
        json_put_slice(out, "slice", store, step->place.slice);
        json_put_int(out, "slices", cause->slices);
        json_put_int(out, "wait", cell_of_row(step->wait));
        json_put_thread(out, "rival", store, cause->rival);
        json_put_close(out, '}');
    }
    json_put_close(out, ']');
    out->failed |= sentence.failed;
    buffer_free(&sentence);
}

static void put_path(struct buffer *out, const struct why *why) {
    json_put_open(out, "path", '[');
    for (size_t i = 0; i < why->steps.count; i++) {
        const struct why_step *step = &why->steps.items[i];
        json_put_open(out, NULL, '{');
        json_put_int(out, "ts", step->ts);
        json_put_int(out, "dur", step->dur);
        json_put_text(out, "part", text_of(why_part_name(step->part)));
        json_put_text(out, "state", text_of(why_state_name(step->state)));
        put_place(out, "place", step->place);
        json_put_int(out, "wait", cell_of_row(step->wait));
        json_put_close(out, '}');
    }
    json_put_close(out, ']');
    json_put_open(out, "waits", '[');
    for (size_t i = 0; i < why->waits.count; i++) {
        const struct why_wait *wait = &why->waits.items[i];
        json_put_open(out, NULL, '{');
        json_put_int(out, "ts", wait->ts);
        json_put_int(out, "dur", wait->dur);
        json_put_text(out, "link", text_of(why_link_name(wait->link)));
        put_place(out, "waiter", wait->waiter);
        put_place(out, "waker", wait->waker);
        json_put_int(out, "outer", cell_of_row(wait->outer));
        json_put_close(out, '}');
    }
    json_put_close(out, ']');
}

void why_render_json(const struct store *store, const struct why *why, struct buffer *out) {
    json_put_open(out, NULL, '{');
    json_put_int(out, "version", 1);
    json_put_slice(out, "slice", store, why->subject.slice);
    json_put_thread(out, "thread", store, why->subject.utid);
    json_put_slice(out, "carrier", store,
                   why->origin.slice == why->subject.slice ? NO_ROW : why->origin.slice);
    json_put_open(out, "parts", '{');
    for (int part = 0; part < WHY_PARTS; part++)
        json_put_int(out, why_part_name((enum why_part)part), why->parts[part]);
    json_put_close(out, '}');
    json_put_int(out, "unscheduled_dur", why->unscheduled_dur);
    json_put_text(out, "advice", text_of(advice(why)));
    json_put_slice(out, "trigger", store, why->trigger);
    json_put_slice(out, "suspect", store, why->suspect);
    put_causes(out, store, why);
    json_put_open(out, "children", '[');
    for (size_t i = 0; i < why->children.count; i++) {
        const struct why_child *child = &why->children.items[i];
        json_put_open(out, NULL, '{');
        json_put_label(out, store, store_get_row(store, TABLE_SLICE, SLICE_LABEL, child->longest));
        json_put_int(out, "count", child->count);
        json_put_int(out, "dur", child->dur);
        json_put_int(out, "longest_slice_id", child->longest);
        json_put_close(out, '}');
    }
    json_put_close(out, ']');
    put_path(out, why);
    json_put_close(out, '}');
    buffer_add_char(out, '\n');
}
