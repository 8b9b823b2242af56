/* Reading from machine code which words of constant memory it uses. The encoding is that of sm_75 and later.
 */
#ifndef TWINQ_SHADER_CUDA_BINARY_INSTRUCTIONS_H
#define TWINQ_SHADER_CUDA_BINARY_INSTRUCTIONS_H

#include <stdbool.h>
#include <stdint.h>

#include "base/memory.h"

typedef struct constant_read {
    uint32_t bank;
    uint32_t offset;  /* in bytes */
    bool may_be_wide; /* it may read 16 bytes, and not only up to 8 */
} constant_read;

/* Finds the next instruction that reads constant memory, and moves *code past it. Returns false at the end.
 */
bool next_constant_read(bytes *code, constant_read *read);

#endif
