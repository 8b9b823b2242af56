/* The kernels and the global variables of a cubin, under the names that they have in the source. */
#ifndef TWINQ_SHADER_CUDA_BINARY_SYMBOLS_H
#define TWINQ_SHADER_CUDA_BINARY_SYMBOLS_H

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"

typedef enum symbol_kind { SYMBOL_KERNEL, SYMBOL_CONSTANT, SYMBOL_DEVICE_VARIABLE } symbol_kind;

typedef struct cubin_symbol {
    symbol_kind kind;
    const char *mangled;
    /* Demangled, as in `physics::step<float>(float*, int)`. It has no return type, and none of the namespaces
     * that have no name in the source. */
    const char *name;
    uint64_t address; /* of a variable, once a backend has loaded the cubin */
    uint64_t size;
} cubin_symbol;

typedef struct cubin_symbols {
    cubin_symbol *items;
    size_t count;
} cubin_symbols;

/* These allocate in `memory`. The variables exclude managed ones, those of the compiler, and the `__device__`
 * ones that no code uses. */
twq_status cubin_list_kernels(bytes cubin, arena *memory, cubin_symbols *kernels);
twq_status cubin_list_variables(bytes cubin, arena *memory, cubin_symbols *variables);

/* Whether the cubin defines a symbol with this mangled name. */
bool cubin_defines(bytes cubin, const char *mangled);

/* Finds the one symbol that has this name, mangled or not. Spaces do not count, and a kernel's parameters may
 * be left out. Otherwise it fails with a message that lists the symbols, of which `noun` names one. */
twq_status cubin_find_symbol(cubin_symbols symbols, const char *noun, const char *wanted, size_t *index);

#endif
