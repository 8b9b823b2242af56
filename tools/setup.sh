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

# build_targets [TARGET...]. Says nothing when all is up to date.
build_targets() {
    if [[ ! -f $build/build.ninja ]] || { [[ ! -d $deps ]] && grep -qF "$deps/lib" "$build/build.ninja"; }; then
        configure
        echo "twinq: building in $build; the first time takes a few minutes" >&2
    fi
    if [[ -t 2 ]]; then
        flock "$build" ninja -C "$build" "$@" >&2
        return
    fi
    local log
    log=$(flock "$build" ninja -C "$build" --quiet "$@") || {
        echo "$log" >&2
        return 1
    }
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
