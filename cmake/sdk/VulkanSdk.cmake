# The parts of the Vulkan SDK that twinq builds with. The least versions are those of Ubuntu 24.04 with its updates.
# Sets TWINQ_WITH_BFLOAT16 to 0 or 1, for CMake and for C.

list(APPEND CMAKE_PREFIX_PATH $ENV{VULKAN_SDK})
find_package(VulkanHeaders 1.3.275 CONFIG QUIET)
find_package(SPIRV-Headers CONFIG QUIET)
find_package(SPIRV-Tools-opt CONFIG QUIET)
find_package(glslang CONFIG QUIET)
if(NOT VulkanHeaders_FOUND OR NOT SPIRV-Headers_FOUND OR NOT SPIRV-Tools-opt_FOUND
    OR NOT glslang_VERSION VERSION_GREATER_EQUAL 15.1)
    message(FATAL_ERROR "twinq needs Vulkan headers 1.3.275, glslang 15.1, SPIRV-Tools and SPIRV-Headers. "
        "Name their folder in CMAKE_PREFIX_PATH, or set TWINQ_INSTALL_DEPENDENCIES=ON.")
endif()

# The compiler that belongs to the library, not an older one that comes first on PATH.
get_target_property(glslang_include glslang::glslang INTERFACE_INCLUDE_DIRECTORIES)
cmake_path(GET glslang_include PARENT_PATH TWINQ_SDK_DIR)
find_program(TWINQ_GLSLANG glslang HINTS ${TWINQ_SDK_DIR}/bin REQUIRED)

# The header of SPIRV-Tools 2025.1 defines a constant that is not static, so two C files with it could not be linked.
get_target_property(spirv_tools_include SPIRV-Tools-opt INTERFACE_INCLUDE_DIRECTORIES)
find_file(TWINQ_SPIRV_TOOLS_HEADER spirv-tools/libspirv.h HINTS ${spirv_tools_include} REQUIRED)
file(STRINGS ${TWINQ_SPIRV_TOOLS_HEADER} global_constant REGEX "^const uint32_t kDefaultMaxIdBound")
if(global_constant)
    add_compile_definitions("kDefaultMaxIdBound=static kDefaultMaxIdBound")
endif()

# core/shader/sdk.h says what these cost a build, and refuses the shaders that need them.
set(TWINQ_WITH_BFLOAT16 1)
if(glslang_VERSION VERSION_LESS 15.3)
    set(TWINQ_WITH_BFLOAT16 0)
    set(lacking "bfloat16 in shaders")
    if(glslang_VERSION VERSION_LESS 15.2)
        string(APPEND lacking " and GL_EXT_integer_dot_product")
    endif()
    message(NOTICE "twinq: with glslang ${glslang_VERSION}, this build lacks ${lacking}, and its bf16 GEMM uses no "
        "matrix units on Vulkan. docs/installing.md says how to get a newer Vulkan SDK.")
endif()
add_compile_definitions(TWINQ_WITH_BFLOAT16=${TWINQ_WITH_BFLOAT16})

# Like twinq_embed_spirv, for a shader that uses bfloat16. A build that lacks the type embeds an empty module, which
# is never loaded, because no device of that build has TWQ_FEATURE_BFLOAT16.
function(twinq_embed_bfloat16_spirv target name)
    if(TWINQ_WITH_BFLOAT16)
        twinq_embed_spirv(${ARGV})
    else()
        file(CONFIGURE OUTPUT ${TWINQ_EMBEDDED_DIR}/empty CONTENT "")
        twinq_embed_file(${target} ${name} ${TWINQ_EMBEDDED_DIR}/empty)
    endif()
endfunction()
