find_package(PkgConfig REQUIRED)
pkg_check_modules(jansson REQUIRED IMPORTED_TARGET GLOBAL jansson)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
# The command uses only the public API, but shares the source of the library's way of writing a file.
add_executable(twinq_command ${sources} ${PROJECT_SOURCE_DIR}/core/base/os/result_file.c)
set_target_properties(twinq_command PROPERTIES
    OUTPUT_NAME twinq EXPORT_NAME command RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_include_directories(twinq_command PRIVATE . ${PROJECT_SOURCE_DIR}/core)
target_link_libraries(twinq_command PRIVATE twinq twinq_native_apis PkgConfig::jansson)
add_executable(twinq::command ALIAS twinq_command)

twinq_add_subdirectories(*)
