/* Finds the steps of a build in a ninja log, a Bazel profile or a tree of processes. */
#include "analysis/callsites.h"
#include "analysis/ranking.h"
#include "analysis/report/build.h"
#include "analysis/scratch.h"
#include "base/hash.h"

#define MAX_GENERATIONS 256
#define MIN_CHILDREN 3

static bool add_step(const struct slice_filter *filter, struct build_step step, build_step_list *steps) {
    if (filter_overlap(filter, step.time.ts, step.time.end_ts) < 0)
        return true;
    step.time = interval_intersect(step.time, filter_window(filter));
    return vec_push(steps, step);
}

static bool add_slice(const struct store *store, const struct slice_filter *filter, uint32_t slice,
                      build_step_list *steps) {
    return add_step(filter,
                    (struct build_step){slice_interval(store, slice),
                                        store_text(store, TABLE_SLICE, SLICE_NAME, slice), slice, NO_ROW,
                                        false},
                    steps);
}

/* ---- A ninja log: each build is a process ---- */

/* The track's build, or NO_ROW. */
static uint32_t build_of_track(const struct store *store, const struct slice_filter *filter, uint32_t track) {
    const struct text format =
        store_text(store, TABLE_FILE, FILE_FORMAT, store_get_row(store, TABLE_TRACK, TRACK_FILE_ID, track));
    return text_starts_with(format, TEXT("ninja")) && filter_keeps_owner(store, filter, track)
               ? store_get_row(store, TABLE_THREAD, THREAD_UPID,
                               store_get_row(store, TABLE_TRACK, TRACK_UTID, track))
               : NO_ROW;
}

/* The latest build is described, unless it is tiny beside an earlier one. */
static bool find_edges(const struct store *store, const struct slice_filter *filter,
                       struct report_build *out) {
    struct ranking builds = {0};
    for (uint32_t track = 0; track < store_rows(store, TABLE_TRACK); track++) {
        const uint32_t upid = build_of_track(store, filter, track);
        const struct rows rows = upid == NO_ROW ? (struct rows){0} : store_track_slices(store, track);
        for (uint32_t slice = rows.first; slice < rows.end; slice++)
            ranking_add(
                &builds, upid, 0,
                interval_length(interval_intersect(slice_interval(store, slice), filter_window(filter))),
                upid);
    }
    bool ok = ranking_sort(&builds);
    FOR_EACH_ITEM (row, &builds.rows) {
        if (out->upid == NO_ROW ||
            (row->example > out->upid && row->weight > builds.rows.items[0].weight / 10))
            out->upid = row->example;
    }
    out->builds = (uint32_t)builds.rows.count;
    out->of_slices_alone = out->builds && store_rows(store, TABLE_FILE) == 1;
    for (uint32_t track = 0; out->builds && track < store_rows(store, TABLE_TRACK); track++) {
        const struct rows rows = build_of_track(store, filter, track) == out->upid
                                     ? store_track_slices(store, track)
                                     : (struct rows){0};
        for (uint32_t slice = rows.first; ok && slice < rows.end; slice++)
            ok = add_slice(store, filter, slice, &out->steps);
    }
    ranking_free(&builds);
    return ok;
}

/* ---- A Bazel profile, which has its own critical path ---- */

/* The string id of a category, or CELL_NULL. */
static int64_t find_category(const struct store *store, struct text category) {
    int64_t last = CELL_NULL;
    for (uint32_t label = 0; label < store_rows(store, TABLE_LABEL); label++) {
        const int64_t id = store_get(store, TABLE_LABEL, LABEL_CATEGORY, label);
        if (id != last && text_equal(store_text(store, TABLE_LABEL, LABEL_CATEGORY, label), category))
            return id;
        last = id;
    }
    return CELL_NULL;
}

static bool find_actions(const struct store *store, const struct slice_filter *filter,
                         struct report_build *out) {
    const int64_t action = find_category(store, TEXT("action processing"));
    const int64_t critical =
        action == CELL_NULL ? CELL_NULL : find_category(store, TEXT("critical path component"));
    bool ok = true;
    for (uint32_t track = 0; action != CELL_NULL && track < store_rows(store, TABLE_TRACK); track++) {
        const struct rows rows =
            filter_keeps_owner(store, filter, track) ? store_track_slices(store, track) : (struct rows){0};
        for (uint32_t slice = rows.first; ok && slice < rows.end; slice++) {
            const int64_t category = store_get(store, TABLE_SLICE, SLICE_CATEGORY, slice);
            if (category == action || (category == critical && critical != CELL_NULL))
                ok = add_slice(store, filter, slice, category == action ? &out->steps : &out->chain);
        }
    }
    return ok;
}

/* ---- Processes ---- */

static bool is_build_tool(const struct store *store, uint32_t upid) {
    static const char *const tools[] = {"make", "gmake", "bmake", "ninja", "ninja-build",
                                        "samu", "cargo", "scons", "go"};
    return filter_matches_any(path_last_part(store_text(store, TABLE_PROCESS, PROCESS_NAME, upid)), tools,
                              COUNT_OF(tools));
}

