#include <criterion/criterion.h>

#if TWINQ_WITH_CUDA
#include "unit/cuda_stand_in.h"

#include <cuda_runtime_api.h>
#include <stdio.h>
#include <string.h>

#include "base/numbers.h"
#include "unit/cuda_arguments.h"

stand_in_driver stand_in;

twq_context *stand_in_start(stand_in_driver setup) {
    if (setup.architecture == 0) {
        setup.architecture = cuda_built_images()[0].architecture;
    }
    stand_in = setup;
    twq_context *context = NULL;
    OK(twq_context_create(TWQ_DESC(twq_context_desc, .flags = TWQ_CONTEXT_NO_CACHE), &context));
    return context;
}

fixture stand_in_open(void) {
    return fixture_open(stand_in_start((stand_in_driver){.version = CUDA_VERSION}), "cuda");
}

void stand_in_close(fixture *f) {
    twq_context *context = f->context;
    if (f->device) {
        fixture_close(f);
    }
    twq_context_destroy(context);
}

/* Every handle points to this. */
static max_align_t dummy;

/* Stands for each function whose only result is success. */
static CUresult succeed(void) {
    return CUDA_SUCCESS;
}

/* Stands for each function whose first argument receives a handle. */
static CUresult make_handle(void **handle) {
    *handle = &dummy;
    return CUDA_SUCCESS;
}

static CUresult initialize(void) {
    return stand_in.init_result;
}

static CUresult count_devices(int *count) {
    *count = 1;
    return CUDA_SUCCESS;
}

static CUresult get_memory(size_t *bytes) {
    *bytes = 16 * GIB;
    return CUDA_SUCCESS;
}

static CUresult get_name(char *name, int capacity) {
    (void)snprintf(name, (size_t)capacity, "Stand-in");
    return CUDA_SUCCESS;
}

static CUresult get_uuid(CUuuid *uuid) {
    memset(uuid, 1, sizeof *uuid);
    return CUDA_SUCCESS;
}

static int attribute_value(CUdevice_attribute attribute) {
    switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
        return (int)stand_in.architecture / 10;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
        return (int)stand_in.architecture % 10;
    case CU_DEVICE_ATTRIBUTE_WARP_SIZE:
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT:
        return 32;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN:
        return 227 * 1024;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X:
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y:
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z:
        return 1024;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X:
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y:
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z:
        return INT32_MAX;
    default:
        return 0;
    }
}

static CUresult get_attribute(int *value, CUdevice_attribute attribute) {
    *value = attribute_value(attribute);
    return CUDA_SUCCESS;
}

static CUresult get_function_attribute(int *value, CUfunction_attribute attribute) {
    *value = attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? 1024 : 0;
    return CUDA_SUCCESS;
}

static CUresult allocate(CUdeviceptr *address) {
    static CUdeviceptr last;
    last += GIB;
    *address = last;
    return CUDA_SUCCESS;
}

static CUresult load_library(void **library) {
    *library = &dummy;
    return stand_in.load_result;
}

/* Whatever the PTX, the linker gives the cubin of cuda_arguments.cu. */
static CUresult complete_link(CUlinkState link, const void **cubin, size_t *size) {
    (void)link;
    stand_in.link_count++;
    *cubin = cuda_arguments_cubin;
    *size = cuda_arguments_cubin_size;
    return CUDA_SUCCESS;
}

static CUresult launch(const CUlaunchConfig *config) {
    stand_in.launch_count++;
    stand_in.launched_grid = twq_groups(config->gridDimX, config->gridDimY, config->gridDimZ);
    return CUDA_SUCCESS;
}

static CUresult copy(void *to) {
    if (stand_in.stored_grid) {
        memcpy(to, stand_in.stored_grid, sizeof *stand_in.stored_grid);
    }
    return CUDA_SUCCESS;
}

static CUresult add_kernel_node(void **node, CUgraph graph, const CUgraphNode *dependencies, size_t count) {
    (void)graph;
    (void)dependencies;
    stand_in.root_node_count += count == 0;
    stand_in.kernel_node_count++;
    return make_handle(node);
}

static CUresult launch_graph(void) {
    stand_in.graph_launch_count++;
    return CUDA_SUCCESS;
}

#if CUDA_VERSION >= 12040
static CUresult add_loop(void **node, CUgraph graph, const CUgraphNode *dependencies, const void *edges,
                         size_t count, CUgraphNodeParams *params) {
    static CUgraph body;
    (void)dependencies;
    (void)edges;
    (void)count;
    body = graph;
    params->conditional.phGraph_out = &body;
    return make_handle(node);
}

static CUresult get_resource(CUdevice device, CUdevResource *resource) {
    (void)device;
    *resource = (CUdevResource){.type = CU_DEV_RESOURCE_TYPE_SM, .sm.smCount = 32};
    return CUDA_SUCCESS;
}

static CUresult split_resource(CUdevResource *parts, unsigned *count) {
    *count = 4;
    for (unsigned i = 0; i < *count; i++) {
        parts[i] = (CUdevResource){.type = CU_DEV_RESOURCE_TYPE_SM, .sm.smCount = 8};
    }
    return CUDA_SUCCESS;
}
#endif

