#include "backends/vulkan/builtin.h"

#include "backends/vulkan/device.h"
#include "backends/vulkan/kernel.h"
#include "base/embedded.h"
#include "base/os/isolate.h"

EMBEDDED(vulkan_copy_spirv);
EMBEDDED(vulkan_fill_spirv);
EMBEDDED(vulkan_guard_spirv);
EMBEDDED(vulkan_words_spirv);
EMBEDDED(vulkan_to_layers_spirv);
EMBEDDED(vulkan_to_volume_spirv);
EMBEDDED(vulkan_from_layers_spirv);
EMBEDDED(vulkan_from_volume_spirv);

/* A shader with its interface, which is written out here because the backend does no reflection. */
typedef struct builtin_shader {
    const unsigned char *spirv;
    size_t spirv_size;
    uint32_t binding_count;
    uint32_t params_size;
} builtin_shader;

#define CODE(name) name, name##_size

static builtin_shader describe(vulkan_builtin which) {
    const builtin_shader shaders[BUILTIN_COUNT] = {
        [BUILTIN_COPY] = {CODE(vulkan_copy_spirv), 2, sizeof(copy_params)},
        [BUILTIN_FILL] = {CODE(vulkan_fill_spirv), 1, sizeof(fill_params)},
        [BUILTIN_GUARD] = {CODE(vulkan_guard_spirv), 3, sizeof(guard_params)},
        [BUILTIN_WORDS] = {CODE(vulkan_words_spirv), 2, sizeof(words_params)},
        [BUILTIN_TO_LAYERS] = {CODE(vulkan_to_layers_spirv), 1, sizeof(texels_params)},
        [BUILTIN_TO_VOLUME] = {CODE(vulkan_to_volume_spirv), 1, sizeof(texels_params)},
        [BUILTIN_FROM_LAYERS] = {CODE(vulkan_from_layers_spirv), 1, sizeof(texels_params)},
        [BUILTIN_FROM_VOLUME] = {CODE(vulkan_from_volume_spirv), 1, sizeof(texels_params)},
    };
    return shaders[which];
}

typedef struct builtin_request {
    backend_device *device;
    vulkan_builtin which;
} builtin_request;

static twq_status create_kernel(void *argument) {
    const builtin_request *request = argument;
    builtin_shader wanted = describe(request->which);
    twq_slot_kind first_kind = request->which >= BUILTIN_TO_LAYERS ? TWQ_SLOT_STORAGE_IMAGE : TWQ_SLOT_BUFFER;
    shader_slot slots[] = {
        {.info = {.binding = 0, .kind = first_kind, .access = TWQ_ACCESS_WRITE}},
        {.info = {.binding = 1, .access = TWQ_ACCESS_READ}},
        {.info = {.binding = 2, .access = TWQ_ACCESS_READ}},
    };
    shader module = {
        .words = (const uint32_t *)wanted.spirv,
        .word_count = wanted.spirv_size / sizeof(uint32_t),
        .entry = "main",
        .interface = {.workgroup_size = {BUILTIN_INVOCATIONS, 1, 1},
                      .slots = slots,
                      .slot_count = wanted.binding_count,
                      .params_size = wanted.params_size},
    };
    kernel_report report;
    TRY(vulkan_kernel_create(request->device, &(kernel_request){.module = &module},
                             &request->device->builtins[request->which], &report));
    free(report.binary.data);
    return TWQ_OK;
}

twq_status vulkan_builtin_get(backend_device *device, vulkan_builtin which, backend_kernel **kernel) {
    builtin_request request = {device, which};
    mutex_lock(&device->lock);
    twq_status status = device->builtins[which] ? TWQ_OK : isolate_compiler(create_kernel, &request);
    *kernel = device->builtins[which];
    mutex_unlock(&device->lock);
    return status;
}

void vulkan_builtins_destroy(backend_device *device) {
    for (size_t i = 0; i < BUILTIN_COUNT; i++) {
        if (device->builtins[i]) {
            vulkan_kernel_destroy(device->builtins[i]);
        }
    }
}
