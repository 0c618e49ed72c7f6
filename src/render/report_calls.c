/* The report's sections on locks, on files and peers, and on the heap, as text and as JSON. */
#include <inttypes.h>

#include "analysis/callsites.h"
#include "render/calls.h"
#include "render/report_json.h"
#include "render/report_sheet.h"

static struct phrase name_of_call(const struct store *store, uint32_t slice) {
    return phrase_name(store_text(store, TABLE_SLICE, SLICE_NAME, slice));
}

static struct phrase phrase_bytes(int64_t bytes) {
    return bytes ? phrase_weight(bytes, TEXT("bytes")) : phrase_format("-");
}

static struct phrase name_holder(const struct store *store, const struct report_call_group *group) {
    const struct lock_turn *turn = &group->holder;
    if (turn->utid == NO_ROW)
        return phrase_format("-");
    const struct phrase who =
        group->several_holders ? phrase_format("several threads") : phrase_thread(store, turn->utid);
    const struct phrase how = turn->release == NO_ROW ? phrase_format(", which kept it")
                              : libc_call_of(store, group->longest) == LIBC_CALL_JOIN
                                  ? (struct phrase){""}
                                  : phrase_format(" in %s", phrase_caller(store, turn->release).text);
    return phrase_format("%s%s (%s)", who.text, how.text,
                         phrase_share((double)group->holder_dur, (double)group->dur).text);
}

static struct phrase name_target(const struct store *store, uint32_t slice) {
    const struct text target = report_call_target(store, slice);
    if (text_starts_with(target, TEXT("pipe:")) || text_starts_with(target, TEXT("socket:")))
        return phrase_format(target.data[0] == 'p' ? "a pipe" : "a socket");
    if (!target.data)
        return phrase_format("-");
    return phrase_format("%s%s", call_number(store, slice, "accepted") == 1 ? "clients at " : "",
                         phrase_cut(target, 12, 36).text);
}

static void add_group(const struct sheet *sheet, enum report_call_class class,
                      const struct report_call_group *group) {
    struct document *document = sheet->document;
    const struct store *store = sheet->store;
    const struct phrase usual = phrase_format("%s in %s", name_of_call(store, group->usual).text,
                                              phrase_caller(store, group->usual).text);
    document_link(document, "slice", group->longest);
    document_cell(document, phrase_duration(group->dur));
    document_cell(document, phrase_count(group->count));
    document_cell(document, phrase_duration(interval_length(slice_interval(store, group->longest))));
    if (class == REPORT_CALL_LOCK) {
        document_cell(document, phrase_lock(store, group->longest));
        document_cell(document, phrase_caller(store, group->usual));
    } else if (class == REPORT_CALL_SIGNAL) {
        const bool is_named = call_text(store, group->longest, "lock_name").data;
        document_cell(document, is_named ? phrase_format("%s, on %s", usual.text,
                                                         phrase_lock(store, group->longest).text)
                                         : usual);
    } else {
        if (class == REPORT_CALL_WORK)
            document_cell(document, phrase_bytes(group->bytes));
        document_cell(document, name_target(store, group->longest));
        document_cell(document, usual);
    }
    if (class <= REPORT_CALL_SIGNAL)
        document_cell(document, name_holder(store, group));
}

void sheet_add_calls(const struct sheet *sheet) {
    static const struct {
        enum report_call_class class;
        const char *heading, *alignments, *titles;
    } tables[] = {{REPORT_CALL_LOCK, "Locks, by the time lost waiting for them", "rrrlll",
                   "Lost|Waits|Longest|Lock|Mostly wanted in|Mostly held by"},
                  {REPORT_CALL_WORK, "Slow calls in the middle of work", "rrrrll",
                   "Time|Calls|Longest|Moved|File or peer|Mostly"},
                  {REPORT_CALL_SIGNAL, "Waits for another thread, which may be idle ones", "rrrll",
                   "Time|Waits|Longest|Mostly|Mostly ended by"},
                  {REPORT_CALL_IDLE, "Idle waits and sleeps", "rrrll", "Time|Calls|Longest|For|Mostly"}};
    for (size_t t = 0; t < COUNT_OF(tables); t++) {
        const enum report_call_class class = tables[t].class;
        const size_t count = sheet->report->calls.groups[class].count;
        const size_t shown = MIN(
            count, class == REPORT_CALL_LOCK || class == REPORT_CALL_WORK ? sheet->top : third_of_top(sheet));
        if (!shown)
            continue;
        document_heading(sheet->document, "%s%s", tables[t].heading, shown_of(shown, count).text);
        document_table(sheet->document, tables[t].alignments, tables[t].titles);
        for (size_t i = 0; i < shown; i++)
            add_group(sheet, class, &sheet->report->calls.groups[class].items[i]);
        document_table_end(sheet->document);
    }
}

/* ---- The heap ---- */

static struct phrase name_site(const struct store *store, const struct report_heap_site *site) {
    if (site->callsite == NO_ROW)
        return phrase_format("(stacks that the ring had no room for)");
    const struct phrase line = phrase_source_line(store, callsite_frame(store, site->callsite));
    return phrase_format("%s%s%s", phrase_function(store, site->callsite).text, line.text[0] ? " at " : "",
                         line.text);
}

