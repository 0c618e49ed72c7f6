/* JSON's members may come in any order, and Jaeger lists a trace's services after its spans. So a span whose
 * resource or scope is not yet known is held back until the object that could give it closes. */
#include "import/spans/collector.h"

#include "import/limits.h"

#define NO_DEPTH INT64_MIN

/* The arguments that Weft adds to a span's own. */
enum span_key {
    KEY_TRACE_ID,
    KEY_SPAN_ID,
    KEY_PARENT_ID,
    KEY_KIND,
    KEY_FLAGS,
    KEY_STATUS,
    KEY_STATUS_MESSAGE,
    KEY_TRACE_STATE,
    KEY_SCOPE_NAME,
    KEY_SCOPE_VERSION,
    KEY_RESOURCE,
    KEY_SERVICE_NAME, /* A resource's. */
    KEY_COUNT
};

struct span_collector {
    struct model *model;
    bool has_scopes;
    uint32_t keys[KEY_COUNT], kind_names[SPAN_KIND_COUNT], status_names[SPAN_STATUS_COUNT];

    VEC(uint32_t) resources;    /* Each one's process. */
    struct map resource_ids;    /* From a digest of its arguments. */
    struct map named_resources; /* From the key that spans use, for those that hold now. */
    uint32_t scope_name, scope_version;
    /* How many objects are open; and the depths of those that end the resources, the scope and the holding.
     */
    int64_t depth, resource_depth, scope_depth, held_depth;

    VEC(struct span_item) held; /* With the model's ids in place of atoms. */
    VEC(struct arg) held_args;
    size_t first_without_scope;

    VEC(struct arg) args;
    struct buffer key, value;
    int64_t span_count, other_signals;
    weft_error first_damage;
};

struct span_collector *span_collector_create(struct model *model, bool has_scopes) {
    static const char *const keys[KEY_COUNT] = {"trace_id",
                                                "span_id",
                                                "parent_span_id",
                                                "span.kind",
                                                "span.flags",
                                                "otel.status_code",
                                                "otel.status_description",
                                                "w3c.tracestate",
                                                "otel.scope.name",
                                                "otel.scope.version",
                                                "resource",
                                                "service.name"};
    static const char *const statuses[SPAN_STATUS_COUNT] = {NULL, "OK", "ERROR"};
    struct span_collector *collector = mem_zeroed(1, sizeof *collector);
    if (!collector)
        return NULL;
    collector->model = model;
    collector->has_scopes = has_scopes;
    collector->resources.space = collector->resource_ids.space = collector->held.space =
        collector->held_args.space = model_space(model);
    collector->resource_depth = collector->scope_depth = collector->held_depth = NO_DEPTH;
    for (int i = 0; i < KEY_COUNT; i++)
        collector->keys[i] = model_arg_key(model, model_string(model, text_of(keys[i])));
    for (int i = 0; i < SPAN_KIND_COUNT; i++)
        collector->kind_names[i] = model_string(model, text_of(span_kind_name((enum span_kind)i)));
    for (int i = 0; i < SPAN_STATUS_COUNT; i++)
        collector->status_names[i] = model_string(model, text_of(statuses[i]));
    model_set_clock(model, TRACE_CLOCK_REALTIME);
    return collector;
}

void span_collector_warn(struct span_collector *collector, enum stat_id stat, int64_t offset,
                         const char *cause) {
    model_warn(collector->model, stat, offset, "%s", cause);
    if (!collector->first_damage.cause[0])
        error_set(&collector->first_damage, WEFT_ERR_FORMAT, NULL, offset, "%s", cause);
}

/* ---- Resources ---- */

static void resolve_arg(struct model *model, struct atoms *atoms, struct arg *arg) {
    arg->key = atoms_resolve(atoms, model, arg->key);
    if (arg->type == ARG_STRING)
        arg->bits = atoms_resolve(atoms, model, (uint32_t)arg->bits);
}

/* Makes it a row of the metadata, such as "resource[2].host.name". Its key and text are atoms. */
static void describe_resource(struct span_collector *collector, struct atoms *atoms, struct arg arg) {
    struct buffer *key = &collector->key, *value = &collector->value;
    key->length = value->length = 0;
    buffer_printf(key, "resource[%zu].", collector->resources.count);
    buffer_add_text(key, atoms_path(atoms, arg.key));
    if (arg.type == ARG_STRING)
        buffer_add_text(value, atoms_text(atoms, (uint32_t)arg.bits));
    else
        arg_display(NULL, arg, value);
    if (arg.type == ARG_INT)
        model_metadata_int(collector->model, buffer_text(key), arg.bits);
    else
        model_metadata_text(collector->model, buffer_text(key), buffer_text(value));
    model_require(collector->model, !key->failed && !value->failed);
}

