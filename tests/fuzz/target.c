/* A libFuzzer target. It treats any bytes as SPIR-V, and runs them through specialisation, reflection, the
 * translator, the bounds checks, the emulation of extensions and the monitor. */
#include <stdio.h>

#include "backends/cuda/translate/translate.h"
#include "base/numbers.h"
#include "shader/build.h"
#include "shader/spirv/bounds_checks/bounds_checks.h"
#include "shader/spirv/emulate/emulate.h"
#include "shader/spirv/monitor/monitor.h"

enum { ARCHITECTURE = 80, MAX_SHAPES = 32 };

static void translate(const shader *module, bounds_checks checks) {
    twq_matrix_shape shapes[MAX_SHAPES];
    const twq_device_info device = {
        .id = "fuzz",
        .matrix_shapes = shapes,
        .matrix_shape_count = translate_matrix_shapes(ARCHITECTURE, shapes, MAX_SHAPES),
    };
    shader_locate_features(shader_check_matrices(module, &device), module, module->interface.features);
    bytes code = {0};
    translate_shader(module, &(translate_options){ARCHITECTURE, .checks = checks}, &code);
    free(code.data);
}

static void add_checks(const shader *module) {
    const bounds_check_request all = {
        .ranges = true, .matrices = true, .spare_shared_bytes = UINT16_MAX, .least_subgroup_size = 32};
    bytes words = {0};
    bool is_complete = false;
    shader_add_bounds_checks(module, all, &words, &is_complete);
    free(words.data);
}

static void emulate(const shader *module) {
    const emulations all = {true, true, true, true, true, true, true, FMA_WIDENED, FMA_WIDENED, FMA_OF_GLSL};
    spirv_module parsed;
    bytes words = {0};
    if (spirv_parse(shader_words(module), &parsed) == TWQ_OK) {
        emulate_extensions(&parsed, &all, &words);
    }
    spirv_free(&parsed);
    free(words.data);
}

static twq_status build_library(void *user, const shader_source *source, shader *library) {
    return shader_build(source, user, library);
}

/* A driver gets the result unvalidated, so it must be valid. */
static void monitor(const shader *module, include_list *included) {
    monitor_options options = monitor_options_of_packages(true);
    options.build_library = build_library;
    options.user = included;
    monitored_shader monitored;
    if (monitor_add(module, &options, &monitored) == TWQ_OK && monitored.module.words &&
        spirv_validate(shader_words(&monitored.module), true) == TWQ_ERROR_COMPILE) {
        fprintf(stderr, "%s\n", twq_last_error());
        abort();
    }
    shader_free(&monitored.module);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const twq_constant constants[] = {twq_integer_constant(0, 64), twq_integer_constant(2, 1)};
    const twq_kernel_desc *desc = TWQ_DESC(twq_kernel_desc, .spirv = data, .spirv_size = size,
                                           .constants = constants, .constant_count = COUNT_OF(constants));
    shader_source source;
    shader module = {0};
    include_list included = {0};
    if (source_open(desc, &source) == TWQ_OK && shader_build(&source, &included, &module) == TWQ_OK) {
        translate(&module, size / sizeof(uint32_t) % (CHECK_ALL + 1));
        add_checks(&module);
        emulate(&module);
        monitor(&module, &included);
    }
    include_list_free(&included);
    shader_free(&module);
    source_free(&source);
    return 0;
}
