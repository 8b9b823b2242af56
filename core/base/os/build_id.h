/* Telling one build of twinq from another. */
#ifndef TWINQ_BASE_OS_BUILD_ID_H
#define TWINQ_BASE_OS_BUILD_ID_H

#include "base/memory.h"

/* The identifier that the linker gave to this build of twinq, which is empty if it gave none. The bytes are
 * part of the loaded file: do not free them. */
bytes build_id(void);

#endif
