/* Which code each GPU gets, of the built-in kernels and of a package. */
#include "base/numbers.h"
#include "builds.h"
#include "planner/trial.h"
#include "shader/package.h"

/* Every GPU from sm_75 on, and one that does not exist yet. */
static const uint32_t gpus[] = {75, 80, 86, 87, 88, 89, 90, 100, 101, 103, 110, 120, 121, 130};

/* In the tables of this file, N stands for the cubin for sm_N, and PTX(N) for the PTX. */
#define PTX(architecture) (-(architecture))

static int as_number(cuda_image image) {
    return image.is_ptx ? PTX((int)image.architecture) : (int)image.architecture;
}

/* clang-format off */
static const struct {
    const cuda_image *build;
    int runs[COUNT_OF(gpus)];
} builds[] = {
    /*                      75  80       86       87       88       89       90       100      101      103      110      120      121      130 */
    {build_12_2_x86_64,    {75, 80,      80,      PTX(80), PTX(80), 80,      90,      PTX(90), PTX(90), PTX(90), PTX(90), PTX(90), PTX(90), PTX(90)}},
    {build_12_2_aarch64,   {75, 80,      80,      87,      PTX(80), 80,      90,      PTX(90), PTX(90), PTX(90), PTX(90), PTX(90), PTX(90), PTX(90)}},
    {build_12_8_x86_64,    {75, 80,      80,      PTX(80), PTX(80), 80,      90,      100,     PTX(90), 100,     PTX(90), 120,     120,     PTX(90)}},
    {build_12_8_aarch64,   {75, 80,      80,      87,      PTX(80), 80,      90,      100,     101,     100,     PTX(90), 120,     120,     PTX(90)}},
    {build_13_0_x86_64,    {75, 80,      80,      PTX(80), PTX(80), 80,      90,      100,     PTX(90), 100,     PTX(90), 120,     120,     PTX(90)}},
    {build_13_0_aarch64,   {75, 80,      80,      87,      PTX(80), 80,      90,      100,     PTX(90), 100,     110,     120,     120,     PTX(90)}},
    {build_for_75_and_90,  {75, PTX(75), PTX(75), PTX(75), PTX(75), PTX(75), 90,      PTX(90), PTX(90), PTX(90), PTX(90), PTX(90), PTX(90), PTX(90)}},
    {build_for_87_and_120, {0,  0,       0,       87,      PTX(87), PTX(87), PTX(87), PTX(87), PTX(87), PTX(87), PTX(87), 120,     120,     PTX(120)}},
};
/* clang-format on */

Test(images, each_gpu_gets_built_in_code_that_it_can_run) {
    for (size_t row = 0; row < COUNT_OF(builds); row++) {
        described_build = builds[row].build;
        for (size_t i = 0; i < COUNT_OF(gpus); i++) {
            int runs = as_number(cuda_built_image_for(gpus[i]));
            cr_expect_eq(runs, builds[row].runs[i], "in build %zu, sm_%u gets %d", row, gpus[i], runs);
        }
    }
}

/* Runs a bf16 GEMM, which needs the kernels' form for sm_80 to use the tensor cores. */
static void expect_gemm(const described_gpu *gpu, const char *family, bool overlaps_launch) {
    planned_device on = planned_open(gpu, false);
    planned_gemm gemm;
    planned_gemm_open(&on, &(planned_desc){{2048, 2048, 2048}, .type = TWQ_TYPE_BF16}, &gemm);
    planned_run(&gemm, NULL);
    const backend_kernel *kernel = recorded_launches[0].kernel;
    cr_expect(starts_with(kernel->entry, family), "%s runs %s", gemm.description, kernel->entry);
    cr_expect_eq(kernel->overlaps_launch, overlaps_launch, "%s", gemm.description);
    planned_gemm_close(&gemm);
    planned_close(&on);
}

/* Only the form for sm_90 waits for the launch before it, so no other may start early. */
Test(images, the_planner_follows_the_code_and_not_the_gpu) {
    described_build = build_12_2_x86_64;
    expect_gemm(&orin, "mma_", false);
    expect_gemm(&thor, "mma_", true);
    described_build = build_for_75_and_90;
    expect_gemm(&orin, "fma_", false);
    expect_gemm(&h100, "wgmma_", true);
    described_build = build_for_87_and_120;
    expect_gemm(&h100, "mma_", false);
    expect_gemm(&thor, "mma_", false);
}

/* Each piece of code in this package is only its own number. */
static void expect_packaged(const cuda_image *images, size_t count, const int *expected) {
    text codes = {0};
    record_put_number(&codes, count);
    for (size_t i = 0; i < count; i++) {
        int number = as_number(images[i]);
        package_put_code(&codes, &(package_code){images[i], CHECK_BUFFERS, .code = {&number, sizeof number}});
    }
    package_variant variant = {.codes = {.next = (const void *)codes.data, .left = codes.size}};
    for (size_t i = 0; i < COUNT_OF(gpus); i++) {
        bytes code = package_find_code(&variant, gpus[i], CHECK_BUFFERS, 0);
        int found = 0;
        if (code.size > 0) {
            memcpy(&found, code.data, sizeof found);
        }
        cr_expect_eq(found, expected[i], "sm_%u gets %d", gpus[i], found);
    }
    text_free(&codes);
}

Test(images, a_jetson_takes_a_packages_ptx_and_not_a_desktop_cubin) {
    const cuda_image images[] = {{75, false},  {80, false},  {90, false},
                                 {100, false}, {120, false}, {75, true}};
    const int expected[] = {75,  80,      80,  PTX(75), PTX(75), 80,  90,
                            100, PTX(75), 100, PTX(75), 120,     120, PTX(75)};
    expect_packaged(images, COUNT_OF(images), expected);
}

Test(images, a_desktop_gpu_does_not_take_a_packages_jetson_cubin) {
    const cuda_image images[] = {{80, false},  {87, false},  {100, false},
                                 {101, false}, {110, false}, {80, true}};
    const int expected[] = {0,   80,  80,  87,  PTX(80), 80,      PTX(80),
                            100, 101, 100, 110, PTX(80), PTX(80), PTX(80)};
    expect_packaged(images, COUNT_OF(images), expected);
}
