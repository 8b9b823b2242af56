/* How the operating system has mapped a range of the process's memory. */
#ifndef TWINQ_BASE_OS_HOST_MAPPING_H
#define TWINQ_BASE_OS_HOST_MAPPING_H

#include <stdbool.h>
#include <stdint.h>

/* Each flag is set if it holds for any page of the range. */
typedef struct host_mapping {
    bool unreadable; /* not mapped, or mapped with no access */
    bool read_only;
    bool file_backed; /* backed by a file or by shared memory, so it may be mapped at another address too */
} host_mapping;

/* Describes the addresses [start, end). If the system does not tell, as in a sandbox
 * without /proc, no flag is set. */
host_mapping host_mapping_of(uint64_t start, uint64_t end);

/* The size of a page. Arm systems have pages of 4, 16 or 64 KiB. */
uint32_t host_page_bytes(void);

#endif
