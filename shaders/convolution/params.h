/* The specialization constants of direct.comp, which explains them. The rest of what the host passes is
 * GEMM's. Both C and GLSL include this file. */
#ifndef TWINQ_SHADERS_CONVOLUTION_PARAMS_H
#define TWINQ_SHADERS_CONVOLUTION_PARAMS_H

#include "shaders/gemm/params.h"

#define DIRECT_ID_GROUP_CHANNELS 13
#define DIRECT_ID_GROUP_OUTPUTS 14
#define DIRECT_ID_TAPS 15
#define DIRECT_ID_STRIDE 16
#define DIRECT_ID_STRIP 17

/* An invocation of pad.comp writes this many bytes. */
#define CONVOLUTION_PAD_BYTES 8

#endif
