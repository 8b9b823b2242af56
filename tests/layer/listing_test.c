/* Tests which of the GPUs that Vulkan lists become devices, and how long their drivers stay loaded. */
#include <dlfcn.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "layer/fake_cuda.h"
#include "layer/pretend.h"

LAYER_SUITE(listing);

enum { NVIDIA = 0x10de, AMD = 0x1002 };

#define UUID_A "aaaaaaaa-aaaa-aaaa-aaaa-aaaaaaaaaaaa"
#define UUID_B "abababab-abab-abab-abab-abababababab"
#define UUID_C "cccccccc-cccc-cccc-cccc-cccccccccccc"

typedef struct listed_gpu {
    const char *name;
    uint32_t vendor;
    uint8_t uuid_byte;
    uint32_t pci_bus;
    VkDriverId driver;
    bool lacks_doubles;
} listed_gpu;

static const listed_gpu *machine;

static void edit_machine(uint32_t device, void *structure, VkStructureType type) {
    const listed_gpu *gpu = &machine[device];
    VkPhysicalDeviceProperties2 *all = EDITED(PROPERTIES_2);
    VkPhysicalDeviceVulkan11Properties *v11 = EDITED(VULKAN_1_1_PROPERTIES);
    VkPhysicalDeviceVulkan12Properties *v12 = EDITED(VULKAN_1_2_PROPERTIES);
    VkPhysicalDevicePCIBusInfoPropertiesEXT *pci = EDITED(PCI_BUS_INFO_PROPERTIES_EXT);
    VkPhysicalDeviceFeatures2 *features = EDITED(FEATURES_2);
    edit_discrete(device, structure, type);
    if (all) {
        snprintf(all->properties.deviceName, sizeof all->properties.deviceName, "%s", gpu->name);
        all->properties.vendorID = gpu->vendor;
    } else if (v11) {
        memset(v11->deviceUUID, gpu->uuid_byte, VK_UUID_SIZE);
    } else if (v12) {
        v12->driverID = gpu->driver;
    } else if (pci) {
        *pci = (VkPhysicalDevicePCIBusInfoPropertiesEXT){pci->sType, pci->pNext, .pciBus = gpu->pci_bus};
    } else if (features) {
        features->features.shaderFloat64 = !gpu->lacks_doubles;
    }
}

/* The GPUs have PCI addresses if the first one's bus is not 0. */
static void pretend_machine(const listed_gpu *gpus, unsigned count) {
    static const char *const pci_extension[] = {"VK_EXT_pci_bus_info", NULL};
    machine = gpus;
    script.edit = edit_machine;
    script.extensions = gpus->pci_bus ? pci_extension : NULL;
    unsetenv("CUDA_VISIBLE_DEVICES");
    pretend_devices(count);
}

/* Checks the names of the devices that match the selector, in order, and that the diagnosis holds the
 * words. */
static void expect_listing(const char *selector, const char *expected_names, const char *diagnosis_words) {
    twq_context *context = NULL;
    const twq_device_desc *desc = TWQ_DESC(twq_device_desc, .selector = selector);
    twq_device_info info = {.struct_size = sizeof info};
    char names[256] = "";
    OK(twq_context_create(NULL, &context));
    for (size_t i = 0; twq_context_get_device_info(context, desc, i, &info) == TWQ_OK; i++) {
        snprintf(names + strlen(names), sizeof names - strlen(names), "%s%s", i > 0 ? " " : "", info.name);
    }
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    cr_expect_str_eq(names, expected_names, "\"%s\" matches \"%s\" with CUDA_VISIBLE_DEVICES %s", selector,
                     names, visible ? visible : "unset");
    twq_backend_info vulkan = {.struct_size = sizeof vulkan};
    OK(twq_context_get_backend_info(context, TWQ_BACKEND_VULKAN, &vulkan));
    cr_expect_not_null(strstr(vulkan.diagnosis, diagnosis_words), "%s", vulkan.diagnosis);
    twq_context_destroy(context);
}

