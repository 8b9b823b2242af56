/* A GEMM on a described device, and the checks that every plan of the cubin kernel set must pass. */
#ifndef TWINQ_TESTS_PLANNER_TRIAL_H
#define TWINQ_TESTS_PLANNER_TRIAL_H

#include "planner/described.h"
#include "support/fixture.h"

/* Real GPUs of each architecture from sm_75 to sm_120. */
extern const described_gpu t4, a100, rtx_3090, orin, rtx_4090, h100, b200, thor, rtx_5090;

/* Begins a function of `gpu`, and makes a test of it for each of them. */
#define ON_EACH_GPU(suite, name)                \
    static void name(const described_gpu *gpu); \
    ON_ONE_GPU(suite, name, 75, t4)             \
    ON_ONE_GPU(suite, name, 80, a100)           \
    ON_ONE_GPU(suite, name, 86, rtx_3090)       \
    ON_ONE_GPU(suite, name, 87, orin)           \
    ON_ONE_GPU(suite, name, 89, rtx_4090)       \
    ON_ONE_GPU(suite, name, 90, h100)           \
    ON_ONE_GPU(suite, name, 100, b200)          \
    ON_ONE_GPU(suite, name, 110, thor)          \
    ON_ONE_GPU(suite, name, 120, rtx_5090)      \
    static void name(const described_gpu *gpu)

#define ON_ONE_GPU(suite, name, architecture, gpu) \
    Test(suite, name##_sm_##architecture) {        \
        name(&(gpu));                              \
    }

typedef struct planned_device {
    twq_device *device;
    twq_queue *queue;
    twq_device_info info; /* for a device that imports cubins, with the limits of those */
} planned_device;

planned_device planned_open(const described_gpu *gpu, bool has_nvrtc);
/* Opens the GPU as a device that runs only shaders. */
planned_device planned_open_for_shaders(const described_gpu *gpu);
/* Opens an H100 as a Vulkan device that offers to import cubins. */
planned_device planned_open_importing(bool passes_check);
void planned_close(planned_device *on);

typedef struct planned_desc {
    twq_shape shape;
    twq_type type;
    twq_type weights; /* TWQ_TYPE_I8 or TWQ_TYPE_I4 if B is quantized, with a scale for each row */
    bool transposed_a, transposed_b;
    uint64_t offset;  /* of A and of B in their buffers, in elements */
    uint64_t batches; /* 0 for none */
    bool adds;        /* it has a bias and a separate C */
    twq_units units;
    uint32_t flags;
} planned_desc;

/* Each matrix fills a buffer of its own exactly. The struct points into itself, so it cannot be moved. */
typedef struct planned_gemm {
    planned_device *on;
    twq_batch batch;
    twq_gemm_desc desc;
    twq_gemm_problem problem;
    char description[160]; /* for messages */
} planned_gemm;

void planned_gemm_open(planned_device *on, const planned_desc *setup, planned_gemm *gemm);
void planned_gemm_close(planned_gemm *gemm);

twq_gemm_choice planned_choice(const planned_gemm *gemm, size_t index);

/* Enqueues the GEMM with this kernel forced, or none, and leaves its launches in recorded_launches. */
void planned_run(const planned_gemm *gemm, const char *kernel);

/* Checks a recorded launch of a cubin kernel: that the device can launch it, and that all the memory that its
 * params describe is allocated. Returns the multiply-adds that it does. `what` starts each message. */
double check_launch(const planned_device *on, const recorded_launch *launch, const char *what);

bool starts_with(const char *text, const char *start);

#endif
