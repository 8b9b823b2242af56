#include "base/os/library.h"

#include <dlfcn.h>
#include <link.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "base/os/path.h"

void *library_open(const char *name) {
    return dlopen(name, RTLD_NOW | RTLD_LOCAL);
}

bool library_function(void *library, const char *name, void *function) {
    void *address = dlsym(library, name);
    memcpy(function, &address, sizeof address);
    return address != NULL;
}

const char *library_error(void) {
    return dlerror();
}

const char *library_path(void *library, const char *function) {
    Dl_info file;
    return dladdr(dlsym(library, function), &file) ? file.dli_fname : NULL;
}

static void keep_loaded(const char *path) {
    dlopen(path, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

typedef struct library_search {
    size_t index;  /* which library is wanted, in the order of loading */
    size_t passed; /* how many libraries the search has seen */
    char path[PATH_CAPACITY];
} library_search;

/* A callback for dl_iterate_phdr, which stops when it returns true. */
static int find_library(struct dl_phdr_info *file, size_t size, void *argument) {
    (void)size;
    library_search *search = argument;
    if (search->passed++ < search->index) {
        return false;
    }
    snprintf(search->path, sizeof search->path, "%s", file->dlpi_name);
    return true;
}

size_t library_count(void) {
    library_search search = {.index = SIZE_MAX};
    dl_iterate_phdr(find_library, &search);
    return search.passed;
}

/* Each library takes a search of its own, because calling dlopen from the search's callback can deadlock. */
void library_keep_after(size_t count) {
    library_search search = {.index = count};
    while (dl_iterate_phdr(find_library, &search)) {
        keep_loaded(search.path);
        search = (library_search){.index = search.index + 1};
    }
}

void library_keep_self(void) {
    static char own_marker; /* its address lies in the file that contains twinq */
    Dl_info own_file;
    if (dladdr(&own_marker, &own_file)) {
        keep_loaded(own_file.dli_fname);
    }
}
