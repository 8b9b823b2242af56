#include "base/os/gpu_software.h"

#include <stdio.h>
#include <unistd.h>

#include "base/numbers.h"
#include "base/os/environment.h"
#include "base/os/library.h"

void *toolkit_open_library(const char *name) {
    const char *const toolkits[] = {
        environment_get("CUDA_HOME"),
        environment_get("CUDA_PATH"),
        "/usr/local/cuda",
    };
    void *library = library_open(name);
    /* conda's toolkit has no lib64. */
    static const char *const folders[] = {"lib64", "lib"};
    for (size_t i = 0; i < COUNT_OF(toolkits); i++) {
        for (size_t j = 0; toolkits[i] && !library && j < COUNT_OF(folders); j++) {
            char path[PATH_CAPACITY];
            snprintf(path, sizeof path, "%s/%s/%s", toolkits[i], folders[j], name);
            library = library_open(path);
        }
    }
    return library;
}

static bool holds_toolkit_headers(const char *directory) {
    char header[PATH_CAPACITY];
    return snprintf(header, sizeof header, "%s/cuda_fp16.h", directory) < PATH_CAPACITY &&
           access(header, F_OK) == 0;
}

bool toolkit_include_directory(const char *library_file, char directory[PATH_CAPACITY]) {
    /* Seen from the libraries' folder, in NVIDIA's layout, in conda's for each processor, and in Debian's.
     * If none has the headers, the first is the answer. */
    static const char *const places[] = {
        "../include",
        "../targets/x86_64-linux/include",
        "../targets/sbsa-linux/include",
        "../targets/aarch64-linux/include",
        "../../include",
    };
    int length = path_folder_length(library_file);
    for (size_t i = 0; length > 0 && i < COUNT_OF(places); i++) {
        if (snprintf(directory, PATH_CAPACITY, "%.*s%s", length, library_file, places[i]) < PATH_CAPACITY &&
            holds_toolkit_headers(directory)) {
            return true;
        }
    }
    return length > 0 &&
           snprintf(directory, PATH_CAPACITY, "%.*s%s", length, library_file, places[0]) < PATH_CAPACITY;
}
