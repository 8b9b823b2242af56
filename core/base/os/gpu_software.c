#include "base/os/gpu_software.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/numbers.h"
#include "base/os/environment.h"
#include "base/os/library.h"

enum { ROOT_COUNT = 5 };

/* A root may be NULL. */
static void list_roots(const char *roots[ROOT_COUNT]) {
    roots[0] = environment_get_nonempty("CUDA_HOME");
    roots[1] = environment_get_nonempty("CUDA_PATH");
    roots[2] = "/usr/local/cuda";
    roots[3] = environment_get_nonempty("VIRTUAL_ENV");
    roots[4] = environment_get_nonempty("CONDA_PREFIX");
}

/* Finds the first file that matches a pattern within a folder, whose own name is taken literally. */
static bool find_file(const char *folder, const char *pattern, const char *name, char path[PATH_CAPACITY]) {
    char wanted[3 * PATH_CAPACITY];
    size_t length = 0;
    for (; *folder && length < 2 * (size_t)PATH_CAPACITY; folder++) {
        if (strchr("*?[\\", *folder)) {
            wanted[length++] = '\\';
        }
        wanted[length++] = *folder;
    }
    snprintf(wanted + length, sizeof wanted - length, "/%s/%s", pattern, name);
    glob_t found = {0};
    bool exists = glob(wanted, 0, NULL, &found) == 0 &&
                  snprintf(path, PATH_CAPACITY, "%s", found.gl_pathv[0]) < PATH_CAPACITY;
    globfree(&found);
    return exists;
}

void *toolkit_open_library(const char *name) {
    /* NVIDIA's layout, conda's, and pip's from its folder `nvidia` and from its environment. */
    static const char *const folders[] = {"lib64", "lib", "targets/*/lib", "*/lib",
                                          "lib/python*/site-packages/nvidia/*/lib"};
    const char *roots[ROOT_COUNT];
    list_roots(roots);
    void *library = library_open(name);
    for (size_t i = 0; i < ROOT_COUNT; i++) {
        for (size_t j = 0; roots[i] && !library && j < COUNT_OF(folders); j++) {
            char path[PATH_CAPACITY];
            library = find_file(roots[i], folders[j], name, path) ? library_open(path) : NULL;
        }
    }
    return library;
}

/* Adds the folder that holds a file, which tells what the folder is. */
static bool add_folder(toolkit_headers *headers, const char *root, const char *pattern, const char *sign) {
    char *folder = headers->folders[headers->count];
    if (!find_file(root, pattern, sign, folder)) {
        return false;
    }
    folder[strlen(folder) - strlen(sign) - 1] = '\0';
    headers->count++;
    return true;
}

/* From CUDA 13 on, libcu++ and CUB have a folder of their own. Before, pip gave each package its own. */
static bool add_toolkit(toolkit_headers *headers, const char *root) {
    static const char *const places[] = {"include", "targets/*/include", "../cuda_runtime/include",
                                         "../include"};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        if (add_folder(headers, root, places[i], "cuda_fp16.h")) {
            const char *first = headers->folders[0];
            add_folder(headers, first, "cccl", "cub");
            add_folder(headers, first, "../../cuda_cccl/include", "cub");
            add_folder(headers, first, "../../cuda_nvcc/include", "crt");
            add_folder(headers, first, "../../curand/include", "curand_kernel.h");
            return true;
        }
    }
    return false;
}

static bool add_toolkit_of(toolkit_headers *headers, const char *library_file) {
    char root[PATH_CAPACITY];
    int length = path_folder_length(library_file);
    return length > 0 && snprintf(root, sizeof root, "%.*s..", length, library_file) < PATH_CAPACITY &&
           add_toolkit(headers, root);
}

void toolkit_find_headers(const char *library_file, toolkit_headers *headers) {
    char real[PATH_CAPACITY];
    headers->count = 0;
    bool found = library_file && (add_toolkit_of(headers, library_file) ||
                                  (realpath(library_file, real) && add_toolkit_of(headers, real)));
    const char *roots[ROOT_COUNT];
    list_roots(roots);
    for (size_t i = 0; i < ROOT_COUNT && !found; i++) {
        found = roots[i] && add_toolkit(headers, roots[i]);
    }
}

bool system_has_header(const char *name) {
    static const char *const folders[] = {"/usr/local/include", "/usr/include"};
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(folders) && !found; i++) {
        char path[PATH_CAPACITY];
        found =
            snprintf(path, sizeof path, "%s/%s", folders[i], name) < PATH_CAPACITY && access(path, F_OK) == 0;
    }
    return found;
}
