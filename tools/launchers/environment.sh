# shellcheck shell=bash
# Makes programs use the bundle's libraries and validation layer.

bundle=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
export LD_LIBRARY_PATH=$bundle/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}:${CUDA_HOME:-/usr/local/cuda}/lib64
export VK_LAYER_PATH=$bundle/layers

# Container platforms mount NVIDIA's driver here, where the loaders do not look.
mounted=/usr/local/nvidia/share
if [[ -f $mounted/vulkan/icd.d/nvidia_icd.json ]]; then
    export VK_DRIVER_FILES=${VK_DRIVER_FILES:-$mounted/vulkan/icd.d/nvidia_icd.json}
    export __EGL_VENDOR_LIBRARY_DIRS=${__EGL_VENDOR_LIBRARY_DIRS:-$mounted/glvnd/egl_vendor.d}
fi
