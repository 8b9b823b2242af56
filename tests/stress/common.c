#include "common.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

void expect(bool holds, const char *text, const char *file, int line) {
    if (!holds) {
        fprintf(stderr, "%s:%d: %s failed; the last error is \"%s\"\n", file, line, text, twq_last_error());
        _Exit(1);
    }
}

int on_each_backend(uint64_t context_flags,
                    void (*run)(twq_context *context, twq_device *device, const twq_device_info *info)) {
    setvbuf(stdout, NULL, _IOLBF, 0);
    twq_context *context = NULL;
    MUST(twq_context_create(TWQ_DESC(twq_context_desc, .flags = context_flags), &context));
    bool ran = false;
    for (twq_backend backend = TWQ_BACKEND_CUDA; backend <= TWQ_BACKEND_VULKAN; backend++) {
        twq_backend_info found = {.struct_size = sizeof found};
        MUST(twq_context_get_backend_info(context, backend, &found));
        if (found.device_count > 0) {
            twq_device *device = NULL;
            twq_device_info info = {.struct_size = sizeof info};
            MUST(twq_device_create(context, TWQ_DESC(twq_device_desc, .selector = found.name), &device));
            MUST(twq_device_get_info(device, &info));
            run(context, device, &info);
            twq_device_destroy(device);
            ran = true;
        }
    }
    twq_context_destroy(context);
    EXPECT(ran);
    return 0;
}

twq_kernel *create_adder(twq_device *device, uint32_t constant) {
    static const char source[] = "#version 450\n"
                                 "layout(local_size_x = 1) in;\n"
                                 "layout(constant_id = 0) const uint extra = 0;\n"
                                 "layout(binding = 0) buffer B { uint total; };\n"
                                 "layout(push_constant) uniform P { uint amount; };\n"
                                 "void main() { atomicAdd(total, amount + extra); }\n";
    twq_constant extra = twq_integer_constant(0, constant);
    twq_kernel *adder = NULL;
    MUST(twq_kernel_create(
        device, TWQ_DESC(twq_kernel_desc, .glsl = source, .constants = &extra, .constant_count = 1), &adder));
    return adder;
}

void launch_adder(twq_queue *queue, twq_kernel *adder, twq_buffer *buffer, uint64_t offset, uint32_t amount) {
    twq_range word = twq_part(buffer, offset, sizeof amount);
    MUST(twq_launch(queue, adder, twq_groups(1, 1, 1),
                    TWQ_DESC(twq_launch_desc, .bindings = &word, .binding_count = 1, .params = &amount,
                             .params_size = sizeof amount)));
}

twq_buffer *create_buffer(twq_device *device, uint64_t size, twq_memory memory) {
    twq_buffer *buffer = NULL;
    MUST(twq_buffer_create(device, TWQ_DESC(twq_buffer_desc, .size = size, .memory = memory), &buffer));
    return buffer;
}

double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

double heap_mebibytes(void) {
    struct mallinfo2 heap = mallinfo2();
    return (double)(heap.uordblks + heap.hblkhd) / (1 << 20);
}
