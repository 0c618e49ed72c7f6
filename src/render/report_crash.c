/* The report's opening for a program that a signal killed: the signal, the address and the stack. */
#include <inttypes.h>

#include "analysis/callsites.h"
#include "render/report_sheet.h"

#define MIN_FRAMES 16
#define LONGEST_CYCLE 8

static struct phrase victim_of(const struct sheet *sheet, const struct report_crash *crash) {
    const struct store *store = sheet->store;
    const uint32_t upid = store_get_row(store, TABLE_THREAD, THREAD_UPID, crash->utid);
    for (size_t i = 0; crash->ended_run && i < sheet->report->endings.count; i++) {
        const struct report_ending *ending = &sheet->report->endings.items[i];
        if (ending->command.length &&
            ending->file == store_get_row(store, TABLE_SAMPLE, SAMPLE_FILE_ID, crash->sample))
            return phrase_command(ending->command);
    }
    const struct text cmdline = store_text(store, TABLE_PROCESS, PROCESS_CMDLINE, upid);
    return phrase_format(
        "Process %" PRId64 ", %s,", store_get(store, TABLE_PROCESS, PROCESS_PID, upid),
        phrase_command(cmdline.length ? cmdline : store_text(store, TABLE_PROCESS, PROCESS_NAME, upid)).text);
}

static struct phrase circumstances_of(const struct report_crash *crash) {
    struct phrase words = {""};
    if (crash->address != CELL_NULL)
        words = phrase_format(" at address 0x%" PRIx64, (uint64_t)crash->address);
    else if (crash->sender_pid > 0)
        words = phrase_format(" from process %" PRId64, crash->sender_pid);
    return crash->cause.length ? phrase_format("%s: %s", words.text, phrase_name(crash->cause).text) : words;
}

static uint32_t ancestor_of(const struct store *store, uint32_t callsite, uint32_t generations) {
    for (; generations && callsite != NO_ROW; generations--)
        callsite = store_callsite_parent(store, callsite);
    return callsite;
}

/* How many frames from this one outwards only repeat the `shown` frames before it, as in a runaway recursion.
 */
static uint32_t repeated_frames(const struct store *store, uint32_t leaf, uint32_t shown) {
    for (uint32_t cycle = 1; cycle <= MIN(shown, LONGEST_CYCLE); cycle++) {
        uint32_t inner = ancestor_of(store, leaf, shown - cycle);
        uint32_t outer = ancestor_of(store, inner, cycle);
        uint32_t count = 0;
        for (; outer != NO_ROW && callsite_frame(store, inner) == callsite_frame(store, outer); count++) {
            inner = store_callsite_parent(store, inner);
            outer = store_callsite_parent(store, outer);
        }
        if (count >= 2 * cycle + 1)
            return count;
    }
    return 0;
}

static void add_frame(struct document *document, struct phrase number, struct phrase function,
                      struct phrase where) {
    document_cell(document, number);
    document_cell(document, function);
    document_cell(document, where);
}

static void add_stack(const struct sheet *sheet, uint32_t leaf) {
    const struct store *store = sheet->store;
    const struct phrase nothing = {""};
    document_table(sheet->document, "rll", "#|Function|Source");
    uint32_t callsite = leaf;
    for (uint32_t depth = 0, rows = 0; callsite != NO_ROW && rows < MAX(MIN_FRAMES, 2 * sheet->top); rows++) {
        const uint32_t repeats = repeated_frames(store, leaf, depth);
        const uint32_t frame = callsite_frame(store, callsite);
        const struct phrase line = phrase_source_line(store, frame);
        const struct text binary = path_last_part(frame_binary(store, frame));
        if (repeats)
            add_frame(sheet->document, nothing,
                      phrase_format("... the same again, for %s", phrase_counted(repeats, "frame").text),
                      nothing);
        else
            add_frame(sheet->document, phrase_count(depth), phrase_function(store, callsite),
                      line.text[0] || !binary.length ? line : phrase_name(binary));
        depth += MAX(repeats, 1);
        callsite = ancestor_of(store, callsite, MAX(repeats, 1));
    }
    if (callsite != NO_ROW)
        add_frame(sheet->document, nothing,
                  phrase_format("... and %s; see --top",
                                phrase_counted(store_get(store, TABLE_CALLSITE, CALLSITE_DEPTH, callsite) + 1,
                                               "more frame")
                                    .text),
                  nothing);
    document_table_end(sheet->document);
}

void sheet_add_crashes(const struct sheet *sheet) {
    const size_t count = sheet->report->crashes.count;
    const size_t shown = MIN(count, third_of_top(sheet));
    for (size_t i = 0; i < shown; i++) {
        const struct report_crash *crash = &sheet->report->crashes.items[i];
        const uint32_t callsite = sample_callsite(sheet->store, crash->sample);
        document_link(sheet->document, "sample", crash->sample);
        document_line(sheet->document, "%s was killed by %s%s.", victim_of(sheet, crash).text,
                      phrase_signal(crash->signal).text, circumstances_of(crash).text);
        if (callsite == NO_ROW)
            continue;
        document_heading(
            sheet->document, "The stack of %s, %s into the trace",
            phrase_thread_fully(sheet->store, crash->utid).text,
            phrase_moment(sheet->store, store_get(sheet->store, TABLE_SAMPLE, SAMPLE_TS, crash->sample))
                .text);
        add_stack(sheet, callsite);
    }
    if (count > shown)
        document_line(sheet->document, "%s crashed too; see --top.",
                      phrase_counted((int64_t)(count - shown), "more process").text);
}
