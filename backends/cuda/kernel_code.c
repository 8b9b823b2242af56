#include "backends/cuda/kernel_code.h"

#include <string.h>

#include "backends/cuda/compiler.h"
#include "backends/cuda/translate/translate.h"
#include "base/numbers.h"
#include "base/text.h"
#include "shader/cuda_binary/cooperative.h"
#include "shader/cuda_binary/fatbin.h"

enum { LOG_BYTES = 4096 };

/* Compiles PTX with the driver's JIT linker. Loading the PTX directly would work too, but the linker gives an
 * error log at once, and a cubin that can be cached. */
static twq_status assemble(const backend_device *device, const void *ptx, size_t size, bytes *cubin) {
    char log[LOG_BYTES] = "";
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
                              CU_JIT_GENERATE_LINE_INFO};
    /* The driver takes numbers in place of pointers. */
    void *values[] = {log, (void *)sizeof log, (void *)1};
    CUlinkState link = NULL;
    TRY(CUDA(device, cuLinkCreate, COUNT_OF(options), options, values, &link));
    char *terminated = memory_copy(ptx, size);
    void *linked = NULL;
    twq_status status = TWQ_ERROR_OUT_OF_HOST_MEMORY;
    if (terminated) {
        status =
            CUDA(device, cuLinkAddData, link, CU_JIT_INPUT_PTX, terminated, size + 1, "ptx", 0, NULL, NULL);
    }
    if (status == TWQ_OK) {
        status = CUDA(device, cuLinkComplete, link, &linked, &cubin->size);
    }
    if (status == TWQ_OK) {
        cubin->data = memory_copy(linked, cubin->size);
        status = cubin->data ? TWQ_OK : TWQ_ERROR_OUT_OF_HOST_MEMORY;
    } else if (log[0]) {
        error_append(": %s", log);
    }
    CUDA_QUIET(device, cuLinkDestroy, link);
    free(terminated);
    return status == TWQ_ERROR_DRIVER ? TWQ_ERROR_COMPILE : status;
}

/* The offsets are made relative to the first argument, because there may be padding before that to align it.
 */
static twq_status read_native_kernel(backend_kernel *kernel, bytes cubin, const char *symbol) {
    argument_layout *layout = &kernel->layout;
    layout->count = 0;
    TRY(cubin_read_layout(cubin, symbol, layout));
    for (size_t i = layout->count; i-- > 0;) {
        layout->items[i].offset -= layout->items[0].offset;
    }
    return cubin_is_cooperative(cubin, kernel->device->described->info.compute_capability, symbol,
                                &kernel->cooperative);
}

/* The driver is asked only for what the cubin is known to hold, because debugging tools report each call that
 * fails as an error of the program. */
static twq_status find_entry(backend_kernel *kernel, bytes cubin, const char *entry, arena *scratch) {
    cubin_symbols kernels = {0};
    size_t index = 0;
    TRY(cubin_list_kernels(cubin, scratch, &kernels));
    TRY(cubin_find_symbol(kernels, "kernel", entry, &index));
    const char *symbol = kernels.items[index].mangled;
    TRY(CUDA_NO_CONTEXT(cuLibraryGetKernel, &kernel->handle, kernel->library, symbol));
    TRY(CUDA(kernel->device, cuKernelGetFunction, &kernel->function, kernel->handle));
    return kernel->translated ? TWQ_OK : read_native_kernel(kernel, cubin, symbol);
}

static twq_status find_variables(backend_kernel *kernel, bytes cubin) {
    TRY(cubin_list_variables(cubin, &kernel->memory, &kernel->variables));
    for (size_t i = 0; i < kernel->variables.count; i++) {
        cubin_symbol *variable = &kernel->variables.items[i];
        CUdeviceptr address = 0;
        twq_status status =
            CUDA(kernel->device, cuLibraryGetGlobal, &address, NULL, kernel->library, variable->mangled);
        TRY(error_prefix(status, "variable %s", variable->name));
        variable->address = address;
    }
    return TWQ_OK;
}

