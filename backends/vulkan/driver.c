#include "backends/vulkan/driver.h"

#include "backends/vulkan/diagnosis.h"
#include "backends/vulkan/duplicates.h"
#include "backends/vulkan/visibility.h"
#include "base/os/gpu_software.h"
#include "base/os/process.h"

#define VALIDATION_LAYER "VK_LAYER_KHRONOS_validation"

/* The newest version that twinq asks for. It uses features of later versions through their extensions. */
#define API_VERSION VK_API_VERSION_1_3

/* The state of one vulkan_driver_open. */
typedef struct open_state {
    backend_driver *driver;
    driver_report *report;
    bool validate;
    vulkan_findings found;
    text diagnosis;
    const vulkan_physical **usable; /* the physical devices that meet twinq's requirements */
    size_t usable_count;
} open_state;

static bool is_out_of_memory(twq_status status) {
    return status == TWQ_ERROR_OUT_OF_HOST_MEMORY || status == TWQ_ERROR_OUT_OF_DEVICE_MEMORY;
}

/* Turns a failure into a line of the diagnosis. Running out of memory stays a failure, because it may be
 * temporary and says nothing about how the machine is set up. */
static twq_status diagnose_failure(open_state *state, twq_status status) {
    if (status != TWQ_OK && !is_out_of_memory(status)) {
        text_format(&state->diagnosis, "%s\n", twq_last_error());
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
        /* This leaves out the general type, which the loader uses for its own messages. */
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
    /* The loader itself provides the first, which labels need too. */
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
        .enabledExtensionCount = validate ? COUNT_OF(extensions) : 1,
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

static twq_status check_loader_version(open_state *state) {
    PFN_vkEnumerateInstanceVersion enumerate =
        (PFN_vkEnumerateInstanceVersion)state->driver->instance.get_proc(NULL, "vkEnumerateInstanceVersion");
    uint32_t version = VK_API_VERSION_1_0;
    if (enumerate) {
        TRY(vulkan_check(enumerate(&version), "vkEnumerateInstanceVersion"));
    }
    state->report->version = arena_format(&state->driver->memory, "%u.%u.%u", VK_API_VERSION_MAJOR(version),
                                          VK_API_VERSION_MINOR(version), VK_API_VERSION_PATCH(version));
    if (!state->report->version) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    if (version < VK_API_VERSION_1_2) {
        return FAIL(TWQ_ERROR_UNSUPPORTED, "the Vulkan loader has version %s, but twinq needs 1.2: update it",
                    state->report->version);
    }
    state->driver->instance.api_version = version >= API_VERSION ? API_VERSION : VK_API_VERSION_1_2;
    return TWQ_OK;
}

/* If there is no loader or no driver, this succeeds but leaves the instance's handle NULL. */
static twq_status open_instance(open_state *state) {
    vulkan_instance *instance = &state->driver->instance;
    void *loader = library_open(VULKAN_LOADER_LIBRARY);
    state->found.loader =
        loader && library_function(loader, "vkGetInstanceProcAddr", (void *)&instance->get_proc);
    if (!state->found.loader) {
        return TWQ_OK;
    }
    TRY(check_loader_version(state));
    VkResult result = create_instance(instance, state->validate);
    if (result == VK_ERROR_INCOMPATIBLE_DRIVER) {
        return TWQ_OK; /* there is no driver at all */
    }
    if (state->validate &&
        (result == VK_ERROR_LAYER_NOT_PRESENT || result == VK_ERROR_EXTENSION_NOT_PRESENT)) {
        return FAIL(TWQ_ERROR_UNSUPPORTED,
                    "validation was asked for, but " VALIDATION_LAYER " is missing, too old or cannot load: "
                    "install the Vulkan validation layers, or name their folder in VK_LAYER_PATH");
    }
    TRY(vulkan_check(result, "vkCreateInstance"));
    return state->validate ? create_messenger(state->driver) : TWQ_OK;
}

static twq_status query_device(open_state *state, uint32_t ordinal) {
    backend_driver *driver = state->driver;
    vulkan_physical *physical = ARENA_NEW(&driver->memory, vulkan_physical, 1);
    if (!physical) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    vulkan_physical_request request = {.instance = &driver->instance, .handle = driver->devices[ordinal]};
    twq_status status = vulkan_physical_query(physical, &request, &driver->memory);
    state->found.sees_device = true;
    state->found.sees_gpu |= physical->v10.deviceType != VK_PHYSICAL_DEVICE_TYPE_CPU;
    state->found.sees_nvidia |= physical->v10.vendorID == VENDOR_NVIDIA;
    if (status == TWQ_OK) {
        physical->described.ordinal = (int)ordinal;
        state->usable[state->usable_count++] = physical;
    }
    return status;
}

static twq_status list_adapters(open_state *state) {
    backend_driver *driver = state->driver;
    uint32_t count = 0;
    VkResult result = driver->instance.vkEnumeratePhysicalDevices(driver->instance.handle, &count, NULL);
    if (result == VK_ERROR_INITIALIZATION_FAILED) {
        return TWQ_OK; /* the loader returns this if no driver found its hardware */
    }
    TRY(vulkan_check(result, "vkEnumeratePhysicalDevices"));
    driver->devices = ARENA_NEW(&driver->memory, VkPhysicalDevice, count);
    adapter *adapters = ARENA_NEW(&driver->memory, adapter, count);
    state->usable = ARENA_NEW(&driver->memory, const vulkan_physical *, count);
    if (!driver->devices || !adapters || !state->usable) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    TRY(VULKAN_CALL(driver->instance, vkEnumeratePhysicalDevices, driver->instance.handle, &count,
                    driver->devices));
    for (uint32_t i = 0; i < count; i++) {
        TRY(diagnose_failure(state, query_device(state, i)));
    }
    size_t gpu_count = vulkan_drop_duplicates(state->usable, state->usable_count, &state->diagnosis);
    for (size_t i = 0; i < gpu_count; i++) {
        adapters[i] = state->usable[i]->described;
    }
    vulkan_hide_adapters(adapters, gpu_count, &state->diagnosis);
    state->report->adapters = adapters;
    state->report->adapter_count = gpu_count;
    return TWQ_OK;
}

static twq_status find_devices(open_state *state) {
    size_t libraries_before = library_count();
    twq_status status = open_instance(state);
    if (status == TWQ_OK && state->driver->instance.handle) {
        status = list_adapters(state);
    }
    /* The loader would unload the drivers with the last instance. Each time that NVIDIA's driver is loaded,
     * it uses up some of the process's static thread-local storage, and none is left after about 70 times. */
    library_keep_after(libraries_before);
    if (state->found.sees_gpu) {
        process_shield_from_children();
    }
    TRY(status);
    vulkan_survey_host(&state->found);
    vulkan_diagnose(&state->found, &state->diagnosis);
    return TWQ_OK;
}

static twq_status report_diagnosis(open_state *state) {
    const text *lines = &state->diagnosis;
    if (lines->failed) {
        return FAIL_HOST_MEMORY();
    }
    if (lines->size > 0) {
        /* This leaves out the final newline. */
        state->report->diagnosis = arena_copy(&state->driver->memory, lines->data, lines->size - 1);
    }
    return state->report->diagnosis ? TWQ_OK : TWQ_ERROR_OUT_OF_HOST_MEMORY;
}

twq_status vulkan_driver_open(const twq_context_desc *desc, backend_driver **driver, driver_report *report) {
    open_state state = {
        .driver = NEW(backend_driver),
        .report = report,
        .validate = desc->flags & TWQ_CONTEXT_VALIDATE,
    };
    if (!state.driver) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    state.driver->on_message = desc->on_message;
    state.driver->user = desc->user;
    *report = (driver_report){.version = "", .diagnosis = ""};
    twq_status status = diagnose_failure(&state, find_devices(&state));
    if (status == TWQ_OK) {
        status = report_diagnosis(&state);
    }
    text_free(&state.diagnosis);
    if (status != TWQ_OK) {
        vulkan_driver_close(state.driver);
        return status;
    }
    *driver = state.driver;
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
