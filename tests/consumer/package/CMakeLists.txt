# A user's project that finds an installed twinq.
cmake_minimum_required(VERSION 3.22)
project(package_consumer C CXX)
find_package(twinq 0.1 REQUIRED)
include(../programs.cmake)

# With a volk, a Vulkan loader and a cudart of its own.
find_path(VOLK_DIR volk.c REQUIRED)
find_package(VulkanHeaders REQUIRED)
find_package(CUDAToolkit QUIET)
foreach(library twinq static)
    add_executable(neighbour_${library} ../neighbour.c ${VOLK_DIR}/volk.c)
    target_include_directories(neighbour_${library} PRIVATE ${examples})
    target_link_libraries(neighbour_${library} PRIVATE twinq::${library} Vulkan::Headers ${CMAKE_DL_LIBS})
    if(CUDAToolkit_FOUND)
        target_compile_definitions(neighbour_${library} PRIVATE WITH_CUDART)
        target_link_libraries(neighbour_${library} PRIVATE CUDA::cudart_static)
    endif()
endforeach()
