#include "backends/vulkan/driver.h"

#include "backends/vulkan/diagnosis.h"
#include "backends/vulkan/duplicates.h"
#include "backends/vulkan/visibility.h"
#include "base/os/gpu_software.h"
#include "base/os/process.h"

#define VALIDATION_LAYER "VK_LAYER_KHRONOS_validation"

/* What twinq uses of later versions, it takes as extensions. */
#define API_VERSION VK_API_VERSION_1_3

/* The state of one vulkan_driver_open. */
typedef struct opening {
    backend_driver *driver;
    driver_report *report;
    bool validate;
    vulkan_findings found;
    text diagnosis;
    const vulkan_physical **usable;
    size_t usable_count;
} opening;

static bool is_out_of_memory(twq_status status) {
    return status == TWQ_ERROR_OUT_OF_HOST_MEMORY || status == TWQ_ERROR_OUT_OF_DEVICE_MEMORY;
}

/* Running out of memory may pass, so it fails the call. Any other failure becomes a line of the diagnosis. */
static twq_status diagnose_failure(opening *open, twq_status status) {
    if (status != TWQ_OK && !is_out_of_memory(status)) {
        text_format(&open->diagnosis, "%s\n", twq_last_error());
        return TWQ_OK;
    }
    return status;
}

static VKAPI_ATTR VkBool32 VKAPI_CALL forward_message(VkDebugUtilsMessageSeverityFlagBitsEXT severity,
                                                      VkDebugUtilsMessageTypeFlagsEXT types,
                                                      const VkDebugUtilsMessengerCallbackDataEXT *data,
                                                      void *user) {
    (void)severity;
    (void)types;
    const backend_driver *driver = user;
    if (driver->on_message) {
        driver->on_message(driver->user, data->pMessage);
    }
    return VK_FALSE;
}

static twq_status create_messenger(backend_driver *driver) {
    VkDebugUtilsMessengerCreateInfoEXT info = {
        .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
        .messageSeverity =
            VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT | VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
        /* The loader's messages are of the general type. */
        .messageType =
            VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT | VK_DEBUG_UTILS_MESSAGE_TYPE_PERFORMANCE_BIT_EXT,
        .pfnUserCallback = forward_message,
        .pUserData = driver,
    };
    return VULKAN_CREATE(driver->instance, vkCreateDebugUtilsMessengerEXT, &driver->messenger,
                         driver->instance.handle, &info);
}

static VkResult create_instance(vulkan_instance *instance, bool validate) {
    static const VkBool32 on = VK_TRUE;
    static const VkLayerSettingEXT settings[] = {
        {VALIDATION_LAYER, "validate_sync", VK_LAYER_SETTING_TYPE_BOOL32_EXT, 1, &on},
        {VALIDATION_LAYER, "syncval_shader_accesses_heuristic", VK_LAYER_SETTING_TYPE_BOOL32_EXT, 1, &on},
    };
    static const VkLayerSettingsCreateInfoEXT layer_settings = {
        .sType = VK_STRUCTURE_TYPE_LAYER_SETTINGS_CREATE_INFO_EXT,
        .settingCount = COUNT_OF(settings),
        .pSettings = settings,
    };
    static const char *const layers[] = {VALIDATION_LAYER};
    static const char *const extensions[] = {VK_EXT_DEBUG_UTILS_EXTENSION_NAME,
                                             VK_EXT_LAYER_SETTINGS_EXTENSION_NAME};
    VkApplicationInfo application = {
        .sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
        .pEngineName = "twinq",
        .engineVersion = VK_MAKE_API_VERSION(0, TWQ_VERSION_MAJOR, TWQ_VERSION_MINOR, TWQ_VERSION_PATCH),
        .apiVersion = instance->api_version,
    };
    VkInstanceCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
        .pNext = validate ? &layer_settings : NULL,
        .pApplicationInfo = &application,
        .enabledLayerCount = validate ? COUNT_OF(layers) : 0,
        .ppEnabledLayerNames = layers,
        .enabledExtensionCount = validate ? COUNT_OF(extensions) : 0,
        .ppEnabledExtensionNames = extensions,
    };
    PFN_vkCreateInstance create = (PFN_vkCreateInstance)instance->get_proc(NULL, "vkCreateInstance");
    VkInstance handle = NULL;
    VkResult result = create(&info, NULL, &handle);
    if (result == VK_SUCCESS) {
        instance->handle = handle;
        vulkan_load_instance(instance);
    }
    return result;
}

static twq_status check_loader_version(opening *open) {
    PFN_vkEnumerateInstanceVersion enumerate =
        (PFN_vkEnumerateInstanceVersion)open->driver->instance.get_proc(NULL, "vkEnumerateInstanceVersion");
    uint32_t version = VK_API_VERSION_1_0;
    if (enumerate) {
        TRY(vulkan_check(enumerate(&version), "vkEnumerateInstanceVersion"));
    }
    open->report->version = arena_format(&open->driver->memory, "%u.%u.%u", VK_API_VERSION_MAJOR(version),
                                         VK_API_VERSION_MINOR(version), VK_API_VERSION_PATCH(version));
    if (!open->report->version) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    if (version < VK_API_VERSION_1_2) {
        return FAIL(TWQ_ERROR_UNSUPPORTED, "the Vulkan loader has version %s, but twinq needs 1.2: update it",
                    open->report->version);
    }
    open->driver->instance.api_version = version >= API_VERSION ? API_VERSION : VK_API_VERSION_1_2;
    return TWQ_OK;
}