/* The number of the resource with these attributes, made if there is none. NO_ROW after a failure. */
static uint32_t resource_of(struct span_collector *collector, struct atoms *atoms, const struct arg *args,
                            size_t count) {
    struct model *model = collector->model;
    uint32_t service = STRING_NONE;
    uint64_t digest[2] = {0, 0}; /* Sums, since senders list the attributes in no fixed order. */
    for (size_t i = 0; i < count; i++) {
        struct arg arg = args[i];
        resolve_arg(model, atoms, &arg);
        const struct hash128 hash = hash_bytes_wide(&arg, sizeof arg);
        digest[0] += hash.low;
        digest[1] += hash.high;
        if (arg.key == collector->keys[KEY_SERVICE_NAME] && arg.type == ARG_STRING)
            service = (uint32_t)arg.bits;
    }
    uint32_t *number = map_slot(&collector->resource_ids, digest[0], digest[1]);
    if (!model_require(model, number != NULL))
        return NO_ROW;
    if (*number != MAP_ABSENT)
        return *number;
    for (size_t i = 0; i < count; i++)
        describe_resource(collector, atoms, args[i]);
    if (!model_string_text(model, service).length)
        service = model_string(model, TEXT("unknown_service"));
    if (!model_require(model, vec_push(&collector->resources, process_of_name(model, service))))
        return NO_ROW;
    return *number = (uint32_t)collector->resources.count - 1;
}

static uint32_t resource_of_item(struct span_collector *collector, struct span_batch *batch,
                                 const struct span_item *item) {
    return resource_of(collector, &batch->atoms, item->arg_count ? &batch->args.items[item->first_arg] : NULL,
                       item->arg_count);
}

/* ---- Spans ---- */

static void add_args(struct span_collector *collector, const struct span_item *item, const struct arg *args) {
    const size_t count = MIN(item->arg_count, EVENT_MAX_ARGS - collector->args.count);
    if (UNLIKELY(count < item->arg_count))
        import_warn_too_many_args(collector->model, -1);
    if (count && model_require(collector->model,
                               vec_reserve(&collector->args, collector->args.count + count + KEY_COUNT))) {
        memcpy(collector->args.items + collector->args.count, args + item->first_arg, count * sizeof *args);
        collector->args.count += count;
    }
}

static void add_own_arg(struct span_collector *collector, enum span_key key, enum arg_type type,
                        int64_t bits) {
    if (type != ARG_STRING || bits != STRING_NONE)
        model_require(collector->model,
                      vec_push(&collector->args, (struct arg){collector->keys[key], type, bits}));
}

/* Every set has the id of its span. */
static uint32_t take_arg_set(struct span_collector *collector) {
    const size_t count = collector->args.count;
    collector->args.count = 0;
    return model_unique_arg_set(collector->model, collector->args.items, count);
}

static uint32_t args_of_span(struct span_collector *collector, const struct span_item *span,
                             const struct arg *args, uint32_t resource) {
    add_args(collector, span, args);
    for (const struct span_item *part = span + 1; part <= span + span->part_count; part++)
        if (part->type == ITEM_LINK)
            add_args(collector, part, args);
    add_own_arg(collector, KEY_TRACE_ID, ARG_STRING, span->texts[SPAN_TRACE_ID]);
    add_own_arg(collector, KEY_SPAN_ID, ARG_STRING, span->texts[SPAN_SPAN_ID]);
    add_own_arg(collector, KEY_PARENT_ID, ARG_STRING, span->texts[SPAN_PARENT_ID]);
    add_own_arg(collector, KEY_KIND, ARG_STRING, collector->kind_names[span->kind]);
    if (span->flags)
        add_own_arg(collector, KEY_FLAGS, ARG_INT, span->flags);
    add_own_arg(collector, KEY_STATUS, ARG_STRING, collector->status_names[span->status]);
    add_own_arg(collector, KEY_STATUS_MESSAGE, ARG_STRING, span->texts[SPAN_STATUS_MESSAGE]);
    add_own_arg(collector, KEY_TRACE_STATE, ARG_STRING, span->texts[SPAN_TRACE_STATE]);
    add_own_arg(collector, KEY_SCOPE_NAME, ARG_STRING, span->texts[SPAN_SCOPE_NAME]);
    add_own_arg(collector, KEY_SCOPE_VERSION, ARG_STRING, span->texts[SPAN_SCOPE_VERSION]);
    add_own_arg(collector, KEY_RESOURCE, ARG_INT, resource);
    return take_arg_set(collector);
}