typedef void any_function(void);

/* A function that is not listed is `succeed`, in every version. That all of those are in CUDA 12.2 is shown
 * by building with that toolkit. The versions are those of the toolkit's cudaTypedefs.h. */
static const struct {
    const char *name;
    any_function *function;
    int since; /* 0 for those that CUDA 12.2 has */
} functions[] = {
    {"cuInit", (any_function *)initialize, 0},
    {"cuDeviceGetCount", (any_function *)count_devices, 0},
    {"cuDeviceTotalMem", (any_function *)get_memory, 0},
    {"cuDeviceGetName", (any_function *)get_name, 0},
    {"cuDeviceGetUuid", (any_function *)get_uuid, 0},
    {"cuDeviceGetAttribute", (any_function *)get_attribute, 0},
    {"cuDevicePrimaryCtxRetain", (any_function *)make_handle, 0},
    {"cuStreamCreateWithPriority", (any_function *)make_handle, 0},
    {"cuMemAlloc", (any_function *)allocate, 0},
    {"cuLibraryLoadData", (any_function *)load_library, 0},
    {"cuLinkComplete", (any_function *)complete_link, 0},
    {"cuFuncGetAttribute", (any_function *)get_function_attribute, 0},
    {"cuLaunchKernelEx", (any_function *)launch, 0},
    {"cuMemcpyAsync", (any_function *)copy, 0},
    {"cuGraphAddKernelNode", (any_function *)add_kernel_node, 0},
    {"cuGraphInstantiateWithFlags", (any_function *)make_handle, 0},
    {"cuGraphLaunch", (any_function *)launch_graph, 0},
    {"cuGraphConditionalHandleCreate", (any_function *)succeed, 12030},
#if CUDA_VERSION >= 12040
    {"cuGraphAddNode", (any_function *)add_loop, 12020},
    {"cuDeviceGetDevResource", (any_function *)get_resource, 12040},
    {"cuDevSmResourceSplitByCount", (any_function *)split_resource, 12040},
#endif
    {"cuDevResourceGenerateDesc", (any_function *)make_handle, 12040},
    {"cuGreenCtxCreate", (any_function *)make_handle, 12040},
    {"cuGreenCtxDestroy", (any_function *)succeed, 12040},
    {"cuGreenCtxStreamCreate", (any_function *)make_handle, 12050},
};

/* Like the real cuGetProcAddress, this gives a function only to a caller that asks for a version
 * that has it. */
static CUresult get_address(const char *name, void **address, int version) {
    cr_assert_leq(version, stand_in.version, "%s was asked for in a version that the driver lacks", name);
    any_function *found = (any_function *)succeed;
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        if (strcmp(functions[i].name, name) == 0) {
            found = version >= functions[i].since ? functions[i].function : NULL;
        }
    }
    if (stand_in.lacks && strcmp(stand_in.lacks, name) == 0) {
        found = NULL;
    }
    memcpy(address, &found, sizeof found);
    return CUDA_SUCCESS;
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names */
__typeof__(cudaDriverGetVersion) __real_cudaDriverGetVersion;
__typeof__(cuda_built_images) __real_cuda_built_images;

cudaError_t __wrap_cudaDriverGetVersion(int *version) {
    *version = stand_in.version;
    return stand_in.version ? cudaSuccess : __real_cudaDriverGetVersion(version);
}

const cuda_image *__wrap_cuda_built_images(void) {
    return stand_in.images ? stand_in.images : __real_cuda_built_images();
}

#if CUDA_VERSION >= 12050
__typeof__(cudaGetDriverEntryPointByVersion) __real_cudaGetDriverEntryPointByVersion;

cudaError_t __wrap_cudaGetDriverEntryPointByVersion(const char *name, void **address, unsigned version,
                                                    unsigned long long flags,
                                                    enum cudaDriverEntryPointQueryResult *found) {
    if (!stand_in.version) {
        return __real_cudaGetDriverEntryPointByVersion(name, address, version, flags, found);
    }
    get_address(name, address, (int)version);
    *found = *address ? cudaDriverEntryPointSuccess : cudaDriverEntryPointSymbolNotFound;
    return cudaSuccess;
}
#else
__typeof__(cudaGetDriverEntryPoint) __real_cudaGetDriverEntryPoint;

cudaError_t __wrap_cudaGetDriverEntryPoint(const char *name, void **address, unsigned long long flags,
                                           enum cudaDriverEntryPointQueryResult *found) {
    if (!stand_in.version) {
        return __real_cudaGetDriverEntryPoint(name, address, flags, found);
    }
    cr_assert_str_eq(name, "cuGetProcAddress");
    memcpy(address, &(any_function *){(any_function *)get_address}, sizeof *address);
    *found = cudaDriverEntryPointSuccess;
    return cudaSuccess;
}
#endif
/* NOLINTEND(bugprone-reserved-identifier) */
#endif
