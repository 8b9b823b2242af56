# shellcheck shell=bash
# What tools/run, tools/test, tools/bundle and CI share: prerequisites, the build and the Vulkan environment.
# TWINQ_DEPS and TWINQ_BUILD name other folders than .deps and build. All but results goes to standard error.

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
deps=$(realpath -m "${TWINQ_DEPS:-$root/.deps}")
build=$(realpath -m "${TWINQ_BUILD:-$root/build}")

# Installs Debian packages when run as root. Anyone else is told what to install.
require_packages() {
    if (($# == 0)); then
        return
    elif ((EUID != 0)) || ! type -P apt-get >/dev/null; then
        echo "twinq: install these first (Debian and Ubuntu names): sudo apt-get install $*" >&2
        exit 1
    fi
    echo "twinq: installing $*" >&2
    apt-get update -qq >&2
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "$@" >/dev/null
}

require_prerequisites() {
    local missing=()
    { type -P "${CC:-cc}" && type -P "${CXX:-c++}"; } >/dev/null || missing+=(build-essential)
    type -P cmake >/dev/null || missing+=(cmake)
    type -P ninja >/dev/null || missing+=(ninja-build)
    type -P pkg-config >/dev/null || missing+=(pkg-config)
    pkg-config --exists jansson 2>/dev/null || missing+=(libjansson-dev)
    pkg-config --exists libpng 2>/dev/null || missing+=(libpng-dev)
    pkg-config --exists criterion 2>/dev/null || missing+=(libcriterion-dev)
    [[ -f /usr/include/volk.c || -f /usr/local/include/volk.c || -f ${VULKAN_SDK-}/include/volk/volk.c ]] ||
        missing+=(libvulkan-volk-dev)
    require_packages "${missing[@]}"
}

# configure [CMAKE_OPTION...]
# shellcheck disable=SC2120 # CI passes options
configure() {
    require_prerequisites
    "$root/tools/dependencies" "$deps"
    cmake -S "$root" -B "$build" -G Ninja --log-level=NOTICE -DTWINQ_DEPS="$deps" "$@" >/dev/null
}

# configure_if_needed [CMAKE_OPTION...]
# shellcheck disable=SC2120 # only build_for_local_gpus passes options
configure_if_needed() {
    if [[ ! -f $build/build.ninja ]] || { [[ ! -d $deps ]] && grep -qF "$deps/lib" "$build/build.ninja"; }; then
        configure "$@"
        echo "twinq: building in $build; the first time takes a few minutes" >&2
    fi
}

# Prints the architecture of each NVIDIA GPU of this machine on a line, such as 90. Some Jetson modules have no
# nvidia-smi that answers, so the toolkit's own query is the second choice.
find_local_gpus() {
    timeout 30 nvidia-smi --query-gpu=compute_cap --format=csv,noheader | tr -d '. ' | grep -xE '[0-9]+' ||
        PATH=$PATH:/usr/local/cuda/bin timeout 30 __nvcc_device_query | tr , '\n' | grep -xE '[0-9]+' || true
} 2>/dev/null

# local_gpus [LIST]: prints this machine's architectures and those of the list as a CMake list, or else "none".
local_gpus() {
    local all
    all=$({ find_local_gpus && tr ';' '\n' <<<"${1-}"; } | sed '/^[0-9]/!d' | sort -nu | paste -sd ';')
    echo "${all:-none}"
}

# Prints the GPUs that the build folder is limited to, or nothing if it is not limited.
limited_gpus() {
    [[ ! -f $build/CMakeCache.txt ]] || sed -n 's/^TWINQ_LOCAL_GPUS:[A-Z]*=//p' "$build/CMakeCache.txt"
}

limit_gpus() {
    flock "$build" cmake --log-level=NOTICE -DTWINQ_LOCAL_GPUS="$1" "$build" >/dev/null
}

# Adds any new GPU to a limited build folder. None is taken away, since several machines may share the folder.
follow_local_gpus() {
    local before now
    before=$(limited_gpus)
    if [[ -n $before ]] && now=$(local_gpus "$before") && [[ $now != "$before" ]]; then
        echo "twinq: this machine has a GPU that $build was not built for" >&2
        limit_gpus "$now"
    fi
}

# Makes a new build folder compile the CUDA kernels only for this machine's GPUs, which takes far less time.
build_for_local_gpus() {
    if [[ -f $build/build.ninja ]]; then
        follow_local_gpus
    else
        configure_if_needed -DTWINQ_LOCAL_GPUS="$(local_gpus)"
    fi
}

# Lifts that limit, for what will run on other machines.
build_for_every_gpu() {
    if [[ -n $(limited_gpus) ]]; then
        echo "twinq: compiling the CUDA kernels for every GPU, which takes a few minutes" >&2
        limit_gpus ""
    fi
}

# build_targets [TARGET...]. Says nothing when all is up to date.
build_targets() {
    configure_if_needed
    if [[ -t 2 ]]; then
        flock "$build" ninja -C "$build" "$@" >&2
        return
    fi
    local log
    log=$(flock "$build" ninja -C "$build" --quiet "$@") || {
        echo "$log" >&2
        return 1
    }
    grep '^twinq: ' <<<"$log" >&2 || true
}

# Lets programs find the loader, the validation layer and the CPU driver of the dependency folder, beside the
# system's GPU drivers.
use_dependencies() {
    local manifests=("$deps"/share/vulkan/icd.d/lvp_icd.*.json)
    if [[ ! -f ${manifests[0]} ]]; then
        return
    fi
    export LD_LIBRARY_PATH=$deps/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
    export VK_LAYER_PATH=$deps/share/vulkan/explicit_layer.d${VK_LAYER_PATH:+:$VK_LAYER_PATH}
    if [[ -z ${VK_DRIVER_FILES-}${VK_ICD_FILENAMES-} ]]; then
        # The system's own lavapipe may be too old for cooperative matrices. The loader filters by file name.
        ln -sf "${manifests[0]}" "$build/cpu_driver.json"
        export VK_ADD_DRIVER_FILES=$build/cpu_driver.json${VK_ADD_DRIVER_FILES:+:$VK_ADD_DRIVER_FILES}
        export VK_LOADER_DRIVERS_DISABLE=${VK_LOADER_DRIVERS_DISABLE:-lvp_icd*}
    fi
}
