# CUB is a library of templates, so it is compiled into the command, where the other yardsticks are loaded at run time.
option(TWINQ_CUB "Compile CUB into the benchmark as a yardstick, if the CUDA Toolkit has it" ON)
if(TWINQ_WITH_CUDA AND TWINQ_CUB)
    find_file(cub_header cub/cub.cuh PATHS ${CUDAToolkit_INCLUDE_DIRS} PATH_SUFFIXES cccl
        NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH NO_CACHE)
endif()
if(NOT cub_header OR (TWINQ_FATBIN_DIR AND NOT EXISTS ${TWINQ_FATBIN_DIR}/bench_cub.o))
    target_compile_definitions(twinq_command_objects PRIVATE TWINQ_WITH_CUB=0)
    return()
endif()

if(TWINQ_FATBIN_DIR)
    set(object ${TWINQ_FATBIN_DIR}/bench_cub.o)
else()
    # Each architecture takes 20 s to compile. So only those that get PTX are compiled, and Turing only if it is alone.
    # Later GPUs run that PTX.
    set(object ${TWINQ_EMBEDDED_DIR}/bench_cub.o)
    twinq_ptx_architectures(architectures ${TWINQ_BUILT_ARCHITECTURES})
    if(NOT architectures STREQUAL 75)
        list(REMOVE_ITEM architectures 75)
    endif()
    twinq_architecture_flags(flags ${architectures})
    twinq_compile_cuda(${object} cub_calls.cu -c -O2 -Xcompiler=-fPIC -Xfatbin=-compress-all ${flags})
endif()
add_library(bench_cub STATIC ${object})
set_target_properties(bench_cub PROPERTIES LINKER_LANGUAGE C)
target_link_libraries(bench_cub PRIVATE CUDA::cudart_static ${TWINQ_CXX_RUNTIME})
target_link_libraries(twinq_command_objects PUBLIC bench_cub)
target_compile_definitions(twinq_command_objects PRIVATE TWINQ_WITH_CUB=1)