/* Returns the index in `machine` of the GPU that the selector opened. */
static uint32_t open_and_close(const char *selector) {
    twq_context *context = NULL;
    twq_device *device = NULL;
    OK(twq_context_create(NULL, &context));
    OK(twq_device_create(context, TWQ_DESC(twq_device_desc, .selector = selector), &device));
    twq_device_destroy(device);
    twq_context_destroy(context);
    return seen.opened_device;
}

/* A name that matched two devices would be refused as ambiguous. */
Test(listing, a_manifest_installed_twice_gives_one_device) {
    pretend_devices(2);
    cr_assert_eq(open_and_close("llvmpipe"), 0);
}

Test(listing, gpus_without_pci_addresses_are_told_apart_by_uuid) {
    static const listed_gpu gpus[] = {
        {"one", AMD, .uuid_byte = 0xaa},
        {"two", AMD, .uuid_byte = 0xab},
        {"again", AMD, .uuid_byte = 0xaa},
        /* A UUID of zeros identifies nothing, so these two stay apart. */
        {"blank", AMD, .uuid_byte = 0},
        {"blank", AMD, .uuid_byte = 0},
    };
    pretend_machine(gpus, COUNT(gpus));
    expect_listing("vulkan", "one two blank blank", "");
    cr_assert_eq(open_and_close(UUID_A), 0);
}

Test(listing, of_two_drivers_for_a_gpu_the_more_capable_stays) {
    static const listed_gpu gpus[] = {
        {"card(AMDVLK)", AMD, 0xaa, 1, VK_DRIVER_ID_AMD_OPEN_SOURCE, .lacks_doubles = true},
        {"card(RADV)", AMD, 0xab, 1, .driver = VK_DRIVER_ID_MESA_RADV},
    };
    pretend_machine(gpus, COUNT(gpus));
    expect_listing("vulkan", "card(RADV)", "two drivers offer card(RADV)");
    cr_assert_eq(open_and_close("card"), 1);
}

Test(listing, separate_gpus_are_never_merged) {
    static const listed_gpu gpus[] = {
        {"twin", AMD, 0xaa, .pci_bus = 1},
        {"twin", AMD, 0xaa, .pci_bus = 2},
        {"half", AMD, 0xab, .pci_bus = 3},
        {"half", AMD, 0xcc, .pci_bus = 3},
    };
    pretend_machine(gpus, COUNT(gpus));
    expect_listing("vulkan", "twin twin half half", "");
}

static const listed_gpu shared_machine[] = {
    {"A", NVIDIA, .uuid_byte = 0xaa},
    {"other", AMD, .uuid_byte = 0xdd},
    {"B", NVIDIA, .uuid_byte = 0xab},
    {"C", NVIDIA, .uuid_byte = 0xcc},
};

Test(listing, cuda_is_not_started_unless_gpus_may_be_hidden) {
    pretend_machine(shared_machine, COUNT(shared_machine));
    expect_listing("vulkan", "A other B C", "");
    cr_assert_eq(fake_cuda_driver_loads, 0);
}

Test(listing, cuda_says_which_gpus_are_visible) {
    pretend_machine(shared_machine, COUNT(shared_machine));
    setenv("CUDA_VISIBLE_DEVICES", "0", 1);
    /* CUDA numbers GPUs from the fastest, so its first need not be the first that Vulkan lists. */
    fake_cuda_add("C(cuda)", UUID_C);
    expect_listing("vulkan", "other C", "A is hidden by CUDA_VISIBLE_DEVICES=\"0\"");
    cr_assert_eq(open_and_close("vulkan:1"), 3);
}

