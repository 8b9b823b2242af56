# For twinq_add_shader: compiles HLSL or Slang to the SPIR-V file OUTPUT, with its source lines. It reads the caller's
# arg_ENTRY, arg_DEFINES, arg_INCLUDE_DIRECTORIES and arg_COMPILE_OPTIONS.
function(_twinq_compile_to_spirv source language output)
    list(TRANSFORM arg_DEFINES PREPEND -D OUTPUT_VARIABLE flags)
    list(TRANSFORM arg_INCLUDE_DIRECTORIES PREPEND -I OUTPUT_VARIABLE includes)
    list(APPEND flags ${includes} ${arg_COMPILE_OPTIONS})
    set(dependencies DEPFILE ${output}.d)

    if(language STREQUAL ".slang")
        find_program(TWINQ_SLANG_COMPILER slangc HINTS ENV VULKAN_SDK PATH_SUFFIXES bin)
        if(NOT TWINQ_SLANG_COMPILER)
            message(FATAL_ERROR
                "twinq_add_shader: ${source} needs slangc. Install it, or name it in TWINQ_SLANG_COMPILER.")
        endif()
        if(arg_ENTRY)
            list(APPEND flags -entry ${arg_ENTRY} -stage compute)
        endif()
        set(command ${TWINQ_SLANG_COMPILER} ${source} -target spirv -g1 ${flags} -o ${output} -depfile ${output}.d)
    else()
        find_program(TWINQ_HLSL_COMPILER NAMES dxc glslang glslangValidator HINTS ENV VULKAN_SDK PATH_SUFFIXES bin)
        if(NOT TWINQ_HLSL_COMPILER)
            message(FATAL_ERROR
                "twinq_add_shader: ${source} needs dxc or glslang. Install one, or name it in TWINQ_HLSL_COMPILER.")
        endif()
        if(NOT arg_ENTRY)
            set(arg_ENTRY main)
        endif()
        cmake_path(GET TWINQ_HLSL_COMPILER STEM compiler)
        if(compiler MATCHES "^glslang")
            set(command ${TWINQ_HLSL_COMPILER} -D -V --target-env vulkan1.2 -S comp -e ${arg_ENTRY} -g --quiet ${flags}
                ${source} -o ${output} --depfile ${output}.d)
        else()
            set(command ${TWINQ_HLSL_COMPILER} -spirv -fspv-target-env=vulkan1.2 -T cs_6_2 -E ${arg_ENTRY}
                -fspv-debug=line ${flags} ${source} -Fo ${output})
            # dxc's list of included files is no rule for the output, so any header nearby counts.
            cmake_path(GET source PARENT_PATH folder)
            set(dependencies "")
            foreach(directory IN LISTS folder arg_INCLUDE_DIRECTORIES)
                file(GLOB headers ${directory}/*.hlsl ${directory}/*.hlsli ${directory}/*.h)
                list(APPEND dependencies ${headers})
            endforeach()
        endif()
    endif()
    cmake_path(GET source FILENAME name)
    add_custom_command(OUTPUT ${output} COMMAND ${command} DEPENDS ${source} ${dependencies}
        COMMENT "Compiling ${name} to SPIR-V" VERBATIM)
endfunction()

# twinq_add_shader(TARGET NAME SOURCE [VARIANTS "ID=VALUE,..."...] [DEFINES NAME=VALUE...]
#                  [INCLUDE_DIRECTORIES DIR...] [ENTRY NAME] [COMPILE_OPTIONS OPTION...]
#                  [ARRAY_LENGTHS [SET:]BINDING=COUNT...] [ARCHITECTURES N...] [NO_BOUNDS_CHECKS] [CHECKED])
#
# Compiles a shader of GLSL, HLSL (.hlsl), Slang (.slang) or SPIR-V for both backends when TARGET is built. TARGET can
# then include "NAME.h", which defines the array NAME for twq_kernel_desc.package. Call it in the folder that made
# TARGET.
#   VARIANTS          the sets of specialization constants that the program uses
#   ENTRY             the entry point of HLSL, Slang or SPIR-V
#   COMPILE_OPTIONS   for the compiler of HLSL or Slang
#   ARRAY_LENGTHS     the lengths of arrays of buffers that have no size
#   ARCHITECTURES     CUDA compute capabilities; default: TWINQ_SHADER_ARCHITECTURES
#   NO_BOUNDS_CHECKS  for kernels created with TWQ_KERNEL_NO_BOUNDS_CHECKS
#   CHECKED           for devices opened with TWQ_DEVICE_CHECKED
function(twinq_add_shader target name source)
    cmake_parse_arguments(PARSE_ARGV 3 arg "NO_BOUNDS_CHECKS;CHECKED" "ENTRY"
        "VARIANTS;DEFINES;INCLUDE_DIRECTORIES;COMPILE_OPTIONS;ARRAY_LENGTHS;ARCHITECTURES")
    if(arg_UNPARSED_ARGUMENTS)
        message(FATAL_ERROR "twinq_add_shader: unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
    endif()
    if(NOT name MATCHES "^[A-Za-z_][A-Za-z0-9_]*$")
        message(FATAL_ERROR "twinq_add_shader: the name \"${name}\" is not a C identifier")
    endif()
    if(NOT arg_ARCHITECTURES)
        set(arg_ARCHITECTURES ${TWINQ_SHADER_ARCHITECTURES})
    endif()

    set(flags "")
    foreach(architecture IN LISTS arg_ARCHITECTURES)
        list(APPEND flags --arch ${architecture})
    endforeach()
    foreach(variant IN LISTS arg_VARIANTS)
        list(APPEND flags --variant ${variant})
    endforeach()
    foreach(length IN LISTS arg_ARRAY_LENGTHS)
        list(APPEND flags --array-length ${length})
    endforeach()
    if(arg_NO_BOUNDS_CHECKS)
        list(APPEND flags --no-bounds-checks)
    endif()
    if(arg_CHECKED)
        list(APPEND flags --checked)
    endif()

    cmake_path(ABSOLUTE_PATH source)
    set(folder ${CMAKE_CURRENT_BINARY_DIR}/${target}.shaders)
    set(package ${folder}/${name}.twq)
    set(header ${folder}/${name}.h)
    file(MAKE_DIRECTORY ${folder})
    list(TRANSFORM arg_INCLUDE_DIRECTORIES PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/ REGEX "^[^/]")
    cmake_path(GET source EXTENSION LAST_ONLY language)
    string(TOLOWER "${language}" language)
    if(language MATCHES "^\\.(hlsl|slang)$")
        _twinq_compile_to_spirv(${source} ${language} ${folder}/${name}.spv)
        set(source ${folder}/${name}.spv)
    elseif(arg_COMPILE_OPTIONS)
        message(FATAL_ERROR "twinq_add_shader: COMPILE_OPTIONS is only for HLSL and Slang")
    else()
        foreach(define IN LISTS arg_DEFINES)
            list(APPEND flags -D ${define})
        endforeach()
        foreach(directory IN LISTS arg_INCLUDE_DIRECTORIES)
            list(APPEND flags -I ${directory})
        endforeach()
        if(arg_ENTRY)
            list(APPEND flags --entry ${arg_ENTRY})
        endif()
    endif()

    add_custom_command(OUTPUT ${package} ${header}
        COMMAND twinq::command compile ${source} ${flags} -o ${package} --depfile ${package}.d
        COMMAND ${CMAKE_COMMAND} -DNAME=${name} -DPACKAGE=${package} -DHEADER=${header}
            -P ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/TwinqShaderHeader.cmake
        DEPENDS ${source} twinq::command DEPFILE ${package}.d COMMENT "Compiling shader ${name}" VERBATIM)
    target_sources(${target} PRIVATE ${header})
    target_include_directories(${target} PRIVATE ${folder})
endfunction()
