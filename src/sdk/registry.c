/* A site joins its module's list on first use, and from then on its state follows the sessions. All changes
 * are made under the registry lock; the words that trace points read without it are accessed atomically. */
#include "sdk/registry.h"

#include "sdk/filter.h"
#include "sdk/host.h"
#include "sdk/process.h"

enum module_state {
    MODULE_NEW,
    MODULE_LISTED,
    MODULE_UNLOADED /* Its sites may vanish at any time, so they stay new and are looked at on each use. */
};

/* Keeps the state of a site that all eight sessions want from reading as WEFT_SITE_NEW_. */
#define SITE_KNOWN ((uint64_t)1 << 32)

static weft_module created_sites;

/* ---- Trace points ---- */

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

static void session_renew_key(weft_session *session) {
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

uint32_t registry_add_site(weft_site *site) {
    link_site(site);
    if (site->linked)
        refresh_site(site);
    return sessions_wanting(site);
}

void registry_set_site_id(weft_site *site, const weft_session *session, uint32_t id) {
    if (site->linked && this_process.sessions[session->slot] == session) {
        STORE_RELAXED(&site->ids[session->slot], id);
        refresh_site(site);
    }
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

/* ---- Sessions ---- */

weft_session *session_in_slot(uint32_t slot) {
    registry_lock();
    weft_session *session = this_process.sessions[slot];
    registry_unlock();
    return session;
}

bool registry_find_free_slot(uint32_t *slot) {
    for (*slot = 0; *slot < WEFT_MAX_SESSIONS; ++*slot) {
        if (!this_process.sessions[*slot])
            return true;
    }
    return false;
}

bool registry_add_session(weft_session *session) {
    if (!registry_find_free_slot(&session->slot))
        return false;
    session_renew_key(session);
    this_process.sessions[session->slot] = session;
    sites_refresh(1U << session->slot);
    /* start:A pairs with start:B. */
    __atomic_store_n(&session->active, 1, __ATOMIC_RELEASE);
    __atomic_fetch_or(&this_process.active_slots, 1U << session->slot, __ATOMIC_RELAXED);
    return true;
}

void session_deactivate(weft_session *session) {
    registry_lock();
    if (this_process.sessions[session->slot] == session) {
        STORE_RELAXED(&session->active, 0);
        __atomic_fetch_and(&this_process.active_slots, ~(1U << session->slot), __ATOMIC_RELAXED);
        this_process.sessions[session->slot] = NULL;
        sites_refresh(1U << session->slot);
    }
    registry_unlock();
}

void session_fail(weft_session *session, const char *cause, int error) {
    ring_cut(&session->ring);
    const bool first_in_tree = !__atomic_exchange_n(&session->ring.header->closed, 1, __ATOMIC_RELAXED);
    registry_lock();
    const bool first = session->failure.cause[0] == '\0';
    if (first)
        fail_with(&session->failure, WEFT_ERR_IO, session->path, cause, error);
    session_deactivate(session);
    registry_unlock();
    const struct host_state host = host_state_save();
    if (first && first_in_tree)
        complain("%s%s%s; tracing is off", session->path, session->path[0] ? ": " : "",
                 session->failure.cause);
    host_state_restore(host);
}