Test(listing, without_cuda_the_variable_is_read_as_cuda_reads_it) {
    static const char *const cases[][2] = {
        {"", "other"},
        {"-1", "other"},
        {"NoDevFiles", "other"},
        {"1", "other B"},
        {"2, 0", "A other C"},
        {"0,7,1", "A other"},
        {"0,,1", "A other"},
        {"1,-1,2", "other B"},
        {"GPU-" UUID_B, "other B"},
        {"GPU-CC,GPU-aa", "A other C"},
        {"GPU-a", "other"},
        {UUID_A, "other"},
        {"MIG-" UUID_A, "other"},
    };
    pretend_machine(shared_machine, COUNT(shared_machine));
    for (size_t i = 0; i < COUNT(cases); i++) {
        setenv("CUDA_VISIBLE_DEVICES", cases[i][0], 1);
        expect_listing("all", cases[i][1], "is hidden by CUDA_VISIBLE_DEVICES");
    }
}

Test(listing, a_hidden_gpu_opens_only_by_its_uuid) {
    pretend_machine(shared_machine, 1);
    setenv("CUDA_VISIBLE_DEVICES", "", 1);
    twq_context *context = NULL;
    twq_device *device = NULL;
    OK(twq_context_create(NULL, &context));
    static const char *const selectors[] = {NULL, "vulkan", "vulkan:0", "A"};
    for (size_t i = 0; i < COUNT(selectors); i++) {
        FAILS(twq_device_create(context, TWQ_DESC(twq_device_desc, .selector = selectors[i]), &device),
              TWQ_ERROR_NO_DEVICE, "select the GPU by its UUID, " UUID_A);
    }
    twq_backend_info vulkan = {.struct_size = sizeof vulkan};
    twq_device_info info = {.struct_size = sizeof info};
    OK(twq_context_get_backend_info(context, TWQ_BACKEND_VULKAN, &vulkan));
    cr_assert_eq(vulkan.device_count, 0);
    OK(twq_context_get_device_info(context, TWQ_DESC(twq_device_desc, .selector = "GPU-" UUID_A), 0, &info));
    cr_assert_eq(open_and_close(info.id), 0);
    cr_assert_eq(open_and_close("vulkan:" UUID_A), 0);
    twq_context_destroy(context);
}

Test(listing, a_driver_stays_loaded_after_its_last_context) {
    pretend_devices(1);
    unsetenv("VK_LOADER_DISABLE_DYNAMIC_LIBRARY_UNLOADING");
    open_and_close("vulkan");
    cr_assert_not_null(dlopen("libvulkan_lvp.so", RTLD_LAZY | RTLD_NOLOAD));
}

typedef struct exit_record {
    bool driver_shut_down;
    bool program_cleaned_up;
} exit_record;

/* It lies in memory that is shared with the child. */
static exit_record *happened;

static void shut_driver_down(int status, void *unused) {
    (void)status;
    (void)unused;
    happened->driver_shut_down = true;
}

static void clean_program_up(void) {
    happened->program_cleaned_up = true;
}

/* Registers an exit handler while Vulkan starts, as a driver does. It uses on_exit, because atexit would mark
 * the handler as the executable's. */
static void edit_with_exit_handler(uint32_t device, void *structure, VkStructureType type) {
    static bool registered;
    if (!registered) {
        cr_assert_eq(on_exit(shut_driver_down, NULL), 0);
        registered = true;
    }
    edit_discrete(device, structure, type);
}

Test(listing, a_forked_child_runs_the_programs_exit_handlers_but_not_the_drivers) {
    happened = mmap(NULL, sizeof *happened, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    atexit(clean_program_up);
    script.edit = edit_with_exit_handler;
    pretend_devices(1);
    open_and_close("vulkan");
    FILE *file = tmpfile();
    if (fork() == 0) {
        fputs("buffered", file);
        exit(5);
    }
    int outcome = 0;
    wait(&outcome);
    cr_assert(WIFEXITED(outcome) && WEXITSTATUS(outcome) == 5);
    cr_assert(happened->program_cleaned_up && !happened->driver_shut_down);
    cr_assert_eq(lseek(fileno(file), 0, SEEK_END), strlen("buffered"));
    fclose(file);
}
