function(twinq_add_example name)
    add_executable(${name} ${name}.c)
    target_link_libraries(${name} PRIVATE twinq::twinq m ${ARGN})
endfunction()

twinq_add_example(first)
twinq_add_example(debugging)
twinq_add_example(image_filter)
twinq_add_example(network)
twinq_add_example(particles)
twinq_add_example(streaming)
twinq_add_example(shared_buffer)

twinq_add_example(reduction)
twinq_add_shader(reduction reduction_shader reduction.comp VARIANTS 0=128)

if(TARGET CUDA::cublas)
    twinq_add_example(cublas CUDA::cublas CUDA::cudart_static)
endif()

find_package(MPI QUIET COMPONENTS C)
if(MPI_FOUND)
    twinq_add_example(mpi_gemm MPI::MPI_C)
endif()

configure_file(saxpy.py saxpy.py COPYONLY)
