/* The kernels of cuda_arguments.cu, as the toolkit of this build compiled them. */
#ifndef TWINQ_TESTS_UNIT_CUDA_ARGUMENTS_H
#define TWINQ_TESTS_UNIT_CUDA_ARGUMENTS_H

#include <stddef.h>
#include <twinq.h>

#include "base/embedded.h"

EMBEDDED(cuda_arguments_cubin); /* for sm_80 */
/* Two fatbins, compressed and not, with cubins for sm_80 and sm_90a, and PTX for sm_80. */
EMBEDDED(cuda_arguments_packed);
EMBEDDED(cuda_arguments_plain);
EMBEDDED(cuda_arguments_default); /* compressed as the toolkit does by default */

/* A kernel's arguments are laid out like the members of a struct. These are those of `mixed`. */
typedef struct mixed_arguments {
    char a;
    double b;
    short c;
    float d[5];
    float *out;
} mixed_arguments;

#define MEMBER_LAYOUT(type, member) \
    { .offset = offsetof(type, member), .size = sizeof((type *)0)->member }

static const twq_param_info mixed_layout[] = {
    MEMBER_LAYOUT(mixed_arguments, a), MEMBER_LAYOUT(mixed_arguments, b),   MEMBER_LAYOUT(mixed_arguments, c),
    MEMBER_LAYOUT(mixed_arguments, d), MEMBER_LAYOUT(mixed_arguments, out),
};

#endif
