/* Tests that a long chain of else-ifs gives the right result in its last arm, or is refused where the driver
 * would get it wrong. */
#include "support/kernels.h"

static const char *make_chain(int arms) {
    static char glsl[1 << 14];
    int length = snprintf(glsl, sizeof glsl,
                          "#version 450\n layout(binding = 0) buffer B { int x; }; void choose() {");
    for (int arm = 0; arm < arms; arm++) {
        length +=
            snprintf(glsl + length, sizeof glsl - length, "if (x == %d) x = %d; else\n", arm, arm + 1000);
    }
    snprintf(glsl + length, sizeof glsl - length, "x = -1; } void main() { if (x >= 0) choose(); }");
    return glsl;
}

DEVICE_TEST(kernel, deep_nesting_is_right_or_refused) {
    NEED(f, TWQ_FEATURE_SHADERS);
    static const int lengths[] = {78, 79, 200};
    for (size_t i = 0; i < COUNT(lengths); i++) {
        const twq_kernel_desc *desc = TWQ_DESC(twq_kernel_desc, .glsl = make_chain(lengths[i]));
        if (lengths[i] > 78 && strstr(f->info.driver, "llvmpipe")) {
            twq_kernel *refused = NULL;
            FAILS(twq_kernel_create(f->device, desc, &refused), TWQ_ERROR_LIMIT, "at most 79");
            continue;
        }
        const int32_t last_arm = lengths[i] - 1;
        twq_range word = twq_whole(make_buffer(f, &last_arm, sizeof last_arm));
        OK(twq_launch(f->queue, make_kernel(f, desc), twq_groups(1, 1, 1),
                      TWQ_DESC(twq_launch_desc, .bindings = &word, .binding_count = 1)));
        cr_expect_eq(read_word(f->queue, word.buffer, 0), (uint32_t)last_arm + 1000);
    }
}
