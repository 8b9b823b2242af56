/* twinq: one compute API over CUDA and Vulkan. This header is all that a portable program needs. */
#ifndef TWINQ_H
#define TWINQ_H

#include "twinq/base.h"
#include "twinq/buffer.h"
#include "twinq/compile.h"
#include "twinq/context.h"
#include "twinq/device.h"
#include "twinq/gemm.h"
#include "twinq/graph.h"
#include "twinq/kernel.h"
#include "twinq/queue.h"
#include "twinq/trace.h"

#endif
