/* The report's opening for an app's start or slow frames. */
#include <inttypes.h>

#include "render/report_sheet.h"
#include "render/why.h"

#define SHOWN_CAUSES 3

static void add_user_delay(const struct sheet *sheet, const struct report_user_delay *delay) {
    const struct why *why = &delay->why;
    if (delay->package.length)
        document_heading(sheet->document, "App start: launching %s took %s (slice %" PRIu32 ")",
                         phrase_name(delay->package).text, phrase_duration(why->dur).text,
                         why->subject.slice);
    else
        document_heading(
            sheet->document, "Slow frames: %s of %s took over %s; the slowest %s (slice %" PRIu32 ")",
            phrase_count(delay->slow_frames).text, phrase_count(delay->frames).text,
            phrase_duration(REPORT_FRAME_BUDGET_NS).text, phrase_duration(why->dur).text, why->subject.slice);
    if (why->origin.utid == NO_ROW)
        return;
    document_link(sheet->document, "slice", why->subject.slice);
    if (why->unscheduled_dur < why->dur / 2)
        document_item(sheet->document, "%s was blocked for %s of it, and waited for a CPU for %s.",
                      phrase_thread_fully(sheet->store, why->origin.utid).text,
                      phrase_duration(why->parts[WHY_PART_BLOCKED]).text,
                      phrase_duration(why->parts[WHY_PART_RUNNABLE]).text);
    for (size_t i = 0; i < MIN(why->causes.list.count, MIN(SHOWN_CAUSES, sheet->top)); i++) {
        const struct why_cause *cause = &why->causes.list.items[i];
        document_link(sheet->document, "slice", cause->step.place.slice);
        document_item(sheet->document, "%s %s%s", phrase_duration(cause->dur).text,
                      why_name_cause(sheet->store, cause).text,
                      why_detail_cause(sheet->store, cause, 1).text);
    }
}

void sheet_add_user_delays(const struct sheet *sheet) {
    const struct report *report = sheet->report;
    for (size_t i = 0; i < report->user_delays.count; i++) {
        if (i < third_of_top(sheet) || !report->user_delays.items[i].package.length)
            add_user_delay(sheet, &report->user_delays.items[i]);
    }
}
