find_package(PkgConfig REQUIRED)
pkg_check_modules(criterion REQUIRED IMPORTED_TARGET criterion)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC . ${PROJECT_SOURCE_DIR}/core/include)
target_link_libraries(test_support PUBLIC twinq_raw_apis PkgConfig::criterion PkgConfig::jansson)

# Makes the Criterion program FOLDER_tests from the C files in FOLDER.
function(twinq_add_suite folder library)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.c)
    add_executable(${folder}_tests ${sources} $<TARGET_OBJECTS:test_support>)
    target_link_libraries(${folder}_tests PRIVATE test_support ${library})
endfunction()

twinq_add_suite(unit twinq_objects)
twinq_add_suite(conformance twinq)
twinq_add_suite(command twinq)
add_dependencies(command_tests twinq_command)

twinq_add_subdirectories(*)

add_test(NAME suite COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run ${PROJECT_BINARY_DIR})
