#include "backends/vulkan/visibility.h"

#include <string.h>

#include "backends/vulkan/physical.h"
#include "base/ascii.h"
#include "base/os/gpu_software.h"
#include "base/uuid.h"

/* The functions of CUDA's driver that list its GPUs. They are declared here because a build without the CUDA
 * Toolkit needs them too. Each returns 0 on success. */
typedef struct cuda_listing {
    int (*initialize)(unsigned flags);
    int (*get_device)(int *device, int ordinal);
    int (*get_uuid)(uint8_t *uuid, int device);
} cuda_listing;

static bool start_cuda(cuda_listing *cuda) {
    void *driver = library_open(CUDA_DRIVER_LIBRARY);
    return driver && library_function(driver, "cuInit", (void *)&cuda->initialize) &&
           library_function(driver, "cuDeviceGet", (void *)&cuda->get_device) &&
           library_function(driver, "cuDeviceGetUuid_v2", (void *)&cuda->get_uuid) &&
           cuda->initialize(0) == 0;
}

static bool is_nvidia(const adapter *gpu) {
    return gpu->info.vendor_id == VENDOR_NVIDIA;
}

static bool is_listed_by_cuda(const cuda_listing *cuda, const adapter *gpu) {
    int device = 0;
    uint8_t uuid[VK_UUID_SIZE];
    for (int ordinal = 0; cuda->get_device(&device, ordinal) == 0; ordinal++) {
        if (cuda->get_uuid(uuid, device) == 0 && strcmp(uuid_spell(uuid).text, gpu->info.uuid) == 0) {
            return true;
        }
    }
    return false;
}

/* Returns the GPU that the first entry of the list names, by its index or by the start of its UUID. Returns
 * NULL if the entry names no GPU, or several. */
static const adapter *find_entry(const char *list, const adapter *adapters, size_t count) {
    static const char uuid_mark[] = "GPU-";
    const char *prefix = strncmp(list, uuid_mark, strlen(uuid_mark)) == 0 ? list + strlen(uuid_mark) : "";
    size_t prefix_length = strcspn(prefix, ", ");
    char *index_end = NULL;
    long index = strtol(list, &index_end, 10);
    const adapter *found = NULL;
    size_t match_count = 0;
    bool has_index = index_end != list;
    long position = 0;
    for (const adapter *gpu = adapters; gpu < adapters + count; gpu++) {
        if (!is_nvidia(gpu)) {
            continue;
        }
        bool matches = prefix_length > 0 ? ascii_equal_up_to(gpu->info.uuid, prefix, prefix_length)
                                         : has_index && index == position;
        if (matches) {
            found = gpu;
            match_count++;
        }
        position++;
    }
    return match_count == 1 ? found : NULL;
}

/* Whether the list names the GPU. As in CUDA, the list ends at the first entry that names no GPU. */
static bool is_named_in(const char *list, const adapter *gpu, const adapter *adapters, size_t count) {
    for (;;) {
        const adapter *named = find_entry(list, adapters, count);
        const char *comma = strchr(list, ',');
        if (!named || named == gpu || !comma) {
            return named == gpu;
        }
        list = comma + 1;
    }
}

/* This asks CUDA's driver where it can, because only that knows the order in which the indices count, and the
 * GPUs that Vulkan does not list. The driver does not start if it is missing or if the variable hides every
 * GPU. In that case the variable is parsed here. */
void vulkan_hide_adapters(adapter *adapters, size_t count, text *diagnosis) {
    const char *list = environment_get("CUDA_VISIBLE_DEVICES");
    if (!list) {
        return;
    }
    for (adapter *gpu = adapters; gpu < adapters + count; gpu++) {
        if (!is_nvidia(gpu)) {
            continue;
        }
        cuda_listing cuda;
        gpu->hidden =
            start_cuda(&cuda) ? !is_listed_by_cuda(&cuda, gpu) : !is_named_in(list, gpu, adapters, count);
        if (gpu->hidden) {
            text_format(
                diagnosis,
                "%s is hidden by CUDA_VISIBLE_DEVICES=\"%s\": change that, or select the GPU by its UUID, "
                "%s\n",
                gpu->info.name, list, gpu->info.uuid);
        }
    }
}
