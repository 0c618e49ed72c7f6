/* Observers of sessions. They are kept, and called, under the control lock. */
#include "sdk/observer.h"

#include <string.h>

#include "sdk/registry.h"

#define MAX_OBSERVERS 16

static weft_observer observers[MAX_OBSERVERS]; /* A size of 0 marks a free one. */

static void tell_observer(const weft_observer *observer, weft_session *session, enum session_moment moment) {
    void (*const call)(weft_session *, void *) = moment == MOMENT_SETUP   ? observer->on_setup
                                                 : moment == MOMENT_START ? observer->on_start
                                                                          : observer->on_stop;
    if (observer->size && call)
        call(session, observer->user);
}

void observers_tell(weft_session *session, enum session_moment moment) {
    for (size_t i = 0; i < MAX_OBSERVERS; i++)
        tell_observer(&observers[i], session, moment);
}

bool observers_add(const weft_observer *observer) {
    size_t place = 0;
    while (place < MAX_OBSERVERS && observers[place].size)
        place++;
    if (place == MAX_OBSERVERS)
        return false;
    observers[place] = *observer;
    for (uint32_t slot = 0; slot < WEFT_MAX_SESSIONS; slot++) {
        weft_session *session = session_in_slot(slot);
        if (session) {
            tell_observer(observer, session, MOMENT_SETUP);
            tell_observer(observer, session, MOMENT_START);
        }
    }
    return true;
}

void observers_remove(const weft_observer *observer) {
    for (size_t i = 0; i < MAX_OBSERVERS; i++) {
        if (memcmp(&observers[i], observer, sizeof *observer) == 0) {
            observers[i] = (weft_observer){0};
            return;
        }
    }
}
