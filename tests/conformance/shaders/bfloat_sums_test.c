/* Tests accumulators of bf16, which a shader converts to, loads and stores, but never multiplies into. */
#include "conformance/shaders/probe.h"

EMBEDDED_TEXT(bfloat_sums_text);

enum { SIDE = 16, AREA = SIDE * SIDE };

static bool multiplies_bf16(const twq_device_info *device) {
    bool found = false;
    for (size_t i = 0; i < device->matrix_shape_count; i++) {
        const twq_matrix_shape *shape = &device->matrix_shapes[i];
        found |= shape->input_type == TWQ_TYPE_BF16 && shape->m == SIDE && shape->n == SIDE;
    }
    return found;
}

SHADER_TEST(bf16_accumulators) {
    if (!multiplies_bf16(&t->f->info)) {
        snprintf(t->lacking, sizeof t->lacking, "the device has no 16x16 matrices of bf16");
        return;
    }
    uint32_t wide[AREA], widened[AREA];
    uint16_t narrow[2 * AREA] = {0}, expected[2 * AREA];
    for (uint32_t i = 0; i < AREA; i++) {
        /* As f16, some of these bits would be NaN and some denormal. */
        uint16_t bits = (uint16_t)((i % 2 << 15) + 0x80 + i * 0x7f);
        wide[i] = ((uint32_t)bits << 16) + (i % 3 ? 0x7fff : 0x8001);
        expected[i] = (uint16_t)(bits + (i % 3 == 0));
        narrow[AREA + i] = bits;
        widened[i] = (uint32_t)bits << 16;
        expected[AREA + i] = (uint16_t)(float_bits(4.5F) >> 16);
    }
    const probe_shader shader = {"sums of bf16", .glsl = bfloat_sums_text,
                                 .constants = {twq_integer_constant(0, t->f->info.subgroup_size)},
                                 .constant_count = 1};
    if (probe_run(t, &shader, &(probe_launch){{1, 1, 1}, .buffers = {HOST(wide), HOST(narrow)}})) {
        probe_expect_words(t, "narrowed sums", narrow, expected, sizeof narrow);
        probe_expect_words(t, "widened sums", wide, widened, sizeof wide);
    }
}
