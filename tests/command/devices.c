/* twinq devices, compared with what the library itself reports. */
#include "command/program.h"

#include "common/json.h"

COMMAND_SUITE(devices);

static void expect_twin(const json_t *devices, const json_t *device) {
    const char *twin = "";
    size_t index;
    json_t *other;
    json_array_foreach(devices, index, other) {
        if (text_is(other, "uuid", string_at(device, "uuid")) &&
            string_at(other, "id")[0] != string_at(device, "id")[0]) {
            twin = string_at(other, "id");
        }
    }
    cr_expect_str_eq(text_at(device, "same_gpu_as"), twin);
}

Test(devices, lists_what_the_library_sees) {
    const char *text = succeeds("twinq devices --json devices.json");
    json_t *document = get_json("devices.json");
    cr_expect_eq(value_at(document, "schema"), 1);
    twq_context *context = NULL;
    OK(twq_context_create(NULL, &context));
    size_t count = 0;
    OK(twq_context_count_devices(context, NULL, &count));
    cr_assert_gt(count, 0);
    cr_assert_eq(json_array_size(at(document, "devices")), count);
    for (size_t i = 0; i < count; i++) {
        twq_device_info info = {.struct_size = sizeof info};
        OK(twq_context_get_device_info(context, NULL, i, &info));
        const json_t *device = json_array_get(at(document, "devices"), i);
        cr_expect_str_eq(string_at(device, "id"), info.id);
        cr_expect_str_eq(string_at(device, "name"), info.name);
        cr_expect_str_eq(string_at(device, "uuid"), info.uuid);
        cr_expect_str_eq(string_at(device, "type"), twq_device_type_name(info.type));
        cr_expect_eq(value_at(device, "device_local_bytes"), (double)info.device_local_bytes);
        cr_expect_eq(value_at(device, "limits.max_shared_bytes"), info.max_shared_bytes);
        cr_expect_eq(json_array_size(at(device, "heaps")), info.heap_count);
        cr_expect_eq(json_array_size(at(device, "matrix_shapes")), info.matrix_shape_count);
        cr_expect_eq(json_is_null(at(device, "sm_count.value")),
                     info.sm_count.origin == TWQ_ORIGIN_UNAVAILABLE);
        expect_twin(at(document, "devices"), device);
        EXPECT_IN(text, info.name);
        EXPECT_IN(text, info.type == TWQ_DEVICE_CPU ? "not on a GPU" : "queue family 0");
    }
    twq_context_destroy(context);
    cr_expect_str_eq(string_at(document, "default.device"), string_at(document, "devices.0.id"));
    EXPECT_IN(text, string_at(document, "default.reason"));
}

Test(devices, selectors) {
    json_t *document =
        succeeds_with_json("TWINQ_DEVICE=nothing twinq devices --device VULKAN:0 --device vulkan:0 --json -");
    cr_expect_eq(json_array_size(at(document, "devices")), 1);
    cr_expect_str_eq(string_at(document, "devices.0.id"), "vulkan:0");
    cr_expect_eq(json_array_size(at(document, "backends")), 1);
    document = succeeds_with_json("TWINQ_DEVICE=vulkan twinq devices --json -");
    cr_expect_str_eq(string_at(document, "default.device"), "vulkan:0");
    refuses("twinq devices --device vulkan:0 --device vulkan:99", 1, "vulkan:99");
}

Test(devices, explains_why_there_are_none) {
    shell_result end = shell(
        "CUDA_VISIBLE_DEVICES= VK_DRIVER_FILES=none VK_ICD_FILENAMES=none twinq devices --json none.json");
    cr_expect_eq(end.status, 1);
    json_t *document = get_json("none.json");
    cr_expect_eq(json_array_size(at(document, "devices")), 0);
    cr_expect(json_is_null(at(document, "default")));
    EXPECT_IN(end.out, string_at(document, "backends.0.diagnosis.0"));
    EXPECT_IN(end.out, string_at(document, "backends.1.diagnosis.0"));
}
