/* What the report's sections share. Each section is a function that adds nothing if the report has nothing
 * for it. */
#ifndef RENDER_REPORT_SHEET_H
#define RENDER_REPORT_SHEET_H

#include "render/report.h"

/* Each section gets a part of `top` rows. */
struct sheet {
    struct document *document;
    const struct store *store;
    const struct report *report;
    size_t top;
};

static inline size_t half_of_top(const struct sheet *sheet) {
    return (sheet->top + 1) / 2;
}

static inline size_t third_of_top(const struct sheet *sheet) {
    return (sheet->top + 2) / 3;
}

/* For a heading: " (5 of 12)", or nothing if all are shown. */
static inline struct phrase shown_of(size_t shown, size_t count) {
    return shown < count ? phrase_format(" (%zu of %s)", shown, phrase_count((int64_t)count).text)
                         : (struct phrase){""};
}

/* A label's name, or the pattern that it is counted under. */
static inline struct phrase sheet_label(const struct sheet *sheet, uint32_t label) {
    return phrase_name(name_patterns_text(report_patterns(sheet->report), sheet->store, label));
}

/* report_crash.c */
void sheet_add_crashes(const struct sheet *sheet);
/* report_build.c. `steps` is how many to list if the trace has nothing else. */
void sheet_add_build(const struct sheet *sheet, size_t steps);
/* report_calls.c */
void sheet_add_calls(const struct sheet *sheet);
void sheet_add_heap(const struct sheet *sheet);
/* report_requests.c */
void sheet_add_requests(const struct sheet *sheet);
/* report_gpus.c */
void sheet_add_gpu_overview(const struct sheet *sheet);
void sheet_add_gpus(const struct sheet *sheet);
/* report_stacks.c */
void sheet_add_stacks(const struct sheet *sheet);
/* report_user_delays.c */
void sheet_add_user_delays(const struct sheet *sheet);
/* report_profile.c. `functions` is how many of those to list. */
void sheet_add_profile_overview(const struct sheet *sheet);
void sheet_add_profile(const struct sheet *sheet, size_t functions);
/* report_names.c: the slices by name, category, thread and argument. */
void sheet_add_names(const struct sheet *sheet, size_t names);
void sheet_add_spans(const struct sheet *sheet);

#endif
