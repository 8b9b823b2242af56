/* Creating a kernel: loading its source, checking it against the device, and having the backend compile it.
 */
#include "runtime/kernel/kernel.h"

#include <string.h>

#include "base/options.h"
#include "base/os/isolate.h"
#include "base/os/path.h"
#include "runtime/kernel/build.h"
#include "runtime/kernel/epilogue.h"
#include "runtime/kernel/limits.h"
#include "runtime/kernel/monitor.h"
#include "runtime/kernel/variable.h"
#include "shader/epilogue.h"

/* The library's own cubins are known to fit the limits of a device that imports them, which are not those
 * that it reports for shaders. */
static twq_status create_imported(kernel_build *build) {
    twq_kernel *kernel = build->kernel;
    const twq_cuda_desc *cuda = &build->native.desc;
    TRY(native_source_load(&build->source.desc, &build->native));
    kernel->interface.workgroup_size = cuda->workgroup_size;
    kernel->interface.shared_bytes = cuda->shared_bytes;
    TRY(create_backend_object(kernel, (kernel_request){.cuda = cuda}, (bytes){0}));
    return native_interface_build(cuda, &kernel->report, &kernel->memory, &kernel->interface);
}

static twq_status create_from_native(kernel_build *build) {
    twq_kernel *kernel = build->kernel;
    shader_interface *interface = &kernel->interface;
    const twq_cuda_desc *cuda = &build->native.desc;
    uint32_t subgroup_size = build->source.desc.subgroup_size;
    TRY(device_require(kernel->device, TWQ_FEATURE_CUDA_KERNELS));
    TRY(native_source_load(&build->source.desc, &build->native));
    interface->features = TWQ_FEATURE_CUDA_KERNELS | (cuda->source ? TWQ_FEATURE_CUDA_SOURCE : 0);
    interface->workgroup_size = cuda->workgroup_size;
    interface->shared_bytes = cuda->shared_bytes;
    TRY(require_compiler(kernel->device, interface->features));
    TRY(kernel_check_limits(kernel->device, interface, subgroup_size));

    kernel_request request = {
        .cuda = cuda, .subgroup_size = subgroup_size, .overlaps_launch = build->request->overlaps_launch};
    if (cuda->binary) {
        TRY(create_backend_object(kernel, request,
                                  (bytes){0})); /* there is nothing to compile, or to cache */
    } else {
        TRY(create_through_cache(kernel, request, (bytes){0}));
    }
    TRY(kernel->builtin ? TWQ_OK : variables_open(kernel));
    /* Native code cannot be inspected, and any argument may lead to an address: as a param, or through a
     * table in a bound buffer. */
    interface->uses_addresses |=
        kernel->report.argument_count > 0 && !(build->source.desc.flags & TWQ_KERNEL_NO_ADDRESSES);
    if (!kernel->is_native) {
        return native_interface_check(cuda, &kernel->report, interface);
    }
    TRY(native_interface_build(cuda, &kernel->report, &kernel->memory, interface));
    /* Check again, since the slots and params are known only now. */
    return kernel_check_limits(kernel->device, interface, subgroup_size);
}

/* The best label that is known so far. It also names a kernel in the message if creating
 * it fails part of the way. */
static const char *choose_label(const kernel_build *build) {
    const twq_kernel_desc *desc = &build->request->desc;
    const char *const names[] = {
        desc->label,
        desc->path ? path_file_name(desc->path) : NULL,
        build->native.desc.entry,
        build->shader.module.entry,
        desc->entry,
        "main",
    };
    const char *const *name = names;
    while (!*name) {
        name++;
    }
    return *name;
}

static twq_status link_epilogue(kernel_build *build) {
    shader host = build->shader.module;
    twq_status status =
        epilogue_link(&host, &build->request->epilogue->epilogue->module, &build->shader.module);
    shader_free(&host);
    return status;
}

