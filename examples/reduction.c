/* Adds up an array with subgroup operations. The CMake function twinq_add_shader compiles reduction.comp when
 * the program is built, and embeds it as a package. To run, the program needs neither that file nor NVRTC. */
#include "example.h"
#include "reduction_shader.h"

enum { COUNT = 1000003, WORKGROUP_SIZE = 128, GROUPS = 256 };

int main(int argc, char **argv) {
    static uint32_t values[COUNT];
    uint32_t expected = 0;
    for (uint32_t i = 0; i < COUNT; i++) {
        values[i] = i % 1000;
        expected += values[i];
    }

    gpu on = gpu_open(argc > 1 ? argv[1] : NULL);

    /* The constant must be one of the VARIANTS that CMakeLists.txt puts in the package. */
    twq_constant workgroup_size = twq_integer_constant(0, WORKGROUP_SIZE);
    twq_kernel *sum;
    TRY(twq_kernel_create(on.device,
                          TWQ_DESC(twq_kernel_desc, .package = reduction_shader,
                                   .package_size = sizeof reduction_shader, .constants = &workgroup_size,
                                   .constant_count = 1),
                          &sum));

    uint32_t total = 0;
    twq_buffer *input = device_buffer(&on, values, sizeof values);
    twq_buffer *output = device_buffer(&on, &total, sizeof total);
    twq_range bindings[] = {twq_whole(input), twq_whole(output)};
    TRY(twq_launch(on.queue, sum, twq_groups(GROUPS, 1, 1),
                   TWQ_DESC(twq_launch_desc, .bindings = bindings, .binding_count = 2)));
    TRY(twq_read(on.queue, &total, output, 0, sizeof total));
    printf("%s, subgroups of %u: the sum is %u, expected %u\n", on.info.id, on.info.subgroup_size, total,
           expected);

    twq_buffer_destroy(output);
    twq_buffer_destroy(input);
    twq_kernel_destroy(sum);
    gpu_close(&on);
    return total == expected ? 0 : 1;
}
