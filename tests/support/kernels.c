#include "support/kernels.h"

const char mix_source[] = "#version 450\n"
                          "layout(local_size_x = 64) in;\n"
                          "layout(binding = 0) buffer To { uint to[]; };\n"
                          "layout(binding = 1) readonly buffer From { uint from[]; };\n"
                          "layout(push_constant) uniform Params { uint factor, addend; };\n"
                          "void main() {\n"
                          "    uint i = gl_GlobalInvocationID.x;\n"
                          "    if (i < to.length()) to[i] = to[i] * factor + from[i] + addend;\n"
                          "}\n";

/* The work is in two nested loops, because an old lavapipe ends any loop after 65,535 iterations. `zero`
 * keeps the compiler from removing them. */
static const char slow_source[] = "#version 450\n"
                                  "layout(local_size_x = 1) in;\n"
                                  "layout(binding = 0) buffer B { uint word; };\n"
                                  "layout(push_constant) uniform Params { uint value, rounds, zero; };\n"
                                  "void main() {\n"
                                  "    uint x = value;\n"
                                  "    for (uint i = 0; i < rounds; i++)\n"
                                  "        for (uint j = 0; j < rounds; j++) x = (x ^ x >> 7) * 31 + j;\n"
                                  "    word = value + (x & zero);\n"
                                  "}\n";

twq_kernel *make_mix(fixture *f) {
    return make_kernel(f, TWQ_DESC(twq_kernel_desc, .glsl = mix_source, .label = "mix"));
}

static twq_size3 mix_groups(twq_range to) {
    return twq_groups((uint32_t)((to.size / 4 + MIX_WORKGROUP_SIZE - 1) / MIX_WORKGROUP_SIZE), 1, 1);
}

twq_status launch_mix(twq_queue *queue, twq_kernel *mix, twq_range to, twq_range from, mix_params params) {
    twq_range bindings[] = {to, from};
    return twq_launch(queue, mix, mix_groups(to),
                      TWQ_DESC(twq_launch_desc, .bindings = bindings, .binding_count = 2, .params = &params,
                               .params_size = sizeof params));
}

void launch_slow_store(fixture *f, twq_queue *queue, twq_buffer *buffer, uint32_t value) {
    twq_kernel *slow = make_kernel(f, TWQ_DESC(twq_kernel_desc, .glsl = slow_source, .label = "slow"));
    uint32_t params[] = {value, 2000, 0};
    twq_range word = twq_part(buffer, 0, 4);
    OK(twq_launch(queue, slow, twq_groups(1, 1, 1),
                  TWQ_DESC(twq_launch_desc, .bindings = &word, .binding_count = 1, .params = params,
                           .params_size = sizeof params)));
}

uint32_t read_word(twq_queue *queue, twq_buffer *buffer, uint64_t offset) {
    uint32_t word = 0;
    OK(twq_read(queue, &word, buffer, offset, sizeof word));
    return word;
}
