#include "base/os/gpu_software.h"

#include <stdio.h>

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
    for (size_t i = 0; !library && i < COUNT_OF(toolkits); i++) {
        if (toolkits[i]) {
            char path[PATH_CAPACITY];
            snprintf(path, sizeof path, "%s/lib64/%s", toolkits[i], name);
            library = library_open(path);
        }
    }
    return library;
}

bool toolkit_include_directory(const char *library_file, char directory[PATH_CAPACITY]) {
    int length = path_folder_length(library_file);
    return length > 0 &&
           snprintf(directory, PATH_CAPACITY, "%.*s../include", length, library_file) < PATH_CAPACITY;
}
