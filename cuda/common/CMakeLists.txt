list(JOIN TWINQ_CUDA_ARCHITECTURES "," architectures)
set_source_files_properties(architectures.c TARGET_DIRECTORY twinq_objects
    PROPERTIES COMPILE_DEFINITIONS "TWINQ_CUDA_ARCHITECTURES=${architectures}")
