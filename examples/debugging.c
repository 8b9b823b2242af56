/* Opens a checked device, makes two slips in the host's code, and checks that twinq reports both.
 * docs/debugging.md explains it. */
#include "example.h"

static void count_report(void *user, const char *message) {
    fprintf(stderr, "%s\n", message);
    ++*(int *)user;
}

int main(int argc, char **argv) {
    const char *selector = argc > 1 ? argv[1] : NULL;
    twq_context *context;
    twq_device *device;
    int reports = 0;
    TRY(twq_context_create(TWQ_DESC(twq_context_desc, .on_report = count_report, .user = &reports),
                           &context));
    TRY(twq_device_create(
        context, TWQ_DESC(twq_device_desc, .selector = selector, .flags = TWQ_DEVICE_CHECKED), &device));

    twq_queue *upload, *compute;
    twq_buffer *counter;
    twq_kernel *add;
    const uint32_t zero = 0;
    TRY(twq_queue_create(device, TWQ_DESC(twq_queue_desc, .label = "upload"), &upload));
    TRY(twq_queue_create(device, TWQ_DESC(twq_queue_desc, .label = "compute"), &compute));
    TRY(twq_buffer_create(device, TWQ_DESC(twq_buffer_desc, .size = sizeof zero, .label = "counter"),
                          &counter));
    const char *glsl = "#version 450\n"
                       "layout(binding = 0) buffer Counter { uint n; };\n"
                       "void main() { atomicAdd(n, 1); }\n";
    TRY(twq_kernel_create(device, TWQ_DESC(twq_kernel_desc, .glsl = glsl, .label = "add"), &add));
    const twq_range binding = twq_whole(counter);
    const twq_launch_desc *desc = TWQ_DESC(twq_launch_desc, .bindings = &binding, .binding_count = 1);

    TRY(twq_write(upload, counter, 0, &zero, sizeof zero));
    TRY(twq_launch(compute, add, (twq_size3){8, 1, 1}, desc)); /* It does not wait for the write. */
    TRY(twq_launch(compute, add, (twq_size3){.x = 8}, desc));  /* y and z are 0. */

    twq_queue_destroy(upload);
    twq_queue_destroy(compute);
    twq_kernel_destroy(add);
    twq_buffer_destroy(counter);
    twq_device_destroy(device);
    twq_context_destroy(context);
    return reports == 2 ? 0 : 1;
}
