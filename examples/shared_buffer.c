/* Runs a CUDA kernel and then a Vulkan shader on one buffer, with no copy and no wait on the host between. */
#include "example.h"

enum { COUNT = 4096, WORKGROUP_SIZE = 128 };

static const char *cuda_source =
    "__global__ void add_one(float *x) { x[blockIdx.x * blockDim.x + threadIdx.x] += 1; }";

static const char *glsl_source = "#version 450\n"
                                 "layout(local_size_x = 128) in;\n"
                                 "layout(binding = 0) buffer Values { float x[]; };\n"
                                 "void main() { x[gl_GlobalInvocationID.x] *= 3; }\n";

static void launch(twq_queue *queue, twq_kernel *kernel, twq_buffer *buffer) {
    twq_range all = twq_whole(buffer);
    TRY(twq_launch(queue, kernel, twq_groups(COUNT / WORKGROUP_SIZE, 1, 1),
                   TWQ_DESC(twq_launch_desc, .bindings = &all, .binding_count = 1)));
}

/* Makes later work on `to` wait, on the GPU, for the work that is on `from` so far. */
static void hand_over(twq_queue *from, twq_queue *to) {
    twq_event *done;
    TRY(twq_event_record(from, NULL, &done));
    TRY(twq_queue_wait(to, done));
    twq_event_destroy(done);
}

int main(void) {
    /* A GPU has the same UUID in both backends, so this opens one GPU twice. */
    gpu cuda = gpu_open("cuda");
    char same_gpu[64];
    snprintf(same_gpu, sizeof same_gpu, "vulkan:%s", cuda.info.uuid);
    gpu vulkan = gpu_open(same_gpu);

    twq_kernel *add_one, *triple;
    twq_argument pointer = twq_binding_argument(0, TWQ_ACCESS_READ_WRITE);
    const twq_cuda_desc *native =
        TWQ_DESC(twq_cuda_desc, .source = cuda_source, .entry = "add_one", .workgroup_size.x = WORKGROUP_SIZE,
                 .arguments = &pointer, .argument_count = 1);
    TRY(twq_kernel_create(cuda.device, TWQ_DESC(twq_kernel_desc, .cuda = native), &add_one));
    TRY(twq_kernel_create(vulkan.device, TWQ_DESC(twq_kernel_desc, .glsl = glsl_source), &triple));

    float values[COUNT], expected[COUNT];
    fill_with_samples(values, COUNT, 1);
    for (size_t i = 0; i < COUNT; i++) {
        expected[i] = (values[i] + 1) * 3;
    }

    /* The Vulkan device allocates the memory, and the CUDA device gets a buffer over it. */
    twq_buffer *in_vulkan, *in_cuda;
    TRY(twq_buffer_create(vulkan.device,
                          TWQ_DESC(twq_buffer_desc, .size = sizeof values, .flags = TWQ_BUFFER_SHAREABLE),
                          &in_vulkan));
    TRY(twq_buffer_share(in_vulkan, cuda.device, &in_cuda));

    TRY(twq_write(vulkan.queue, in_vulkan, 0, values, sizeof values));
    hand_over(vulkan.queue, cuda.queue);
    launch(cuda.queue, add_one, in_cuda);
    hand_over(cuda.queue, vulkan.queue);
    launch(vulkan.queue, triple, in_vulkan);
    TRY(twq_read(vulkan.queue, values, in_vulkan, 0, sizeof values));
    expect_equal(values, expected, COUNT);
    printf("%s and %s worked on one buffer\n", cuda.info.id, vulkan.info.id);

    twq_buffer_destroy(in_cuda);
    twq_buffer_destroy(in_vulkan);
    twq_kernel_destroy(triple);
    twq_kernel_destroy(add_one);
    gpu_close(&vulkan);
    gpu_close(&cuda);
}
