/* The harness: one open device, the case that it is on, and the objects that the case has made.
 *
 * A scenario is a function that describes its cases:
 *
 *     if (bench_case(b, "1 GiB")) {
 *         job copy = ...;                                    the work and its check: bench/job.h
 *         variant variants[] = {{.name = "twinq", .jobs = &copy, .amount = bytes}, ...};
 *         bench_compare(b, variants, COUNT_OF(variants), UNIT_GBPS);                 bench/results.h
 *     }
 *
 * Scenarios need no clean-up and little error handling. Objects live until the case ends, or the scenario if
 * they were made before its first case. The first problem sticks: later calls do nothing or fail harmlessly,
 * and the case is reported as skipped or failed with that first cause. */
#ifndef TWINQ_COMMAND_BENCH_HARNESS_H
#define TWINQ_COMMAND_BENCH_HARNESS_H

#include "common/json.h"
#include "common/memory.h"
#include "common/text.h"

#include <stdbool.h>
#include <twinq.h>

enum { BENCH_QUEUES = 8 };

/* A GEMM's layout is a set of these. */
enum { TRANSPOSED_B = 1, TRANSPOSED_A = 2, LAYOUT_COUNT = 4 };

static inline const char *layout_name(unsigned layout) {
    static const char *const names[LAYOUT_COUNT] = {"nn", "nt", "tn", "tt"};
    return names[layout];
}

/* Declares a shader that CMakeLists.txt embeds. */
#define DECLARE_SHADER(name)                                                                  \
    extern const unsigned char name[]; /* NOLINT(bugprone-macro-parentheses): a declarator */ \
    extern const size_t name##_size
#define SHADER(name) ((shader){#name, name, name##_size})

typedef struct shader {
    const char *name;
    const void *spirv;
    size_t size;
} shader;

typedef struct bench_options {
    bool quick;
    const char **case_filters;
    size_t case_filter_count;
    /* For the scenario gemm. */
    twq_shape *shapes;
    size_t shape_count;
    unsigned types;   /* a bit per twq_type */
    unsigned layouts; /* a bit per layout */
    bool portable;
    bool ordinary;
    bool every_kernel;
} bench_options;

typedef struct problem {
    char *text;      /* NULL: all is well */
    bool is_failure; /* else a reason to skip */
} problem;

typedef struct bench {
    const bench_options *options;
    json_t *document;
    twq_context *context;
    twq_device *device;
    twq_device_info info;
    twq_queue *queues[BENCH_QUEUES];
    /* The same GPU through CUDA, where the yardsticks run: the device itself, its twin, or NULL. */
    twq_queue *cuda_queue;
    twq_device *cuda_device;
    twq_device_info cuda_info;       /* zeros without one */
    struct cuda_driver *cuda_driver; /* opened at first need */
    struct cublas *cublas;           /* opened at first need */
    uint64_t fitted_gemm_size;       /* the baseline's, or measured at first need */
    double last_busy;                /* when the device last finished timed work */

    const char *scenario;
    char *case_name; /* NULL before the scenario's first case */
    problem problem;
    bool failed; /* in any case so far */
    struct owned *owned;
    size_t owned_count;
    size_t scenario_owned_count;
    struct known_kernel *kernels;
    size_t kernel_count;
} bench;

/* Set options, document and context first. A device that does not open fails each scenario with the cause. */
void bench_open(bench *b, const twq_device_info *info);
void bench_close(bench *b);

void bench_run_scenario(bench *b, const char *name, void (*run)(bench *));

/* Ends the case before, and begins this one unless it is filtered out or the scenario cannot run. */
bool bench_case(bench *b, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Fails the case if a library call returned any error, a limit or a missing feature included. Returns
 * bench_well. */
bool bench_try(bench *b, twq_status status);

/* Skips the case because the device cannot run it. requirements.h covers the usual reasons. */
void bench_skip(bench *b, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Fails the case, which makes the command's exit status 1. */
void bench_fail(bench *b, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Takes the result of twq_buffer_create. Only the attempt can tell whether the device has room for a buffer,
 * so running out of device memory skips the case. Any other error fails it. Returns bench_well. */
bool bench_try_allocation(bench *b, twq_status status);

static inline bool bench_well(const bench *b) {
    return !b->problem.text;
}

/* Takes the problem off the case, for one variant to bear. Its text lives as long as the case. */
problem bench_take_problem(bench *b);

/* Has `release` called on the object when the case ends, later objects first. Gives the object. */
void *bench_own(bench *b, void *object, void (*release)(void *));

/* These make objects that the case owns. But for the first two, they give NULL after a problem. */
void *bench_allocate(bench *b, size_t count, size_t size) __attribute__((returns_nonnull));
const char *bench_text(bench *b, const char *format, ...) __attribute__((format(printf, 2, 3)));
twq_buffer *bench_buffer(bench *b, uint64_t size);
twq_buffer *bench_buffer_on(bench *b, twq_device *device, uint64_t size, twq_memory memory);
twq_queue *bench_queue(bench *b, const twq_queue_desc *desc);
twq_event *bench_timed_event(bench *b, twq_queue *queue);
twq_graph *bench_graph(bench *b, twq_queue **recorder);

/* constants[i] is the value of specialization constant i. The kernel is made once, and lives with the device.
 */
twq_kernel *bench_kernel(bench *b, shader code, const uint32_t *constants, size_t constant_count);

bool bench_on_cpu(const bench *b);

/* The device's SMs or, where it does not tell, a stand-in for sizing grids. */
uint32_t bench_sm_count(const bench *b);

/* `wanted` bytes for one buffer, halved until they suit the device's memory and kind. */
uint64_t bench_fitted_bytes(const bench *b, uint64_t wanted);

#endif