static void add_growing_sites(const struct sheet *sheet) {
    const struct report_heap *heap = &sheet->report->heap;
    for (size_t i = 0, shown = 0; i < heap->sites.count && shown < third_of_top(sheet); i++) {
        const struct report_heap_site *site = &heap->sites.items[i];
        if (!site->grows)
            continue;
        shown++;
        document_item(sheet->document,
                      "Keeps growing: %s. It still holds %s, %s, %s and %s from the four quarters of %s.",
                      phrase_function(sheet->store, site->callsite).text,
                      phrase_bytes(site->live_from[0]).text, phrase_bytes(site->live_from[1]).text,
                      phrase_bytes(site->live_from[2]).text, phrase_bytes(site->live_from[3]).text,
                      phrase_format("%s%s", sheet->report->wrapped ? "the last " : "",
                                    phrase_duration(interval_length(heap->time)).text)
                          .text);
    }
}

void sheet_add_heap(const struct sheet *sheet) {
    const struct report_heap *heap = &sheet->report->heap;
    const size_t shown = MIN(heap->sites.count, sheet->top);
    if (!shown)
        return;
    const struct phrase whose =
        heap->processes > 1 ? phrase_format("The heaps of %" PRIu32 " processes, summed", heap->processes)
                            : phrase_format("The heap");
    document_heading(sheet->document, "%s: %s not freed by the end, %s at the peak%s", whose.text,
                     phrase_weight(heap->live, TEXT("bytes")).text,
                     phrase_weight(heap->peak, TEXT("bytes")).text, shown_of(shown, heap->sites.count).text);
    document_table(sheet->document, "rrrl",
                   sheet->report->wrapped ? "Not freed|At peak|Allocated lately|Function"
                                          : "Not freed|At peak|Allocated|Function");
    for (size_t i = 0; i < shown; i++) {
        const struct report_heap_site *site = &heap->sites.items[i];
        document_cell(sheet->document, phrase_bytes(site->live));
        document_cell(sheet->document, phrase_bytes(site->peak));
        document_cell(sheet->document, phrase_bytes(site->allocated));
        document_cell(sheet->document, name_site(sheet->store, site));
    }
    document_table_end(sheet->document);
    add_growing_sites(sheet);
}

/* ---- JSON ---- */

static void put_caller(const struct report_writer *writer, const char *name, uint32_t slice) {
    json_put_frame(writer->out, name, writer->store,
                   callsite_frame(writer->store, call_caller(writer->store, slice)));
}

static void put_group(const struct report_writer *writer, enum report_call_class class,
                      const struct report_call_group *group) {
    struct buffer *out = writer->out;
    json_put_open(out, NULL, '{');
    json_put_int(out, "dur", group->dur);
    json_put_int(out, "count", group->count);
    json_put_slice(out, "longest", writer->store, group->longest);
    json_put_text(out, "call", store_text(writer->store, TABLE_SLICE, SLICE_NAME, group->usual));
    put_caller(writer, "caller", group->usual);
    if (class > REPORT_CALL_SIGNAL) {
        json_put_text(out, "target", report_call_target(writer->store, group->longest));
        json_put_int(out, "bytes", group->bytes);
    } else {
        json_put_text(out, "name", call_text(writer->store, group->longest, "lock_name"));
        json_put_thread(out, "holder", writer->store, group->several_holders ? NO_ROW : group->holder.utid);
        put_caller(writer, "released_in", group->holder.release);
        json_put_int(out, "holder_dur", group->holder_dur);
    }
    json_put_close(out, '}');
}

static void put_site(const struct report_writer *writer, size_t index) {
    const struct report_heap_site *site = &writer->report->heap.sites.items[index];
    json_put_frame(writer->out, "frame", writer->store, callsite_frame(writer->store, site->callsite));
    json_put_int(writer->out, "live", site->live);
    json_put_int(writer->out, "peak", site->peak);
    json_put_int(writer->out, "allocated", site->allocated);
    json_put_bool(writer->out, "grows", site->grows);
}

void report_put_calls(const struct report_writer *writer, size_t top) {
    static const char *const names[REPORT_CALL_CLASSES] = {"locks", "thread_waits", "io", "idle_io"};
    const struct report *report = writer->report;
    for (enum report_call_class class = 0; class < REPORT_CALL_CLASSES; class ++) {
        json_put_open(writer->out, names[class], '[');
        for (size_t i = 0; i < MIN(report->calls.groups[class].count, top); i++)
            put_group(writer, class, &report->calls.groups[class].items[i]);
        json_put_close(writer->out, ']');
    }
    if (!json_open_if(writer->out, "heap", report->heap.sites.count > 0))
        return;
    json_put_int(writer->out, "live", report->heap.live);
    json_put_int(writer->out, "peak", report->heap.peak);
    json_put_int(writer->out, "allocated", report->heap.allocated);
    put_list(writer, "functions", MIN(report->heap.sites.count, top), put_site);
    json_put_close(writer->out, '}');
}
