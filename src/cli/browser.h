/* Opening an address in the user's browser. */
#ifndef CLI_BROWSER_H
#define CLI_BROWSER_H

#include <stdbool.h>

/* Starts $BROWSER, or on a desktop xdg-open, and does not wait for it. Returns whether one was started. */
bool browser_open(const char *url);

#endif
