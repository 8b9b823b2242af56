/* Tests machines whose devices, memory types and clocks differ from lavapipe's. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "layer/fake_cuda.h"
#include "layer/pretend.h"

LAYER_SUITE(devices);

typedef struct described_device {
    const char *name;
    VkPhysicalDeviceType type;
    uint32_t api_version;
    VkMemoryHeap heaps[3];
} described_device;

static const described_device *machine;

/* Gives each heap one memory type. The host can map the first two, but not a third. */
static void set_heaps(VkPhysicalDeviceMemoryProperties *memory, const described_device *device) {
    *memory = (VkPhysicalDeviceMemoryProperties){0};
    for (uint32_t i = 0; i < COUNT(device->heaps) && device->heaps[i].size > 0; i++) {
        VkMemoryHeap heap = device->heaps[i];
        memory->memoryHeaps[memory->memoryHeapCount++] = heap;
        memory->memoryTypes[memory->memoryTypeCount++] = (VkMemoryType){
            (heap.flags ? LOCAL : 0) | (i + 1 < COUNT(device->heaps) ? VISIBLE | COHERENT : 0), i};
    }
}

static void edit_machine(uint32_t device, void *structure, VkStructureType type) {
    VkPhysicalDeviceProperties2 *all = EDITED(PROPERTIES_2);
    VkPhysicalDeviceVulkan11Properties *v11 = EDITED(VULKAN_1_1_PROPERTIES);
    VkPhysicalDeviceMemoryProperties2 *memory = EDITED(MEMORY_PROPERTIES_2);
    if (all) {
        snprintf(all->properties.deviceName, sizeof all->properties.deviceName, "%s", machine[device].name);
        all->properties.deviceType = machine[device].type;
        all->properties.apiVersion = machine[device].api_version;
    } else if (v11) {
        memset(v11->deviceUUID, (int)(0xa0 + device), VK_UUID_SIZE);
    } else if (memory) {
        set_heaps(&memory->memoryProperties, &machine[device]);
    }
}

static twq_context *open_machine(const described_device *devices, unsigned count) {
    machine = devices;
    script.edit = edit_machine;
    pretend_devices(count);
    twq_context *context = NULL;
    OK(twq_context_create(NULL, &context));
    return context;
}

static twq_device_info match(twq_context *context, const char *selector, size_t index) {
    twq_device_info info = {.struct_size = sizeof info};
    OK(twq_context_get_device_info(context, TWQ_DESC(twq_device_desc, .selector = selector), index, &info));
    return info;
}

static twq_device *open_device(twq_context *context, const char *selector) {
    twq_device *device = NULL;
    OK(twq_device_create(context, TWQ_DESC(twq_device_desc, .selector = selector), &device));
    return device;
}

#define LOCAL_HEAP(size) \
    { size, VK_MEMORY_HEAP_DEVICE_LOCAL_BIT }

Test(devices, rank_by_type_and_by_their_largest_local_heap) {
    static const described_device devices[] = {
        {"processor", VK_PHYSICAL_DEVICE_TYPE_CPU, VK_API_VERSION_1_3, {LOCAL_HEAP(64 * GIB)}},
        {"small card",
         VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU,
         VK_API_VERSION_1_2,
         {LOCAL_HEAP(8 * GIB), {128 * GIB, 0}}},
        {"old card", VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU, VK_API_VERSION_1_1, {LOCAL_HEAP(32 * GIB)}},
        {"built in", VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU, VK_API_VERSION_1_3, {LOCAL_HEAP(24 * GIB)}},
        {"large card",
         VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU,
         VK_API_VERSION_1_3,
         {LOCAL_HEAP(256 * MIB), {32 * GIB, 0}, LOCAL_HEAP(16 * GIB)}},
    };
    twq_context *context = open_machine(devices, COUNT(devices));
    static const char *const ranked[] = {"large card", "small card", "built in", "processor"};
    for (size_t i = 0; i < COUNT(ranked); i++) {
        cr_assert_str_eq(match(context, "vulkan", i).name, ranked[i]);
    }
    twq_device_info best = match(context, "vulkan", 0);
    cr_assert_eq(best.device_local_bytes, 16 * GIB);
    cr_assert(best.heap_count == 3 && best.heaps[0].host_visible && !best.heaps[1].device_local &&
              !best.heaps[2].host_visible);

    twq_backend_info found = {.struct_size = sizeof found};
    OK(twq_context_get_backend_info(context, TWQ_BACKEND_VULKAN, &found));
    cr_assert_eq(found.device_count, COUNT(ranked));
    cr_assert_not_null(strstr(found.diagnosis, "old card has Vulkan 1.1, but twinq needs 1.2"), "%s",
                       found.diagnosis);

    twq_device *device = open_device(context, NULL);
    cr_assert_eq(seen.opened_device, 4);
    cr_assert_eq(seen.mapped_types, 1 << 1, "the small window into device memory was spent on host buffers");
    twq_buffer *buffer = NULL;
    OK(twq_buffer_create(device, TWQ_DESC(twq_buffer_desc, .size = 1), &buffer));
    cr_assert_eq(seen.last_memory_type, 2);
    twq_buffer_destroy(buffer);
    twq_device_destroy(device);
    twq_context_destroy(context);
}