static twq_status open_instance(opening *open) {
    vulkan_instance *instance = &open->driver->instance;
    void *loader = library_open(VULKAN_LOADER_LIBRARY);
    open->found.loader =
        loader && library_function(loader, "vkGetInstanceProcAddr", (void *)&instance->get_proc);
    if (!open->found.loader) {
        return TWQ_OK;
    }
    TRY(check_loader_version(open));
    VkResult result = create_instance(instance, open->validate);
    if (result == VK_ERROR_INCOMPATIBLE_DRIVER) {
        return TWQ_OK; /* there is no driver at all */
    }
    if (open->validate &&
        (result == VK_ERROR_LAYER_NOT_PRESENT || result == VK_ERROR_EXTENSION_NOT_PRESENT)) {
        return FAIL(TWQ_ERROR_UNSUPPORTED,
                    "validation was asked for, but " VALIDATION_LAYER " is missing, too old or cannot load: "
                    "install the Vulkan validation layers, or name their folder in VK_LAYER_PATH");
    }
    TRY(vulkan_check(result, "vkCreateInstance"));
    return open->validate ? create_messenger(open->driver) : TWQ_OK;
}

static twq_status query_device(opening *open, uint32_t ordinal) {
    backend_driver *driver = open->driver;
    vulkan_physical *physical = ARENA_NEW(&driver->memory, vulkan_physical, 1);
    if (!physical) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    vulkan_physical_request request = {.instance = &driver->instance, .handle = driver->devices[ordinal]};
    twq_status status = vulkan_physical_query(physical, &request, &driver->memory);
    open->found.sees_device = true;
    open->found.sees_gpu |= physical->v10.deviceType != VK_PHYSICAL_DEVICE_TYPE_CPU;
    open->found.sees_nvidia |= physical->v10.vendorID == VENDOR_NVIDIA;
    if (status == TWQ_OK) {
        physical->described.ordinal = (int)ordinal;
        open->usable[open->usable_count++] = physical;
    }
    return status;
}

static twq_status list_adapters(opening *open) {
    backend_driver *driver = open->driver;
    uint32_t count = 0;
    VkResult result = driver->instance.vkEnumeratePhysicalDevices(driver->instance.handle, &count, NULL);
    if (result == VK_ERROR_INITIALIZATION_FAILED) {
        return TWQ_OK; /* the loader's way of saying that no driver found its hardware */
    }
    TRY(vulkan_check(result, "vkEnumeratePhysicalDevices"));
    driver->devices = ARENA_NEW(&driver->memory, VkPhysicalDevice, count);
    adapter *adapters = ARENA_NEW(&driver->memory, adapter, count);
    open->usable = ARENA_NEW(&driver->memory, const vulkan_physical *, count);
    if (!driver->devices || !adapters || !open->usable) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    TRY(VULKAN_CALL(driver->instance, vkEnumeratePhysicalDevices, driver->instance.handle, &count,
                    driver->devices));
    for (uint32_t i = 0; i < count; i++) {
        TRY(diagnose_failure(open, query_device(open, i)));
    }
    size_t gpu_count = vulkan_drop_duplicates(open->usable, open->usable_count, &open->diagnosis);
    for (size_t i = 0; i < gpu_count; i++) {
        adapters[i] = open->usable[i]->described;
    }
    vulkan_hide_adapters(adapters, gpu_count, &open->diagnosis);
    open->report->adapters = adapters;
    open->report->adapter_count = gpu_count;
    return TWQ_OK;
}

static twq_status find_devices(opening *open) {
    size_t libraries_before = library_count();
    twq_status status = open_instance(open);
    if (status == TWQ_OK && open->driver->instance.handle) {
        status = list_adapters(open);
    }
    /* The loader would unload the drivers with the last instance. NVIDIA's uses up some of the process's
     * static thread-local storage each time that it is loaded, and none is left after about 70 times. */
    library_keep_after(libraries_before);
    if (open->found.sees_gpu) {
        process_shield_from_children();
    }
    TRY(status);
    vulkan_survey_host(&open->found);
    vulkan_diagnose(&open->found, &open->diagnosis);
    return TWQ_OK;
}

static twq_status report_diagnosis(opening *open) {
    const text *lines = &open->diagnosis;
    if (lines->failed) {
        return FAIL_HOST_MEMORY();
    }
    if (lines->size > 0) { /* without the last line's end */
        open->report->diagnosis = arena_copy(&open->driver->memory, lines->data, lines->size - 1);
    }
    return open->report->diagnosis ? TWQ_OK : TWQ_ERROR_OUT_OF_HOST_MEMORY;
}

twq_status vulkan_driver_open(const twq_context_desc *desc, backend_driver **driver, driver_report *report) {
    opening open = {
        .driver = NEW(backend_driver), .report = report, .validate = desc->flags & TWQ_CONTEXT_VALIDATE};
    if (!open.driver) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    open.driver->on_message = desc->on_message;
    open.driver->user = desc->user;
    *report = (driver_report){.version = "", .diagnosis = ""};
    twq_status status = diagnose_failure(&open, find_devices(&open));
    if (status == TWQ_OK) {
        status = report_diagnosis(&open);
    }
    text_free(&open.diagnosis);
    if (status != TWQ_OK) {
        vulkan_driver_close(open.driver);
        return status;
    }
    *driver = open.driver;
    return TWQ_OK;
}

void vulkan_driver_close(backend_driver *driver) {
    const vulkan_instance *instance = &driver->instance;
    if (driver->messenger) {
        instance->vkDestroyDebugUtilsMessengerEXT(instance->handle, driver->messenger, NULL);
    }
    if (instance->handle) {
        instance->vkDestroyInstance(instance->handle, NULL);
    }
    arena_free(&driver->memory);
    free(driver);
}
