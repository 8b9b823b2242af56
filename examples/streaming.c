/* Streams 64 MiB through 3 MiB of device memory. Three lanes take chunks in turn, each on a queue of its own,
 * so that one can upload while another computes and a third downloads. */
#include "example.h"

enum {
    DATA_BYTES = 64 << 20,
    DEVICE_BUDGET_BYTES = 3 << 20,
    LANES = 3,
    CHUNK_BYTES = DEVICE_BUDGET_BYTES / LANES,
    CHUNK_VALUES = CHUNK_BYTES / sizeof(float),
    CHUNKS = DATA_BYTES / CHUNK_BYTES,
    WORKGROUP_SIZE = 128,
};

static const char *source = "#version 450\n"
                            "layout(local_size_x = 128) in;\n"
                            "layout(binding = 0) buffer Chunk { float x[]; };\n"
                            "void main() { x[gl_GlobalInvocationID.x] *= x[gl_GlobalInvocationID.x]; }\n";

typedef struct lane {
    twq_queue *queue;
    twq_buffer *upload, *work, *readback;
    float *in, *out;
} lane;

static lane lane_open(const gpu *on) {
    lane opened = {.work = device_buffer(on, NULL, CHUNK_BYTES)};
    opened.in = mapped_buffer(on, TWQ_MEMORY_UPLOAD, CHUNK_BYTES, &opened.upload);
    opened.out = mapped_buffer(on, TWQ_MEMORY_READBACK, CHUNK_BYTES, &opened.readback);
    TRY(twq_queue_create(on->device, NULL, &opened.queue));
    return opened;
}

static void lane_close(const lane *opened) {
    twq_queue_destroy(opened->queue);
    twq_buffer_destroy(opened->readback);
    twq_buffer_destroy(opened->upload);
    twq_buffer_destroy(opened->work);
}

static void start_chunk(const lane *in_lane, twq_kernel *square, uint32_t chunk) {
    fill_with_samples(in_lane->in, CHUNK_VALUES, chunk); /* a real program would read a file here */
    twq_range work = twq_whole(in_lane->work);
    TRY(twq_copy(in_lane->queue, work, twq_whole(in_lane->upload)));
    TRY(twq_launch(in_lane->queue, square, twq_groups(CHUNK_VALUES / WORKGROUP_SIZE, 1, 1),
                   TWQ_DESC(twq_launch_desc, .bindings = &work, .binding_count = 1)));
    TRY(twq_copy(in_lane->queue, twq_whole(in_lane->readback), work));
    TRY(twq_queue_flush(in_lane->queue));
}

static void finish_chunk(const lane *in_lane, uint32_t chunk) {
    static float expected[CHUNK_VALUES];
    fill_with_samples(expected, CHUNK_VALUES, chunk);
    for (size_t i = 0; i < CHUNK_VALUES; i++) {
        expected[i] *= expected[i];
    }
    TRY(twq_queue_finish(in_lane->queue));
    expect_equal(in_lane->out, expected, CHUNK_VALUES);
}

int main(int argc, char **argv) {
    gpu on = gpu_open(argc > 1 ? argv[1] : NULL);
    twq_kernel *square;
    TRY(twq_kernel_create(on.device, TWQ_DESC(twq_kernel_desc, .glsl = source), &square));
    lane lanes[LANES];
    for (size_t i = 0; i < LANES; i++) {
        lanes[i] = lane_open(&on);
    }

    for (uint32_t chunk = 0; chunk < CHUNKS + LANES; chunk++) {
        if (chunk >= LANES) {
            finish_chunk(&lanes[chunk % LANES], chunk - LANES);
        }
        if (chunk < CHUNKS) {
            start_chunk(&lanes[chunk % LANES], square, chunk);
        }
    }
    printf("%s: squared %d MiB in %d MiB of device buffers\n", on.info.id, DATA_BYTES >> 20,
           DEVICE_BUDGET_BYTES >> 20);

    for (size_t i = 0; i < LANES; i++) {
        lane_close(&lanes[i]);
    }
    twq_kernel_destroy(square);
    gpu_close(&on);
}
