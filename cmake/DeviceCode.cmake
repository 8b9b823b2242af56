# Compiles device code and embeds it. Each function defines, in TARGET, the symbols that EMBEDDED(NAME) of
# core/base/embedded.h declares, and may be called from any folder.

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

# twinq_compile_cuda(OUTPUT SOURCE NVCC_FLAG...)
function(twinq_compile_cuda output source)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET output STEM name)
    if(TWINQ_WARNINGS_AS_ERRORS)
        set(warnings -Werror=all-warnings)
    endif()
    add_custom_command(OUTPUT ${output}
        COMMAND ${CMAKE_COMMAND} -P ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/CompileCuda.cmake --
            ${CMAKE_CUDA_COMPILER_LAUNCHER} ${CUDAToolkit_NVCC_EXECUTABLE} -std=c++17 ${ARGN} ${warnings}
            -I${PROJECT_SOURCE_DIR} -I${PROJECT_SOURCE_DIR}/core/include -MD -MF ${output}.d -o ${output} ${source}
        DEPENDS ${source} DEPFILE ${output}.d COMMENT "Compiling CUDA kernels ${name}" VERBATIM)
endfunction()

# twinq_embed_cuda(TARGET NAME SOURCE [ONLY_FOR ARCHITECTURE])
# Embeds a compressed fatbin for the build's architectures. With ONLY_FOR, the code may use the instructions that
# only that architecture has, and a build that is not for it gets a fatbin with no kernels.
function(twinq_embed_cuda target name source)
    cmake_parse_arguments(PARSE_ARGV 3 arg "" ONLY_FOR "")
    set(output ${TWINQ_EMBEDDED_DIR}/${name}.fatbin)
    if(TWINQ_FATBIN_DIR)
        set(output ${TWINQ_FATBIN_DIR}/${name}.fatbin)
    else()
        set(wanted ${TWINQ_BUILT_ARCHITECTURES})
        if(arg_ONLY_FOR AND arg_ONLY_FOR IN_LIST wanted)
            set(wanted ${arg_ONLY_FOR}a)
        elseif(arg_ONLY_FOR)
            set(source ${TWINQ_EMBEDDED_DIR}/no_kernels.cu)
            file(CONFIGURE OUTPUT ${source} CONTENT "")
        endif()
        twinq_architecture_flags(architectures ${wanted})
        # The library unpacks its cubins itself for Vulkan, and reads only LZ4, the one method of older toolkits.
        if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8)
            set(compression --compress-mode=speed)
        endif()
        twinq_compile_cuda(${output} ${source} -fatbin -Xfatbin=-compress-all ${compression} ${architectures})
    endif()
    twinq_embed_file(${target} ${name} ${output})
    set_property(TARGET ${target} APPEND PROPERTY TWINQ_FATBIN_OBJECTS $<TARGET_OBJECTS:embedded_${name}>)
endfunction()

# twinq_embed_source(TARGET NAME SOURCE)
# Embeds the text of a CUDA or GLSL file with that of the project's headers in it, to be compiled at run time.
function(twinq_embed_source target name source)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source EXTENSION extension)
    set(output ${TWINQ_EMBEDDED_DIR}/${name}${extension})
    set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/InlineIncludes.cmake)
    add_custom_command(OUTPUT ${output}
        COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DSOURCE=${source} -DOUTPUT=${output} -P ${script}
        DEPENDS ${source} ${script} DEPFILE ${output}.d COMMENT "Gathering source ${name}" VERBATIM)
    twinq_embed_file(${target} ${name} ${output})
endfunction()
