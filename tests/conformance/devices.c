/* Tests listing and choosing devices, option structs of other versions, and use after a fork. */
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/kernels.h"

static twq_status choose(fixture *f, const twq_device_desc *desc, twq_device_choice *choice) {
    choice->struct_size = sizeof *choice;
    return twq_context_choose_device(f->context, desc, choice);
}

DEVICE_TEST(devices, selectors_and_requirements) {
    const char *api = f->info.backend == TWQ_BACKEND_CUDA ? "cuda" : "vulkan";
    char selector[96];
    twq_device_choice choice;
    snprintf(selector, sizeof selector, "%s:%s", api, f->info.uuid);
    OK(choose(f, TWQ_DESC(twq_device_desc, .selector = selector, .features = f->info.features), &choice));
    cr_assert_str_eq(choice.id, f->info.id);
    FAILS(
        choose(f, TWQ_DESC(twq_device_desc, .selector = selector, .device_local_bytes = UINT64_MAX), &choice),
        TWQ_ERROR_NO_DEVICE, "device-local bytes");
    FAILS(choose(f,
                 TWQ_DESC(twq_device_desc, .selector = selector,
                          .features = TWQ_FEATURE_CUDA_KERNELS | TWQ_FEATURE_COOPERATIVE_MATRIX2),
                 &choice),
          TWQ_ERROR_NO_DEVICE, " lacks ");

    snprintf(selector, sizeof selector, "%s:99", api);
    setenv("TWINQ_DEVICE", selector, 1);
    twq_device *device = f->device;
    FAILS(twq_device_create(f->context, NULL, &device), TWQ_ERROR_NO_DEVICE, "from TWINQ_DEVICE");
    cr_assert_null(device);
    setenv("TWINQ_DEVICE", f->info.id, 1);
    twq_device_info info = {.struct_size = sizeof info};
    OK(twq_context_get_device_info(f->context, NULL, 0, &info));
    cr_assert_str_eq(info.uuid, f->info.uuid);
    FAILS(twq_context_get_device_info(f->context, NULL, 1, &info), TWQ_ERROR_INVALID, "matches 1");
    unsetenv("TWINQ_DEVICE");
}

Test(devices, each_absent_backend_says_why) {
    twq_context *context = test_context_open();
    for (twq_backend backend = TWQ_BACKEND_CUDA; backend <= TWQ_BACKEND_VULKAN; backend++) {
        twq_backend_info info = {.struct_size = sizeof info};
        OK(twq_context_get_backend_info(context, backend, &info));
        cr_assert(info.device_count > 0 || info.diagnosis[0]);
    }
    test_context_close(context);
}

BACKEND_TEST(TWQ_BACKEND_CUDA, devices, a_uuid_matches_both_apis_and_chooses_cuda) {
    const twq_device_desc *by_uuid = TWQ_DESC(twq_device_desc, .selector = f->info.uuid);
    size_t count = 0;
    twq_device_choice choice;
    OK(twq_context_count_devices(f->context, by_uuid, &count));
    OK(choose(f, by_uuid, &choice));
    cr_assert_eq(count, 2);
    cr_assert_str_eq(choice.id, f->info.id);
}

Test(devices, structs_of_other_versions) {
    struct {
        twq_context_desc known;
        uint64_t later;
    } newer = {.known.struct_size = sizeof newer};
    twq_context *context = NULL;
    OK(twq_context_create(&newer.known, &context));

    struct {
        twq_backend_info known;
        uint64_t later;
    } info = {.known.struct_size = sizeof info, .later = 7};
    OK(twq_context_get_backend_info(context, TWQ_BACKEND_CUDA, &info.known));
    cr_assert_eq(info.later, 0);
    twq_backend_info older = {.struct_size = offsetof(twq_backend_info, version), .device_count = 77};
    OK(twq_context_get_backend_info(context, TWQ_BACKEND_CUDA, &older));
    cr_assert_str_eq(older.name, "cuda");
    cr_assert_eq(older.device_count, 77);
    twq_context_destroy(context);

    newer.later = 1;
    FAILS(twq_context_create(&newer.known, &context), TWQ_ERROR_UNSUPPORTED, "knows only");
    FAILS(twq_context_create(&(twq_context_desc){0}, &context), TWQ_ERROR_INVALID, "struct_size 0");
}

DEVICE_TEST(devices, a_forked_child_gets_an_error) {
    twq_buffer *buffer = make_buffer(f, &(uint32_t){5}, 4);
    pid_t child = fork();
    if (child == 0) {
        alarm(20);
        twq_device *device = NULL;
        bool refused = twq_queue_finish(f->queue) == TWQ_ERROR_FORKED &&
                       twq_fill(f->queue, twq_whole(buffer), "", 1) == TWQ_ERROR_FORKED &&
                       twq_device_create(f->context, NULL, &device) == TWQ_ERROR_FORKED;
        twq_buffer_destroy(buffer);
        twq_queue_destroy(f->queue);
        _exit(refused ? 0 : 1);
    }
    int outcome = -1;
    cr_assert_eq(waitpid(child, &outcome, 0), child);
    cr_assert_eq(outcome, 0);
    cr_assert_eq(read_word(f->queue, buffer, 0), 5);
}
