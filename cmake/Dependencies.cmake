# Finds what the library needs. Sets TWINQ_WITH_CUDA to 0 or 1.

set(THREADS_PREFER_PTHREAD_FLAG ON)
find_package(Threads REQUIRED)
find_package(VulkanHeaders 1.3.255 CONFIG REQUIRED) # the first with VK_KHR_cooperative_matrix
find_package(SPIRV-Headers CONFIG REQUIRED)
find_package(SPIRV-Tools-opt CONFIG REQUIRED)
find_package(glslang CONFIG REQUIRED)
find_program(TWINQ_GLSLANG NAMES glslang glslangValidator REQUIRED)
find_path(TWINQ_VOLK_DIR volk.c PATH_SUFFIXES volk REQUIRED)

set(TWINQ_WITH_CUDA 0)
if(TWINQ_CUDA)
    find_package(CUDAToolkit QUIET)
    if(CUDAToolkit_FOUND)
        set(TWINQ_WITH_CUDA 1)
        message(STATUS "twinq: building for Vulkan and CUDA ${CUDAToolkit_VERSION}")
    else()
        message(NOTICE "twinq: the CUDA Toolkit was not found, so this build is Vulkan-only")
    endif()
endif()

# What code needs to call CUDA or Vulkan itself.
add_library(twinq_native_apis INTERFACE)
target_compile_definitions(twinq_native_apis INTERFACE TWINQ_WITH_CUDA=${TWINQ_WITH_CUDA})
target_include_directories(twinq_native_apis SYSTEM INTERFACE ${TWINQ_VOLK_DIR})
target_link_libraries(twinq_native_apis INTERFACE
    Vulkan::Headers $<${TWINQ_WITH_CUDA}:CUDA::cudart_static> Threads::Threads ${CMAKE_DL_LIBS} m)