Test(devices, identical_gpus_stay_two_and_pair_with_cuda_by_uuid) {
    static const described_device twins[] = {
        {"Twin", VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU, VK_API_VERSION_1_3, {LOCAL_HEAP(16 * GIB)}},
        {"Twin", VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU, VK_API_VERSION_1_3, {LOCAL_HEAP(16 * GIB)}},
    };
    static const char first[] = "a0a0a0a0-a0a0-a0a0-a0a0-a0a0a0a0a0a0";
    static const char second[] = "a1a1a1a1-a1a1-a1a1-a1a1-a1a1a1a1a1a1";
    fake_cuda_add("Twin", second); /* the two APIs need not agree on the order */
    fake_cuda_add("Twin", first);
    script.exports = true;
    twq_context *context = open_machine(twins, COUNT(twins));

    size_t count = 0;
    OK(twq_context_count_devices(context, NULL, &count));
    cr_assert_eq(count, 4);
    cr_assert_str_eq(match(context, first, 0).id, "cuda:1");
    cr_assert_str_eq(match(context, first, 1).id, "vulkan:0");
    cr_assert_str_eq(match(context, second, 0).id, "cuda:0");
    cr_assert_str_eq(match(context, second, 1).id, "vulkan:1");
    twq_device *device = NULL;
    FAILS(twq_device_create(context, TWQ_DESC(twq_device_desc, .selector = "vulkan:twin"), &device),
          TWQ_ERROR_INVALID, "vulkan:0 (Twin), vulkan:1 (Twin)");

    device = open_device(context, "vulkan:1");
    cr_assert_eq(seen.opened_device, 1);
    twq_device *same = open_device(context, "cuda:0");
    twq_device *other = open_device(context, "cuda:1");
    twq_buffer *buffer = NULL;
    twq_buffer *shared = NULL;
    OK(twq_buffer_create(device, TWQ_DESC(twq_buffer_desc, .size = 64, .flags = TWQ_BUFFER_SHAREABLE),
                         &buffer));
    FAILS(twq_buffer_share(buffer, other, &shared), TWQ_ERROR_INVALID, "cuda:1");
    OK(twq_buffer_share(buffer, same, &shared));
    twq_buffer_destroy(shared);
    twq_buffer_destroy(buffer);
    twq_device_destroy(other);
    twq_device_destroy(same);
    twq_device_destroy(device);
    twq_context_destroy(context);
    cr_assert_eq(seen.objects, 0);
}

/* One GPU that both APIs list, and that CUDA fails to open with this status. */
static twq_context *open_machine_where_cuda_fails(twq_status status) {
    static const described_device card[] = {
        {"Card", VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU, VK_API_VERSION_1_3, {LOCAL_HEAP(16 * GIB)}},
    };
    fake_cuda_add("Card", "a0a0a0a0-a0a0-a0a0-a0a0-a0a0a0a0a0a0");
    fake_cuda_open_status = status;
    return open_machine(card, COUNT(card));
}

static void expect_opened(twq_context *context, const char *selector, const char *id) {
    twq_device *device = open_device(context, selector);
    twq_device_info info = {.struct_size = sizeof info};
    OK(twq_device_get_info(device, &info));
    cr_expect_str_eq(info.id, id);
    twq_device_destroy(device);
}

static twq_device_choice choice_for(twq_context *context, const char *selector) {
    twq_device_choice choice = {.struct_size = sizeof choice};
    OK(twq_context_choose_device(context, TWQ_DESC(twq_device_desc, .selector = selector), &choice));
    return choice;
}