/* The span and its parts have the model's ids. Its category is its service, which tells apart the spans of
 * one name in summaries. */
static void add_span(struct span_collector *collector, const struct span_item *span, const struct arg *args,
                     uint32_t resource) {
    struct model *model = collector->model;
    if (resource == NO_ROW)
        return;
    const uint32_t upid = collector->resources.items[resource], service = process_at(model, upid)->name;
    model_count(model, STAT_slice_negative_dur, span->end_ts && span->end_ts < span->ts);
    const struct span_info info = {.ts = span->ts,
                                   .dur = span->end_ts < span->ts ? -1 : span->end_ts - span->ts,
                                   .trace_id = span->texts[SPAN_TRACE_ID],
                                   .span_id = span->texts[SPAN_SPAN_ID],
                                   .parent_id = span->texts[SPAN_PARENT_ID],
                                   .upid = upid,
                                   .label = model_label(model, service, span->texts[SPAN_NAME]),
                                   .args = args_of_span(collector, span, args, resource),
                                   .kind = (enum span_kind)span->kind};
    const uint32_t number = span_add(model, &info);
    for (const struct span_item *part = span + 1; part <= span + span->part_count; part++) {
        if (part->type == ITEM_LINK) {
            span_add_link(model, number, part->texts[SPAN_TRACE_ID], part->texts[SPAN_SPAN_ID]);
        } else if (part->type == ITEM_EVENT) {
            const uint32_t label = model_label(model, service, part->texts[SPAN_NAME]);
            add_args(collector, part, args);
            add_own_arg(collector, KEY_SPAN_ID, ARG_STRING, info.span_id);
            span_add_event(model, number, part->ts > 0 ? part->ts : span->ts, label, take_arg_set(collector));
        }
    }
}

static void hold(struct span_collector *collector, const struct span_item *span, const struct arg *args) {
    bool ok = true;
    for (const struct span_item *item = span; ok && item <= span + span->part_count; item++) {
        struct span_item copy = *item;
        copy.first_arg = (uint32_t)collector->held_args.count;
        ok = vec_push(&collector->held, copy);
        for (uint32_t i = 0; ok && i < item->arg_count; i++)
            ok = vec_push(&collector->held_args, args[item->first_arg + i]);
    }
    model_require(collector->model, ok);
    collector->held_depth = collector->depth - collector->has_scopes;
}

static void release(struct span_collector *collector) {
    for (size_t i = 0; i < collector->held.count && model_ok(collector->model);) {
        const struct span_item *span = &collector->held.items[i];
        const uint32_t resource = map_get(&collector->named_resources, span->texts[SPAN_RESOURCE_KEY], 0);
        add_span(collector, span, collector->held_args.items,
                 resource != MAP_ABSENT ? resource : resource_of(collector, NULL, NULL, 0));
        i += 1 + span->part_count;
    }
    collector->held.count = collector->held_args.count = collector->first_without_scope = 0;
    collector->held_depth = NO_DEPTH;
}

static void resolve_item(struct model *model, struct span_batch *batch, struct span_item *item) {
    for (int i = 0; i < SPAN_TEXT_COUNT; i++)
        item->texts[i] = atoms_resolve(&batch->atoms, model, item->texts[i]);
    for (uint32_t i = 0; i < item->arg_count; i++)
        resolve_arg(model, &batch->atoms, &batch->args.items[item->first_arg + i]);
}

static void take_span(struct span_collector *collector, struct span_batch *batch, struct span_item *span,
                      int64_t offset) {
    if (span->ts <= 0) {
        span_collector_warn(collector, STAT_span_damaged, offset + span->offset,
                            "a span has no time at which it starts");
        return;
    }
    collector->span_count++;
    uint32_t resource = MAP_ABSENT;
    for (struct span_item *item = span; item <= span + span->part_count; item++) {
        if (item->type == ITEM_RESOURCE)
            resource = resource_of_item(collector, batch, item);
        else
            resolve_item(collector->model, batch, item);
    }
    if (resource == MAP_ABSENT)
        resource = map_get(&collector->named_resources, span->texts[SPAN_RESOURCE_KEY], 0);
    span->texts[SPAN_SCOPE_NAME] = collector->scope_name;
    span->texts[SPAN_SCOPE_VERSION] = collector->scope_version;
    if (resource != MAP_ABSENT && (collector->scope_depth != NO_DEPTH || !collector->has_scopes))
        add_span(collector, span, batch->args.items, resource);
    else
        hold(collector, span, batch->args.items);
}

