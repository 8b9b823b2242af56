cmake_minimum_required(VERSION 3.22)

file(READ core/include/twinq/base.h base_header)
string(REGEX MATCH "MAJOR ([0-9]+)[^0-9]+MINOR ([0-9]+)[^0-9]+PATCH ([0-9]+)" _ "${base_header}")
project(twinq VERSION ${CMAKE_MATCH_1}.${CMAKE_MATCH_2}.${CMAKE_MATCH_3} LANGUAGES C
    DESCRIPTION "One compute API over CUDA and Vulkan")

option(TWINQ_CUDA "Build the CUDA backend if the CUDA Toolkit is found" ON)
option(TWINQ_TESTS "Build the tests and the examples" ${PROJECT_IS_TOP_LEVEL})
option(TWINQ_WARNINGS_AS_ERRORS "Stop the build at a compiler warning" ${PROJECT_IS_TOP_LEVEL})

include(cmake/Compiler.cmake)
include(cmake/Dependencies.cmake)
include(cmake/DeviceCode.cmake)
include(cmake/Library.cmake)

add_subdirectory(tools/twinq)
if(TWINQ_TESTS)
    add_subdirectory(tests)
endif()