static const char *cuda_diagnosis(twq_context *context) {
    twq_backend_info info = {.struct_size = sizeof info};
    OK(twq_context_get_backend_info(context, TWQ_BACKEND_CUDA, &info));
    return info.diagnosis;
}

Test(devices, the_default_goes_on_to_vulkan_and_says_why) {
    twq_context *context = open_machine_where_cuda_fails(TWQ_ERROR_DRIVER);
    cr_assert_str_eq(choice_for(context, NULL).id, "cuda:0");
    expect_opened(context, NULL, "vulkan:0");
    twq_device_choice choice = choice_for(context, NULL);
    cr_expect_str_eq(choice.id, "vulkan:0");
    cr_expect_str_eq(choice.reason, "It comes next, after an error opening cuda:0: " FAKE_CUDA_REFUSAL ".");
    const char *diagnosis = cuda_diagnosis(context);
    cr_expect_str_eq(diagnosis, "there was an error opening cuda:0: " FAKE_CUDA_REFUSAL);
    expect_opened(context, "card", "vulkan:0");
    cr_expect_eq(cuda_diagnosis(context), diagnosis, "the same error took more memory");

    fake_cuda_open_status = TWQ_OK;
    expect_opened(context, NULL, "cuda:0");
    cr_expect_str_eq(choice_for(context, NULL).id, "cuda:0");
    cr_expect_str_eq(cuda_diagnosis(context), "");
    twq_context_destroy(context);
}

Test(devices, a_selector_that_names_cuda_does_not_go_on) {
    fake_cuda_add("Other", "b0b0b0b0-b0b0-b0b0-b0b0-b0b0b0b0b0b0");
    twq_context *context = open_machine_where_cuda_fails(TWQ_ERROR_UNSUPPORTED);
    twq_device *device = NULL;
    FAILS(twq_device_create(context, TWQ_DESC(twq_device_desc, .selector = "cuda"), &device),
          TWQ_ERROR_UNSUPPORTED, "opening cuda:0: " FAKE_CUDA_REFUSAL);
    cr_expect_null(strstr(cuda_diagnosis(context), "cuda:1"));
    cr_expect_str_eq(choice_for(context, "cuda").id, "cuda:0");
    setenv("TWINQ_DEVICE", "cuda:1", 1);
    FAILS(twq_device_create(context, NULL, &device), TWQ_ERROR_UNSUPPORTED,
          "opening cuda:1: " FAKE_CUDA_REFUSAL);
    cr_expect_null(device);
    twq_context_destroy(context);
}

Test(devices, the_default_goes_on_only_to_devices_that_match) {
    fake_cuda_add("Other", "b0b0b0b0-b0b0-b0b0-b0b0-b0b0b0b0b0b0");
    twq_context *context = open_machine_where_cuda_fails(TWQ_ERROR_OUT_OF_DEVICE_MEMORY);
    cr_assert_not(match(context, "vulkan", 0).features & TWQ_FEATURE_SHARING);
    twq_device *device = NULL;
    FAILS(twq_device_create(context, TWQ_DESC(twq_device_desc, .features = TWQ_FEATURE_SHARING), &device),
          TWQ_ERROR_OUT_OF_DEVICE_MEMORY,
          "no device opens; opening cuda:1: " FAKE_CUDA_REFUSAL "; opening cuda:0: " FAKE_CUDA_REFUSAL);
    twq_context_destroy(context);
}

Test(devices, a_lack_of_host_memory_does_not_change_the_default) {
    twq_context *context = open_machine_where_cuda_fails(TWQ_ERROR_OUT_OF_HOST_MEMORY);
    twq_device *device = NULL;
    FAILS(twq_device_create(context, NULL, &device), TWQ_ERROR_OUT_OF_HOST_MEMORY, "cuda:0");
    cr_expect_str_eq(choice_for(context, NULL).id, "cuda:0");
    twq_context_destroy(context);
}

enum { COHERENT_TYPE = 2 };

/* As on many phones: the memory that looks best for every purpose is not coherent. */
static void edit_incoherent(uint32_t device, void *structure, VkStructureType type) {
    (void)device;
    VkPhysicalDeviceProperties2 *all = EDITED(PROPERTIES_2);
    VkPhysicalDeviceMemoryProperties2 *memory = EDITED(MEMORY_PROPERTIES_2);
    if (all) {
        all->properties.limits.nonCoherentAtomSize = 64;
    } else if (memory) {
        memory->memoryProperties.memoryTypeCount = 3;
        memory->memoryProperties.memoryTypes[0] = (VkMemoryType){VISIBLE | CACHED, 0};
        memory->memoryProperties.memoryTypes[1] = (VkMemoryType){LOCAL | VISIBLE | CACHED, 0};
        memory->memoryProperties.memoryTypes[COHERENT_TYPE] = (VkMemoryType){LOCAL | VISIBLE | COHERENT, 0};
    }
}

