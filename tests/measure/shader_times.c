/* Measures how long shaders take to become ready.
 *   shader_times SELECTOR [SHADER]   on a device; run it twice, for an empty cache and then a filled one
 *   shader_times                     with no device: how CPU time and memory grow with a shader's size */
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>
#include <twinq.h>

#define MUST(call)                                     \
    do {                                               \
        if (call) {                                    \
            fprintf(stderr, "%s\n", twq_last_error()); \
            exit(EXIT_FAILURE);                        \
        }                                              \
    } while (0)

enum { DEVICE_BLOCKS = 20, LEAST_BLOCKS = 100, BLOCKS_PER_FUNCTION = 10, LARGEST_FACTOR = 100 };

static double milliseconds(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

/* Writes a shader with this many blocks of three lines: a branch, a loop and a subgroup sum. */
static char *write_shader(int blocks) {
    char *glsl = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&glsl, &size);
    fprintf(out, "#version 450\n#extension GL_KHR_shader_subgroup_arithmetic : require\n"
                 "layout(local_size_x = 64) in;\nlayout(binding = 0) buffer B { float y[]; };\n");
    for (int function = 0; function < blocks / BLOCKS_PER_FUNCTION; function++) {
        fprintf(out, "float f%d(float x) {\n", function);
        for (int i = function * BLOCKS_PER_FUNCTION; i < (function + 1) * BLOCKS_PER_FUNCTION; i++) {
            fprintf(out, "if (x > %d) { x = exp(-x) + y[%d]; }\n", i, i);
            fprintf(out, "for (int i = 0; i < int(y[0]); i++) { x *= y[i]; }\n");
            fprintf(out, "x += subgroupAdd(x * %d);\n", i);
        }
        fprintf(out, "return x;\n}\n");
    }
    fprintf(out, "void main() {\nfloat x = y[gl_GlobalInvocationID.x];\n");
    for (int function = 0; function < blocks / BLOCKS_PER_FUNCTION; function++) {
        fprintf(out, "x = f%d(x);\n", function);
    }
    fprintf(out, "y[gl_GlobalInvocationID.x] = x;\n}\n");
    fclose(out);
    return glsl;
}

static void time_on_device(const char *selector, const char *path) {
    twq_context *context = NULL;
    twq_device *device = NULL;
    twq_kernel *kernel = NULL;
    twq_kernel_info info = {.struct_size = sizeof info};
    char *glsl = path ? NULL : write_shader(DEVICE_BLOCKS);
    MUST(twq_context_create(NULL, &context));
    MUST(twq_device_create(context, TWQ_DESC(twq_device_desc, .selector = selector), &device));
    double start = milliseconds(CLOCK_MONOTONIC);
    MUST(twq_kernel_create(device, TWQ_DESC(twq_kernel_desc, .glsl = glsl, .path = path), &kernel));
    double elapsed = milliseconds(CLOCK_MONOTONIC) - start;
    MUST(twq_kernel_get_info(kernel, &info));
    printf("%s on %s: %.2f ms, %s\n", info.label, selector, elapsed, info.cached ? "cached" : "compiled");
    twq_kernel_destroy(kernel);
    twq_device_destroy(device);
    twq_context_destroy(context);
    free(glsl);
}

static double time_translation(twq_context *context, int blocks) {
    char *glsl = write_shader(blocks);
    void *code = NULL;
    size_t size = 0;
    double start = milliseconds(CLOCK_PROCESS_CPUTIME_ID);
    MUST(twq_compile(context, TWQ_DESC(twq_kernel_desc, .glsl = glsl), TWQ_OUTPUT_CUDA, NULL, &code, &size));
    double elapsed = milliseconds(CLOCK_PROCESS_CPUTIME_ID) - start;
    twq_free(code);
    free(glsl);
    return elapsed;
}

static double peak_mebibytes(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return (double)usage.ru_maxrss / 1024;
}

/* The shaders grow from one to the next, so the process's peak memory is that of the latest. */
static void time_growth(void) {
    twq_context *context = NULL;
    MUST(twq_context_create(TWQ_DESC(twq_context_desc, .flags = TWQ_CONTEXT_NO_CACHE), &context));
    time_translation(context, 0); /* glslang builds its tables once */
    double base = peak_mebibytes();
    for (int blocks = LEAST_BLOCKS; blocks <= LEAST_BLOCKS * LARGEST_FACTOR; blocks *= 10) {
        double elapsed = time_translation(context, blocks);
        printf("%6d lines of GLSL to CUDA C: %7.0f ms, %6.1f MiB\n", 3 * blocks, elapsed,
               peak_mebibytes() - base);
    }
    twq_context_destroy(context);
}

int main(int argc, char **argv) {
    if (argc > 1) {
        time_on_device(argv[1], argv[2]);
    } else {
        time_growth();
    }
    return EXIT_SUCCESS;
}
