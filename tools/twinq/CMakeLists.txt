find_package(PkgConfig REQUIRED)
pkg_check_modules(jansson REQUIRED IMPORTED_TARGET GLOBAL jansson)
pkg_check_modules(libpng REQUIRED IMPORTED_TARGET GLOBAL libpng>=1.6.22)

# Everything but main.c is an object library, which tests/command links too. It uses only the public API, and
# reaches the operating system through its own copy of the library's code for that.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS common/*.c measure/*.c commands/*.c)
set(os ${PROJECT_SOURCE_DIR}/core/base/os)
file(GLOB os_sources CONFIGURE_DEPENDS ${os}/command/*.c)
list(APPEND os_sources ${os}/clock.c ${os}/environment.c ${os}/gpu_software.c ${os}/library.c ${os}/result_file.c)
add_library(twinq_command_objects OBJECT ${sources} ${os_sources})
target_include_directories(twinq_command_objects PUBLIC . ${PROJECT_SOURCE_DIR}/core PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(twinq_command_objects PUBLIC twinq PkgConfig::jansson PkgConfig::libpng PRIVATE twinq_raw_apis)

add_executable(twinq_command main.c)
set_target_properties(twinq_command PROPERTIES
    OUTPUT_NAME twinq EXPORT_NAME command RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(twinq_command PRIVATE twinq_command_objects)
add_executable(twinq::command ALIAS twinq_command)

twinq_add_subdirectories(commands/*)
