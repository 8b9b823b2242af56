/* Fusing a kernel with the program's epilogue, by compiling its source again at run time.
 *
 * The epilogue's translation stands before the source, in the namespace `program`, and the macro FUSED_ENTRY
 * is the name of the one kernel that is wanted. Its parameters end with the epilogue's arguments. */
#ifndef TWINQ_CUDA_COMMON_FUSE_H
#define TWINQ_CUDA_COMMON_FUSE_H

#include "cuda/common/cubin.h"
#include "shader/epilogue.h"

/* One of an epilogue's slots, as its translation takes it. */
typedef struct fused_binding {
    uint64_t address, size;
} fused_binding;

/* The arguments lie at a multiple of FUSED_ALIGNMENT: a fused_binding for each slot, and then the params. */
enum {
    FUSED_ALIGNMENT = 16,
    FUSED_MAX_ARGUMENT_BYTES = EPILOGUE_MAX_SLOTS * sizeof(fused_binding) + EPILOGUE_MAX_PARAMS_BYTES,
};

/* Whether the epilogue can be fused with cubins, and can reach these bindings from one. */
bool fuse_is_possible(const twq_kernel *function, const twq_range *bindings);

/* Writes the arguments. `readable` is any address that the kernel may read, to which empty ranges point. */
void fuse_write_arguments(const twq_kernel *function, const twq_range *bindings, const void *params,
                          uint64_t readable, char *to);

/* Gives the fused kernel's cubin, or its PTX, from the cache if it is there. The caller frees the code. */
twq_status fuse_compile(const cubin_kernel *wanted, bytes *code);

#endif
