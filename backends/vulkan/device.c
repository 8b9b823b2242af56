#include "backends/vulkan/device.h"

#include "backends/vulkan/buffer.h"
#include "backends/vulkan/driver.h"
#include "backends/vulkan/labels.h"
#include "backends/vulkan/samplers.h"
#include "backends/vulkan/timeline.h"
#include "base/os/process.h"

/* The most hardware queues to create in a family. Each adds tens of milliseconds to opening a device. So the
 * families other than the default one get only two, which is enough for work to overlap, and to copy in both
 * directions at once. */
enum { DEFAULT_FAMILY_QUEUES = 8, OTHER_FAMILY_QUEUES = 2 };

enum { BYTE_VALUES = 256, PLACEHOLDER_BYTES = 256 };

static bool has_family(const backend_device *device, uint32_t family) {
    for (uint32_t i = 0; i < device->family_count; i++) {
        if (device->families[i] == family) {
            return true;
        }
    }
    return false;
}

static bool can_compute(const backend_device *device, uint32_t family) {
    return family < device->physical.family_count &&
           (device->physical.families[family].queueFlags & VK_QUEUE_COMPUTE_BIT);
}

static void add_family(backend_device *device, uint32_t family) {
    if (family != VULKAN_NO_FAMILY && !has_family(device, family)) {
        device->families[device->family_count++] = family;
    }
}

/* Puts a hardware queue at the head of the device's list. Returns NULL if host memory ran out. */
static hardware_queue *add_queue(backend_device *device, VkQueue handle, uint32_t family, twq_figure index) {
    hardware_queue *queue = ARENA_NEW(&device->memory, hardware_queue, 1);
    if (queue) {
        *queue = (hardware_queue){.next = device->queues, .handle = handle, .family = family, .index = index};
        mutex_create(&queue->submit_lock);
        device->queues = queue;
    }
    return queue;
}

/* Adds the queues that the device was created with in one family. In the transfer family, the first queue
 * takes the uploads and the last one the downloads. */
static twq_status fetch_queues(backend_device *device, const VkDeviceQueueCreateInfo *created) {
    for (uint32_t i = 0; i < created->queueCount; i++) {
        VkQueue handle = NULL;
        device->vk.vkGetDeviceQueue(device->handle, created->queueFamilyIndex, i, &handle);
        hardware_queue *queue =
            add_queue(device, handle, created->queueFamilyIndex, figure(i, TWQ_ORIGIN_DRIVER));
        if (!queue) {
            return TWQ_ERROR_OUT_OF_HOST_MEMORY;
        }
        if (created->queueFamilyIndex == device->physical.transfer_family) {
            if (i == 0) {
                device->upload_dma = queue;
            }
            device->download_dma = queue;
        }
    }
    return TWQ_OK;
}

static uint32_t queues_to_create(const vulkan_physical *physical, uint32_t family) {
    uint32_t wanted = family == physical->compute_family ? DEFAULT_FAMILY_QUEUES : OTHER_FAMILY_QUEUES;
    return (uint32_t)min_u64(physical->families[family].queueCount, wanted);
}

/* Creates a VkDevice with every feature that twinq can use. A twin gets only one queue. */
static twq_status create_handle(backend_device *device, const vulkan_physical_request *wanted, bool is_twin) {
    vulkan_physical *physical = &device->physical;
    *physical = (vulkan_physical){0};
    device->family_count = 0;
    TRY(vulkan_physical_query(physical, wanted, &device->memory));
    /* A device cannot have both cubins and a graphics queue (cubin.h). */
    if (physical->described.cubins.architecture != 0) {
        physical->graphics_family = physical->compute_family;
        physical->described.info.features &= ~TWQ_FEATURE_QUEUE_PRIORITY;
    }
    add_family(device, physical->compute_family);
    add_family(device, physical->graphics_family);
    add_family(device, is_twin ? VULKAN_NO_FAMILY : physical->transfer_family);

    static const float priorities[DEFAULT_FAMILY_QUEUES] = {1, 1, 1, 1, 1, 1, 1, 1};
    VkDeviceQueueCreateInfo queues[VULKAN_MAX_FAMILIES];
    for (uint32_t i = 0; i < device->family_count; i++) {
        uint32_t family = device->families[i];
        queues[i] = (VkDeviceQueueCreateInfo){
            .sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
            .queueFamilyIndex = family,
            .queueCount = is_twin ? 1 : queues_to_create(physical, family),
            .pQueuePriorities = priorities,
        };
    }
    const char *extensions[EXTENSION_COUNT];
    VkDeviceCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
        .pNext = &physical->features.v10,
        .queueCreateInfoCount = device->family_count,
        .pQueueCreateInfos = queues,
        .enabledExtensionCount = vulkan_extension_names(&physical->features, extensions),
        .ppEnabledExtensionNames = extensions,
    };
    VkDevice handle = NULL;
    TRY(VULKAN_CALL(device->instance, vkCreateDevice, physical->handle, &info, NULL, &handle));
    device->handle = handle;
    vulkan_load_device(&device->instance, handle, &device->vk);
    for (uint32_t i = 0; i < info.queueCreateInfoCount; i++) {
        TRY(fetch_queues(device, &queues[i]));
    }
    return TWQ_OK;
}

