/* The log does not mark where a build begins. Ninja appends each edge as it ends, so within a build the ends
 * rise, and no output comes twice. But now and then it rewrites the log, with the latest line of each output
 * in no order. So a log is a shuffled part, which may be empty, and then whole builds:
 *
 *     end (ms)   6615 21148 2709 52 8503 | 40 65 900 | 12 80
 *                shuffled, of two builds | a build   | a build
 *
 * In the shuffled part only the mtimes help. An edge's mtime is some moment while it ran. So its build began
 * between mtime - end and mtime - start, and edges whose ranges share a moment belong together. */
#include "import/ninja/builds.h"

#define NS_PER_SECOND 1000000000
#define SLACK_NS 100000000 /* File systems keep coarse times, and ninja notes its own a little late. */

/* When an edge's build may have begun. It is everything if the mtime says nothing. */
struct start_range {
    int64_t earliest, latest;
};

static const struct start_range ANY_START = {-TIME_LIMIT_NS, TIME_LIMIT_NS};

struct ninja_log {
    struct model *model;
    struct ninja_edge *edges;
    size_t count;
    int64_t mtime_unit_ns; /* 0 if the mtimes are of no use. */
};

/* Old versions count seconds, and those for Windows 100 ns. Mtimes that stay the same while edges run one
 * after another have been made up, as for a reproducible build. */
static int64_t find_mtime_unit(const struct ninja_edge *edges, size_t count) {
    int64_t oldest = INT64_MAX, newest = 0, first_end = INT64_MAX, last_start = 0;
    for (const struct ninja_edge *edge = edges; count && edge < edges + count; edge++) {
        if (edge->mtime <= 0)
            continue;
        oldest = MIN(oldest, edge->mtime);
        newest = MAX(newest, edge->mtime);
        first_end = MIN(first_end, edge->end_ns);
        last_start = MAX(last_start, edge->start_ns);
    }
    const int64_t unit = newest < INT64_C(4000000000)          ? NS_PER_SECOND
                         : newest < INT64_C(40000000000000000) ? 100
                                                               : 1;
    if (newest == 0 || newest > TIME_LIMIT_NS)
        return 0;
    return (newest - oldest) * unit + MAX(unit, SLACK_NS) < (last_start - first_end) / 2 ? 0 : unit;
}

static struct start_range range_of(const struct ninja_log *log, size_t index) {
    const struct ninja_edge *edge = &log->edges[index];
    if (!log->mtime_unit_ns || edge->mtime <= 0)
        return ANY_START;
    const int64_t mtime_ns = edge->mtime * log->mtime_unit_ns;
    return (struct start_range){mtime_ns - edge->end_ns - SLACK_NS,
                                mtime_ns + log->mtime_unit_ns - edge->start_ns};
}

static bool is_known(struct start_range range) {
    return range.latest != ANY_START.latest;
}

/* How many edges lie in the shuffled part, which never holds an output twice. It reaches at least to the last
 * edge that is out of place: its end falls and yet no later build begins, or it goes back to an earlier
 * build. From there it goes on until a later build begins. */
static size_t count_shuffled(const struct ninja_log *log) {
    size_t limit = 0, shuffled = 0;
    while (limit < log->count && log->edges[limit].rebuilds == NO_ROW)
        limit++;
    int64_t oldest = ANY_START.latest;
    for (size_t i = 1; i < limit; i++) {
        const struct start_range before = range_of(log, i - 1), range = range_of(log, i);
        if (!is_known(before) || !is_known(range))
            continue;
        oldest = MIN(oldest, before.earliest);
        const bool falls = log->edges[i].end_ns < log->edges[i - 1].end_ns && range.earliest <= before.latest;
        const bool goes_back = range.latest < before.earliest && range.latest >= oldest;
        shuffled = falls || goes_back ? i + 1 : shuffled;
    }
    int64_t newest = ANY_START.earliest;
    for (size_t i = 0; i < shuffled; i++)
        newest = is_known(range_of(log, i)) ? MAX(newest, range_of(log, i).latest) : newest;
    while (shuffled && shuffled < limit && range_of(log, shuffled).earliest <= newest)
        shuffled++;
    return shuffled;
}

struct clustering {
    const struct ninja_log *log;
    uint32_t builds;
    int64_t latest; /* The last build began no later. */
};

/* The edges come in order of their ranges' ends. */
static bool cluster(void *context, const struct event *events, size_t count) {
    struct clustering *clustering = context;
    for (const struct event *event = events; event < events + count; event++) {
        if (!clustering->builds || range_of(clustering->log, event->order).earliest > clustering->latest) {
            clustering->builds++;
            clustering->latest = event->ts;
        }
        clustering->log->edges[event->order].build = clustering->builds - 1;
    }
    return true;
}

/* Returns the number of builds. */
static uint32_t assign_shuffled(const struct ninja_log *log, size_t count) {
    struct sorter by_start = {.arena = model_arena(log->model)};
    struct clustering clustering = {.log = log};
    bool ok = true;
    for (uint32_t i = 0; i < count && ok; i++)
        if (is_known(range_of(log, i)))
            ok = sorter_add(&by_start, (struct event){.ts = range_of(log, i).latest, .order = i});
    model_require(log->model, ok && sorter_drain(&by_start, cluster, &clustering));
    sorter_free(&by_start);
    for (size_t i = 0; i < count; i++)
        if (!is_known(range_of(log, i)))
            log->edges[i].build = clustering.builds - 1;
    return clustering.builds;
}

/* An output that a command left as it was has an old mtime, so only a later start means another build. */
static void assign_appended(const struct ninja_log *log, size_t first, uint32_t builds) {
    struct start_range build = ANY_START;
    for (size_t i = first, build_first = first; i < log->count; i++) {
        struct ninja_edge *edge = &log->edges[i];
        const struct start_range range = range_of(log, i);
        if (i == first || edge->end_ns < edge[-1].end_ns || range.earliest > build.latest ||
            (edge->rebuilds != NO_ROW && edge->rebuilds >= build_first)) {
            builds++;
            build_first = i;
            build = range;
        } else if (range.latest >= build.earliest) {
            build =
                (struct start_range){MAX(build.earliest, range.earliest), MIN(build.latest, range.latest)};
        }
        edge->build = builds - 1;
    }
}

void ninja_assign_builds(struct model *model, struct ninja_edge *edges, size_t count) {
    const struct ninja_log log = {model, edges, count, find_mtime_unit(edges, count)};
    const size_t shuffled = count_shuffled(&log);
    assign_appended(&log, shuffled, assign_shuffled(&log, shuffled));
}

/* The closest bound from below is that of an edge which wrote its output as it ended, or was short. */
int64_t ninja_last_build_start(const struct ninja_edge *edges, size_t count) {
    if (find_mtime_unit(edges, count) != 1)
        return CELL_NULL;
    uint32_t last = 0;
    int64_t start = CELL_NULL;
    for (size_t i = 0; i < count; i++)
        last = MAX(last, edges[i].build);
    for (size_t i = 0; i < count; i++)
        if (edges[i].build == last && edges[i].mtime > 0)
            start = MAX(start, edges[i].mtime - edges[i].end_ns);
    return start;
}
