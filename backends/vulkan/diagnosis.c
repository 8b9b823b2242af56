#include "backends/vulkan/diagnosis.h"

#include "base/numbers.h"
#include "base/os/file.h"
#include "base/os/gpu_software.h"

void vulkan_survey_host(vulkan_findings *found) {
    static const char *const settings[] = {"VK_DRIVER_FILES", "VK_ICD_FILENAMES", "VK_LOADER_DRIVERS_SELECT",
                                           "VK_LOADER_DRIVERS_DISABLE"};
    found->has_nvidia = file_exists(NVIDIA_DEVICE_FILE);
    found->has_gpu = found->has_nvidia || file_exists(RENDER_DEVICE_FILE);
    found->has_egl = found->has_nvidia && !found->sees_nvidia && library_open(EGL_LIBRARY);
    for (size_t i = 0; i < COUNT_OF(settings) && !found->driver_setting; i++) {
        if (environment_get_nonempty(settings[i])) {
            found->driver_setting = settings[i];
        }
    }
}

/* Returns the likeliest reason why a GPU is missing, or NULL if none is missing. */
static const char *driver_fault(const vulkan_findings *found) {
    if (found->has_nvidia && !found->sees_nvidia && !found->has_egl) {
        return "NVIDIA's Vulkan driver cannot load without " EGL_LIBRARY
               ": install libegl1 (Debian, Ubuntu) or libglvnd-egl (Fedora)";
    }
    if (found->has_nvidia && !found->sees_nvidia) {
        return "this machine has an NVIDIA GPU that Vulkan does not see: install the driver's Vulkan part "
               "(nvidia_icd.json and libGLX_nvidia), or start a container with "
               "NVIDIA_DRIVER_CAPABILITIES=all";
    }
    if (!found->sees_device) {
        return "no Vulkan driver offers a device: install the GPU's driver, or mesa-vulkan-drivers, which "
               "has AMD's, Intel's and one for the CPU";
    }
    if (found->has_gpu && !found->sees_gpu) {
        return "Vulkan sees only the CPU, although this machine has a GPU: install its driver "
               "(mesa-vulkan-drivers for AMD and Intel), and check that you may open " RENDER_DEVICE_FILE;
    }
    return NULL;
}

void vulkan_diagnose(const vulkan_findings *found, text *lines) {
    if (!found->loader) {
        text_format(lines, "no Vulkan loader (" VULKAN_LOADER_LIBRARY
                           ") was found: install libvulkan1 (Debian, Ubuntu) or vulkan-loader (Fedora)\n");
        return;
    }
    const char *fault = driver_fault(found);
    if (fault && found->driver_setting) {
        text_format(lines, "%s limits the drivers that Vulkan loads: unset it to use them all\n",
                    found->driver_setting);
    }
    if (fault) {
        text_format(lines, "%s\n", fault);
    }
}
