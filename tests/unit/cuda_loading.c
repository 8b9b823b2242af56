/* Tests of the CUDA backend on drivers of each version, and on GPUs that the build was not made for. Which of
 * the drivers a build accepts depends on its toolkit, so tests/platforms/old_cuda runs these with CUDA 12
 * too. */
#include "support/fixture.h"

#if TWINQ_WITH_CUDA
#include "backends/cuda/objects.h"
#include "runtime/device/device.h"
#include "unit/cuda_arguments.h"
#include "unit/cuda_stand_in.h"

static twq_backend_info start(fixture *f, stand_in_driver setup) {
    f->context = stand_in_start(setup);
    twq_backend_info info = {.struct_size = sizeof info};
    OK(twq_context_get_backend_info(f->context, TWQ_BACKEND_CUDA, &info));
    return info;
}

static void expect_diagnosis(stand_in_driver setup, size_t device_count, const char *words) {
    fixture f = {0};
    twq_backend_info info = start(&f, setup);
    cr_expect(info.device_count == device_count && strstr(info.diagnosis, words), "%zu devices: %s",
              info.device_count, info.diagnosis);
    stand_in_close(&f);
}

/* A driver is refused for its major version alone. Any other opens, launches, and has partitions
 * if it can. */
static void check_driver(stand_in_driver setup, bool has_partitions) {
    if (setup.version / 1000 < CUDA_VERSION / 1000) {
        expect_diagnosis(setup, 0, "update the driver, or build twinq with a toolkit of its version");
        return;
    }
    fixture f = {0};
    twq_backend_info info = start(&f, setup);
    bool is_too_old = setup.version < 12050 || CUDA_VERSION < 12050;
    cr_expect_eq(strstr(info.diagnosis, "partitions need CUDA 12.5") != NULL, is_too_old, "%s",
                 info.diagnosis);
    f = fixture_open(f.context, "cuda");
    OK(twq_fill(f.queue, twq_whole(make_buffer(&f, NULL, 64)), "x", 1));
    cr_expect_eq(stand_in.launch_count, 1);

    twq_queue *partition = NULL;
    twq_status status = twq_queue_create(f.device, TWQ_DESC(twq_queue_desc, .sm_count = 12), &partition);
    if (has_partitions && CUDA_VERSION >= 12050) {
        OK(status);
        twq_queue_info made = {.struct_size = sizeof made};
        OK(twq_queue_get_info(partition, &made));
        cr_expect_eq(made.sm_count.value, 16);
    } else {
        FAILS(status, TWQ_ERROR_UNSUPPORTED, "lacks partitions");
    }
    twq_queue_destroy(partition);
    stand_in_close(&f);
}

Test(cuda_loading, driver_535) {
    check_driver((stand_in_driver){.version = 12020}, false);
}

Test(cuda_loading, driver_550) {
    check_driver((stand_in_driver){.version = 12040}, false);
}

Test(cuda_loading, driver_555) {
    check_driver((stand_in_driver){.version = 12050}, true);
}

Test(cuda_loading, driver_580) {
    check_driver((stand_in_driver){.version = 13000}, true);
}

Test(cuda_loading, partitions_need_all_of_their_functions) {
    check_driver((stand_in_driver){.version = CUDA_VERSION, .lacks = "cuGreenCtxStreamCreate"}, false);
}

Test(cuda_loading, a_missing_function_is_named) {
    expect_diagnosis((stand_in_driver){.version = CUDA_VERSION, .lacks = "cuLibraryLoadData"}, 0,
                     "lacks cuLibraryLoadData");
}

Test(cuda_loading, a_driver_with_no_gpu_says_where_to_look) {
    expect_diagnosis((stand_in_driver){.version = CUDA_VERSION, .init_result = CUDA_ERROR_NO_DEVICE}, 0,
                     "CUDA_VISIBLE_DEVICES");
}

static const cuda_image only_86[] = {{86, false}, {86, true}, {0, false}};

