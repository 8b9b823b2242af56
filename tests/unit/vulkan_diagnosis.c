/* Tests of the diagnosis that the Vulkan backend gives on machines that are set up wrongly. */
#include "backends/vulkan/diagnosis.h"
#include "support/fixture.h"

Test(vulkan_diagnosis, names_each_fault_and_its_remedy) {
    static const struct {
        vulkan_findings found;
        const char *words; /* a part of the diagnosis, or NULL if it must be empty */
    } machines[] = {
        {{.has_gpu = true, .has_nvidia = true}, "no Vulkan loader (libvulkan.so.1) was found: install"},
        {{.has_gpu = true}, "libvulkan1 (Debian, Ubuntu) or vulkan-loader"},
        {{.loader = true, .has_gpu = true, .has_nvidia = true}, "libegl1 (Debian, Ubuntu) or libglvnd-egl"},
        {{.loader = true}, "no Vulkan driver offers a device: install"},
        {{.loader = true, .driver_setting = "VK_DRIVER_FILES"}, "VK_DRIVER_FILES limits"},
        {{.loader = true, .has_gpu = true, .has_nvidia = true}, "without libEGL.so.1: install"},
        {{.loader = true, .sees_device = true, .sees_gpu = true, .has_gpu = true, .has_nvidia = true},
         "libEGL.so.1"},
        {{.loader = true, .sees_device = true, .has_gpu = true, .has_nvidia = true, .has_egl = true},
         "NVIDIA_DRIVER_CAPABILITIES"},
        {{.loader = true, .sees_device = true, .has_gpu = true}, "sees only the CPU"},
        {{.loader = true, .sees_device = true, .driver_setting = "VK_DRIVER_FILES"}, NULL},
        {{.loader = true,
          .sees_device = true,
          .sees_gpu = true,
          .sees_nvidia = true,
          .has_gpu = true,
          .has_nvidia = true},
         NULL},
    };
    for (size_t i = 0; i < COUNT(machines); i++) {
        text lines = {0};
        vulkan_diagnose(&machines[i].found, &lines);
        const char *said = lines.data ? lines.data : "";
        cr_assert(machines[i].words ? strstr(said, machines[i].words) != NULL : lines.size == 0,
                  "machine %zu: \"%s\"", i, said);
        text_free(&lines);
    }
}

/* Checks that a context with these flags finds no Vulkan device, and that its
 * diagnosis contains the words. */
static void assert_unusable(uint64_t flags, const char *words) {
    twq_context *context = NULL;
    twq_backend_info info = {.struct_size = sizeof info};
    OK(twq_context_create(TWQ_DESC(twq_context_desc, .flags = flags), &context));
    OK(twq_context_get_backend_info(context, TWQ_BACKEND_VULKAN, &info));
    cr_assert(info.device_count == 0 && strstr(info.diagnosis, words), "\"%s\"", info.diagnosis);
    twq_context_destroy(context);
}

Test(vulkan_diagnosis, finds_a_missing_driver) {
    setenv("VK_DRIVER_FILES", "/no/such/driver.json", 1);
    unsetenv("VK_ADD_DRIVER_FILES");
    assert_unusable(0, "VK_DRIVER_FILES limits");
}

Test(vulkan_diagnosis, finds_a_missing_validation_layer) {
    setenv("VK_LAYER_PATH", "/no/such/folder", 1);
    assert_unusable(TWQ_CONTEXT_VALIDATE, "VK_LAYER_KHRONOS_validation is missing");
}
