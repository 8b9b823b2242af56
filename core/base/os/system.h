/* The library's interface to the operating system.
 *
 * Code outside this folder uses only ISO C and these headers, so a port to another system rewrites this
 * folder and each backend's os_handles.h. This header gathers the services that almost every part needs:
 *
 *   clock.h         a monotonic clock, and sleeping
 *   environment.h   environment variables
 *   handle.h        handles that pass a GPU object from one API to another
 *   library.h       loading shared libraries
 *   thread.h        locks and thread identifiers
 *
 * The others are included where they are used:
 *
 *   build_id.h      the identifier of this build
 *   file.h          reading files and directories
 *   folder_lock.h   taking turns at replacing a file
 *   gpu_software.h  the names and locations of GPU drivers and toolkits
 *   host_mapping.h  how a range of the process's memory is mapped
 *   isolate.h       running a compiler or a driver on a stack of its own
 *   path.h          the syntax of paths
 *   process.h       forks, and the stages of the process's exit
 *   result_file.h   writing a file that the user asked for
 *   search_tree.h   a balanced search tree
 *
 * command/ holds what only the twinq command needs. The command also compiles clock.c, environment.c,
 * gpu_software.c, library.c and result_file.c, so those must call nothing else in the library. */
#ifndef TWINQ_BASE_OS_SYSTEM_H
#define TWINQ_BASE_OS_SYSTEM_H

#include "base/os/clock.h"
#include "base/os/environment.h"
#include "base/os/handle.h"
#include "base/os/library.h"
#include "base/os/thread.h"

#endif
