/* Counts the heap memory that twinq itself holds, apart from the drivers'. Linking library_heap.c replaces
 * the program's malloc, calloc, realloc and free with ones that note the calls made from twinq's code. */
#ifndef TWINQ_TESTS_STRESS_LIBRARY_HEAP_H
#define TWINQ_TESTS_STRESS_LIBRARY_HEAP_H

#include <stdbool.h>
#include <stdint.h>

/* Starts counting. Call it before any thread is created. Returns false in a build with a sanitizer, which
 * brings an allocator of its own. */
bool library_heap_start(void);

/* The bytes that twinq has allocated since the start, less those that it has freed. */
int64_t library_heap_bytes(void);

#endif
