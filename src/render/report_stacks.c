/* The report's opening for a snapshot: any deadlock, and what each thread was in. */
#include <inttypes.h>

#include "analysis/callsites.h"
#include "render/report_sheet.h"

#define MIN_STACKS 6
#define STACK_BYTES 100

/* The innermost telling frames that fit, from the outermost of them; and the source line of the last. */
static struct phrase stack_of(const struct store *store, uint32_t leaf) {
    uint32_t callsite = callsite_telling(store, leaf);
    const struct phrase line = phrase_source_line(store, callsite_frame(store, callsite));
    struct phrase words = phrase_function(store, callsite);
    if (line.text[0])
        words = phrase_format("%s (%s)", words.text, line.text);
    const bool in_script = callsite_origin(store, callsite) == FRAME_OF_SCRIPT;
    while (callsite != NO_ROW && (callsite = store_callsite_parent(store, callsite)) != NO_ROW) {
        if (!callsite_is_telling(store, callsite, callsite_origin(store, callsite), in_script))
            continue;
        const struct phrase longer =
            phrase_format("%s > %s", phrase_function(store, callsite).text, words.text);
        if (strlen(longer.text) > STACK_BYTES)
            return phrase_format("... > %s", words.text);
        words = longer;
    }
    return words;
}

static void add_stack(const struct sheet *sheet, const struct report_stack *stack) {
    const struct store *store = sheet->store;
    struct wait_site site = wait_site_of(store, stack->sample);
    const uint32_t owner =
        stack->class == WAIT_HELD_UP ? wait_site_owner(store, stack->sample, &site) : NO_ROW;
    const bool is_blocked = sample_text(store, stack->sample, TEXT("syscall")).length;
    site.caller = NO_ROW; /* The stack shows it. */
    document_link(sheet->document, "sample", stack->sample);
    document_item(
        sheet->document, "%s%s: %s%s%s",
        phrase_thread_fully(store, store_get_row(store, TABLE_SAMPLE, SAMPLE_UTID, stack->sample)).text,
        stack->threads > 1 ? phrase_format(" and %" PRId64 " more", stack->threads - 1).text : "",
        is_blocked ? phrase_format("in %s", phrase_wait_site(store, &site, "").text).text : "running",
        owner == NO_ROW ? "" : ", held by ", owner == NO_ROW ? "" : phrase_thread_fully(store, owner).text);
    document_item(sheet->document, "    %s", stack_of(store, sample_callsite(store, stack->sample)).text);
}

void sheet_add_stacks(const struct sheet *sheet) {
    const struct report_stack *stacks = sheet->report->stacks.items;
    const size_t count = sheet->report->stacks.count;
    size_t next = 0;
    for (; next < count && stacks[next].deadlock != CELL_NULL; next++) {
        if (!next || stacks[next].deadlock != stacks[next - 1].deadlock)
            document_heading(sheet->document,
                             "Deadlock: each of these threads waits for a mutex that another of them holds");
        add_stack(sheet, &stacks[next]);
    }
    const size_t shown = MIN(count - next, MAX(sheet->top, MIN_STACKS));
    if (shown)
        document_heading(sheet->document, "The %sthreads' stacks at the snapshot%s", next ? "other " : "",
                         shown_of(shown, count - next).text);
    for (size_t i = 0; i < shown; i++)
        add_stack(sheet, &stacks[next + i]);
}
