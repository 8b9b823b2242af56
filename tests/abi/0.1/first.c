/* A first program: it multiplies four numbers by ten on a GPU.
 *
 * With no argument it takes the best device. An argument such as "cuda" or "vulkan:1" selects another. */
#include <stdio.h>
#include <twinq.h>

/* Leaves main with twinq's message if a call fails. */
#define TRY(call)                                      \
    do {                                               \
        if (call) {                                    \
            fprintf(stderr, "%s\n", twq_last_error()); \
            return 1;                                  \
        }                                              \
    } while (0)

/* One workgroup of four invocations, each of which scales one number. */
static const char *source = "#version 450\n"
                            "layout(local_size_x = 4) in;\n"
                            "layout(binding = 0) buffer Values { float x[]; };\n"
                            "layout(push_constant) uniform Params { float k; };\n"
                            "void main() { x[gl_GlobalInvocationID.x] *= k; }\n";

int main(int argc, char **argv) {
    const char *selector = argc > 1 ? argv[1] : NULL;
    float x[4] = {1, 2, 3, 4};
    float k = 10;

    twq_context *context;
    twq_device *device;
    twq_queue *queue;
    twq_kernel *scale;
    twq_buffer *buffer;
    TRY(twq_context_create(NULL, &context));
    TRY(twq_device_create(context, TWQ_DESC(twq_device_desc, .selector = selector), &device));
    TRY(twq_queue_create(device, NULL, &queue));
    TRY(twq_kernel_create(device, TWQ_DESC(twq_kernel_desc, .glsl = source), &scale));
    TRY(twq_buffer_create(device, TWQ_DESC(twq_buffer_desc, .size = sizeof x), &buffer));

    /* The queue runs these three commands in order, and the read waits until all have finished. */
    TRY(twq_write(queue, buffer, 0, x, sizeof x));
    twq_range all = twq_whole(buffer);
    TRY(twq_launch(queue, scale, twq_groups(1, 1, 1),
                   TWQ_DESC(twq_launch_desc, .bindings = &all, .binding_count = 1, .params = &k,
                            .params_size = sizeof k)));
    TRY(twq_read(queue, x, buffer, 0, sizeof x));
    printf("%g %g %g %g\n", x[0], x[1], x[2], x[3]);

    twq_buffer_destroy(buffer);
    twq_kernel_destroy(scale);
    twq_queue_destroy(queue);
    twq_device_destroy(device);
    twq_context_destroy(context);
    return x[0] == 10 && x[1] == 20 && x[2] == 30 && x[3] == 40 ? 0 : 1;
}
