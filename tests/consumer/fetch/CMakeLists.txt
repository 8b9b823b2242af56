# A user's project that builds twinq from its git URL.
cmake_minimum_required(VERSION 3.22)
project(fetch_consumer C CXX)
include(FetchContent)
FetchContent_Declare(twinq GIT_REPOSITORY ${TWINQ_URL} GIT_TAG ${TWINQ_COMMIT})
FetchContent_MakeAvailable(twinq)

set(CMAKE_INSTALL_RPATH "$ORIGIN/../${CMAKE_INSTALL_LIBDIR};$ORIGIN/../${CMAKE_INSTALL_LIBDIR}/twinq")
include(../programs.cmake)
install(TARGETS first_c first_cpp first_static reduction)
