/* Having the backend compile a kernel. Its binary is cached, under a key made from the finished SPIR-V or
 * from the native source. */
#include "runtime/kernel/build.h"
#include "runtime/kernel/cache.h"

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
        record_put_number(key, request->overlaps_launch);
        record_put_number(key, request->resident_groups);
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

twq_status create_backend_object(twq_kernel *kernel, kernel_request request, bytes binary) {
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

twq_status create_through_cache(twq_kernel *kernel, kernel_request request, bytes packaged) {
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

twq_status require_compiler(const twq_device *device, twq_features features) {
    twq_status status = device_require(device, features);
    if (status != TWQ_OK) {
        error_append(", which it cannot compile without NVRTC");
    }
    return status;
}
