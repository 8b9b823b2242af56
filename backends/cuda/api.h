/* The functions of the CUDA driver API, and the conversion of their results to statuses.
 *
 * twinq does not link to the driver's library, so that it loads on a machine that has none. It looks the
 * functions up through the CUDA runtime, and calls them through the table `cu`. */
#ifndef TWINQ_CUDA_API_H
#define TWINQ_CUDA_API_H

#include <cuda.h>
#include <cudaTypedefs.h>

#include "backend.h"

/* The oldest version of CUDA that twinq supports, which is that of driver 535, and the versions that brought
 * steering (steering/steering.h) and partitions, which it can do without. */
#define CUDA_OLDEST_VERSION 12020
#define CUDA_STEERING_VERSION 12040
#define CUDA_PARTITIONS_VERSION 12050

/* clang-format off */
/* The oldest version has all of these. */
#define CUDA_REQUIRED_FUNCTIONS(X) \
    X(cuCtxGetStreamPriorityRange) X(cuCtxPopCurrent) X(cuCtxPushCurrent) X(cuCtxSynchronize) \
    X(cuDestroyExternalMemory) X(cuDestroyExternalSemaphore) X(cuDeviceGet) X(cuDeviceGetAttribute) \
    X(cuDeviceGetCount) X(cuDeviceGetName) X(cuDeviceGetUuid) X(cuDevicePrimaryCtxRelease) \
    X(cuDevicePrimaryCtxRetain) X(cuDeviceTotalMem) X(cuEventCreate) X(cuEventDestroy) \
    X(cuEventElapsedTime) X(cuEventQuery) X(cuEventRecord) X(cuEventSynchronize) \
    X(cuExternalMemoryGetMappedBuffer) X(cuFuncGetAttribute) X(cuFuncSetAttribute) \
    X(cuGetErrorName) X(cuGetErrorString) \
    X(cuGraphAddEventRecordNode) X(cuGraphExecEventRecordNodeSetEvent) \
    X(cuGraphAddKernelNode) X(cuGraphAddMemcpyNode) X(cuGraphCreate) X(cuGraphDestroy) \
    X(cuGraphExecDestroy) X(cuGraphExecKernelNodeSetParams) X(cuGraphInstantiateWithFlags) \
    X(cuGraphKernelNodeGetAttribute) X(cuGraphKernelNodeSetAttribute) X(cuGraphKernelNodeSetParams) \
    X(cuGraphLaunch) X(cuGraphNodeGetType) X(cuGraphUpload) \
    X(cuImportExternalMemory) X(cuImportExternalSemaphore) X(cuInit) \
    X(cuKernelGetFunction) X(cuKernelSetAttribute) X(cuLaunchKernelEx) X(cuLibraryGetGlobal) \
    X(cuLibraryGetKernel) X(cuLibraryLoadData) X(cuLibraryUnload) X(cuLinkAddData) X(cuLinkComplete) \
    X(cuLinkCreate) X(cuLinkDestroy) X(cuMemAlloc) X(cuMemAllocFromPoolAsync) X(cuMemFree) \
    X(cuMemFreeAsync) X(cuMemFreeHost) X(cuMemGetInfo) X(cuMemHostAlloc) X(cuMemHostGetDevicePointer) \
    X(cuMemHostRegister) X(cuMemHostUnregister) X(cuMemPoolCreate) X(cuMemPoolDestroy) \
    X(cuMemPoolGetAttribute) X(cuMemPoolSetAttribute) X(cuMemcpy3DAsync) X(cuMemcpyAsync) \
    X(cuOccupancyMaxActiveBlocksPerMultiprocessor) X(cuPointerGetAttributes) \
    X(cuSignalExternalSemaphoresAsync) X(cuStreamCreateWithPriority) X(cuStreamDestroy) X(cuStreamQuery) \
    X(cuStreamSynchronize) X(cuStreamWaitEvent) X(cuTensorMapEncodeIm2col) X(cuTensorMapEncodeTiled) \
    X(cuWaitExternalSemaphoresAsync) \
    X(cuArray3DCreate) X(cuArray3DGetDescriptor) X(cuArrayDestroy) X(cuMemsetD32Async) \
    X(cuMipmappedArrayCreate) X(cuMipmappedArrayDestroy) X(cuMipmappedArrayGetLevel) \
    X(cuSurfObjectCreate) X(cuSurfObjectDestroy) X(cuTexObjectCreate) X(cuTexObjectDestroy)

/* The driver's green contexts. Either all of these are NULL, or none is. */
#define CUDA_PARTITION_FUNCTIONS(X) \
    X(cuDevResourceGenerateDesc) X(cuDevSmResourceSplitByCount) X(cuDeviceGetDevResource) \
    X(cuGreenCtxCreate) X(cuGreenCtxDestroy) X(cuGreenCtxStreamCreate)

/* What steering needs, likewise all or none. Toolkits declare these in different forms, so each names the
 * version of the form that it has in CUDA_STEERING_VERSION. */
#define CUDA_STEERING_FUNCTIONS(X) \
    X(cuGraphAddDependencies, 12030) X(cuGraphAddNode, 12030) X(cuGraphConditionalHandleCreate, 12030) \
    X(cuStreamGetCtx, 9020)
/* clang-format on */

typedef struct cuda_api {
#define CUDA_MEMBER(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses): a declarator */
    CUDA_REQUIRED_FUNCTIONS(CUDA_MEMBER)
#if CUDA_VERSION >= CUDA_PARTITIONS_VERSION
    CUDA_PARTITION_FUNCTIONS(CUDA_MEMBER)
#endif
#undef CUDA_MEMBER
#if CUDA_VERSION >= CUDA_STEERING_VERSION
#define CUDA_MEMBER(name, version) PFN_##name##_v##version name;
    CUDA_STEERING_FUNCTIONS(CUDA_MEMBER)
#undef CUDA_MEMBER
#endif
} cuda_api;

/* The first successful cuda_api_load fills in this table, and it does not change afterwards. */
extern cuda_api cu;

/* CUDA writes a version as the number 1000 * major + 10 * minor. */
static inline int cuda_version_major(int version) {
    return version / 1000;
}

static inline int cuda_version_minor(int version) {
    return version % 1000 / 10;
}

/* Loads and initialises the driver. If the driver is unusable, this returns false, and the error message says
 * why. */
bool cuda_api_load(int *driver_version);

/* Converts the result of a driver function to a status. For a failure, it sets the error message. */
twq_status cuda_status(CUresult result, const char *function);

/* Whether a status says that the driver will not do something, and not that it lacks memory or the device. */
static inline bool cuda_is_refusal(twq_status status) {
    return status == TWQ_ERROR_UNSUPPORTED || status == TWQ_ERROR_COMPILE || status == TWQ_ERROR_DRIVER;
}

/* Calls a driver function that needs no current context, and evaluates to its status. */
#define CUDA_NO_CONTEXT(function, ...) cuda_status(cu.function(__VA_ARGS__), #function)

#endif
