/* Writes ui/index.html with all that it needs inside it.
 *
 * Styles and pictures become data: addresses. So do the modules, which an import map then names "weft/PATH",
 * since a relative path means nothing there. The trace follows in blocks of gzip in base64, so none of its
 * text ever stands in the HTML. The page's policy lets it reach nothing else. */
#include "server/saved/page.h"

#include <inttypes.h>
#include <isa-l/igzip_lib.h>

#include "analysis/lod/kind.h"
#include "analysis/track_sets.h"
#include "server/assets.h"
#include "server/routes.h"
#include "server/saved/tables.h"

#define MAX_SLICES_AND_SAMPLES 1000000
#define MAX_OTHER_EVENTS 4000000
#define HOW_TO_CUT "keep a part with --start and --end, --process, --thread or --category"

static const char policy[] = "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
                             "script-src data: 'nonce-weft'; "
                             "style-src data:; img-src data:; base-uri 'none'; form-action 'none'; "
                             "require-trusted-types-for 'script'\">\n";

static void add_base64(struct buffer *out, struct text bytes) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t at = 0; at < bytes.length; at += 3) {
        const size_t count = MIN(bytes.length - at, 3);
        uint32_t bits = 0;
        for (size_t i = 0; i < count; i++)
            bits |= (uint32_t)(unsigned char)bytes.data[at + i] << (16 - 8 * i);
        for (size_t i = 0; i < 4; i++)
            buffer_add_char(out, (char)(i <= count ? digits[bits >> (18 - 6 * i) & 63] : '='));
    }
}

/* ---- The page's own files ---- */

static struct text content_of(const struct server_asset *asset) {
    return (struct text){(const char *)asset->data, asset->bytes};
}

static void add_data_address(struct buffer *out, const struct server_asset *asset, struct text content) {
    buffer_printf(out, "data:%.*s;charset=utf-8;base64,", (int)strcspn(asset->content_type, ";"),
                  asset->content_type);
    add_base64(out, content);
}

/* The length of the folder that the first `length` bytes of a path lie in, with its slash. */
static size_t folder_length(const char *path, size_t length) {
    return length - path_last_part((struct text){path, length}).length;
}

static void add_module(struct buffer *out, const struct server_asset *asset) {
    static const char mark[] = " from \".";
    struct buffer code = {0};
    const char *at = (const char *)asset->data;
    for (const char *found; (found = strstr(at, mark));) {
        size_t folder = folder_length(asset->path, strlen(asset->path));
        buffer_add(&code, at, (size_t)(found - at));
        at = found + strlen(mark) - 1;
        at += strncmp(at, "./", 2) == 0 ? 2 : 0;
        for (; strncmp(at, "../", 3) == 0 && folder; at += 3)
            folder = folder_length(asset->path, folder - 1);
        buffer_printf(&code, " from \"weft/%.*s", (int)folder, asset->path);
    }
    buffer_add_string(&code, at);
    add_data_address(out, asset, buffer_text(&code));
    out->failed |= code.failed;
    buffer_free(&code);
}

static void add_modules(struct buffer *out) {
    const char *separator = "";
    buffer_add_string(out, "<script type=\"importmap\" nonce=\"weft\">{\"imports\":{");
    for (const struct server_asset *asset = server_assets; asset->path; asset++) {
        if (strcmp(strrchr(asset->path, '.'), ".js") != 0)
            continue;
        buffer_printf(out, "%s\n\"weft/%s\":\"", separator, asset->path);
        add_module(out, asset);
        buffer_add_char(out, '"');
        separator = ",";
    }
    buffer_add_string(out, "}}</script>\n");
}

static const struct server_asset *find_asset(struct text path) {
    const struct server_asset *asset = server_assets;
    while (asset->path && !text_equal(text_of(asset->path), path))
        asset++;
    return asset->path ? asset : NULL;
}

/* Copies HTML up to `end`, with each quoted path of an asset replaced by its content. */
static void add_html(struct buffer *out, const char *at, const char *end) {
    while (at < end) {
        const struct text part = {at, MIN(strcspn(at, "\""), (size_t)(end - at))};
        const struct server_asset *asset = find_asset(part);
        if (text_equal(part, TEXT("main.js")))
            add_module(out, find_asset(TEXT("saved/main.js")));
        else if (asset)
            add_data_address(out, asset, content_of(asset));
        else
            buffer_add_text(out, part);
        at += part.length;
        if (at < end)
            buffer_add_char(out, *at++);
    }
}

/* ---- The trace ---- */

