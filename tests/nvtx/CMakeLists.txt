# The NVTX injection library of unit/cuda_labels.c.
if(TWINQ_WITH_NVTX)
    add_library(nvtx_tool SHARED tool.c)
    set_target_properties(nvtx_tool PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
    target_include_directories(nvtx_tool PRIVATE ..)
    target_link_libraries(nvtx_tool PRIVATE CUDA::toolkit)
    target_link_libraries(unit_tests PRIVATE nvtx_tool)
endif()
