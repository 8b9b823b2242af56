#include "cuda/common/fuse.h"

#include <string.h>

#include "base/os/isolate.h"
#include "runtime/kernel/cache.h"
#include "runtime/kernel/epilogue.h"
#include "runtime/memory/buffer.h"

bool fuse_is_possible(const twq_kernel *function, const twq_range *bindings) {
    const shader_interface *interface = &function->interface;
    for (size_t slot = 0; slot < interface->slot_count; slot++) {
        if (interface->slots[slot].info.access && bindings[slot].size > 0) {
            uint64_t address = range_address(bindings[slot]);
            if (address == 0 || address % FUSED_ALIGNMENT != 0) {
                return false;
            }
        }
    }
    return function->epilogue->compiler != NULL;
}

void fuse_write_arguments(const twq_kernel *function, const twq_range *bindings, const void *params,
                          uint64_t readable, char *to) {
    const shader_interface *interface = &function->interface;
    for (size_t slot = 0; slot < interface->slot_count; slot++, to += sizeof(fused_binding)) {
        fused_binding binding = {readable / FUSED_ALIGNMENT * FUSED_ALIGNMENT, 0};
        if (interface->slots[slot].info.access && bindings[slot].size > 0) {
            binding = (fused_binding){range_address(bindings[slot]), bindings[slot].size};
        }
        memcpy(to, &binding, sizeof binding);
    }
    if (interface->params_size > 0) {
        memcpy(to, params, interface->params_size);
    }
}

typedef struct fusion {
    const cubin_kernel *wanted;
    bytes *code;
} fusion;

/* The task that fuse_compile isolates. Both parts of the source define DEVICE, each in its own way. */
static twq_status compile(void *argument) {
    const fusion *job = argument;
    const cubin_kernel *wanted = job->wanted;
    const epilogue_state *state = wanted->epilogue->epilogue;
    text whole = {0};
    bytes source = {0};
    text_format(
        &whole,
        "namespace program {\n%s}\n#undef DEVICE\n#define FUSED_ENTRY \"%s\"\n#define FUSED_FORM %u\n%s",
        (const char *)state->translation.data, wanted->entry, wanted->form,
        (const char *)wanted->source.data);
    TRY(text_finish(&whole, &source));
    const char *option =
        "--device-as-default-execution-space"; /* NVRTC does not infer that for generic lambdas */
    twq_cuda_desc desc = {.source = source.data,
                          .path = "fused.cu",
                          .entry = wanted->entry,
                          .options = &option,
                          .option_count = 1};
    twq_status status =
        state->compiler->compile_source(&desc, device_architecture(wanted->epilogue->device), job->code);
    free(source.data);
    return status;
}

static twq_status compile_through_cache(const cubin_kernel *wanted, const text *key, bytes *file,
                                        bytes *code) {
    twq_context *context = wanted->epilogue->device->context;
    bytes cached = cache_get(context, key, file);
    if (cached.size > 0) {
        *code = (bytes){memory_copy(cached.data, cached.size), cached.size};
        return code->data ? TWQ_OK : TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    TRY(isolate_compiler(compile, &(fusion){wanted, code}));
    cache_put(context, key, *code);
    return TWQ_OK;
}

twq_status fuse_compile(const cubin_kernel *wanted, bytes *code) {
    const twq_kernel *function = wanted->epilogue;
    const epilogue_state *state = function->epilogue;
    text key = {0};
    bytes file = {0};
    cache_begin_key(&key, "fused cubin");
    record_put_number(&key, state->compiler_version);
    record_put_number(&key, device_architecture(function->device));
    record_put_string(&key, wanted->entry);
    record_put_number(&key, wanted->form);
    record_put_bytes(&key, state->translation.data, state->translation.size);
    twq_status status = compile_through_cache(wanted, &key, &file, code);
    free(file.data);
    text_free(&key);
    return error_prefix(status, "fusing epilogue \"%s\" with %s", function->label, wanted->entry);
}
