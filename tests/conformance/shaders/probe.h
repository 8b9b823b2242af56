/* Runs test shaders three ways: on each device of both backends, and with no device through the translator
 * and NVRTC. Each is tried as written and again after SPIRV-Tools has optimised it. */
#ifndef TWINQ_TESTS_PROBE_H
#define TWINQ_TESTS_PROBE_H

#include <spirv-tools/libspirv.h>

#include "support/fixture.h"

typedef struct probe {
    fixture *f; /* with no device, only its context and its info are set */
    bool optimized;
    uint64_t device_flags;
    size_t kernel_count;
} probe;

typedef struct probe_shader {
    const char *name;
    const char *glsl;     /* or one of the next two */
    const char *assembly; /* SPIR-V 1.0, unless it has the comment "; Version: 1.5" */
    const void *spirv;
    size_t spirv_size;
    twq_features needs;
    bool is_optional; /* on Vulkan, which may refuse what no feature describes */
    const char *defines[6];
    twq_constant constants[4];
    size_t constant_count;
    const char *ptx_has; /* what its PTX must hold, and must not */
    const char *ptx_lacks;
} probe_shader;

/* Host memory that is copied to a buffer before a launch, and back after it. */
typedef struct probe_buffer {
    void *data;
    size_t size;
} probe_buffer;

enum { PROBE_MAX_BUFFERS = 12 };

typedef struct probe_launch {
    twq_size3 groups;
    probe_buffer buffers[PROBE_MAX_BUFFERS];
    probe_buffer params;
} probe_launch;

#define HOST(object) \
    { &(object), sizeof(object) }

/* NULL if there is nothing to run: there is no device, it lacks a feature, or the test has failed. */
twq_kernel *probe_compile(probe *t, const probe_shader *shader);

/* Compiles, launches and reads back. False as for probe_compile. */
bool probe_run(probe *t, const probe_shader *shader, const probe_launch *launch);

/* As spirv-opt -O does. */
spv_binary probe_optimize(const void *words, size_t size);

/* Fails the test, and goes on, at the first word that differs. */
void probe_expect_words(const probe *t, const char *what, const void *got, const void *expected, size_t size);

/* For messages: the device, and the form of the shader. */
const char *probe_describe(const probe *t);

static inline bool probe_has(const probe *t, twq_features features) {
    return (t->f->info.features & features) == features;
}

static inline bool probe_on_cuda(const probe *t) {
    return t->f->info.backend == TWQ_BACKEND_CUDA;
}

static inline bool probe_on_old_lavapipe(const probe *t) {
    return strstr(t->f->info.driver, "llvmpipe Mesa 22.") != NULL;
}

static inline uint32_t float_bits(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float bits_float(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

void probe_on_device(fixture *f, void (*body)(probe *t));
void probe_without_device(void (*body)(probe *t));

/* Defines the tests shaders/name_cuda, name_vulkan and name_nvrtc. The body gets `probe *t`. */
#define SHADER_TEST(name)                    \
    static void name##_probes(probe *t);     \
    DEVICE_TEST(shaders, name) {             \
        probe_on_device(f, name##_probes);   \
    }                                        \
    Test(shaders, name##_nvrtc) {            \
        probe_without_device(name##_probes); \
    }                                        \
    static void name##_probes(probe *t)

/* A file of this folder, which CMakeLists.txt embeds. */
#define EMBEDDED_TEXT(name) extern const char name[] /* NOLINT(bugprone-macro-parentheses): a declarator */

#endif
