# twinq_add_shader(TARGET NAME SOURCE [VARIANTS "ID=VALUE,..."...] [DEFINES NAME=VALUE...]
#                  [INCLUDE_DIRECTORIES DIR...] [ARCHITECTURES N...] [NO_BOUNDS_CHECKS] [CHECKED])
#
# Compiles a GLSL or SPIR-V shader for both backends when TARGET is built. TARGET can then include "NAME.h",
# which defines the array NAME for twq_kernel_desc.package. Call it in the folder that made TARGET.
#   VARIANTS          the sets of specialization constants that the program uses
#   ARCHITECTURES     CUDA compute capabilities; default: TWINQ_SHADER_ARCHITECTURES
#   NO_BOUNDS_CHECKS  for kernels created with TWQ_KERNEL_NO_BOUNDS_CHECKS
#   CHECKED           for devices opened with TWQ_DEVICE_CHECKED
function(twinq_add_shader target name source)
    cmake_parse_arguments(PARSE_ARGV 3 arg "NO_BOUNDS_CHECKS;CHECKED" ""
        "VARIANTS;DEFINES;INCLUDE_DIRECTORIES;ARCHITECTURES")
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
    foreach(define IN LISTS arg_DEFINES)
        list(APPEND flags -D ${define})
    endforeach()
    foreach(directory IN LISTS arg_INCLUDE_DIRECTORIES)
        cmake_path(ABSOLUTE_PATH directory)
        list(APPEND flags -I ${directory})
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
    add_custom_command(OUTPUT ${package} ${header}
        COMMAND twinq::command compile ${source} ${flags} -o ${package} --depfile ${package}.d
        COMMAND ${CMAKE_COMMAND} -DNAME=${name} -DPACKAGE=${package} -DHEADER=${header}
            -P ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/TwinqShaderHeader.cmake
        DEPENDS ${source} twinq::command DEPFILE ${package}.d COMMENT "Compiling shader ${name}" VERBATIM)
    target_sources(${target} PRIVATE ${header})
    target_include_directories(${target} PRIVATE ${folder})
endfunction()