Test(cuda_loading, a_gpu_that_is_older_than_the_build_is_left_to_vulkan) {
    expect_diagnosis((stand_in_driver){.version = CUDA_VERSION, .architecture = 80, .images = only_86}, 0,
                     "Stand-in is sm_80, but this twinq has kernels only for newer GPUs");
}

Test(cuda_loading, a_gpu_that_gets_only_ptx_is_named) {
    expect_diagnosis((stand_in_driver){.version = CUDA_VERSION, .architecture = 90, .images = only_86}, 1,
                     "Stand-in is sm_90, for which this twinq has no cubins, so it runs the PTX for sm_86");
}

Test(cuda_loading, ptx_that_is_newer_than_the_driver_is_explained) {
    fixture f = {0};
    start(&f, (stand_in_driver){.version = CUDA_VERSION, .load_result = CUDA_ERROR_UNSUPPORTED_PTX_VERSION});
    FAILS(twq_device_create(f.context, TWQ_DESC(twq_device_desc, .selector = "cuda"), &f.device),
          TWQ_ERROR_UNSUPPORTED, "newer toolkit than the driver supports");
    stand_in_close(&f);
}

/* This happens to a package from a newer toolkit than the driver's. */
Test(cuda_loading, without_nvrtc_a_refused_package_gives_the_drivers_reason) {
    fixture f = {0};
    start(&f, (stand_in_driver){.version = CUDA_VERSION});
    f = fixture_open(f.context, "cuda");
    void *package = NULL;
    size_t size = 0;
    OK(twq_compile(
        f.context, TWQ_DESC(twq_kernel_desc, .glsl = "#version 450\nvoid main() {}\n"), TWQ_OUTPUT_PACKAGE,
        TWQ_DESC(twq_compile_desc, .architectures = &stand_in.architecture, .architecture_count = 1),
        &package, &size));
    ((adapter *)f.device->backend_object->described)->info.features &= ~TWQ_FEATURE_SHADERS;
    stand_in.load_result = CUDA_ERROR_INVALID_IMAGE;
    twq_kernel *kernel = NULL;
    FAILS(twq_kernel_create(f.device, TWQ_DESC(twq_kernel_desc, .package = package, .package_size = size),
                            &kernel),
          TWQ_ERROR_COMPILE,
          "the driver refuses the package's code, and NVRTC is missing: cuLibraryLoadData");
    twq_free(package);
    stand_in_close(&f);
}

static twq_kernel *make_mixed(fixture *f, const void *binary, size_t size) {
    const twq_cuda_desc *cuda =
        TWQ_DESC(twq_cuda_desc, .binary = binary, .binary_size = size, .ptx = binary ? NULL : ".version",
                 .entry = "mixed", .workgroup_size.x = 1);
    return make_kernel(f, TWQ_DESC(twq_kernel_desc, .cuda = cuda));
}

static size_t count_params(twq_kernel *kernel) {
    twq_kernel_info info = {.struct_size = sizeof info};
    OK(twq_kernel_get_info(kernel, &info));
    return info.param_count;
}

static void expect_mixed_layout(twq_kernel *kernel) {
    cr_assert_eq(count_params(kernel), COUNT(mixed_layout));
    for (size_t i = 0; i < COUNT(mixed_layout); i++) {
        twq_param_info param = {.struct_size = sizeof param};
        OK(twq_kernel_get_param(kernel, i, &param));
        cr_expect(param.offset == mixed_layout[i].offset && param.size == mixed_layout[i].size);
    }
}

/* Opening a device reads the library's own kernels, so the build must really have code that the GPU runs. */
static fixture open_ampere(uint32_t architecture) {
    if (cuda_built_image_for(architecture).architecture == 0) {
        cr_skip_test("this build has no CUDA kernels for Ampere");
    }
    fixture f = {0};
    start(&f, (stand_in_driver){.version = CUDA_VERSION, .architecture = architecture, .images = only_86});
    return fixture_open(f.context, "cuda");
}

