# Usage: cmake -P CompileCuda.cmake -- COMMAND...
# Runs nvcc. ptxas reports that it has serialised a kernel's wgmma instructions only as information, which no flag
# turns into a warning, so this script says what that report means for the user.

math(EXPR last "${CMAKE_ARGC} - 1")
foreach(index RANGE 4 ${last})
    list(APPEND command "${CMAKE_ARGV${index}}")
endforeach()
execute_process(COMMAND ${command} RESULT_VARIABLE status OUTPUT_VARIABLE output ERROR_VARIABLE output)
if(output)
    message(NOTICE "${output}")
endif()
if(NOT status EQUAL 0)
    message(FATAL_ERROR "nvcc failed: ${status}")
endif()
if(output MATCHES "wgmma.mma_async instructions are serialized")
    message(NOTICE "twinq: this CUDA Toolkit serialised the wgmma kernels, so GEMM will be slower on Hopper")
endif()
