/* Squares 64 MiB of numbers in only 3 MiB of device memory. The data is cut into chunks, which go to three
 * workers in rotation. Each worker has its own queue and buffers, so one can upload while another computes
 * and a third downloads. */
#include "example.h"

enum {
    DATA_BYTES = 64 << 20,
    DEVICE_BUDGET_BYTES = 3 << 20,
    WORKERS = 3,
    CHUNK_BYTES = DEVICE_BUDGET_BYTES / WORKERS,
    CHUNK_VALUES = CHUNK_BYTES / sizeof(float),
    CHUNKS = DATA_BYTES / CHUNK_BYTES,
    WORKGROUP_SIZE = 128,
};

static const char *source = "#version 450\n"
                            "layout(local_size_x = 128) in;\n"
                            "layout(binding = 0) buffer Chunk { float x[]; };\n"
                            "void main() { x[gl_GlobalInvocationID.x] *= x[gl_GlobalInvocationID.x]; }\n";

/* A chunk is copied from `upload` to `work`, squared there, and copied to `readback`. */
typedef struct worker {
    twq_queue *queue;
    twq_buffer *upload, *work, *readback;
    float *in, *out; /* The host's pointers to `upload` and `readback`. */
} worker;

static worker worker_open(const gpu *on) {
    worker opened = {.work = device_buffer(on, NULL, CHUNK_BYTES)};
    opened.in = mapped_buffer(on, TWQ_MEMORY_UPLOAD, CHUNK_BYTES, &opened.upload);
    opened.out = mapped_buffer(on, TWQ_MEMORY_READBACK, CHUNK_BYTES, &opened.readback);
    TRY(twq_queue_create(on->device, NULL, &opened.queue));
    return opened;
}

static void worker_close(const worker *opened) {
    twq_queue_destroy(opened->queue);
    twq_buffer_destroy(opened->readback);
    twq_buffer_destroy(opened->upload);
    twq_buffer_destroy(opened->work);
}

/* Enqueues all the work on one chunk, and starts it without waiting. */
static void start_chunk(const worker *self, twq_kernel *square, uint32_t chunk) {
    fill_with_samples(self->in, CHUNK_VALUES, chunk); /* A real program would read a file here. */
    twq_range work = twq_whole(self->work);
    TRY(twq_copy(self->queue, work, twq_whole(self->upload)));
    TRY(twq_launch(self->queue, square, twq_groups(CHUNK_VALUES / WORKGROUP_SIZE, 1, 1),
                   TWQ_DESC(twq_launch_desc, .bindings = &work, .binding_count = 1)));
    TRY(twq_copy(self->queue, twq_whole(self->readback), work));
    TRY(twq_queue_flush(self->queue));
}

/* Waits for a chunk and checks it, which frees its worker for another. */
static void finish_chunk(const worker *self, uint32_t chunk) {
    static float expected[CHUNK_VALUES];
    fill_with_samples(expected, CHUNK_VALUES, chunk);
    for (size_t i = 0; i < CHUNK_VALUES; i++) {
        expected[i] *= expected[i];
    }
    TRY(twq_queue_finish(self->queue));
    expect_equal(self->out, expected, CHUNK_VALUES);
}

int main(int argc, char **argv) {
    gpu on = gpu_open(argc > 1 ? argv[1] : NULL);
    twq_kernel *square;
    TRY(twq_kernel_create(on.device, TWQ_DESC(twq_kernel_desc, .glsl = source), &square));
    worker workers[WORKERS];
    for (size_t i = 0; i < WORKERS; i++) {
        workers[i] = worker_open(&on);
    }

    /* Before a worker takes a chunk, it finishes its last one. The final rounds only finish chunks. */
    for (uint32_t chunk = 0; chunk < CHUNKS + WORKERS; chunk++) {
        if (chunk >= WORKERS) {
            finish_chunk(&workers[chunk % WORKERS], chunk - WORKERS);
        }
        if (chunk < CHUNKS) {
            start_chunk(&workers[chunk % WORKERS], square, chunk);
        }
    }
    printf("%s: squared %d MiB in %d MiB of device buffers\n", on.info.id, DATA_BYTES >> 20,
           DEVICE_BUDGET_BYTES >> 20);

    for (size_t i = 0; i < WORKERS; i++) {
        worker_close(&workers[i]);
    }
    twq_kernel_destroy(square);
    gpu_close(&on);
}