/* A translated shader that needs dynamic shared memory states how much in a global variable
 * (translate/translate.h). */
static twq_status read_shared_bytes(backend_kernel *kernel, bytes cubin) {
    if (!cubin_defines(cubin, TRANSLATED_SHARED_SYMBOL)) {
        return TWQ_OK;
    }
    backend_device *device = kernel->device;
    uint32_t *size = &kernel->dynamic_shared_bytes;
    CUdeviceptr address = 0;
    TRY(CUDA(device, cuLibraryGetGlobal, &address, NULL, kernel->library, TRANSLATED_SHARED_SYMBOL));
    TRY(CUDA(device, cuMemcpyAsync, (uintptr_t)size, address, sizeof *size, device->internal_stream));
    return CUDA(device, cuStreamSynchronize, device->internal_stream);
}

/* Loads a binary, which is the cubin or a fatbin that holds it. After a failure, nothing stays loaded. */
static twq_status load_library(backend_kernel *kernel, const void *binary, bytes cubin, const char *entry) {
    CUlibrary library = NULL;
    TRY(CUDA(kernel->device, cuLibraryLoadData, &library, binary, NULL, NULL, 0, NULL, NULL, 0));
    kernel->library = library;
    arena scratch = {0};
    twq_status status = find_entry(kernel, cubin, entry, &scratch);
    arena_free(&scratch);
    if (status == TWQ_OK) {
        status = kernel->translated ? read_shared_bytes(kernel, cubin) : find_variables(kernel, cubin);
    }
    if (status != TWQ_OK) {
        CUDA_QUIET(kernel->device, cuLibraryUnload, library);
        kernel->library = NULL;
    }
    return status;
}

static twq_status load_fatbin(backend_kernel *kernel, bytes fatbin, const char *entry) {
    bytes image = {0};
    bytes assembled = {0};
    TRY(fatbin_extract(fatbin, kernel->device->described->info.compute_capability, &image));
    twq_status status = TWQ_OK;
    if (is_cubin(image.data, image.size)) {
        status = load_library(kernel, fatbin.data, image, entry);
    } else {
        status = assemble(kernel->device, image.data, strlen(image.data), &assembled);
        status = status == TWQ_OK ? load_library(kernel, assembled.data, assembled, entry) : status;
    }
    free(image.data);
    free(assembled.data);
    return status;
}

/* Loads a cubin or a fatbin, and finds the kernel in it. */
static twq_status load_binary(backend_kernel *kernel, const void *binary, size_t size, const char *entry,
                              kernel_report *report) {
    bytes code = {(void *)binary, size};
    if (!is_cubin(binary, size)) {
        /* A fatbin holds code for several architectures, so its size says nothing about the kernel. */
        return load_fatbin(kernel, code, entry);
    }
    TRY(load_library(kernel, binary, code, entry));
    report->binary_bytes = figure(size, TWQ_ORIGIN_COMPUTED);
    return TWQ_OK;
}

/* Loads a cubin or PTX, and puts the cubin in the report for the cache. */
static twq_status load_compiled(backend_kernel *kernel, const void *code, size_t size, const char *symbol,
                                kernel_report *report) {
    bytes cubin = {0};
    if (is_cubin(code, size)) {
        cubin = (bytes){memory_copy(code, size), size};
        if (!cubin.data) {
            return TWQ_ERROR_OUT_OF_HOST_MEMORY;
        }
    } else {
        TRY(assemble(kernel->device, code, size, &cubin));
    }
    twq_status status = load_binary(kernel, cubin.data, cubin.size, symbol, report);
    if (status != TWQ_OK) {
        free(cubin.data);
        return status;
    }
    report->binary = cubin;
    report->compiled = true;
    return TWQ_OK;
}

