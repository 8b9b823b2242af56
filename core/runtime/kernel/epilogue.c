#include "runtime/kernel/epilogue.h"

#include <string.h>

#include "base/os/isolate.h"
#include "base/os/path.h"
#include "runtime/kernel/limits.h"
#include "runtime/kernel/shader.h"
#include "shader/epilogue.h"

/* One allocation holds both. */
typedef struct epilogue_kernel {
    twq_kernel kernel;
    epilogue_state state;
} epilogue_kernel;

/* The state that is needed only while an epilogue is being created. */
typedef struct epilogue_build {
    twq_kernel *kernel;
    const twq_kernel_desc *desc;
    shader_source source;
    bytes completed;
} epilogue_build;

static void destroy_epilogue(object *counted) {
    epilogue_kernel *made = (epilogue_kernel *)counted;
    twq_device *device = made->kernel.device;
    for (size_t i = 0; i < made->state.fused.count; i++) {
        kernel_free_builtin(made->state.fused.items[i]);
    }
    free((void *)made->state.fused.items);
    free(made->state.translation.data);
    shader_free(&made->state.module);
    arena_free(&made->kernel.memory);
    free(made);
    release(device);
}

static const char *choose_label(const twq_kernel_desc *desc) {
    if (desc->label) {
        return desc->label;
    }
    return desc->path ? path_file_name(desc->path) : "epilogue";
}

static twq_status load_module(epilogue_build *build) {
    const twq_kernel_desc *desc = build->desc;
    TRY(source_open(desc, &build->source));
    if (build->source.kind != SOURCE_GLSL || desc->cuda || desc->entry || desc->subgroup_size) {
        return FAIL(TWQ_ERROR_INVALID,
                    "an epilogue must be GLSL in glsl or path, and cannot have cuda, entry or subgroup_size");
    }
    TRY(epilogue_complete_source(build->source.data, &build->completed));
    shader_source completed = build->source;
    completed.data = build->completed.data;
    completed.size = build->completed.size;
    loaded_shader loaded;
    twq_status status = shader_load(build->kernel->device->context, &completed, &loaded);
    build->kernel->epilogue->module = loaded.module;
    build->kernel->report.compiled = loaded.compiled;
    return epilogue_explain(status);
}

/* Translates the epilogue for the device's native kernels, if any backend has a compiler for them. A device
 * that also runs shaders by itself can do without. */
static twq_status translate(const twq_device *device, epilogue_state *state) {
    compile_request request = {&state->module, TARGET_SOURCE, device_architecture(device), state->checks,
                               .is_epilogue = true};
    for (twq_backend which = 1; which <= BACKEND_COUNT && request.architecture != 0; which++) {
        const backend *other = backend_get(which);
        if (!other->compiler_load) {
            continue;
        }
        twq_status status = other->compiler_load(&state->compiler_version);
        if (status == TWQ_OK) {
            status = other->compile(&request, &state->translation);
        }
        state->compiler = status == TWQ_OK ? other : NULL;
        return status == TWQ_ERROR_UNSUPPORTED && other != device->backend ? TWQ_OK : status;
    }
    return TWQ_OK;
}

/* The task that epilogue_open isolates. */
static twq_status build_epilogue(void *argument) {
    epilogue_build *build = argument;
    twq_kernel *kernel = build->kernel;
    epilogue_state *state = kernel->epilogue;
    TRY(load_module(build));
    TRY(epilogue_check(&state->module));
    TRY(kernel_check_shader(kernel->device, &state->module, 0, false));
    state->checks = bounds_checks_for(build->desc, kernel->device->checked);
    TRY(translate(kernel->device, state));
    kernel->interface = state->module.interface;
    const char *label = choose_label(build->desc);
    kernel->label = arena_copy(&kernel->memory, label, strlen(label));
    return kernel->label ? TWQ_OK : TWQ_ERROR_OUT_OF_HOST_MEMORY;
}

twq_status epilogue_open(twq_device *device, const twq_kernel_desc *desc, twq_kernel **function) {
    TRY(device_check(device));
    epilogue_kernel *made = NEW(epilogue_kernel);
    if (!made) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    object_init(&made->kernel.counted, destroy_epilogue);
    made->kernel.device = retain(device);
    made->kernel.epilogue = &made->state;
    epilogue_build build = {.kernel = &made->kernel, .desc = desc};
    twq_status status = isolate_compiler(build_epilogue, &build);
    free(build.completed.data);
    source_free(&build.source);
    if (status != TWQ_OK) {
        release(&made->kernel);
        return error_prefix(status, "epilogue \"%s\"", choose_label(desc));
    }
    *function = &made->kernel;
    return TWQ_OK;
}
