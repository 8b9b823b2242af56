/* Tests shaders that use images against a model on the host, and the two backends of one GPU against each
 * other. */
#include "conformance/image_trial.h"

/* Finds the Vulkan device that is the same GPU as the fixture's. */
static bool find_vulkan_twin(const fixture *f, twq_device_info *twin) {
    size_t count = 0;
    OK(twq_context_count_devices(f->context, NULL, &count));
    for (size_t i = 0; i < count; i++) {
        *twin = (twq_device_info){.struct_size = sizeof *twin};
        OK(twq_context_get_device_info(f->context, NULL, i, twin));
        if (twin->backend == TWQ_BACKEND_VULKAN && strcmp(twin->uuid, f->info.uuid) == 0) {
            return true;
        }
    }
    return false;
}

/* The devices may differ in their formats, so a launch is compared with the next one of the same name. */
static void expect_same_digests(const image_trial *a, const image_trial *b) {
    size_t next = 0;
    size_t compared = 0;
    for (const trial_digest *digest = a->digests; digest < a->digests + a->digest_count; digest++) {
        size_t other = next;
        while (other < b->digest_count && strcmp(b->digests[other].what, digest->what) != 0) {
            other++;
        }
        if (other < b->digest_count) {
            cr_expect(b->digests[other].hash == digest->hash, "%s and %s differ in: %s", a->f->info.id,
                      b->f->info.id, digest->what);
            next = other + 1;
            compared++;
        }
    }
    cr_expect(2 * compared > a->digest_count, "only %zu of %zu results were compared", compared,
              a->digest_count);
}

static void run_trial(fixture *f, void (*body)(image_trial *t)) {
    NEED(f, TWQ_FEATURE_SHADERS);
    image_trial trial = image_trial_open(f);
    body(&trial);
    twq_device_info twin;
    if (f->info.backend == TWQ_BACKEND_CUDA && find_vulkan_twin(f, &twin)) {
        fixture other = fixture_open(f->context, twin.id);
        image_trial again = image_trial_open(&other);
        body(&again);
        expect_same_digests(&trial, &again);
        image_trial_close(&again);
        fixture_close(&other);
    }
    image_trial_close(&trial);
}

DEVICE_TEST(image_shaders, read_and_write_every_format) {
    run_trial(f, try_image_formats);
}

DEVICE_TEST(image_shaders, address_and_sample_every_shape) {
    run_trial(f, try_image_shapes);
}

DEVICE_TEST(image_shaders, take_samplers_arrays_and_texel_buffers) {
    run_trial(f, try_image_bindings);
}
