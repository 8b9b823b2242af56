/* Explaining to the user why Vulkan sees fewer GPUs than the machine has. */
#ifndef TWINQ_VULKAN_DIAGNOSIS_H
#define TWINQ_VULKAN_DIAGNOSIS_H

#include "backend.h"
#include "base/text.h"

typedef struct vulkan_findings {
    /* What Vulkan sees. */
    bool loader;      /* the Vulkan loader was found */
    bool sees_device; /* it lists some device, even if that is only the CPU */
    bool sees_gpu;
    bool sees_nvidia;

    /* What the machine has. */
    bool has_gpu;               /* the operating system has a driver for some GPU */
    bool has_nvidia;            /* it has one for an NVIDIA GPU */
    bool has_egl;               /* EGL is installed; checked only if Vulkan misses an NVIDIA GPU */
    const char *driver_setting; /* an environment variable that restricts the loader's drivers, or NULL */
} vulkan_findings;

/* Fills in what the machine has. What Vulkan sees must be filled in already. */
void vulkan_survey_host(vulkan_findings *found);

/* Appends a line for each fault that the findings show, with its remedy. */
void vulkan_diagnose(const vulkan_findings *found, text *lines);

#endif
