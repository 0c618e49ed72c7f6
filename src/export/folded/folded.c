/* Folded stacks, for flame graphs: a line "outer;inner WEIGHT" for each node of a call tree that has a weight
 * of its own. Lines are put together on all cores, and written out in order. */
#include "analysis/call_tree/samples.h"
#include "analysis/call_tree/slices.h"
#include "analysis/call_tree/stream.h"
#include "analysis/scratch.h"
#include "base/parallel.h"
#include "export/job.h"

#define NAMES_A_PIECE 8192

/* A frame of the latest line. */
struct line_frame {
    uint32_t node;
    size_t end; /* The line's bytes up to here, with the semicolon. */
};

/* Some lines. It belongs to one thread. */
struct piece {
    const struct call_tree_node *nodes; /* The tree's, or those of `streamed`. */
    struct rows range;
    struct call_tree_piece streamed;
    struct buffer lines;
    VEC(struct line_frame) path; /* From the outermost. */
    size_t latest_line;          /* Where it begins in `lines`. */
    char cache_line[64];
};

struct folded_writer {
    struct export_job *job;
    const struct call_tree *tree;
    struct call_tree_stream
        *stream;             /* If the nodes come from a stream, and only the functions from `tree`. */
    struct buffer names;     /* Each function's, escaped and with a semicolon after it. */
    VEC(size_t) name_starts; /* For each function, and then the end. */
    uint32_t next_node;
    bool stream_failed, failed;
    struct piece pieces[PARALLEL_MAX_THREADS];
};

/* The format has names alone. */
static void forget_module(const void *context, struct call_tree_function *function) {
    (void)context;
    function->module = (struct text){0};
    if (!function->name.length)
        function->name = TEXT("(unnamed)");
}

/* A semicolon would split the frame, and a control character could end the line. */
static bool escape_names(struct folded_writer *writer) {
    const struct call_tree *tree = writer->tree;
    if (!scratch_make(&writer->name_starts, tree->store, tree->functions.count + 1))
        return false;
    for (size_t function = 0; function < tree->functions.count; function++) {
        const struct text name = tree->functions.items[function].name;
        for (size_t i = 0; i < name.length; i++) {
            const bool is_control = (unsigned char)name.data[i] < ' ' || name.data[i] == 0x7f;
            buffer_add_char(&writer->names, (char)(name.data[i] == ';' ? ':'
                                                   : is_control        ? ' '
                                                                       : name.data[i]));
        }
        buffer_add_char(&writer->names, ';');
        writer->name_starts.items[function + 1] = writer->names.length;
    }
    return !writer->names.failed;
}

static bool take_nodes(void *context, unsigned worker) {
    struct folded_writer *writer = context;
    struct piece *piece = &writer->pieces[worker];
    piece->nodes = writer->tree->nodes.items;
    piece->range.first = writer->next_node;
    for (size_t names = 0; names < NAMES_A_PIECE && writer->next_node < writer->tree->nodes.count;)
        names += (size_t)piece->nodes[writer->next_node++].depth + 1;
    piece->range.end = writer->next_node;
    return piece->range.first < piece->range.end;
}

static bool take_streamed_nodes(void *context, unsigned worker) {
    struct folded_writer *writer = context;
    struct piece *piece = &writer->pieces[worker];
    writer->stream_failed = !call_tree_stream_next(writer->stream, NAMES_A_PIECE, &piece->streamed);
    piece->nodes = piece->streamed.nodes.items;
    piece->range = (struct rows){0, (uint32_t)piece->streamed.nodes.count};
    return !writer->stream_failed && piece->range.end > 0;
}

/* Puts the stack of `leaf` in the path. Returns how many of its frames were there already. */
static size_t follow_stack(struct piece *piece, uint32_t leaf) {
    const size_t known = piece->path.count;
    piece->path.count = (size_t)piece->nodes[leaf].depth + 1;
    size_t depth = piece->path.count;
    for (uint32_t node = leaf; depth && (depth > known || piece->path.items[depth - 1].node != node);
         node = piece->nodes[node].parent)
        piece->path.items[--depth].node = node;
    return depth;
}

/* A line mostly begins as the one before it does, and that part is copied whole. */
static void add_line(const struct folded_writer *writer, struct piece *piece, uint32_t leaf) {
    const struct call_tree_node *nodes = piece->nodes;
    struct buffer *lines = &piece->lines;
    lines->failed |= !vec_reserve(&piece->path, (size_t)nodes[leaf].depth + 1);
    if (lines->failed)
        return;
    const size_t shared = follow_stack(piece, leaf), line = lines->length;
    struct line_frame *path = piece->path.items;
    if (shared && buffer_reserve(lines, path[shared - 1].end)) {
        buffer_add(lines, lines->data + piece->latest_line, path[shared - 1].end - 1);
        buffer_add_char(lines, ';');
    }
    for (size_t depth = shared; depth < piece->path.count; depth++) {
        const size_t *start = &writer->name_starts.items[nodes[path[depth].node].function];
        buffer_add(lines, writer->names.data + start[0], start[1] - start[0]);
        path[depth].end = lines->length - line;
    }
    piece->latest_line = line;
    if (!lines->failed)
        lines->data[lines->length - 1] = ' ';
    buffer_add_int(lines, nodes[leaf].self);
    buffer_add_char(lines, '\n');
}

