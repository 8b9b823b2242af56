/* Why Vulkan sees less than the machine has. */
#ifndef TWINQ_VULKAN_DIAGNOSIS_H
#define TWINQ_VULKAN_DIAGNOSIS_H

#include "backend.h"
#include "base/text.h"

typedef struct vulkan_findings {
    bool loader;
    bool sees_device;
    bool sees_gpu;
    bool sees_nvidia;
    bool has_gpu; /* the kernel offers one, as it does an NVIDIA GPU in the next */
    bool has_nvidia;
    bool has_egl;               /* looked for only if Vulkan misses an NVIDIA GPU */
    const char *driver_setting; /* the variable that restricts the loader's drivers, if one is set */
} vulkan_findings;

/* Adds what the machine has to what the loader found. */
void vulkan_survey_host(vulkan_findings *found);

/* Appends a line for each fault, with its remedy. */
void vulkan_diagnose(const vulkan_findings *found, text *lines);

#endif
