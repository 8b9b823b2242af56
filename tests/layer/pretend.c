#include "layer/pretend.h"

#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "support/sdk.h"

const char *const adding_shader = "#version 450\n"
                                  "layout(binding = 0) buffer Total { uint total; };"
                                  "layout(push_constant) uniform Params { uint amount; };"
                                  "void main() { total += amount; }";

enum { COMPUTE_AND_TRANSFER = VK_QUEUE_COMPUTE_BIT | VK_QUEUE_TRANSFER_BIT };

const VkQueueFamilyProperties discrete_families[] = {
    [GRAPHICS_FAMILY] = {VK_QUEUE_GRAPHICS_BIT | COMPUTE_AND_TRANSFER, 16, 64, {1, 1, 1}},
    [TRANSFER_FAMILY] = {VK_QUEUE_TRANSFER_BIT, 2, 64, {1, 1, 1}},
    [COMPUTE_FAMILY] = {COMPUTE_AND_TRANSFER, COMPUTE_QUEUES, 64, {1, 1, 1}},
    {0},
};

void edit_discrete(uint32_t device, void *structure, VkStructureType type) {
    (void)device;
    VkPhysicalDeviceProperties2 *all = EDITED(PROPERTIES_2);
    if (all) {
        all->properties.deviceType = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
    }
}

/* Reads lavapipe's driver manifest, if one of the colon-separated file patterns leads to it. */
static bool read_manifest(const char *patterns, char *manifest, size_t capacity) {
    char list[PATH_MAX];
    snprintf(list, sizeof list, "%s", patterns ? patterns : "");
    bool found = false;
    for (char *pattern = strtok(list, ":"); pattern && !found; pattern = strtok(NULL, ":")) {
        glob_t paths = {0};
        FILE *file = glob(pattern, 0, NULL, &paths) == 0 ? fopen(paths.gl_pathv[0], "r") : NULL;
        if (file) {
            manifest[fread(manifest, 1, capacity - 1, file)] = '\0';
            found = strstr(manifest, "vulkan_lvp") != NULL;
            fclose(file);
        }
        globfree(&paths);
    }
    return found;
}

/* Each copy of the manifest makes the loader list the device once more. */
static void list_drivers(unsigned count) {
    static char manifest[4096];
    if (!read_manifest(getenv("VK_DRIVER_FILES"), manifest, sizeof manifest) &&
        !read_manifest(getenv("VK_ADD_DRIVER_FILES"), manifest, sizeof manifest) &&
        !read_manifest("/usr/share/vulkan/icd.d/lvp_icd*.json", manifest, sizeof manifest)) {
        cr_skip_test("lavapipe is not installed");
    }
    for (unsigned i = 0; i < count; i++) {
        char name[32];
        snprintf(name, sizeof name, "drivers/%u.json", i);
        folder_write(name, manifest);
    }
    char folder[PATH_MAX];
    cr_assert_not_null(realpath("drivers", folder));
    setenv("VK_DRIVER_FILES", folder, 1);
    unsetenv("VK_ADD_DRIVER_FILES");
}

static void add_layer_folder(void) {
    char program[PATH_MAX];
    cr_assert_not_null(realpath("/proc/self/exe", program));
    *strrchr(program, '/') = '\0';
    const char *others = getenv("VK_LAYER_PATH");
    char *path = NULL;
    cr_assert_gt(asprintf(&path, "%s/layers:%s", program, others ? others : ""), 0);
    setenv(others ? "VK_LAYER_PATH" : "VK_ADD_LAYER_PATH", path, 1);
    free(path);
}

void pretend_devices(unsigned count) {
    for (const char *const *name = script.extensions; name && *name; name++) {
        if (strcmp(*name, "VK_KHR_shader_bfloat16") == 0) {
            SKIP_WITHOUT_BFLOAT16();
        }
    }
    list_drivers(count);
    add_layer_folder();
    setenv("VK_LOADER_LAYERS_DISABLE", "~implicit~", 1);
    setenv("VK_INSTANCE_LAYERS", "VK_LAYER_TWINQ_test", 1);
    setenv("TWINQ_CACHE_DIR", "cache", 1);
}

void pretend_run(void (*body)(fixture *f)) {
    pretend_devices(1);
    /* The validation layer must lie above the test layer to see the pretended device. Unless both are named
     * here, the loader puts it beneath. */
    setenv("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation:VK_LAYER_TWINQ_test", 1);
    fixture_run(TWQ_BACKEND_VULKAN, body);
    cr_assert(seen.is_lowest, "the validation layer did not see the pretended device");
    cr_assert_eq(seen.objects, 0, "%ld Vulkan objects were left", seen.objects);
}

void pretend_run_unvalidated(void (*body)(fixture *f)) {
    pretend_devices(1);
    twq_context *context = NULL;
    OK(twq_context_create(NULL, &context));
    fixture f = fixture_open(context, "vulkan");
    body(&f);
    fixture_close(&f);
    twq_context_destroy(context);
    cr_assert_eq(seen.objects, 0, "%ld Vulkan objects were left", seen.objects);
    if (f.skipped) {
        cr_skip_test("%s", f.skipped);
    }
}

twq_status launch_add(twq_queue *queue, twq_kernel *kernel, twq_range range, uint32_t amount) {
    return twq_launch(queue, kernel, twq_groups(1, 1, 1),
                      TWQ_DESC(twq_launch_desc, .bindings = &range, .binding_count = 1, .params = &amount,
                               .params_size = sizeof amount));
}
