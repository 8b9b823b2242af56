# The library: twinq_objects holds its code, twinq is the shared library and twinq_static the static one.

# Sources are found by folder. The translator needs no CUDA Toolkit, so every build has it. A build without the
# toolkit has absent.c in place of the CUDA backend, and no cubin kernel set.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS
    core/*.c core/*.cpp backends/cuda/translate/*.c backends/vulkan/*.c shaders/*.c)
list(FILTER sources EXCLUDE REGEX "/core/base/os/command/[^/]*$")
list(APPEND sources backends/registry.c)
if(TWINQ_WITH_CUDA)
    file(GLOB cuda_backend CONFIGURE_DEPENDS backends/cuda/*.c backends/cuda/source/*.c backends/cuda/images/*.c
        backends/cuda/steering/*.c)
    list(REMOVE_ITEM cuda_backend ${PROJECT_SOURCE_DIR}/backends/cuda/absent.c)
    if(TWINQ_WITH_NVTX)
        list(REMOVE_ITEM cuda_backend ${PROJECT_SOURCE_DIR}/backends/cuda/labels_absent.c)
    else()
        list(REMOVE_ITEM cuda_backend ${PROJECT_SOURCE_DIR}/backends/cuda/labels.c)
    endif()
    file(GLOB_RECURSE cubin_kernel_set CONFIGURE_DEPENDS cuda/*.c)
    list(APPEND sources ${cuda_backend} ${cubin_kernel_set})
else()
    list(APPEND sources backends/cuda/absent.c)
endif()

add_library(twinq_objects OBJECT ${sources} ${TWINQ_VOLK_DIR}/volk.c)
set_source_files_properties(${TWINQ_VOLK_DIR}/volk.c PROPERTIES COMPILE_OPTIONS -w)
twinq_image_initializers(images ${TWINQ_BUILT_ARCHITECTURES})
set_source_files_properties(core/shader/cuda_built_images.c PROPERTIES COMPILE_DEFINITIONS "TWINQ_BUILT_IMAGES=${images}")
set_target_properties(twinq_objects PROPERTIES C_VISIBILITY_PRESET hidden CXX_VISIBILITY_PRESET hidden)
target_include_directories(twinq_objects PUBLIC core/include core ${PROJECT_SOURCE_DIR})
target_link_libraries(twinq_objects PUBLIC twinq_raw_apis SPIRV-Headers::SPIRV-Headers
    ${TWINQ_COMPILER_LIBRARIES} ${TWINQ_CXX_RUNTIME})

twinq_add_subdirectories(shaders shaders/* backends/cuda/translate/device core/shader/spirv/monitor/device)
if(TWINQ_WITH_CUDA)
    twinq_add_subdirectories(backends/cuda/source/headers backends/cuda/images backends/cuda/steering cuda cuda/*)
endif()

add_library(twinq SHARED)
set(version_script ${CMAKE_CURRENT_LIST_DIR}/twinq.map)
set_target_properties(twinq PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} LINK_DEPENDS ${version_script})
target_link_options(twinq PRIVATE LINKER:--version-script=${version_script} LINKER:--as-needed)
target_link_libraries(twinq PRIVATE twinq_objects)
add_library(twinq::twinq ALIAS twinq)

# The static library is one object, linked with cudart and volk, in which only twq_* stays global. So it
# cannot clash with a program's own copies of those, or with its names.
find_program(TWINQ_GNU_LINKER NAMES ${_CMAKE_TOOLCHAIN_PREFIX}ld.bfd REQUIRED) # lld cannot merge cudart's groups
target_compile_options(twinq_objects PRIVATE -fno-lto)
set(prelinked ${PROJECT_BINARY_DIR}/twinq.o)
get_target_property(embedded_objects twinq_objects INTERFACE_SOURCES)
set(parts $<TARGET_OBJECTS:twinq_objects>)
if(embedded_objects)
    list(APPEND parts ${embedded_objects})
endif()
if(TWINQ_WITH_CUDA)
    list(APPEND parts $<TARGET_FILE:CUDA::cudart_static>)
endif()
string(REGEX MATCHALL "embedded_[A-Za-z0-9_]+" embedded_targets "${parts}")
add_custom_command(OUTPUT ${prelinked}
    COMMAND ${TWINQ_GNU_LINKER} -r --force-group-allocation -o ${prelinked} ${parts}
    COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=twq_* ${prelinked}
    DEPENDS twinq_objects ${embedded_targets} ${parts} COMMENT "Prelinking twinq.o" COMMAND_EXPAND_LISTS VERBATIM)
add_library(twinq_static STATIC ${prelinked})
set_target_properties(twinq_static PROPERTIES OUTPUT_NAME twinq EXPORT_NAME static LINKER_LANGUAGE C)
set(TWINQ_SYSTEM_LIBRARIES ${TWINQ_CXX_RUNTIME} pthread ${CMAKE_DL_LIBS} rt m)
target_link_libraries(twinq_static PRIVATE "$<BUILD_INTERFACE:${TWINQ_COMPILER_LIBRARIES};${TWINQ_SYSTEM_LIBRARIES}>")
add_library(twinq::static ALIAS twinq_static)

# Many test programs link twinq_objects. They share one copy of the CUDA kernels, which keeps the bundle small.
if(TWINQ_TESTS AND TWINQ_WITH_CUDA)
    get_target_property(fatbin_objects twinq_objects TWINQ_FATBIN_OBJECTS)
    list(REMOVE_ITEM embedded_objects ${fatbin_objects})
    set_target_properties(twinq_objects PROPERTIES INTERFACE_SOURCES "${embedded_objects}")
    target_sources(twinq PRIVATE ${fatbin_objects})
    add_library(test_kernels SHARED ${fatbin_objects})
    set_target_properties(test_kernels PROPERTIES LINKER_LANGUAGE C LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
    target_link_libraries(twinq_objects INTERFACE $<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:test_kernels>)
endif()

foreach(library twinq twinq_static)
    target_include_directories(${library} PUBLIC
        $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/core/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
endforeach()