/* ---- Items ---- */

static void take_resource(struct span_collector *collector, struct span_batch *batch,
                          const struct span_item *item) {
    const uint32_t key = atoms_resolve(&batch->atoms, collector->model, item->texts[SPAN_RESOURCE_KEY]);
    const uint32_t resource = resource_of_item(collector, batch, item);
    if (resource != NO_ROW)
        model_require(collector->model, map_put(&collector->named_resources, key, 0, resource));
    collector->resource_depth = collector->depth;
}

static void take_scope(struct span_collector *collector, struct span_batch *batch, struct span_item *item) {
    resolve_item(collector->model, batch, item);
    collector->scope_name = item->texts[SPAN_SCOPE_NAME];
    collector->scope_version = item->texts[SPAN_SCOPE_VERSION];
    collector->scope_depth = collector->depth;
    for (; collector->first_without_scope < collector->held.count; collector->first_without_scope++) {
        uint32_t *texts = collector->held.items[collector->first_without_scope].texts;
        texts[SPAN_SCOPE_NAME] = collector->scope_name;
        texts[SPAN_SCOPE_VERSION] = collector->scope_version;
    }
}

static void close_object(struct span_collector *collector) {
    const int64_t depth = collector->depth--;
    collector->first_without_scope = collector->held.count;
    if (depth <= collector->held_depth || depth <= collector->resource_depth)
        release(collector);
    if (depth <= collector->scope_depth) {
        collector->scope_name = collector->scope_version = STRING_NONE;
        collector->scope_depth = NO_DEPTH;
    }
    if (depth <= collector->resource_depth) {
        map_free(&collector->named_resources);
        collector->resource_depth = NO_DEPTH;
    }
}

static void count_skips(struct span_collector *collector, const struct span_skips *skips, int64_t offset) {
    struct model *model = collector->model;
    model_count(model, STAT_span_field_skipped, skips->fields);
    model_count(model, STAT_span_dropped_by_sender, skips->dropped);
    model_count(model, STAT_span_other_signal, skips->other_signals);
    model_count(model, STAT_span_value_too_deep, skips->too_deep);
    collector->other_signals += skips->other_signals;
    for (int64_t i = 0; i < skips->damaged; i++)
        span_collector_warn(collector, STAT_span_damaged, offset,
                            "a message at or after this byte is damaged");
}

void span_collector_add(struct span_collector *collector, struct span_batch *batch, int64_t offset) {
    struct model *model = collector->model;
    if (model_require(model, !batch->failed && !batch->atoms.failed))
        atoms_prefetch(&batch->atoms, model);
    for (size_t i = 0; i < batch->items.count && model_ok(model); i++) {
        struct span_item *item = &batch->items.items[i];
        if (item->type == ITEM_SPAN)
            take_span(collector, batch, item, offset);
        else if (item->type == ITEM_RESOURCE)
            take_resource(collector, batch, item);
        else if (item->type == ITEM_SCOPE)
            take_scope(collector, batch, item);
        else if (item->type == ITEM_CLOSE)
            close_object(collector);
        else
            collector->depth++;
        i += item->part_count;
    }
    count_skips(collector, &batch->skips, offset);
    model_require(model, !batch->atoms.failed);
}

bool span_collector_is_balanced(const struct span_collector *collector) {
    return collector->depth <= 0;
}

static weft_status judge(const struct span_collector *collector, const char *name, weft_error *err) {
    const weft_error *damage = &collector->first_damage;
    if (!collector->span_count && damage->cause[0])
        return error_set(err, WEFT_ERR_FORMAT, name, damage->offset, "%s", damage->cause);
    if (!collector->span_count && collector->other_signals)
        return error_set(err, WEFT_ERR_FORMAT, name, -1,
                         "this is OpenTelemetry's metrics or logs, and Weft reads only its traces");
    return WEFT_OK;
}

weft_status span_collector_close(struct span_collector *collector, const char *name, weft_error *err) {
    release(collector);
    const weft_status status = judge(collector, name, err);
    vec_free(&collector->resources);
    map_free(&collector->resource_ids);
    map_free(&collector->named_resources);
    vec_free(&collector->held);
    vec_free(&collector->held_args);
    vec_free(&collector->args);
    buffer_free(&collector->key);
    buffer_free(&collector->value);
    mem_free(collector);
    return status;
}
