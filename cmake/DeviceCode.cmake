# Compiles device code and embeds it. Each function defines, in TARGET, the symbols that EMBEDDED(NAME) of
# core/base/embedded.h declares, and may be called from any folder.

set(default_architectures 75 80 90)
if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8)
    list(APPEND default_architectures 100 120)
endif()
set(TWINQ_CUDA_ARCHITECTURES "${default_architectures}" CACHE STRING
    "CUDA architectures to compile for, in rising order; the last also gets PTX")
if(TWINQ_WITH_CUDA)
    set(TWINQ_SHADER_ARCHITECTURES "${default_architectures}" CACHE STRING
        "CUDA architectures that twinq_add_shader compiles for by default; none needs no NVRTC")
endif()
set(TWINQ_FATBIN_DIR "" CACHE PATH "Take the CUDA kernels from this folder of another build: BUILD/embedded")

if(NOT DEFINED CMAKE_CUDA_COMPILER_LAUNCHER)
    set(CMAKE_CUDA_COMPILER_LAUNCHER "$ENV{CMAKE_CUDA_COMPILER_LAUNCHER}" CACHE STRING "Program that runs nvcc")
endif()
set(TWINQ_EMBEDDED_DIR ${PROJECT_BINARY_DIR}/embedded)
file(MAKE_DIRECTORY ${TWINQ_EMBEDDED_DIR})

# twinq_embed_file(TARGET NAME FILE)
function(twinq_embed_file target name file)
    cmake_path(ABSOLUTE_PATH file)
    set(source ${TWINQ_EMBEDDED_DIR}/${name}.c)
    configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/embedded.c.in ${source} @ONLY)
    set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS ${file})

    # A target of its own, so that TARGET's other sources need not wait for device code.
    add_library(embedded_${name} OBJECT ${source})
    set_target_properties(embedded_${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
    get_target_property(type ${target} TYPE)
    if(type STREQUAL OBJECT_LIBRARY)
        target_sources(${target} INTERFACE $<TARGET_OBJECTS:embedded_${name}>)
    else()
        target_sources(${target} PRIVATE $<TARGET_OBJECTS:embedded_${name}>)
    endif()
endfunction()

# twinq_embed_spirv(TARGET NAME SOURCE [DEFINES NAME=VALUE...] [TARGET_ENV ENV...])
function(twinq_embed_spirv target name source)
    cmake_parse_arguments(PARSE_ARGV 3 arg "" "" "DEFINES;TARGET_ENV")
    cmake_path(ABSOLUTE_PATH source)
    if(NOT arg_TARGET_ENV)
        set(arg_TARGET_ENV vulkan1.2)
    endif()
    list(TRANSFORM arg_TARGET_ENV PREPEND "--target-env;")
    list(TRANSFORM arg_DEFINES PREPEND -D)
    set(output ${TWINQ_EMBEDDED_DIR}/${name}.spv)
    add_custom_command(OUTPUT ${output}
        COMMAND ${TWINQ_GLSLANG} --quiet -V -S comp ${arg_TARGET_ENV} ${arg_DEFINES}
            -I${PROJECT_SOURCE_DIR} --depfile ${output}.d -o ${output} ${source}
        DEPENDS ${source} DEPFILE ${output}.d COMMENT "Compiling shader ${name}" VERBATIM)
    twinq_embed_file(${target} ${name} ${output})
endfunction()

# Sets `result` to nvcc's flags for these architectures. One with a suffix, such as 90a, has no portable PTX.
function(twinq_architecture_flags result)
    set(flags "")
    set(ptx "")
    foreach(architecture IN LISTS ARGN)
        list(APPEND flags -gencode=arch=compute_${architecture},code=sm_${architecture})
        if(architecture MATCHES "^[0-9]+$")
            set(ptx -gencode=arch=compute_${architecture},code=compute_${architecture})
        endif()
    endforeach()
    set(${result} ${flags} ${ptx} PARENT_SCOPE)
endfunction()

# twinq_embed_cuda(TARGET NAME SOURCE [ARCHITECTURES N...])
# Embeds a compressed fatbin for these architectures, or by default for TWINQ_CUDA_ARCHITECTURES.
function(twinq_embed_cuda target name source)
    if(TWINQ_FATBIN_DIR)
        twinq_embed_file(${target} ${name} ${TWINQ_FATBIN_DIR}/${name}.fatbin)
        return()
    endif()
    cmake_parse_arguments(PARSE_ARGV 3 arg "" "" ARCHITECTURES)
    cmake_path(ABSOLUTE_PATH source)
    if(NOT arg_ARCHITECTURES)
        set(arg_ARCHITECTURES ${TWINQ_CUDA_ARCHITECTURES})
    endif()
    twinq_architecture_flags(architectures ${arg_ARCHITECTURES})
    if(TWINQ_WARNINGS_AS_ERRORS)
        set(warnings -Werror=all-warnings)
    endif()
    set(output ${TWINQ_EMBEDDED_DIR}/${name}.fatbin)
    add_custom_command(OUTPUT ${output}
        COMMAND ${CMAKE_CUDA_COMPILER_LAUNCHER} ${CUDAToolkit_NVCC_EXECUTABLE} -fatbin -std=c++17
            -Xfatbin=-compress-all ${architectures} ${warnings}
            -I${PROJECT_SOURCE_DIR} -I${PROJECT_SOURCE_DIR}/core/include
            -MD -MF ${output}.d -o ${output} ${source}
        DEPENDS ${source} DEPFILE ${output}.d COMMENT "Compiling CUDA kernels ${name}" VERBATIM)
    twinq_embed_file(${target} ${name} ${output})
endfunction()
