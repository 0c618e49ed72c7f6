/* Chrome's formats have instants that belong to a process, or to the whole trace. These name their tracks. */
#ifndef FORMATS_INSTANTS_H
#define FORMATS_INSTANTS_H

#define GLOBAL_INSTANTS_TRACK "Global instants"
#define PROCESS_INSTANTS_TRACK "Process instants"

#endif
