# Finds what the library needs.

set(THREADS_PREFER_PTHREAD_FLAG ON)
find_package(Threads REQUIRED)

if(PROJECT_IS_TOP_LEVEL)
    set(default_deps ${PROJECT_SOURCE_DIR}/.deps)
else()
    set(default_deps ${PROJECT_BINARY_DIR}/deps)
endif()
set(TWINQ_DEPS ${default_deps} CACHE PATH "The folder that tools/dependencies installs into")
if(TWINQ_INSTALL_DEPENDENCIES)
    cmake_path(CONVERT "${CMAKE_PREFIX_PATH};$ENV{CMAKE_PREFIX_PATH}" TO_NATIVE_PATH_LIST prefixes)
    execute_process(COMMAND ${CMAKE_COMMAND} -E env CMAKE_PREFIX_PATH=${prefixes}
        ${PROJECT_SOURCE_DIR}/tools/dependencies ${TWINQ_DEPS} --build-only COMMAND_ERROR_IS_FATAL ANY)
endif()
list(APPEND CMAKE_PREFIX_PATH ${TWINQ_DEPS})
include(${CMAKE_CURRENT_LIST_DIR}/sdk/VulkanSdk.cmake)
get_target_property(spirv_tools SPIRV-Tools-opt INTERFACE_LINK_LIBRARIES)
set(TWINQ_COMPILER_LIBRARIES
    glslang::SPIRV glslang::glslang glslang::glslang-default-resource-limits SPIRV-Tools-opt ${spirv_tools})
# They are written in C++, as is the one file of twinq that catches their exceptions.
set(TWINQ_CXX_RUNTIME stdc++)

find_path(TWINQ_VOLK_DIR volk.c PATH_SUFFIXES volk)
if(NOT TWINQ_VOLK_DIR)
    message(FATAL_ERROR "twinq needs volk.c: install libvulkan-volk-dev, or name its folder in TWINQ_VOLK_DIR.")
endif()

include(${CMAKE_CURRENT_LIST_DIR}/CudaToolkit.cmake)

# What code needs to call CUDA or Vulkan itself.
add_library(twinq_raw_apis INTERFACE)
target_compile_definitions(twinq_raw_apis INTERFACE TWINQ_WITH_CUDA=${TWINQ_WITH_CUDA} TWINQ_WITH_NVTX=${TWINQ_WITH_NVTX})
target_include_directories(twinq_raw_apis SYSTEM INTERFACE ${TWINQ_VOLK_DIR})
target_link_libraries(twinq_raw_apis INTERFACE
    Vulkan::Headers $<${TWINQ_WITH_CUDA}:CUDA::cudart_static> Threads::Threads ${CMAKE_DL_LIBS} m)
