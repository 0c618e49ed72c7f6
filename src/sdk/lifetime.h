/* The recorder's life in a process: loading, fork and exit. */
#ifndef SDK_LIFETIME_H
#define SDK_LIFETIME_H

#include "ring/system.h"

/* Reads the environment and starts its sessions, the first time. */
LOCAL void process_start_once(void);

#endif
