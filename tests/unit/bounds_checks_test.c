/* The bounds checks that are written into SPIR-V. lavapipe checks every access itself, which would hide a
 * missing one. So these tests bind a large range, and make the checks measure a smaller one. */
#include "shader/spirv/bounds_checks/bounds_checks.h"
#include "shader/spirv/spirv.h"
#include "shader_helpers.h"

enum { WORDS = 64 };

#define PREAMBLE \
    "#version 450\n layout(push_constant) uniform P { int i, j; };\n layout(binding = 0) buffer B "

/* Adds the checks, and moves the variable through which they measure the buffer to binding 1. */
static twq_kernel *make_checked(fixture *f, const char *glsl) {
    shader module;
    bytes checked;
    bool is_complete = false;
    OK(build_shader(TWQ_DESC(twq_kernel_desc, .glsl = glsl), false, &module));
    OK(shader_add_bounds_checks(&module, (bounds_check_request){.ranges = true, .least_subgroup_size = 1},
                                &checked, &is_complete));
    cr_assert(is_complete);
    spirv_module parsed;
    OK(spirv_parse(checked, &parsed));
    FOR_EACH_INSTRUCTION(in, &parsed) {
        if (in->opcode == SpvOpDecorate && in->words[2] == SpvDecorationBinding &&
            in->words[1] >= module.words[SPIRV_BOUND_WORD]) {
            ((uint32_t *)in->words)[3] = 1;
        }
    }
    twq_kernel *kernel =
        make_kernel(f, TWQ_DESC(twq_kernel_desc, .spirv = checked.data, .spirv_size = checked.size));
    spirv_free(&parsed);
    free(checked.data);
    shader_free(&module);
    return kernel;
}

/* Runs the kernel so that its checks see `measured` words. Returns a bit for each word that it changed. */
static uint64_t changed_words(fixture *f, twq_kernel *kernel, uint64_t measured, int32_t i, int32_t j) {
    uint32_t words[WORDS] = {0};
    const twq_range ranges[] = {twq_whole(make_buffer(f, words, sizeof words)),
                                twq_whole(make_buffer(f, NULL, measured * sizeof *words))};
    const int32_t params[] = {i, j};
    OK(twq_launch(f->queue, kernel, twq_groups(1, 1, 1),
                  TWQ_DESC(twq_launch_desc, .bindings = ranges, .binding_count = COUNT(ranges),
                           .params = params, .params_size = sizeof params)));
    OK(twq_read(f->queue, words, ranges[0].buffer, 0, sizeof words));
    uint64_t changed = 0;
    for (size_t word = 0; word < WORDS; word++) {
        changed |= (uint64_t)(words[word] != 0) << word;
    }
    return changed;
}

BACKEND_TEST(TWQ_BACKEND_VULKAN, bounds_checks, a_store_reaches_only_the_measured_words_vulkan) {
    static const struct {
        const char *glsl;
        uint64_t unchecked; /* the words that it writes with i = 2 and j = 1 */
    } cases[] = {
        {PREAMBLE "{ uint lead, x[]; }; void main() { x[i] = 7; }", 1 << 3},
        {PREAMBLE "{ uint x[]; }; void main() { x[5] = 7; }", 1 << 5},
        {PREAMBLE "{ uint x[1]; }; void main() { atomicAdd(x[i], 7); }", 1 << 2},
        {PREAMBLE "{ uint x[][3]; }; void main() { x[i][j] = 7; }", 1 << 7},
        {PREAMBLE "{ uvec3 x[]; }; void main() { x[i] = uvec3(7); }", 7 << 8},
        {PREAMBLE "{ mat2 x[]; }; void main() { x[i][j] = vec2(7); }", 3 << 10},
        {PREAMBLE "{ layout(row_major) mat2 x[]; }; void main() { x[i][j] = vec2(7); }", 5 << 9},
        {PREAMBLE "{ uint x[]; }; void main() { for (int k = 0; k < 5 * i; k++) x[k] = 7; }", 1023},
    };
    for (size_t c = 0; c < COUNT(cases); c++) {
        twq_kernel *kernel = make_checked(f, cases[c].glsl);
        for (uint64_t measured = 1; measured <= 13; measured++) {
            cr_expect_eq(changed_words(f, kernel, measured, 2, 1),
                         cases[c].unchecked & ((UINT64_C(1) << measured) - 1), "%s in %d words",
                         cases[c].glsl, (int)measured);
        }
    }
}

BACKEND_TEST(TWQ_BACKEND_VULKAN, bounds_checks, an_offset_cannot_wrap_into_range_vulkan) {
    twq_kernel *kernel = make_checked(f, PREAMBLE "{ uint lead, x[][2]; }; void main() { x[i][j] = 7; }");
    cr_expect_eq(changed_words(f, kernel, WORDS, 1, 1), 1 << 4);
    cr_expect_eq(changed_words(f, kernel, WORDS, 1 << 29, 0), 0);
    cr_expect_eq(changed_words(f, kernel, WORDS, 1 << 28, 1 << 29), 0);
    cr_expect_eq(changed_words(f, kernel, WORDS, 0, -1), 0);
}
