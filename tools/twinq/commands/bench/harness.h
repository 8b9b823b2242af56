/* The benchmark's harness. A `bench` holds one open device, the case that is running on it, and the objects
 * that the case has made.
 *
 * A scenario is a function that describes its cases:
 *
 *     if (bench_case(b, "1 GiB")) {
 *         bench_require(b, (requirements){...});    // what the device must offer: requirements.h
 *         job copy = ...;                           // the work and its check: job.h
 *         variant variants[] = {{.name = "twinq", .jobs = &copy, .amount = bytes}, ...};    // variant.h
 *         bench_compare(b, variants, COUNT_OF(variants), UNIT_GBPS);                        // results.h
 *     }
 *
 * Scenarios need no clean-up. An object lives until its case ends or, if it was made before the first case,
 * until the scenario ends.
 *
 * They also need little error handling. A case has at most one `problem`, which is either a skip or a
 * failure. Once it has one, later calls do nothing or fail harmlessly, and only that first problem is
 * reported. A skip is always declared, with its reason. Every other error is a failure. */
#ifndef TWINQ_COMMAND_BENCH_HARNESS_H
#define TWINQ_COMMAND_BENCH_HARNESS_H

#include "commands/bench/gemm/options.h"
#include "common/json.h"
#include "common/memory.h"
#include "common/text.h"

#include <stdbool.h>
#include <twinq.h>

enum { BENCH_QUEUES = 8 };

/* DECLARE_SHADER declares SPIR-V that CMakeLists.txt embeds, and SHADER describes it for bench_kernel. */
#define DECLARE_SHADER(name)                                                                  \
    extern const unsigned char name[]; /* NOLINT(bugprone-macro-parentheses): a declarator */ \
    extern const size_t name##_size
#define SHADER(name) ((shader){#name, name, name##_size, 0})

/* The same without bounds checks, for a scenario that measures the hardware and not the library. */
#define UNCHECKED_SHADER(name) ((shader){#name, name, name##_size, TWQ_KERNEL_NO_BOUNDS_CHECKS})

typedef struct shader {
    const char *name;
    const void *spirv;
    size_t size;
    uint32_t flags; /* TWQ_KERNEL_* */
} shader;

typedef struct bench_options {
    bool quick;
    const char **case_filters;
    size_t case_filter_count;
    const char *tuning_path; /* a tuning file for every device to load, or NULL */
    gemm_options gemm;
} bench_options;

typedef struct problem {
    char *text;      /* the reason, or NULL if there is no problem */
    bool is_failure; /* false for a skip */
} problem;

typedef struct bench {
    const bench_options *options;
    json_t *document;
    twq_context *context;
    twq_device *device;
    twq_device_info info;
    twq_queue *queues[BENCH_QUEUES];
    bool offers_priority; /* though perhaps only after bench_use_priority */

    /* The yardsticks run on the same GPU through CUDA. That is `device` itself, or a second device beside a
     * Vulkan one. These are all zero if CUDA does not see the GPU. */
    twq_queue *cuda_queue;
    twq_device *cuda_device;
    twq_device_info cuda_info;
    struct cuda_driver *cuda_driver; /* opened when first needed */
    struct cublas *cublas;           /* opened when first needed */

    uint64_t fitted_gemm_size; /* taken from the baseline, or measured by products_fitted_size */
    double last_busy;          /* the host's time when the device last finished timed work */

    const char *scenario;
    char *case_name;    /* NULL before the scenario's first case */
    json_t *case_names; /* a set of the scenario's cases so far */
    problem problem;
    bool failed;         /* some case on this device has failed */
    struct owned *owned; /* the objects to release, oldest first */
    size_t owned_count;
    size_t scenario_owned_count; /* how many of them were made before the scenario's first case */
    struct known_kernel *kernels;
    size_t kernel_count;
} bench;

/* Opens the device and its queues. The caller sets `options`, `document` and `context` first. If the device
 * does not open or refuses the tuning file, every scenario on it fails with the cause. */
void bench_open(bench *b, const twq_device_info *info);
void bench_close(bench *b);

/* If the GPU has queue priority and a graphics family only on request, opens it again with them for the rest
 * of the case. The case cannot then use objects that were made before. */
void bench_use_priority(bench *b);

void bench_run_scenario(bench *b, const char *name, void (*run)(bench *));

/* Ends the previous case and begins one with this name. Returns false if --case leaves it out, if the
 * scenario has had a case of that name, or if it met a problem before its first case. */
bool bench_case(bench *b, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Fails the case if a library call returned any error, a limit or a missing
 * feature included. Returns bench_is_ok. */
bool bench_try(bench *b, twq_status status);

/* Skips the case because the device cannot run it. requirements.h covers the usual reasons. */
void bench_skip(bench *b, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Fails the case, which makes the command's exit status 1. */
void bench_fail(bench *b, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Takes the result of twq_buffer_create. Only the attempt can tell whether the device has room for a buffer,
 * so running out of device memory skips the case. Any other error fails it. Returns bench_is_ok. */
bool bench_try_allocation(bench *b, twq_status status);

/* Returns whether the case is free of problems so far. */
static inline bool bench_is_ok(const bench *b) {
    return !b->problem.text;
}

/* Removes the case's problem and returns it, so that it can be reported for one variant while the others
 * still run. Its text lives as long as the case. */
problem bench_take_problem(bench *b);

/* Makes the case own the object, and returns it.
 * When the case ends, `release` is called on its objects, newest first. */
void *bench_own(bench *b, void *object, void (*release)(void *));
twq_kernel *bench_own_kernel(bench *b, twq_kernel *kernel);

/* These allocate zeroed memory and formatted text that the case owns. They work even after a problem. */
void *bench_allocate(bench *b, size_t count, size_t size) __attribute__((returns_nonnull));
const char *bench_text(bench *b, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* These create library objects that the case owns. They return NULL once the case has a problem. */
twq_buffer *bench_buffer(bench *b, uint64_t size);
twq_buffer *bench_buffer_on(bench *b, twq_device *device, uint64_t size, twq_memory memory);
twq_queue *bench_queue(bench *b, const twq_queue_desc *desc);
twq_event *bench_timed_event(bench *b, twq_queue *queue);
twq_graph *bench_graph(bench *b, twq_queue **recorder);

/* Returns the shader's kernel, with constants[i] as its specialization constant i. Each kernel is created
 * once and lives as long as the device. A device that cannot compile shaders skips the case. */
twq_kernel *bench_kernel(bench *b, shader code, const uint32_t *constants, size_t constant_count);

/* Returns twq_queue_info.family. */
uint32_t bench_queue_family(bench *b, twq_queue *queue);

bool bench_on_cpu(const bench *b);

/* Returns the number of SMs, for sizing grids. If the driver does not report it, a
 * typical number is assumed. */
uint32_t bench_sm_count(const bench *b);

/* Returns a size for one buffer: `wanted`, halved until it suits the device's type, memory and limits. */
uint64_t bench_fitted_bytes(const bench *b, uint64_t wanted);

#endif
