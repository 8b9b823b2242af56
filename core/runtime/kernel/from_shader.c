/* Choosing the code for a shader's kernel: a package's or a new compilation, with its bounds checks and its
 * monitor. */
#include "runtime/kernel/build.h"
#include "runtime/kernel/epilogue.h"
#include "runtime/kernel/limits.h"
#include "runtime/kernel/monitor.h"
#include "shader/build.h"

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
        .overlaps_launch = build->request->overlaps_launch,
        .resident_groups = build->request->resident_groups,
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
twq_status create_from_shader(kernel_build *build) {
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
