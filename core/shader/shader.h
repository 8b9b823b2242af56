/* From a kernel desc to a validated, specialised SPIR-V module and its interface. */
#ifndef TWINQ_SHADER_SHADER_H
#define TWINQ_SHADER_SHADER_H

#include <stdbool.h>

#include "base/arena.h"

typedef struct shader_slot {
    twq_binding_info info;
    const char *block_name;
} shader_slot;

/* What a launch must supply. Native CUDA kernels have one too. */
typedef struct shader_interface {
    twq_size3 workgroup_size;
    shader_slot *slots; /* in the order of twq_launch_desc.bindings, unused ones too */
    size_t slot_count;
    twq_param_info *params;
    size_t param_count;
    uint32_t params_size;  /* to the end of the last member */
    uint32_t shared_bytes; /* as declared */
    twq_features features;
    bool uses_addresses;
} shader_interface;

/* A module with one compute entry point and no specialization constants left. */
typedef struct shader {
    arena memory; /* owns all that the fields point to */
    const uint32_t *words;
    size_t word_count;
    const char *entry;
    shader_interface interface;
} shader;

void shader_free(shader *module);

#endif
