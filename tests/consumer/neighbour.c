/* A program with its own volk and cudart, and with names that twinq uses inside. Neither
 * disturbs the other. */
#include <volk.h>
#ifdef WITH_CUDART
#include <cuda_runtime_api.h>
#endif

#include "example.h"

int backend_get, vulkan_backend, cuda_backend, options_read;

int main(int argc, char **argv) {
    VkInstance instance = VK_NULL_HANDLE;
    VkInstanceCreateInfo create_info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO};
    if (volkInitialize() != VK_SUCCESS || vkCreateInstance(&create_info, NULL, &instance) != VK_SUCCESS) {
        fprintf(stderr, "the program's own volk found no Vulkan\n");
        return 1;
    }
    volkLoadInstance(instance);

    float values[16], copy[16];
    fill_with_samples(values, 16, 1);
    gpu on = gpu_open(argc > 1 ? argv[1] : NULL);
    twq_buffer *buffer = device_buffer(&on, values, sizeof values);
    TRY(twq_read(on.queue, copy, buffer, 0, sizeof copy));
    expect_equal(copy, values, 16);
    twq_buffer_destroy(buffer);
    gpu_close(&on);

    uint32_t device_count = 0;
    if (volkGetLoadedInstance() != instance ||
        vkEnumeratePhysicalDevices(instance, &device_count, NULL) != VK_SUCCESS) {
        fprintf(stderr, "twinq changed the program's volk\n");
        return 1;
    }
    vkDestroyInstance(instance, NULL);

#ifdef WITH_CUDART
    int version = 0;
    if (cudaRuntimeGetVersion(&version) == cudaSuccess && version != CUDART_VERSION) {
        fprintf(stderr, "the program got cudart %d instead of its own\n", version);
        return 1;
    }
#endif
    return 0;
}