static void make_lines(void *context, unsigned worker) {
    struct folded_writer *writer = context;
    struct piece *piece = &writer->pieces[worker];
    piece->lines.length = piece->path.count = 0;
    for (uint32_t node = piece->range.first; node < piece->range.end; node++) {
        if (piece->nodes[node].self)
            add_line(writer, piece, node);
    }
}

static bool write_lines(void *context, unsigned worker) {
    struct folded_writer *writer = context;
    const struct buffer *lines = &writer->pieces[worker].lines;
    writer->failed = lines->failed;
    if (!writer->failed && lines->length)
        output_write(writer->job->output, lines->data, lines->length);
    return !writer->failed && output_ok(writer->job->output);
}

static bool write_nodes(struct export_job *job, const struct call_tree *tree,
                        struct call_tree_stream *stream) {
    struct folded_writer writer = {.job = job, .tree = tree, .stream = stream};
    const bool ok = escape_names(&writer);
    if (ok)
        pipeline_run(&(struct pipeline){stream ? take_streamed_nodes : take_nodes, make_lines, write_lines},
                     &writer);
    for (size_t i = 0; i < COUNT_OF(writer.pieces); i++) {
        buffer_free(&writer.pieces[i].lines);
        vec_free(&writer.pieces[i].path);
        vec_free(&writer.pieces[i].streamed.nodes);
    }
    buffer_free(&writer.names);
    vec_free(&writer.name_starts);
    return ok && !writer.stream_failed && !writer.failed;
}

static bool write_tree(struct export_job *job, struct call_tree *tree) {
    return call_tree_rename(tree, forget_module, NULL) && write_nodes(job, tree, NULL);
}

/* Writes what can be written before the tree is whole, and gives the tree of the rest. */
static bool stream_work(struct export_job *job, const struct track_sets *sets, struct call_tree *rest,
                        const struct track_set **work) {
    struct call_tree_stream stream;
    bool pays;
    *work = &sets->threads;
    bool ok = call_tree_stream_open(&stream, &sets->threads.scan, forget_module, &pays);
    ok =
        ok && (!pays || (write_nodes(job, &stream.names, &stream) && call_tree_stream_finish(&stream, rest)));
    call_tree_stream_close(&stream);
    return ok && (pays || call_tree_of_work(sets, 0, rest, work));
}

/* Writes nothing, and leaves *wrote false, if the slices take no time and there are samples to turn to. */
static bool write_slices(struct export_job *job, bool *wrote) {
    const struct store *store = job->store;
    struct call_tree tree = {0};
    struct track_sets sets;
    const struct track_set *work = NULL;
    const bool ok = track_sets_init(&sets, store, &(struct slice_filter){0}) &&
                    stream_work(job, &sets, &tree, &work) && write_tree(job, &tree);
    *wrote = output_offset(job->output) > 0 || !store_rows(store, TABLE_SAMPLE);
    if (ok && *wrote) {
        job_lose(job, LOSS_not_work, store_rows(store, TABLE_SLICE) - work->scan.rows);
        job_lose(job, LOSS_other_samples, store_rows(store, TABLE_SAMPLE));
    }
    track_sets_free(&sets);
    call_tree_free(&tree);
    return ok;
}

static void count_samples_left_out(const struct export_job *job, struct text kind) {
    const struct store *store = job->store;
    for (uint32_t series = 0; series < store_rows(store, TABLE_SAMPLE_SERIES); series++) {
        const struct rows rows = store_series_samples(store, series);
        if (!text_equal(store_text(store, TABLE_SAMPLE_SERIES, SAMPLE_SERIES_KIND, series), kind))
            job_lose(job, LOSS_other_samples, job->kind.data ? 0 : rows.end - rows.first);
        else
            for (uint32_t row = rows.first; row < rows.end; row++)
                job_lose(job, LOSS_negative_weight, store_get(store, TABLE_SAMPLE, SAMPLE_WEIGHT, row) < 0);
    }
}

static bool write_samples(struct export_job *job) {
    const struct store *store = job->store;
    const uint32_t series = samples_main_series(store);
    const struct sample_query query = {.filter = &(struct slice_filter){0},
                                       .kind = job->kind.data ? job->kind
                                                              : store_text(store, TABLE_SAMPLE_SERIES,
                                                                           SAMPLE_SERIES_KIND,
                                                                           series != NO_ROW ? series : 0)};
    struct call_tree tree = {0};
    const bool ok = call_tree_of_samples(store, &query, &tree) && write_tree(job, &tree);
    count_samples_left_out(job, query.kind);
    job->losses->rows[TABLE_SLICE] = job->kind.data ? 0 : store_rows(store, TABLE_SLICE);
    call_tree_free(&tree);
    return ok;
}

bool export_folded(struct export_job *job) {
    bool wrote_slices = false;
    return (job->kind.data || write_slices(job, &wrote_slices)) && (wrote_slices || write_samples(job));
}
