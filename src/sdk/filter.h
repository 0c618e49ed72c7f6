/* Category filters, such as "net.*,-net.verbose", and the globs in them. */
#ifndef SDK_FILTER_H
#define SDK_FILTER_H

#include <weft/event.h>

#include "ring/system.h"

#define TAG_RULE_BYTES 64

LOCAL bool glob_matches(const char *pattern, size_t pattern_bytes, const char *text, size_t text_bytes);
LOCAL bool filter_wants(const char *filter, const char *category);
/* A number above 0 that changes whenever filter_wants may give other answers. */
LOCAL uint8_t filter_epoch(void);
/* Gives the tag to the categories that match. Needs the registry lock. False if there are too many rules. */
LOCAL bool filter_add_tag_rule(const char *pattern, const char *tag);
/* Copies a category without the #tags in it. Returns its length. */
LOCAL size_t category_without_tags(const char *category, char bare[static WEFT_MAX_NAME_BYTES + 1]);

#endif
