#include "base/os/library.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <string.h>

#include "base/numbers.h"
#include "base/os/path.h"

/* The address of this variable tells which of the loaded files contains twinq. */
static char own_marker;

void *library_open(const char *name) {
    return dlopen(name, RTLD_NOW | RTLD_LOCAL);
}

bool library_function(void *library, const char *name, void *function) {
    void *address = dlsym(library, name);
    memcpy(function, &address, sizeof address);
    return address != NULL;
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
    Dl_info own_file;
    if (dladdr(&own_marker, &own_file)) {
        keep_loaded(own_file.dli_fname);
    }
}

/* Sets *id if an ELF note segment holds a build id. Each note is a header, a name and a value. */
static void find_build_note(char *notes, size_t size, size_t alignment, bytes *id) {
    for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= size;) {
        ElfW(Nhdr) note;
        memcpy(&note, notes + at, sizeof note);
        at = round_up(at + sizeof note + note.n_namesz, alignment);
        if (note.n_type == NT_GNU_BUILD_ID) {
            *id = (bytes){notes + at, note.n_descsz};
        }
        at = round_up(at + note.n_descsz, alignment);
    }
}

/* A callback for dl_iterate_phdr that stops at the file that contains twinq, and stores its build id. */
static int find_build_id(struct dl_phdr_info *file, size_t size, void *result) {
    (void)size;
    bool is_ours = false;
    bytes id = {0};
    for (size_t i = 0; i < file->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &file->dlpi_phdr[i];
        uintptr_t start = file->dlpi_addr + segment->p_vaddr;
        is_ours |= segment->p_type == PT_LOAD && (uintptr_t)&own_marker - start < segment->p_memsz;
        if (segment->p_type == PT_NOTE) {
            size_t alignment = max_u64(segment->p_align, sizeof(uint32_t));
            /* NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as integers */
            find_build_note((char *)start, segment->p_memsz, alignment, &id);
        }
    }
    if (is_ours) {
        *(bytes *)result = id;
    }
    return is_ours;
}

bytes library_build_id(void) {
    bytes id = {0};
    dl_iterate_phdr(find_build_id, &id);
    return id;
}
