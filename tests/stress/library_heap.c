#include "library_heap.h"

#include <link.h>
#include <malloc.h>
#include <stdatomic.h>
#include <string.h>

static _Atomic int64_t held_bytes;

int64_t library_heap_bytes(void) {
    return atomic_load(&held_bytes);
}

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)

bool library_heap_start(void) {
    return false;
}

#else

/* The addresses of twinq's machine code. */
static uintptr_t code_start, code_size;

static int find_code(struct dl_phdr_info *module, size_t size, void *unused) {
    (void)size;
    (void)unused;
    if (!strstr(module->dlpi_name, "libtwinq.so")) {
        return 0;
    }
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X)) {
            code_start = module->dlpi_addr + segment->p_vaddr;
            code_size = segment->p_memsz;
        }
    }
    return 1;
}

bool library_heap_start(void) {
    dl_iterate_phdr(find_code, NULL);
    return true;
}

/* Adds a block to the count, or with a `sign` of -1 takes it off, if `caller` lies in twinq. */
static void count(const void *caller, void *block, int64_t sign) {
    if ((uintptr_t)caller - code_start < code_size) {
        atomic_fetch_add(&held_bytes, sign * (int64_t)malloc_usable_size(block));
    }
}

/* glibc's allocator, under the second names that it exports. */
void *glibc_malloc(size_t size) __asm__("__libc_malloc");
void *glibc_calloc(size_t nmemb, size_t size) __asm__("__libc_calloc");
void *glibc_realloc(void *ptr, size_t size) __asm__("__libc_realloc");
void glibc_free(void *ptr) __asm__("__libc_free");

#define EXPORTED __attribute__((visibility("default")))

EXPORTED void *malloc(size_t size) {
    void *block = glibc_malloc(size);
    count(__builtin_return_address(0), block, 1);
    return block;
}

EXPORTED void *calloc(size_t nmemb, size_t size) {
    void *block = glibc_calloc(nmemb, size);
    count(__builtin_return_address(0), block, 1);
    return block;
}

EXPORTED void *realloc(void *ptr, size_t size) {
    count(__builtin_return_address(0), ptr, -1);
    void *block = glibc_realloc(ptr, size);
    bool failed = !block && size > 0;
    count(__builtin_return_address(0), failed ? ptr : block, 1);
    return block;
}

EXPORTED void free(void *ptr) {
    count(__builtin_return_address(0), ptr, -1);
    glibc_free(ptr);
}

#endif
