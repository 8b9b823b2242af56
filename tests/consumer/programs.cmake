# The programs that every consumer builds. tests/consumer/run puts the examples beside this file.

set(examples ${CMAKE_CURRENT_LIST_DIR}/examples)
set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 20)
add_compile_options(-Wall -Wpedantic -Werror)

add_executable(first_c ${examples}/first.c)
target_link_libraries(first_c PRIVATE twinq::twinq)

configure_file(${examples}/first.c first.cpp COPYONLY)
add_executable(first_cpp ${CMAKE_CURRENT_BINARY_DIR}/first.cpp)
target_link_libraries(first_cpp PRIVATE twinq::twinq)

add_executable(first_static ${examples}/first.c)
target_link_libraries(first_static PRIVATE twinq::static)

add_executable(reduction ${examples}/reduction.c)
target_link_libraries(reduction PRIVATE twinq::twinq)
twinq_add_shader(reduction reduction_shader ${examples}/reduction.comp VARIANTS 0=64 0=128 DEFINES UNUSED=1)
