# The library: twinq_objects holds its code, twinq is the shared library and twinq_static the static one.

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} core/*.c backends/*.c)
set(cuda_sources ${sources})
list(FILTER cuda_sources INCLUDE REGEX "^(backends/cuda/[^/]+|core/gemm/cuda_.+)$")
list(REMOVE_ITEM cuda_sources backends/cuda/absent.c)
if(TWINQ_WITH_CUDA)
    list(REMOVE_ITEM sources backends/cuda/absent.c)
else()
    list(REMOVE_ITEM sources ${cuda_sources})
endif()

add_library(twinq_objects OBJECT ${sources} ${TWINQ_VOLK_DIR}/volk.c)
set_source_files_properties(${TWINQ_VOLK_DIR}/volk.c PROPERTIES COMPILE_OPTIONS -w)
set_target_properties(twinq_objects PROPERTIES C_VISIBILITY_PRESET hidden)
target_include_directories(twinq_objects PUBLIC core/include core backends)
target_link_libraries(twinq_objects PUBLIC twinq_native_apis SPIRV-Headers::SPIRV-Headers
    glslang::glslang glslang::SPIRV glslang::glslang-default-resource-limits SPIRV-Tools-opt)

twinq_add_subdirectories(shaders shaders/*)
if(TWINQ_WITH_CUDA)
    twinq_add_subdirectories(cuda cuda/*)
endif()

add_library(twinq SHARED)
set(version_script ${CMAKE_CURRENT_LIST_DIR}/twinq.map)
set_target_properties(twinq PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} LINK_DEPENDS ${version_script})
target_link_options(twinq PRIVATE LINKER:--version-script=${version_script} LINKER:--as-needed)
target_link_libraries(twinq PRIVATE twinq_objects)
target_include_directories(twinq PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/core/include>)
add_library(twinq::twinq ALIAS twinq)

add_library(twinq_static STATIC)
set_target_properties(twinq_static PROPERTIES OUTPUT_NAME twinq)
target_link_libraries(twinq_static PRIVATE twinq_objects)
target_include_directories(twinq_static PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/core/include>)
