/* A site is registered on its first use, and defined in a ring only when it first fires there. */
#include "sdk/site.h"

#include <errno.h>
#include <stdlib.h>

#include "sdk/filter.h"
#include "sdk/host.h"
#include "sdk/lifetime.h"
#include "sdk/process.h"
#include "sdk/registry.h"
#include "sdk/trigger.h"

#define SITE_FIELD_WORDS 256

uint32_t site_sessions(weft_site *site) {
    const uint64_t state = weft_site_state_(site);
    if (WEFT_LIKELY_(state != WEFT_SITE_NEW_))
        return (uint8_t)state;
    /* A signal handler that interrupted the recorder must not lock. Its event will be counted as dropped. */
    if (LOAD_RELAXED(&weft_thread_v1.busy))
        return LOAD_RELAXED(&this_process.active_slots);
    process_start_once();
    registry_lock();
    const uint32_t slots = registry_add_site(site);
    registry_unlock();
    return slots;
}

bool weft_site_enabled(weft_site *site) {
    return site && site_sessions(site) != 0;
}

void site_put_fields(const weft_site *site, struct field_writer *fields) {
    if (site->name)
        field_put_text(fields, field_head(ROLE_NAME, ENCODING_TEXT, 0), site->name, name_length(site->name));
    if (site->category) {
        char bare[WEFT_MAX_NAME_BYTES + 1];
        const size_t bytes = category_without_tags(site->category, bare);
        field_put_text(fields, field_head(ROLE_CATEGORY, ENCODING_TEXT, 0), bare, bytes);
    }
    if (site->file) {
        const size_t bytes = strlen(site->file),
                     cut = bytes > WEFT_MAX_NAME_BYTES ? bytes - WEFT_MAX_NAME_BYTES : 0;
        field_put_text(fields, field_head(ROLE_FILE, ENCODING_TEXT, 0), site->file + cut, bytes - cut);
        field_put(fields, field_head(ROLE_LINE, ENCODING_INT32, 0), site->line);
    }
}

uint32_t site_define(weft_site *site, weft_session *session) {
    uint32_t words[SITE_FIELD_WORDS];
    struct field_writer fields = {words, 0, SITE_FIELD_WORDS};
    site_put_fields(site, &fields);
    if (site->name && site->name[name_length(site->name)] != '\0')
        ring_count(&session->ring, LOSS_ARGS_CUT, 1);
    registry_lock();
    uint32_t id = ring_intern(&session->ring, RECORD_SITE, &fields, SHARE_STATIC);
    id = (id < FIRST_DEFINITION_ID ? SITE_INLINE : id) | triggers_matching(session, site->name)
                                                             << SITE_ID_BITS;
    registry_set_site_id(site, session, id);
    registry_unlock();
    return id;
}

static const char *keep_string(char **room, const char *string) {
    if (!string)
        return NULL;
    const size_t bytes = strlen(string) + 1;
    const char *copy = memcpy(*room, string, bytes);
    *room += bytes;
    return copy;
}

weft_site *weft_site_create(const char *category, const char *name, const char *file, uint32_t line) {
    category = category ? category : "";
    const int saved_errno = errno;
    weft_site *site = calloc(1, sizeof *site + strlen(category) + (name ? strlen(name) : 0) +
                                    (file ? strlen(file) : 0) + 3);
    errno = saved_errno;
    if (!site)
        return NULL;
    char *room = (char *)(site + 1);
    site->state = WEFT_SITE_NEW_;
    site->category = keep_string(&room, category);
    site->name = keep_string(&room, name);
    site->file = keep_string(&room, file);
    site->line = line;
    (void)site_sessions(site);
    return site;
}

weft_status weft_category_tag(const char *pattern, const char *tag) {
    if (!pattern || !tag || strlen(pattern) >= TAG_RULE_BYTES || strlen(tag) >= TAG_RULE_BYTES)
        return WEFT_ERR_ARG;
    process_start_once();
    registry_lock();
    const bool added = filter_add_tag_rule(pattern, tag);
    if (added)
        sites_refresh(0);
    registry_unlock();
    return added ? WEFT_OK : WEFT_ERR_LIMIT;
}
