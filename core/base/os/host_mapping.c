#include "base/os/host_mapping.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* One mapping, as a line of the process's `maps` file describes it. */
typedef struct region {
    uint64_t start;
    uint64_t end;
    char permissions[5]; /* such as "rw-p" */
    bool has_inode;
} region;

/* Reads the next line, which holds START-END, the permissions, an offset, a device, an inode and a path. */
static bool read_region(FILE *maps, region *next) {
    char range[40];
    char inode[24];
    if (fscanf(maps, "%39s %4s %*s %*s %23s%*[^\n]", range, next->permissions, inode) != 3) {
        return false;
    }
    char *dash = NULL;
    next->start = strtoull(range, &dash, 16);
    next->end = strtoull(dash + 1, NULL, 16);
    next->has_inode = strcmp(inode, "0") != 0;
    return true;
}

host_mapping host_mapping_of(uint64_t start, uint64_t end) {
    host_mapping found = {0};
    FILE *maps = fopen("/proc/thread-self/maps", "re");
    if (!maps) {
        return found;
    }
    /* The regions come in ascending order. The loop stops early at a gap, which is memory
     * that is not mapped. */
    uint64_t reached = start;
    region next;
    while (reached < end && read_region(maps, &next) && next.start <= reached) {
        if (next.end > reached) {
            found.unreadable |= strncmp(next.permissions, "--", 2) == 0;
            found.read_only |= next.permissions[1] != 'w';
            found.file_backed |= next.has_inode;
            reached = next.end;
        }
    }
    found.unreadable |= reached < end;
    fclose(maps);
    return found;
}

uint32_t host_page_bytes(void) {
    return (uint32_t)sysconf(_SC_PAGESIZE);
}
