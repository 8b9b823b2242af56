/* The check that must pass before a device runs imported cubins (cubin_import in core/backend.h).
 *
 * The way in which they are imported has no specification, so a new driver may change it. A small kernel
 * therefore tries all that the real ones rely on. It runs on a private device, so that even a fault leaves
 * the program's own unharmed. The kernel cache remembers a pass for as long as the driver and the library
 * stay the same.
 *
 * Both C and CUDA C++ include this header. */
#ifndef TWINQ_CUDA_COMMON_SELF_CHECK_H
#define TWINQ_CUDA_COMMON_SELF_CHECK_H

#include "cuda/common/host_types.h"

enum {
    SELF_CHECK_THREADS = 128,
    /* The tensor is two matrices of 16-bit elements, and a workgroup loads a box from each. That is a
     * panel, which reaches past the last row and the last column. */
    SELF_CHECK_MATRICES = 2,
    SELF_CHECK_ROWS = 50,
    SELF_CHECK_COLUMNS = 56,
    SELF_CHECK_BOX = 64,
    /* One more workgroup sees each matrix as an image with a pixel in each row, and loads in im2col mode. Its
     * walk starts at this x and y, and the tap lies so far to the right and down. */
    SELF_CHECK_GROUPS = SELF_CHECK_MATRICES + 1,
    SELF_CHECK_FIRST_X = -1,
    SELF_CHECK_FIRST_Y = -2,
    SELF_CHECK_RIGHT = 1,
    SELF_CHECK_DOWN = 2,
};

typedef struct cuda_self_check_launch {
    uint64_t map[16] __attribute__((aligned(64)));
    uint64_t im2col_map[16];
    uint64_t totals; /* the address of a word for each element of each box, to which that element is added */
    uint32_t shared_bytes; /* the dynamic shared memory that the launch asks for */
} cuda_self_check_launch;

#ifndef __CUDACC__
#include <stdbool.h>

/* The first call for a device runs the check, which takes about 0.1 s unless it is cached. */
bool cubin_self_check(twq_device *device);
#endif

#endif
