/* Unpacking LZ4's block format, in which CUDA 12 compresses the images of a fatbin. */
#ifndef TWINQ_SHADER_CUDA_BINARY_LZ4_H
#define TWINQ_SHADER_CUDA_BINARY_LZ4_H

#include <stdbool.h>

#include "base/memory.h"

/* A block never unpacks to more than this many times its own size. */
enum { LZ4_MAX_RATIO = 255 };

/* Unpacks a block. Returns false unless it is well formed and fills `out` exactly. */
bool lz4_unpack(bytes block, bytes out);

#endif
