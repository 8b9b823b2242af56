/* Creating a kernel: loading its source, checking it against the device, and having the backend compile it.
 * The backend's binary is cached, under a key made from the finished SPIR-V or from the native source. */
#include "runtime/kernel/kernel.h"

#include <string.h>

#include "base/options.h"
#include "base/os/isolate.h"
#include "base/os/path.h"
#include "runtime/kernel/cache.h"
#include "runtime/kernel/epilogue.h"
#include "runtime/kernel/limits.h"
#include "runtime/kernel/monitor.h"
#include "runtime/kernel/native.h"
#include "runtime/kernel/shader.h"
#include "runtime/kernel/variable.h"
#include "shader/build.h"
#include "shader/epilogue.h"

/* The state that is needed only while a kernel is being created. */
typedef struct kernel_build {
    twq_kernel *kernel;
    const builtin_request *request;
    shader_source source;
    loaded_shader shader;
    native_source native;
} kernel_build;

/* The key holds everything that the backend's binary depends on. `packaged` is the code
 * from a package, if any. */
static void make_key(const twq_device *device, const kernel_request *request, bytes packaged, text *key) {
    cache_begin_key(key, device->backend->name);
    record_put_string(key, device->compiler);
    record_put_string(key, device->info.name);
    record_put_number(key, device->info.compute_capability);
    record_put_number(key, request->checks);
    record_put_number(key, request->subgroup_size);
    record_put_number(key, request->module != NULL);
    if (request->module) {
        record_put_bytes(key, request->module->words, shader_words(request->module).size);
        /* Two packages of the same shader may hold code with different bounds checks. */
        record_put_number(key, record_hash(packaged.data, packaged.size));
        return;
    }
    record_put_string(key, request->cuda->source);
    record_put_string(key, request->cuda->ptx);
    record_put_string(key, request->cuda->path);
    record_put_string(key, request->cuda->entry);
    record_put_strings(key, request->cuda->options, request->cuda->option_count);
}

/* Has the backend create the kernel. `binary` is code from the cache or from a package, and may be empty. */
static twq_status create_backend_object(twq_kernel *kernel, kernel_request request, bytes binary) {
    twq_device *device = kernel->device;
    request.label = kernel->label;
    if (binary.size > 0) {
        /* Within a cache file or a package the code is not aligned, so the backend gets a copy. */
        request.binary = memory_copy(binary.data, binary.size);
        request.binary_size = binary.size;
        if (!request.binary) {
            return TWQ_ERROR_OUT_OF_HOST_MEMORY;
        }
    }
    backend_kernel *created = NULL;
    twq_status status =
        device->backend->kernel_create(device->backend_object, &request, &created, &kernel->report);
    if (status == TWQ_OK) {
        kernel->backend_object = created;
        if (device->backend->kernel_name) {
            device->backend->kernel_name(created, kernel->label);
        }
    } else {
        kernel->report = (kernel_report){0};
    }
    free((void *)request.binary);
    return device_track_loss(device, status);
}

/* Offers the backend the cached binary or, failing that, the package's code, and caches whatever it compiles.
 * The cache comes first so that packaged code that the driver cannot load is replaced only once. */
static twq_status create_through_cache(twq_kernel *kernel, kernel_request request, bytes packaged) {
    twq_context *context = kernel->device->context;
    text key = {0};
    bytes file = {0};
    if (cache_enabled(context)) {
        make_key(kernel->device, &request, packaged, &key);
    }
    bytes cached = cache_get(context, &key, &file);
    twq_status status = create_backend_object(kernel, request, cached.size > 0 ? cached : packaged);
    if (status == TWQ_OK && kernel->report.binary.size > 0) {
        cache_put(context, &key, kernel->report.binary);
    }
    free(file.data);
    text_free(&key);
    return status;
}

/* Like device_require, for the features that a device lacks only if it has no compiler. */
static twq_status require_compiler(const twq_device *device, twq_features features) {
    twq_status status = device_require(device, features);
    if (status != TWQ_OK) {
        error_append(", which it cannot compile without NVRTC");
    }
    return status;
}

/* Finds code for the device in a package. The result is empty if there is none, or if the source is not a
 * package. The code in a version 1 package may lack bounds checks and the results that the shader profile
 * defines, and has no monitor. So it is used only on a device that cannot compile the shader again. */
