/* A library that is opened and closed, with trace points at both ends of its life. */
#include <weft/trace.h>

__attribute__((visibility("default"))) void plugin_run(int round);

void plugin_run(int round) {
    WEFT_SCOPE("plugin", "run", WEFT_INT("round", round));
}

__attribute__((constructor)) static void load(void) {
    WEFT_INSTANT("plugin", "load");
}

__attribute__((destructor)) static void unload(void) {
    WEFT_INSTANT("plugin", "unload");
}
