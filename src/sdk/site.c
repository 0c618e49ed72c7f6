/* The registry of trace points. A site joins its module's list on first use, and from then on its state
 * follows the sessions. It is defined in a ring only when it first fires there. All changes are made under
 * the registry lock; the words that trace points read without it are accessed atomically. */
#include "sdk/site.h"

#include <errno.h>
#include <stdlib.h>

#include "sdk/filter.h"
#include "sdk/host.h"
#include "sdk/process.h"
#include "sdk/session.h"
#include "sdk/trigger.h"

enum module_state {
    MODULE_NEW,
    MODULE_LISTED,
    MODULE_UNLOADED /* Its sites may vanish at any time, so they stay new and are looked at on each use. */
};

/* Keeps the state of a site that all eight sessions want from reading as WEFT_SITE_NEW_. */
#define SITE_KNOWN ((uint64_t)1 << 32)
#define SITE_FIELD_WORDS 256

static weft_module created_sites;

static uint32_t sessions_wanting(const weft_site *site) {
    uint32_t slots = 0;
    for (uint32_t slot = 0; slot < WEFT_MAX_SESSIONS; slot++) {
        const weft_session *session = this_process.sessions[slot];
        if (session && (!site->category || filter_wants(session->filter, site->category)))
            slots |= 1U << slot;
    }
    return slots;
}

static void refresh_site(weft_site *site) {
    const uint32_t slots = sessions_wanting(site);
    uint64_t state = slots ? slots | SITE_KNOWN : 0;
    if (slots && (slots & (slots - 1)) == 0) {
        const weft_session *session = this_process.sessions[__builtin_ctz(slots)];
        const uint32_t id = LOAD_RELAXED(&site->ids[session->slot]);
        if (id >= FIRST_DEFINITION_ID && id <= MAX_DEFINITION_ID && !session->sink &&
            session->ring.tick_source == TICKS_COUNTER && !LOAD_RELAXED(&this_process.exiting))
            state = (uint64_t)tag_make(RECORD_BEGIN, id) << 32 | session->key;
    }
    /* Released after the definition. A thread that uses the id stores it, which depends on its load. */
    __atomic_store_n(&site->state, state, __ATOMIC_RELEASE);
}

static void forget_ids(weft_site *site, uint32_t slots) {
    for (; slots; slots &= slots - 1)
        STORE_RELAXED(&site->ids[__builtin_ctz(slots)], 0);
}

void session_renew_key(weft_session *session) {
    this_process.serial = this_process.serial % 0x7fffff + 1; /* A key's top bit stays clear. */
    STORE_RELAXED(&session->key, this_process.serial << 8 | 1U << session->slot);
}

void sites_refresh(uint32_t changed_slots) {
    for (const weft_module *module = this_process.modules; module; module = module->next) {
        for (weft_site *site = module->sites; site; site = site->next) {
            forget_ids(site, changed_slots);
            refresh_site(site);
        }
    }
}

void sites_make_new(void) {
    for (const weft_module *module = this_process.modules; module; module = module->next) {
        for (weft_site *site = module->sites; site; site = site->next)
            STORE_RELAXED(&site->state, WEFT_SITE_NEW_);
    }
}

static void link_site(weft_site *site) {
    weft_module *module = site->module ? site->module : &created_sites;
    if (site->linked || module->state == MODULE_UNLOADED)
        return;
    if (module->state == MODULE_NEW) {
        module->state = MODULE_LISTED;
        module->next = this_process.modules;
        this_process.modules = module;
    }
    site->next = module->sites;
    module->sites = site;
    site->linked = 1;
}

uint32_t site_sessions(weft_site *site) {
    const uint64_t state = weft_site_state_(site);
    if (WEFT_LIKELY_(state != WEFT_SITE_NEW_))
        return (uint8_t)state;
    /* A signal handler that interrupted the recorder must not lock. Its event will be counted as dropped. */
    if (LOAD_RELAXED(&weft_thread_v1.busy))
        return LOAD_RELAXED(&this_process.active_slots);
    process_start_once();
    registry_lock();
    link_site(site);
    if (site->linked)
        refresh_site(site);
    const uint32_t slots = sessions_wanting(site);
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
    if (site->linked && this_process.sessions[session->slot] == session) {
        STORE_RELAXED(&site->ids[session->slot], id);
        refresh_site(site);
    }
    registry_unlock();
    return id;
}

void weft_module_unload(weft_module *module) {
    registry_lock();
    if (module->state == MODULE_LISTED) {
        weft_module **link = &this_process.modules;
        while (*link && *link != module)
            link = &(*link)->next;
        if (*link)
            *link = module->next;
        for (weft_site *site = module->sites; site; site = site->next) {
            STORE_RELAXED(&site->state, WEFT_SITE_NEW_);
            forget_ids(site, 0xff);
            site->linked = 0;
        }
        /* The addresses of its literals may be used again. New keys make every writer forget them. */
        for (uint32_t slot = 0; slot < WEFT_MAX_SESSIONS; slot++) {
            if (this_process.sessions[slot])
                session_renew_key(this_process.sessions[slot]);
        }
        sites_refresh(0);
    }
    module->state = MODULE_UNLOADED;
    registry_unlock();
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