static bytes find_packaged_code(const twq_device *device, const package_variant *variant,
                                const kernel_request *request) {
    uint32_t architecture = device->info.compute_capability;
    if (variant->version != 1) {
        return package_find_code(variant, architecture, request->checks,
                                 monitor_tag(request->module, device->checked));
    }
    bool can_compile = device->info.features & TWQ_FEATURE_SHADERS;
    return can_compile
               ? (bytes){0}
               : package_find_code(variant, architecture, device->checked ? CHECK_ALL : CHECK_NOTHING, 0);
}

/* For a shader that has no ready code for the device. If it came from a package, the
 * message says what that lacks. */
static twq_status require_shader_compiler(const kernel_build *build, bounds_checks checks) {
    const twq_device *device = build->kernel->device;
    twq_status status = require_compiler(device, TWQ_FEATURE_SHADERS);
    if (build->source.kind != SOURCE_PACKAGE) {
        return status;
    }
    const char *adjective = checks == CHECK_NOTHING ? "" : "bounds-checked ";
    return error_prefix(status, "the package has no %scode for sm_%u",
                        device->checked ? "checked " : adjective, device->info.compute_capability);
}

/* A built-in shader needs no checks of its own, but an epilogue within it does. */
static bounds_checks checks_of(const kernel_build *build) {
    if (build->request->epilogue) {
        return build->request->epilogue->epilogue->checks;
    }
    const twq_kernel *kernel = build->kernel;
    return kernel->builtin ? CHECK_NOTHING : bounds_checks_for(&build->source.desc, kernel->device->checked);
}

/* Gives the request the monitored shader in place of its own, if that prints or is to be checked. */
static twq_status add_monitor(kernel_build *build, bool is_packaged, kernel_request *request) {
    twq_kernel *kernel = build->kernel;
    twq_device *device = kernel->device;
    if (is_packaged && build->shader.variant.version == 1) {
        return TWQ_OK;
    }
    monitor_options options = monitor_options_of_packages(device->checked);
    if (!is_packaged) {
        options.has_addresses = device->info.features & TWQ_FEATURE_ADDRESSES;
        options.max_shared_bytes = device->info.max_shared_bytes;
    }
    monitored_free(kernel->monitored);
    TRY(monitored_create(device->context, request->module, options, &kernel->monitored,
                         &build->shader.compiled));
    if (!kernel->monitored) {
        return TWQ_OK;
    }
    request->module = &kernel->monitored->module;
    return error_prefix(kernel_check_limits(device, &request->module->interface, request->subgroup_size),
                        "with the %d bindings that %s", MONITOR_SLOTS,
                        device->checked ? "its checks need" : "printf needs");
}

static twq_status create_from_module(kernel_build *build, const shader *module) {
    twq_kernel *kernel = build->kernel;
    const twq_device *device = kernel->device;
    kernel_request request = {
        .module = module,
        .checks = checks_of(build),
        .subgroup_size = build->source.desc.subgroup_size,
    };
    bytes packaged = find_packaged_code(device, &build->shader.variant, &request);
    if (packaged.size == 0) {
        TRY(require_shader_compiler(build, request.checks));
    }
    TRY(kernel_check_shader(device, request.module, request.subgroup_size, kernel->builtin));
    TRY(kernel->builtin ? TWQ_OK : add_monitor(build, packaged.size > 0, &request));
    return create_through_cache(kernel, request, packaged);
}

/* A device must support all that a module declares, even for a branch that its constants rule out. So a
 * shader that is refused gets a second try, with only what it uses. */
static twq_status create_from_shader(kernel_build *build) {
    twq_status status = create_from_module(build, &build->shader.module);
    if (status != TWQ_ERROR_UNSUPPORTED || build->kernel->builtin) {
        return status;
    }
    shader trimmed;
    status = shader_trim(&build->shader.module, &trimmed);
    if (status == TWQ_OK) {
        build->kernel->interface = trimmed.interface;
        status = create_from_module(build, &trimmed);
    } else if (status == TWQ_ERROR_COMPILE) {
        /* The optimiser has failed, which matters less to the user than the first refusal does. */
        status = create_from_module(build, &build->shader.module);
    }
    shader_free(&trimmed);
    return status;
}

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