static twq_status open_own(backend_device *device, const backend_driver *driver,
                           const device_request *request) {
    device->instance = driver->instance;
    vulkan_physical_request wanted = {.instance = &device->instance,
                                      .handle = driver->devices[request->ordinal],
                                      .without_cubins = request->needs_priority};
    twq_status status = create_handle(device, &wanted, false);
    /* The extension depends on parts of the CUDA driver, which may be missing although it is listed. */
    if (status != TWQ_OK && !device->handle && device->physical.features.listed[EXTENSION_BINARY_IMPORT]) {
        wanted.without_cubins = true;
        status = create_handle(device, &wanted, false);
    }
    device->physical.described.ordinal = request->ordinal;
    return status;
}

static twq_status open_twin(backend_device *device, const backend_device *original) {
    device->instance = original->instance;
    vulkan_physical_request wanted = {.instance = &device->instance, .handle = original->physical.handle};
    return create_handle(device, &wanted, true);
}

/* Adopts the program's VkDevice, with only the features and queue families that it was created with. */
static twq_status open_wrapped(backend_device *device, const vendor_handles *handles) {
    const VkDeviceCreateInfo *created = handles->device_create_info;
    device->wrapped = true;
    device->handle = handles->device;
    device->instance = (vulkan_instance){
        .handle = handles->instance,
        .get_proc = (PFN_vkGetInstanceProcAddr)handles->get_instance_proc,
        .api_version = handles->api_version,
    };
    vulkan_load_instance(&device->instance);
    vulkan_physical_request wanted = {
        .instance = &device->instance,
        .handle = handles->physical_device,
        .wrapped = created,
    };
    TRY(vulkan_physical_query(&device->physical, &wanted, &device->memory));
    for (uint32_t i = 0; i < created->queueCreateInfoCount; i++) {
        uint32_t family = created->pQueueCreateInfos[i].queueFamilyIndex;
        if (can_compute(device, family)) {
            add_family(device, family);
        }
        if (family < device->physical.family_count &&
            (device->physical.families[family].queueFlags & VK_QUEUE_GRAPHICS_BIT)) {
            device->physical.described.cubins = (cubin_import){0};
        }
    }
    if (device->family_count == 0) {
        return FAIL(TWQ_ERROR_UNSUPPORTED, "the VkDevice was created with no compute queue");
    }
    vulkan_load_device(&device->instance, device->handle, &device->vk);
    if (!vulkan_device_is_cpu(device)) {
        process_shield_from_children();
    }
    return TWQ_OK;
}

static twq_status create_helper_buffers(backend_device *device) {
    buffer_report report;
    buffer_request values = {.size = BYTE_VALUES, .memory = TWQ_MEMORY_UPLOAD};
    TRY(vulkan_buffer_create(device, &values, &device->byte_values, &report));
    for (unsigned i = 0; i < BYTE_VALUES; i++) {
        ((uint8_t *)report.pointer)[i] = (uint8_t)i;
    }
    if (device->physical.features.robustness2.nullDescriptor) {
        return TWQ_OK;
    }
    buffer_request placeholder = {.size = PLACEHOLDER_BYTES, .memory = TWQ_MEMORY_UPLOAD};
    return vulkan_buffer_create(device, &placeholder, &device->placeholder, &report);
}

