/* How the operating system has mapped a range of the process's memory. */
#ifndef TWINQ_BASE_OS_HOST_MAPPING_H
#define TWINQ_BASE_OS_HOST_MAPPING_H

#include <stdbool.h>
#include <stdint.h>

/* Each flag is set if it holds for any page of the range. */
typedef struct host_mapping {
    bool unreadable; /* not mapped, or mapped with no access */
    bool read_only;
    bool file_backed; /* a file or shared memory, which may be mapped at another address too */
} host_mapping;

/* Where the system does not say, as in a sandbox without /proc, no flag is set. */
host_mapping host_mapping_of(uint64_t start, uint64_t end);

#endif