/* Loads the code that the request brings from the cache or from a package. */
static twq_status load_precompiled(backend_kernel *kernel, const kernel_request *request, const char *symbol,
                                   kernel_report *report) {
    return is_cubin(request->binary, request->binary_size)
               ? load_binary(kernel, request->binary, request->binary_size, symbol, report)
               : load_compiled(kernel, request->binary, request->binary_size, symbol, report);
}

static twq_status load_shader(backend_kernel *kernel, const kernel_request *request, kernel_report *report) {
    if (request->binary_size > 0) {
        twq_status status = load_precompiled(kernel, request, TRANSLATED_ENTRY, report);
        bool can_compile = kernel->device->described->info.features & TWQ_FEATURE_SHADERS;
        if (status == TWQ_OK || !can_compile) {
            return error_prefix(status, "the driver refuses the package's code, and NVRTC is missing");
        }
    }
    compile_request wanted = {
        .module = request->module,
        .target = TARGET_CUBIN,
        .architecture = kernel->device->described->info.compute_capability,
        .checks = request->checks,
        .overlaps_launch = kernel->overlaps_launch,
        .resident_groups = request->resident_groups,
    };
    bytes code = {0};
    TRY(cuda_compile_shader(&wanted, &code));
    twq_status status = load_compiled(kernel, code.data, code.size, TRANSLATED_ENTRY, report);
    free(code.data);
    return status;
}

/* Turns the report's cubin into what the cache holds for source: the cubin, a zero byte, the entry's mangled
 * name and another zero byte. */
static void make_cache_entry(bool is_cacheable, const char *symbol, kernel_report *report) {
    bytes cubin = report->binary;
    report->binary = (bytes){0};
    if (is_cacheable) {
        text entry = {0};
        text_append(&entry, cubin.data, cubin.size + 1);
        text_append(&entry, symbol, strlen(symbol) + 1);
        text_finish(&entry, &report->binary); /* if this fails, nothing is cached */
    }
    free(cubin.data);
}

/* Finds the zero byte between the cubin and the name in such a cache entry. Returns NULL if there is none. */
static const char *find_cubin_end(const char *cached, size_t size) {
    for (size_t length = size; length > 1; length--) {
        if (cached[length - 2] == '\0') {
            return &cached[length - 2];
        }
    }
    return NULL;
}

/* Source that includes a file of the user's is not cached, because the cache would not notice a change to it.
 */
static twq_status load_source(backend_kernel *kernel, const kernel_request *request, kernel_report *report) {
    bool is_cacheable = cuda_source_stands_alone(request->cuda);
    const char *cached = request->binary;
    const char *end = find_cubin_end(cached, request->binary_size);
    if (end && is_cacheable &&
        load_binary(kernel, cached, (size_t)(end - cached), end + 1, report) == TWQ_OK) {
        return TWQ_OK;
    }
    bytes code = {0};
    char *symbol = NULL;
    twq_status status = cuda_compile_source(request->cuda, kernel->device->described->info.compute_capability,
                                            &code, &symbol);
    if (status == TWQ_OK) {
        status = load_compiled(kernel, code.data, code.size, symbol, report);
    }
    if (status == TWQ_OK) {
        make_cache_entry(is_cacheable, symbol, report);
    }
    free(code.data);
    free(symbol);
    return status;
}

twq_status cuda_kernel_load(backend_kernel *kernel, const kernel_request *request, kernel_report *report) {
    const twq_cuda_desc *desc = request->cuda;
    if (!desc) {
        return load_shader(kernel, request, report);
    }
    if (desc->source) {
        return load_source(kernel, request, report);
    }
    if (desc->binary) {
        return load_binary(kernel, desc->binary, desc->binary_size, desc->entry, report);
    }
    if (request->binary_size > 0 && load_precompiled(kernel, request, desc->entry, report) == TWQ_OK) {
        return TWQ_OK;
    }
    return load_compiled(kernel, desc->ptx, strlen(desc->ptx), desc->entry, report);
}