static twq_status read_sources(kernel_build *build) {
    twq_kernel *kernel = build->kernel;
    const twq_kernel_desc *desc = &build->request->desc;
    TRY(source_open(desc, &build->source));
    build->source.trusted = kernel->builtin;
    build->source.is_pruned = build->request->is_pruned;
    kernel->is_native = build->source.kind == SOURCE_NONE;
    if (kernel->is_native && !desc->cuda) {
        return FAIL(TWQ_ERROR_INVALID, "it has no code: set glsl, spirv, package, path or cuda");
    }
    if (!kernel->is_native) {
        TRY(shader_load(kernel->device->context, &build->source, &build->shader));
        TRY(build->request->epilogue ? link_epilogue(build) : TWQ_OK);
        kernel->interface = build->shader.module.interface;
    }
    if (desc->cuda) {
        TRY(native_source_open(desc, kernel->is_native ? NULL : &kernel->interface, &build->native));
    }
    return TWQ_OK;
}

/* The task that kernel_open isolates. */
static twq_status build_kernel(void *argument) {
    kernel_build *build = argument;
    twq_kernel *kernel = build->kernel;
    TRY(read_sources(build));
    /* The interface points into the shader's memory, so the kernel takes that over. */
    kernel->memory = build->shader.module.memory;
    build->shader.module.memory = (arena){0};
    const char *label = choose_label(build);
    kernel->label = arena_copy(&kernel->memory, label, strlen(label));
    if (!kernel->label) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    /* A shader's native variant takes the shader's place wherever native kernels run. */
    bool can_run_native = kernel->device->info.features & TWQ_FEATURE_CUDA_KERNELS;
    bool runs_native = kernel->is_native || (build->request->desc.cuda && can_run_native);
    if (kernel_is_imported(kernel)) {
        TRY(create_imported(build));
    } else if (runs_native) {
        TRY(create_from_native(build));
    } else {
        TRY(create_from_shader(build));
    }
    kernel->report.compiled |= build->shader.compiled;
    return TWQ_OK;
}

void kernel_free_builtin(twq_kernel *kernel) {
    variables_close(kernel);
    if (kernel->backend_object) {
        kernel->device->backend->kernel_destroy(kernel->backend_object);
    }
    monitored_free(kernel->monitored);
    arena_free(&kernel->memory);
    free(kernel);
}

static void destroy_kernel(object *counted) {
    twq_kernel *kernel = (twq_kernel *)counted;
    twq_device *held = kernel->builtin ? NULL : kernel->device;
    kernel_free_builtin(kernel);
    release(held);
}

twq_status kernel_open(twq_device *device, const builtin_request *request, bool builtin,
                       twq_kernel **kernel) {
    TRY(device_check(device));
    kernel_build build = {.kernel = NEW(twq_kernel), .request = request};
    if (!build.kernel) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    object_init(&build.kernel->counted, destroy_kernel);
    build.kernel->device = builtin ? device : retain(device);
    build.kernel->builtin = builtin;
    twq_status status = isolate_compiler(build_kernel, &build);
    error_prefix(status, "kernel \"%s\"", choose_label(&build));
    free(build.kernel->report.binary.data);
    build.kernel->report.binary = (bytes){0};
    native_source_free(&build.native);
    shader_free(&build.shader.module);
    source_free(&build.source);
    if (status == TWQ_OK) {
        *kernel = build.kernel;
    } else {
        release(build.kernel);
    }
    return status;
}

twq_status twq_kernel_create(twq_device *device, const twq_kernel_desc *desc, twq_kernel **kernel) {
    REQUIRE(kernel);
    *kernel = NULL;
    REQUIRE(device);
    builtin_request request = {0};
    TRY(READ_DESC(twq_kernel_desc, desc, &request.desc));
    return kernel_open(device, &request, false, kernel);
}

void twq_kernel_destroy(twq_kernel *kernel) {
    release(kernel);
}
