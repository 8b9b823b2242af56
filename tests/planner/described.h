/* A backend whose one device is only a description. It runs nothing, and records the launches that reach it.
 *
 * Everything above the backend is the real library, so a test can plan and lower a GEMM for any GPU through
 * the public API. Device buffers have an address but no memory, so they can be of any size. */
#ifndef TWINQ_TESTS_PLANNER_DESCRIBED_H
#define TWINQ_TESTS_PLANNER_DESCRIBED_H

#include "backend.h"
#include "shader/cuda_image.h"

/* An NVIDIA GPU as the CUDA backend would describe it. It has the features of one without NVRTC. */
typedef struct described_gpu {
    uint32_t architecture;
    uint32_t sm_count;
    uint32_t max_shared_kib; /* for one workgroup */
    uint32_t memory_gib;
} described_gpu;

twq_device_info describe_gpu(const described_gpu *gpu);

/* Adds what NVRTC brings: shaders, with the translator's features and matrix shapes. */
void describe_shaders(twq_device_info *info);

/* What the next device says about importing cubins, and whether their self-check comes out right. If it does
 * not, the kernel does nothing, as when a driver takes its parameters differently. */
extern cubin_import described_import;
extern bool described_passes_check;

/* Opens the device on the backend that info->backend names. Only one may be open at a time. */
twq_device *described_open(const twq_device_info *info);

/* The images that the library believes it has of its kernels. A test may set this to another of the lists in
 * builds.h, which CMakeLists.txt writes. At first it is a default build by CUDA 13.0 for x86-64. */
extern const cuda_image *described_build;

enum { MAX_RECORDED_PARAMS = 1024, MAX_RECORDED_LAUNCHES = 4096 };

struct backend_kernel {
    char label[96];
    char entry[64]; /* empty for a shader */
    uint32_t threads;
    uint32_t shared_bytes;
    bool overlaps_launch;
    twq_param_info argument;
};

/* In a tensor map among the params, this backend encodes the tensor_view itself. */
typedef struct recorded_launch {
    _Alignas(64) unsigned char params[MAX_RECORDED_PARAMS];
    uint32_t params_size;
    const backend_kernel *kernel;
    twq_size3 groups;
    uint64_t flops;
} recorded_launch;

/* The launches since a test last reset the count. The count goes on past the end of the array. */
extern recorded_launch recorded_launches[MAX_RECORDED_LAUNCHES];
extern size_t recorded_launch_count;

/* Whether these bytes of device memory lie within one live buffer. */
bool described_is_allocated(uint64_t address, uint64_t size);

/* The host's view of an address in a mapped buffer, or NULL. */
const void *described_mapped(uint64_t address);

#endif
