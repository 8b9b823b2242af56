# The parts of the Vulkan SDK that twinq builds with. The versions are the first to know bfloat16.

list(APPEND CMAKE_PREFIX_PATH $ENV{VULKAN_SDK})
find_package(VulkanHeaders 1.4.311 CONFIG QUIET)
find_package(SPIRV-Headers CONFIG QUIET)
find_package(SPIRV-Tools-opt CONFIG QUIET)
find_package(glslang CONFIG QUIET)
if(NOT VulkanHeaders_FOUND OR NOT SPIRV-Headers_FOUND OR NOT SPIRV-Tools-opt_FOUND
    OR NOT glslang_VERSION VERSION_GREATER_EQUAL 15.3)
    message(FATAL_ERROR "twinq needs Vulkan headers 1.4.311, glslang 15.3, SPIRV-Tools and SPIRV-Headers. "
        "Name their folder in CMAKE_PREFIX_PATH, or set TWINQ_INSTALL_DEPENDENCIES=ON.")
endif()

# The compiler that belongs to the library, not an older one that comes first on PATH.
get_target_property(glslang_include glslang::glslang INTERFACE_INCLUDE_DIRECTORIES)
cmake_path(GET glslang_include PARENT_PATH TWINQ_SDK_DIR)
find_program(TWINQ_GLSLANG glslang HINTS ${TWINQ_SDK_DIR}/bin REQUIRED)
