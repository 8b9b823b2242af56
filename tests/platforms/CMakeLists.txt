# What the script `compilers` needs. None of it is a part of the suite.
add_executable(gemm_resources gemm_resources.c)
target_link_libraries(gemm_resources PRIVATE twinq_objects PkgConfig::jansson)
add_executable(attention_resources attention_resources.c)
target_link_libraries(attention_resources PRIVATE twinq)

pkg_check_modules(libdrm QUIET libdrm)
if(libdrm_FOUND)
    add_library(i915 MODULE intel/gpus.c intel/node.c)
    target_include_directories(i915 SYSTEM PRIVATE ${libdrm_INCLUDE_DIRS})
    set_target_properties(i915 PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
endif()
