# The rules that decide which CUDA architectures get a cubin and which get PTX. An architecture is a compute
# capability, such as 90 for sm_90. core/shader/cuda_image.h says which GPUs can run each kind of code.

# Sets `result` to the architectures whose cubins serve every GPU that this toolkit knows and that this processor
# can have. The Jetson modules need cubins of their own, and all of them have an Arm processor.
function(twinq_default_architectures result toolkit_version processor)
    set(architectures 75 80 90)
    set(jetson 87)
    if(toolkit_version VERSION_GREATER_EQUAL 12.8)
        list(APPEND architectures 100 120)
    endif()
    # CUDA 13 renamed Thor from sm_101 to sm_110.
    if(toolkit_version VERSION_GREATER_EQUAL 13.0)
        list(APPEND jetson 110)
    elseif(toolkit_version VERSION_GREATER_EQUAL 12.8)
        list(APPEND jetson 101)
    endif()
    if(processor MATCHES "^(aarch64|arm64)$")
        list(APPEND architectures ${jetson})
    endif()
    list(SORT architectures COMPARE NATURAL)
    set(${result} ${architectures} PARENT_SCOPE)
endfunction()

# Sets `result` to those of the remaining arguments, which are in rising order, that also get PTX.
#
# The kernels have three forms: for sm_75, from sm_80 on, and from sm_90 on. The oldest architecture of each form
# gets PTX, so that a GPU with no cubin still runs the newest form that it can. The PTX for sm_75 is left out if
# there is PTX for sm_80, since no GPU lies between the two.
function(twinq_ptx_architectures result)
    set(architectures ${ARGN})
    if(80 IN_LIST architectures)
        list(REMOVE_ITEM architectures 75)
    endif()
    set(chosen "")
    foreach(form 75 80 90)
        foreach(architecture IN LISTS architectures)
            if(architecture GREATER_EQUAL form)
                list(APPEND chosen ${architecture})
                break()
            endif()
        endforeach()
    endforeach()
    list(REMOVE_DUPLICATES chosen)
    set(${result} ${chosen} PARENT_SCOPE)
endfunction()

# Sets `result` to the architectures that serve just these GPUs: for each, the newest of the `known` ones that is
# not newer than it. If none of the GPUs can run CUDA code, that is sm_75, whose PTX runs on every later GPU.
function(twinq_architectures_for_gpus result gpus known)
    list(SORT known COMPARE NATURAL ORDER DESCENDING)
    set(chosen "")
    foreach(gpu IN LISTS gpus)
        foreach(architecture IN LISTS known)
            if(architecture GREATER_EQUAL 75 AND architecture LESS_EQUAL gpu)
                list(APPEND chosen ${architecture})
                break()
            endif()
        endforeach()
    endforeach()
    if(NOT chosen)
        set(chosen 75)
    endif()
    set(${result} ${chosen} PARENT_SCOPE)
endfunction()

# Sets `result` to the C initialisers of the cuda_image values that a build for these architectures holds.
function(twinq_image_initializers result)
    twinq_ptx_architectures(ptx ${ARGN})
    list(TRANSFORM ARGN REPLACE ".+" "{\\0,false}," OUTPUT_VARIABLE cubins)
    list(TRANSFORM ptx REPLACE ".+" "{\\0,true},")
    string(JOIN "" initializers ${cubins} ${ptx})
    set(${result} "${initializers}" PARENT_SCOPE)
endfunction()

# Sets `result` to nvcc's flags for these architectures. One with a suffix, such as 90a, has no portable PTX.
function(twinq_architecture_flags result)
    list(TRANSFORM ARGN REPLACE ".+" "-gencode=arch=compute_\\0,code=sm_\\0" OUTPUT_VARIABLE cubins)
    list(FILTER ARGN INCLUDE REGEX "^[0-9]+$")
    twinq_ptx_architectures(ptx ${ARGN})
    list(TRANSFORM ptx REPLACE ".+" "-gencode=arch=compute_\\0,code=compute_\\0")
    set(${result} ${cubins} ${ptx} PARENT_SCOPE)
endfunction()