static void round_trip_part_of_an_atom(fixture *f) {
    uint64_t seed = 64;
    for (twq_memory memory = TWQ_MEMORY_DEVICE; memory <= TWQ_MEMORY_READBACK; memory++) {
        uint8_t expected[128];
        uint8_t got[sizeof expected];
        void *mapped = NULL;
        twq_buffer *buffer = memory == TWQ_MEMORY_DEVICE
                                 ? make_buffer(f, NULL, sizeof expected)
                                 : make_mapped_buffer(f, memory, sizeof expected, &mapped);
        random_bytes(&seed, expected, sizeof expected);
        OK(twq_write(f->queue, buffer, 0, expected, sizeof expected));
        for (size_t offset = 0; offset <= 3; offset += 3) {
            random_bytes(&seed, expected + offset, 60);
            OK(twq_write(f->queue, buffer, offset, expected + offset, 60));
            OK(twq_read(f->queue, got, buffer, offset, 60));
            cr_assert_arr_eq(got, expected + offset, 60);
            OK(twq_read(f->queue, got, buffer, 0, sizeof got));
            cr_assert_arr_eq(mapped ? mapped : got, expected, sizeof expected);
        }
    }
    cr_assert_eq(seen.mapped_types, 1 << COHERENT_TYPE, "memory was mapped that needs flushing");
}

Test(devices, incoherent_memory_is_never_mapped) {
    script.edit = edit_incoherent;
    pretend_run(round_trip_part_of_an_atom);
}

#define TICK_NANOSECONDS 52.0

static void edit_slow_clock(uint32_t device, void *structure, VkStructureType type) {
    (void)device;
    VkPhysicalDeviceProperties2 *all = EDITED(PROPERTIES_2);
    if (all) {
        all->properties.limits.timestampPeriod = TICK_NANOSECONDS;
    }
}

static void pretend_timestamp_bits(uint32_t bits) {
    static VkQueueFamilyProperties families[2];
    families[0] = discrete_families[GRAPHICS_FAMILY];
    families[0].queueCount = 1;
    families[0].timestampValidBits = bits;
    script.families = families;
}

static void time_across_the_wrap(fixture *f) {
    static const uint64_t before_wrap = (UINT64_C(1) << 36) - 100;
    const uint64_t ticks[] = {before_wrap, 50, 50, before_wrap};
    twq_event *events[2];
    for (size_t i = 0; i < COUNT(events); i++) {
        OK(twq_event_record(f->queue, TWQ_DESC(twq_event_desc, .flags = TWQ_EVENT_TIMED), &events[i]));
    }
    OK(twq_queue_finish(f->queue));
    script.ticks = ticks;
    double forward = 0;
    double backward = 0;
    OK(twq_event_elapsed(events[0], events[1], &forward));
    OK(twq_event_elapsed(events[1], events[0], &backward));
    script.ticks = NULL;
    cr_assert_eq(lround(forward * 1e9 / TICK_NANOSECONDS), 150);
    cr_assert_eq(lround(backward * 1e9 / TICK_NANOSECONDS), -150);
    twq_event_destroy(events[0]);
    twq_event_destroy(events[1]);
}

Test(devices, timestamps_wrap_at_their_valid_bits) {
    pretend_timestamp_bits(36);
    script.edit = edit_slow_clock;
    pretend_run(time_across_the_wrap);
}

static void ask_for_timing(fixture *f) {
    cr_assert_eq(f->info.features & TWQ_FEATURE_TIMING, 0);
    twq_event *event = NULL;
    FAILS(twq_event_record(f->queue, TWQ_DESC(twq_event_desc, .flags = TWQ_EVENT_TIMED), &event),
          TWQ_ERROR_UNSUPPORTED, "timing");
    OK(twq_event_record(f->queue, NULL, &event));
    OK(twq_event_wait(event, TWQ_FOREVER));
    twq_event_destroy(event);
}

Test(devices, timing_is_unsupported_with_no_valid_bits) {
    pretend_timestamp_bits(0);
    pretend_run(ask_for_timing);
}
