/* The CUDA driver's functions, found through the runtime, and the status of a call to one. */
#ifndef TWINQ_CUDA_API_H
#define TWINQ_CUDA_API_H

#include <cuda.h>

#include "backend.h"

/* clang-format off */
#define CUDA_FUNCTIONS(X) \
    X(cuCtxGetStreamPriorityRange) X(cuCtxPopCurrent) X(cuCtxPushCurrent) X(cuCtxSynchronize) \
    X(cuDevResourceGenerateDesc) X(cuDevSmResourceSplitByCount) X(cuDestroyExternalMemory) \
    X(cuDestroyExternalSemaphore) X(cuDeviceGet) \
    X(cuDeviceGetAttribute) X(cuDeviceGetCount) X(cuDeviceGetDevResource) X(cuDeviceGetName) \
    X(cuDeviceGetUuid) X(cuDevicePrimaryCtxRelease) X(cuDevicePrimaryCtxRetain) X(cuDeviceTotalMem) \
    X(cuEventCreate) X(cuEventDestroy) X(cuEventElapsedTime) X(cuEventQuery) X(cuEventRecord) \
    X(cuEventSynchronize) X(cuExternalMemoryGetMappedBuffer) X(cuFuncGetAttribute) X(cuFuncGetParamInfo) \
    X(cuGetErrorName) X(cuGetErrorString) X(cuGraphAddKernelNode) X(cuGraphAddMemcpyNode) X(cuGraphCreate) \
    X(cuGraphDestroy) X(cuGraphExecDestroy) X(cuGraphExecKernelNodeSetParams) X(cuGraphInstantiateWithFlags) \
    X(cuGraphLaunch) X(cuGreenCtxCreate) X(cuGreenCtxDestroy) X(cuGreenCtxStreamCreate) \
    X(cuImportExternalMemory) X(cuImportExternalSemaphore) X(cuInit) X(cuKernelGetFunction) \
    X(cuKernelSetAttribute) X(cuLaunchKernelEx) X(cuLibraryGetGlobal) X(cuLibraryGetKernel) \
    X(cuLibraryLoadData) X(cuLibraryUnload) X(cuLinkAddData) X(cuLinkComplete) X(cuLinkCreate) \
    X(cuLinkDestroy) X(cuMemAlloc) X(cuMemAllocFromPoolAsync) X(cuMemFree) X(cuMemFreeAsync) \
    X(cuMemFreeHost) X(cuMemGetInfo) X(cuMemHostAlloc) X(cuMemHostGetDevicePointer) X(cuMemHostRegister) \
    X(cuMemHostUnregister) X(cuMemPoolCreate) X(cuMemPoolDestroy) X(cuMemPoolGetAttribute) \
    X(cuMemPoolSetAttribute) X(cuMemcpyAsync) X(cuOccupancyMaxActiveBlocksPerMultiprocessor) \
    X(cuPointerGetAttributes) X(cuSignalExternalSemaphoresAsync) X(cuStreamCreateWithPriority) \
    X(cuStreamDestroy) X(cuStreamQuery) X(cuStreamSynchronize) X(cuStreamWaitEvent) \
    X(cuTensorMapEncodeTiled) X(cuWaitExternalSemaphoresAsync)
/* clang-format on */

typedef struct cuda_api {
#define CUDA_MEMBER(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses): a declarator */
    CUDA_FUNCTIONS(CUDA_MEMBER)
#undef CUDA_MEMBER
} cuda_api;

/* Filled once, by the first cuda_api_load that succeeds. */
extern cuda_api cu;

/* Starts the driver. If it is unusable, returns false with the diagnosis as the error message. */
bool cuda_api_load(int *driver_version);

/* Sets the message if the result is a failure. */
twq_status cuda_status(CUresult result, const char *function);

/* Calls a function that needs no context, and evaluates to its status. */
#define CUDA_PLAIN(function, ...) cuda_status(cu.function(__VA_ARGS__), #function)

#endif