static void check_arguments_from_code(uint32_t architecture, unsigned fatbin_links) {
    fixture f = open_ampere(architecture);
    stand_in.link_count = 0;
    expect_mixed_layout(make_mixed(&f, cuda_arguments_cubin, cuda_arguments_cubin_size));
    expect_mixed_layout(make_mixed(&f, cuda_arguments_packed, cuda_arguments_packed_size));
    cr_expect_eq(stand_in.link_count, fatbin_links);
    expect_mixed_layout(make_mixed(&f, NULL, 0));
    stand_in_close(&f);
}

Test(cuda_loading, the_arguments_come_from_the_cubin) {
    check_arguments_from_code(86, 0);
}

Test(cuda_loading, without_a_cubin_they_come_from_the_assembled_ptx) {
    check_arguments_from_code(87, 1);
}

Test(cuda_loading, an_entry_is_named_as_in_its_source_or_listed) {
    fixture f = open_ampere(86);
    twq_cuda_desc forms[] = {
        {.binary = cuda_arguments_cubin, .binary_size = cuda_arguments_cubin_size},
        {.binary = cuda_arguments_default, .binary_size = cuda_arguments_default_size},
        {.ptx = ".version"},
    };
    for (twq_cuda_desc *cuda = forms; cuda < forms + COUNT(forms); cuda++) {
        twq_kernel *kernel = NULL;
        cuda->struct_size = sizeof *cuda;
        cuda->workgroup_size.x = 1;
        cuda->entry = "scale";
        FAILS(twq_kernel_create(f.device, TWQ_DESC(twq_kernel_desc, .cuda = cuda), &kernel),
              TWQ_ERROR_INVALID, "\n  shapes::scale<float>(float*)");
        cuda->entry = "shapes::scale< int >";
        cr_expect_eq(count_params(make_kernel(&f, TWQ_DESC(twq_kernel_desc, .cuda = cuda))), 1);
    }
    stand_in_close(&f);
}

/* The problem is deep, so that the choices also split k. The runtime refuses a kernel whose argument has
 * another size than the planner's struct. */
static void run_every_gemm_choice(fixture *f, twq_type type) {
    const twq_shape shape = twq_mnk(136, 72, 8208);
    twq_range inputs = twq_whole(make_buffer(f, NULL, 1 << 24));
    twq_gemm_desc desc = {
        .struct_size = sizeof desc,
        .a = {inputs, .type = type},
        .b = {inputs, .type = type},
        .out = {twq_whole(make_buffer(f, NULL, 1 << 20)),
                .type = type == TWQ_TYPE_I8 ? TWQ_TYPE_I32 : TWQ_TYPE_F32},
        .flags = TWQ_GEMM_ALLOW_TF32,
    };
    twq_gemm_choice choice = {.struct_size = sizeof choice, .choice_count = 1};
    for (size_t index = 0; index < choice.choice_count; index++) {
        desc.kernel = NULL;
        OK(twq_gemm_get_choice(f->device, &(twq_gemm_problem){shape, 1, 0, &desc}, index, &choice, NULL));
        desc.kernel = choice.name;
        stand_in.launch_count = 0;
        OK(twq_gemm(f->queue, shape, 1, 0, &desc));
        cr_expect_eq(stand_in.launch_count, choice.launch_count, "%s", choice.name);
    }
}

Test(cuda_loading, every_built_in_cubin_launches_on_driver_535) {
    if (CUDA_VERSION >= 13000) {
        cr_skip_test("driver 535 runs only a build by CUDA 12");
    }
    static const twq_type types[] = {TWQ_TYPE_F16, TWQ_TYPE_BF16, TWQ_TYPE_F32, TWQ_TYPE_I8};
    for (const cuda_image *image = cuda_built_images(); !image->is_ptx; image++) {
        fixture f = {0};
        start(&f, (stand_in_driver){.version = 12020, .architecture = image->architecture});
        f = fixture_open(f.context, "cuda");
        f.device->info.features &= ~TWQ_FEATURE_SHADERS; /* which leaves only the cubins to choose from */
        for (size_t i = 0; i < COUNT(types); i++) {
            run_every_gemm_choice(&f, types[i]);
        }
        stand_in_close(&f);
    }
}
#endif