twq_status vulkan_device_create(backend_driver *driver, const device_request *request,
                                backend_device **device, device_report *report) {
    backend_device *made = NEW(backend_device);
    if (!made) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    mutex_create(&made->lock);
    mutex_create(&made->allocator.lock);
    twq_status status = TWQ_OK;
    if (request->twin) {
        status = open_twin(made, request->twin);
    } else {
        status = request->wrapped ? open_wrapped(made, request->wrapped) : open_own(made, driver, request);
    }
    if (status == TWQ_OK) {
        made->shows_labels = vulkan_tool_is_attached(made);
        status = create_helper_buffers(made);
    }
    if (status != TWQ_OK) {
        vulkan_device_destroy(made);
        return status;
    }
    report->opened = made->physical.described;
    report->handles = (vendor_handles){
        .get_instance_proc = (void (*)(void))made->instance.get_proc,
        .instance = made->instance.handle,
        .physical_device = made->physical.handle,
        .device = made->handle,
        .api_version = made->instance.api_version,
    };
    *device = made;
    return TWQ_OK;
}

void vulkan_device_destroy(backend_device *device) {
    vulkan_timeline_destroy_spares(device);
    vulkan_samplers_destroy(device);
    vulkan_builtins_destroy(device);
    if (device->byte_values) {
        vulkan_buffer_destroy(device->byte_values);
    }
    if (device->placeholder) {
        vulkan_buffer_destroy(device->placeholder);
    }
    vulkan_memory_trim(device);
    if (device->handle && !device->wrapped) {
        device->vk.vkDestroyDevice(device->handle, NULL);
    }
    for (hardware_queue *queue = device->queues; queue; queue = queue->next) {
        mutex_destroy(&queue->submit_lock);
    }
    mutex_destroy(&device->allocator.lock);
    mutex_destroy(&device->lock);
    arena_free(&device->memory);
    free(device);
}

twq_status vulkan_device_check_launch(const backend_device *device) {
    if (vulkan_device_is_cpu(device) && process_is_exiting()) {
        return FAIL(TWQ_ERROR_UNSUPPORTED, "the process is exiting, and %s can no longer launch kernels",
                    device->physical.v10.deviceName);
    }
    return TWQ_OK;
}

static twq_status find_least_used(backend_device *device, const twq_queue_desc *desc,
                                  hardware_queue **found) {
    if (device->wrapped) {
        return FAIL(TWQ_ERROR_UNSUPPORTED,
                    "a wrapped Vulkan device takes its queues from twq_vulkan_wrap_queue");
    }
    const vulkan_physical *physical = &device->physical;
    bool wants_graphics = (desc->flags & TWQ_QUEUE_GRAPHICS_FAMILY) || desc->priority == TWQ_PRIORITY_HIGH;
    uint32_t family = wants_graphics ? physical->graphics_family : physical->compute_family;
    *found = NULL;
    /* The list is newest first, so the lowest index wins a tie. */
    for (hardware_queue *queue = device->queues; queue; queue = queue->next) {
        if (queue->family == family && (!*found || queue->users <= (*found)->users)) {
            *found = queue;
        }
    }
    return *found ? TWQ_OK : FAIL(TWQ_ERROR_DRIVER, "queue family %u has no queues", family);
}

static twq_status find_wrapped(backend_device *device, const vendor_handles *handles,
                               hardware_queue **found) {
    if (!has_family(device, handles->family)) {
        return FAIL(TWQ_ERROR_INVALID, "the device has no compute queue of family %u", handles->family);
    }
    for (hardware_queue *queue = device->queues; queue; queue = queue->next) {
        if (queue->handle != handles->queue) {
            continue;
        }
        if (queue->family != handles->family) {
            return FAIL(TWQ_ERROR_INVALID, "the VkQueue is of family %u, not %u", queue->family,
                        handles->family);
        }
        *found = queue;
        return TWQ_OK;
    }
    *found = add_queue(device, handles->queue, handles->family, (twq_figure){0});
    return *found ? TWQ_OK : TWQ_ERROR_OUT_OF_HOST_MEMORY;
}

twq_status vulkan_device_take_queue(backend_device *device, const queue_request *request,
                                    hardware_queue **taken) {
    hardware_queue *found = NULL;
    mutex_lock(&device->lock);
    twq_status status = request->wrapped ? find_wrapped(device, request->wrapped, &found)
                                         : find_least_used(device, &request->desc, &found);
    if (status == TWQ_OK) {
        found->users++;
        *taken = found;
    }
    mutex_unlock(&device->lock);
    return status;
}

void vulkan_device_return_queue(backend_device *device, hardware_queue *taken) {
    mutex_lock(&device->lock);
    taken->users--;
    mutex_unlock(&device->lock);
}