/* The one source file that the command names, or else its output, or else the whole of it. */
static struct text name_of_command(struct text command, bool prefers_output) {
    static const char *const sources[] = {"*.c",  "*.cc", "*.cpp", "*.cxx", "*.C",  "*.m",
                                          "*.mm", "*.cu", "*.S",   "*.rs",  "*.f90"};
    struct text source = TEXT("");
    struct text target = {0};
    size_t source_count = 0;
    for (struct text rest = command, last = {0}; rest.length;) {
        const struct text word = text_take_until(&rest, ' ');
        if (text_equal(last, TEXT("--crate-name")))
            return word;
        if (text_equal(last, TEXT("-o")))
            target = word;
        if (!text_starts_with(word, TEXT("-")) && !text_equal(word, source) &&
            filter_matches_any(word, sources, COUNT_OF(sources))) {
            source = word;
            source_count++;
        }
        last = word;
    }
    const bool compiles = filter_pattern_matches(TEXT("* -c *"), command) || target.length;
    return source_count == 1 && compiles && !(prefers_output && target.length) ? source
           : target.length                                                     ? target
                                                                               : command;
}

static uint32_t parent_of(const struct store *store, uint32_t upid) {
    const uint32_t parent = store_get_row(store, TABLE_PROCESS, PROCESS_PARENT_UPID, upid);
    return parent && parent < store_rows(store, TABLE_PROCESS) ? parent : NO_ROW;
}

/* A process is an organiser if it is a build tool or has started one. */
enum process_role {
    PROCESS_PLAIN,
    PROCESS_ORGANISER,
    PROCESS_ORGANISER_IN_BUILD /* And it is a build tool or one started it, so its other children are steps.
                                */
};

static bool mark_organisers(const struct store *store, uint8_t *roles) {
    bool any = false;
    for (uint32_t upid = 1; upid < store_rows(store, TABLE_PROCESS); upid++) {
        if (!is_build_tool(store, upid))
            continue;
        any = true;
        uint32_t outermost = upid;
        uint32_t ancestor = upid;
        for (int up = 0; up < MAX_GENERATIONS && ancestor != NO_ROW;
             up++, ancestor = parent_of(store, ancestor)) {
            roles[ancestor] = MAX(roles[ancestor], PROCESS_ORGANISER);
            outermost = is_build_tool(store, ancestor) ? ancestor : outermost;
        }
        for (ancestor = upid; ancestor != outermost; ancestor = parent_of(store, ancestor))
            roles[ancestor] = PROCESS_ORGANISER_IN_BUILD;
        roles[outermost] = PROCESS_ORGANISER_IN_BUILD;
    }
    return any;
}

/* A source that is compiled several times does not tell those steps apart, but their outputs do. */
static bool rename_namesakes(const struct store *store, build_step_list *steps) {
    struct ranking names = {0};
    for (size_t i = 0; i < steps->count; i++)
        ranking_add(&names, hash_bytes(steps->items[i].name.data, steps->items[i].name.length, 0), 0, 1, 0);
    FOR_EACH_ITEM (step, steps) {
        const struct text command = store_text(store, TABLE_PROCESS, PROCESS_CMDLINE, step->upid);
        if (command.length &&
            ranking_weight(&names, hash_bytes(step->name.data, step->name.length, 0), 0) > 1)
            step->name = name_of_command(command, true);
    }
    const bool ok = !names.failed;
    ranking_free(&names);
    return ok;
}

static bool find_processes(const struct store *store, const struct slice_filter *filter,
                           uint32_t command_upid, struct report_build *out) {
    VEC(uint8_t) roles = {0};
    bool ok = scratch_make(&roles, store, store_rows(store, TABLE_PROCESS));
    out->by_build_tool = ok && mark_organisers(store, roles.items);
    if (ok && !out->by_build_tool && command_upid < roles.count)
        roles.items[command_upid] = PROCESS_ORGANISER_IN_BUILD;
    for (uint32_t upid = 1; ok && upid < roles.count; upid++) {
        const uint32_t parent = parent_of(store, upid);
        if (parent == NO_ROW || roles.items[parent] != PROCESS_ORGANISER_IN_BUILD ||
            roles.items[upid] != PROCESS_PLAIN || !filter_keeps_process(store, filter, upid))
            continue;
        const struct text command = store_text(store, TABLE_PROCESS, PROCESS_CMDLINE, upid);
        const struct text name = command.length ? name_of_command(command, false)
                                                : store_text(store, TABLE_PROCESS, PROCESS_NAME, upid);
        ok = add_step(filter, (struct build_step){process_life(store, upid), name, NO_ROW, upid, false},
                      &out->steps);
    }
    if (!out->by_build_tool && out->steps.count < MIN_CHILDREN)
        out->steps.count = 0;
    vec_free(&roles);
    return ok && rename_namesakes(store, &out->steps);
}

bool build_find_steps(const struct store *store, const struct slice_filter *filter, uint32_t command_upid,
                      struct report_build *out) {
    out->by_build_tool = true;
    return find_edges(store, filter, out) && (out->steps.count || find_actions(store, filter, out)) &&
           (out->steps.count || filter->threads || find_processes(store, filter, command_upid, out));
}
