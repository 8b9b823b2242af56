/* A stand-in for NVIDIA's driver, of any version and with one GPU, on which the real CUDA backend runs. It
 * hands out only the functions that its version has. It keeps no memory and runs nothing. */
#ifndef TWINQ_TESTS_UNIT_CUDA_STAND_IN_H
#define TWINQ_TESTS_UNIT_CUDA_STAND_IN_H

#include <cuda.h>

#include "shader/cuda_image.h"
#include "support/fixture.h"

/* A test sets these before it opens a context. */
typedef struct stand_in_driver {
    int version; /* 0 leaves the machine's own driver in place */
    uint32_t architecture;
    const char *lacks;            /* a function to withhold although the version has it, or NULL */
    CUresult init_result;         /* of cuInit */
    CUresult load_result;         /* of loading any binary */
    const cuda_image *images;     /* replaces the list of the build's images, unless it is NULL */
    const twq_size3 *stored_grid; /* what every copy gives its destination on the host, or NULL */

    twq_size3 launched_grid; /* that of the last launch */

    /* The stand-in counts these. */
    unsigned kernel_node_count;
    unsigned root_node_count; /* the kernel nodes among those that follow no other */
    unsigned graph_launch_count;
    unsigned launch_count;
    unsigned link_count;
} stand_in_driver;

extern stand_in_driver stand_in;

/* Sets the stand-in, and opens a context on it. An architecture of 0 means the first of the build. */
twq_context *stand_in_start(stand_in_driver setup);

/* Opens the device of a stand-in that has the toolkit's version. */
fixture stand_in_open(void);

/* Closes the fixture if it has a device, and destroys its context. */
void stand_in_close(fixture *f);

#endif
