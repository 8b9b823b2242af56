# What the tests of the CUDA backend need, beyond the sources that the parent folder finds.
if(NOT TWINQ_WITH_CUDA)
    return()
endif()

# cuda_stand_in.c replaces the driver through these wrappers.
target_link_options(unit_tests PRIVATE
    LINKER:--wrap=cudaDriverGetVersion,--wrap=cudaGetDriverEntryPoint,--wrap=cudaGetDriverEntryPointByVersion
    LINKER:--wrap=cuda_built_images)

function(embed_arguments form)
    set(output ${TWINQ_EMBEDDED_DIR}/cuda_arguments_${form}.bin)
    twinq_compile_cuda(${output} cuda_arguments.cu ${ARGN})
    twinq_embed_file(unit_tests cuda_arguments_${form} ${output})
endfunction()

# Newer toolkits have several ways to compress. This one is what drivers before CUDA 12.4 can read.
set(compress -Xfatbin=-compress-all)
if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8)
    list(APPEND compress --compress-mode=speed)
endif()
twinq_architecture_flags(architectures 80 90a)
embed_arguments(cubin -cubin -arch=sm_80)
embed_arguments(packed -fatbin ${architectures} ${compress})
embed_arguments(default -fatbin ${architectures} -Xfatbin=-compress-all) # Zstandard, from CUDA 13 on
embed_arguments(plain -fatbin ${architectures} -Xfatbin=--compress=false)