/* Empties `data`. */
static void add_block(struct buffer *out, const char *name, struct buffer *data) {
    struct isal_zstream *stream = mem_zeroed(1, sizeof *stream + ISAL_DEF_LVL3_DEFAULT);
    struct buffer packed = {0};
    const size_t room = data->length + data->length / 64 + 1024;
    bool ok = stream && !data->failed && room <= UINT32_MAX && buffer_reserve(&packed, room);
    if (ok) {
        isal_deflate_stateless_init(stream);
        stream->gzip_flag = IGZIP_GZIP;
        stream->level = 3;
        stream->level_buf = (uint8_t *)(stream + 1);
        stream->level_buf_size = ISAL_DEF_LVL3_DEFAULT;
        stream->next_in = (uint8_t *)data->data;
        stream->avail_in = (uint32_t)data->length;
        stream->next_out = (uint8_t *)packed.data;
        stream->avail_out = (uint32_t)room;
        ok = isal_deflate_stateless(stream) == COMP_OK;
        packed.length = stream->total_out;
    }
    buffer_printf(out, "<script type=\"text/plain\" id=\"saved-%s\">", name);
    add_base64(out, buffer_text(&packed));
    buffer_add_string(out, "</script>\n");
    out->failed |= !ok;
    mem_free(stream);
    buffer_free(&packed);
    buffer_free(data);
}

static bool is_never_abandoned(void *context) {
    (void)context;
    return false;
}

static weft_status add_answer(struct buffer *out, struct store *store, const char *route, weft_error *err) {
    const struct api_request request = {.store = store, .body = TEXT(""), .abandoned = is_never_abandoned};
    struct buffer answer = {0};
    const weft_status status = api_answer(api_find(route), &request, &answer, err);
    add_block(out, route, &answer);
    return status;
}

/* The title, and which tracks hold threads' work and which other spans. Sums leave the rest out. */
static void add_about(struct buffer *out, const struct store *store, const char *title) {
    struct buffer about = {0};
    struct track_sets sets;
    about.failed = !track_sets_init(&sets, store, &(struct slice_filter){0});
    json_put_open(&about, NULL, '{');
    json_put_text(&about, "title", text_of(title));
    json_put_text(&about, "categoriesLeftOut", text_of(sets.threads.scan.filter.categories_left_out));
    const struct track_set *const parts[] = {&sets.threads, &sets.spans};
    for (size_t part = 0; part < COUNT_OF(parts); part++) {
        json_put_open(&about, part ? "spanTracks" : "threadTracks", '[');
        for (size_t i = 0; i < parts[part]->tracks.count; i++)
            json_put_int(&about, NULL, parts[part]->tracks.items[i]);
        json_put_close(&about, ']');
    }
    json_put_open(&about, "tables", '[');
    for (enum table_id table = 0; table < TABLE_COUNT; table++)
        if (saved_page_holds(table))
            json_put_text(&about, NULL, text_of(schema_table(table)->name));
    json_put_close(&about, ']');
    json_put_close(&about, '}');
    track_sets_free(&sets);
    add_block(out, "about", &about);
}

static weft_status check_size(const struct store *store, weft_error *err) {
    const uint64_t events = (uint64_t)store_rows(store, TABLE_SLICE) + store_rows(store, TABLE_SAMPLE);
    uint64_t others = store_rows(store, TABLE_FLOW);
    for (size_t number = 0; lod_kind_numbered(number); number++)
        others += store_rows(store, lod_kind_numbered(number)->columns.table);
    others -= events;
    if (events > MAX_SLICES_AND_SAMPLES)
        return error_set(err, WEFT_ERR_ARG, NULL, -1,
                         "a saved page holds %d slices and samples, and this has %" PRIu64 ": " HOW_TO_CUT,
                         MAX_SLICES_AND_SAMPLES, events);
    if (others > MAX_OTHER_EVENTS)
        return error_set(err, WEFT_ERR_ARG, NULL, -1,
                         "a saved page holds %d counter values, states and flows, and this has %" PRIu64
                         ": " HOW_TO_CUT,
                         MAX_OTHER_EVENTS, others);
    return WEFT_OK;
}

weft_status saved_page_write(struct store *store, const char *title, struct buffer *out, weft_error *err) {
    const char *html = (const char *)find_asset(TEXT("index.html"))->data;
    const char *head = strstr(html, "<title>"), *end = strstr(html, "</body>");
    weft_status status = check_size(store, err);
    if (status != WEFT_OK)
        return status;
    add_html(out, html, head);
    buffer_add_string(out, policy);
    add_modules(out);
    add_html(out, head, end);
    add_about(out, store, title);
    status = add_answer(out, store, "trace", err);
    if (status == WEFT_OK)
        status = add_answer(out, store, "report", err);
    for (enum table_id table = 0; status == WEFT_OK && table < TABLE_COUNT; table++) {
        if (!saved_page_holds(table))
            continue;
        struct buffer packed = {0};
        saved_table_pack(store, table, &packed);
        add_block(out, schema_table(table)->name, &packed);
    }
    buffer_add_string(out, end);
    if (status != WEFT_OK)
        return status;
    return out->failed ? error_nomem(err) : store_check(store, err);
}
