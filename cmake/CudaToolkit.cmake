# Finds the CUDA Toolkit and decides what to compile with it. Sets TWINQ_WITH_CUDA and TWINQ_WITH_NVTX to 0 or 1,
# and TWINQ_BUILT_ARCHITECTURES to the architectures of the built-in kernels, in rising order.

include(${CMAKE_CURRENT_LIST_DIR}/CudaArchitectures.cmake)

set(TWINQ_CUDA_ARCHITECTURES "" CACHE STRING
    "CUDA architectures to compile the built-in kernels for, such as 80;90; empty for every GPU from sm_75 on")
set(TWINQ_LOCAL_GPUS "" CACHE STRING
    "Set by tools/run: the architectures of this machine's GPUs, or none, to compile for until twinq is installed")
mark_as_advanced(TWINQ_LOCAL_GPUS)

set(TWINQ_WITH_CUDA 0)
set(TWINQ_WITH_NVTX 0)
set(TWINQ_BUILT_ARCHITECTURES "")
set(TWINQ_BUILT_FOR_LOCAL_GPUS OFF)
if(NOT TWINQ_CUDA)
    return()
endif()

set(oldest_toolkit 12.2)
find_package(CUDAToolkit QUIET)
if(CUDAToolkit_VERSION AND CUDAToolkit_VERSION VERSION_LESS oldest_toolkit)
    message(NOTICE "twinq: CUDA ${CUDAToolkit_VERSION} is older than ${oldest_toolkit}, so this build is Vulkan-only")
    return()
elseif(NOT CUDAToolkit_FOUND OR NOT CUDAToolkit_NVCC_EXECUTABLE)
    message(NOTICE "twinq: the CUDA Toolkit was not found, so this build is Vulkan-only")
    return()
endif()
set(TWINQ_WITH_CUDA 1)

# In conda and pip these headers are a package of their own, which conda lacks for some versions.
find_file(nvtx_header nvtx3/nvToolsExtCuda.h PATHS ${CUDAToolkit_INCLUDE_DIRS} NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH NO_CACHE)
if(nvtx_header)
    set(TWINQ_WITH_NVTX 1)
else()
    message(NOTICE "twinq: this CUDA Toolkit has no NVTX headers, so Nsight will not show labels")
endif()

twinq_default_architectures(default_architectures ${CUDAToolkit_VERSION} "${CMAKE_SYSTEM_PROCESSOR}")
set(TWINQ_SHADER_ARCHITECTURES "${default_architectures}" CACHE STRING
    "CUDA architectures that twinq_add_shader compiles for by default; none needs no NVRTC")

execute_process(COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} --list-gpu-code OUTPUT_VARIABLE known COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "[0-9]+" known "${known}")

if(TWINQ_CUDA_ARCHITECTURES)
    set(TWINQ_BUILT_ARCHITECTURES ${TWINQ_CUDA_ARCHITECTURES})
elseif(TWINQ_LOCAL_GPUS)
    twinq_architectures_for_gpus(TWINQ_BUILT_ARCHITECTURES "${TWINQ_LOCAL_GPUS}" "${known}")
    set(TWINQ_BUILT_FOR_LOCAL_GPUS ON)
else()
    set(TWINQ_BUILT_ARCHITECTURES ${default_architectures})
endif()
list(REMOVE_DUPLICATES TWINQ_BUILT_ARCHITECTURES)
list(SORT TWINQ_BUILT_ARCHITECTURES COMPARE NATURAL)

foreach(architecture IN LISTS TWINQ_BUILT_ARCHITECTURES)
    if(NOT architecture IN_LIST known OR architecture LESS 75)
        message(FATAL_ERROR "twinq cannot compile for the architecture \"${architecture}\". TWINQ_CUDA_ARCHITECTURES "
            "takes numbers from 75 on that CUDA ${CUDAToolkit_VERSION} knows, which nvcc --list-gpu-code lists.")
    endif()
endforeach()

list(JOIN TWINQ_BUILT_ARCHITECTURES ", sm_" listed)
if(TWINQ_BUILT_FOR_LOCAL_GPUS)
    message(NOTICE "twinq: compiling the CUDA kernels for sm_${listed} only; installing or packing adds the rest")
else()
    message(STATUS "twinq: building for Vulkan and CUDA ${CUDAToolkit_VERSION}, with kernels for sm_${listed}")
endif()
