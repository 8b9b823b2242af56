/* A probe runs test shaders in three ways: on each CUDA device, on each Vulkan device, and with no device
 * through the translator and NVRTC, where they are only compiled. Each is tried as written and again after
 * SPIRV-Tools has optimised it. */
#ifndef TWINQ_TESTS_PROBE_H
#define TWINQ_TESTS_PROBE_H

#include <spirv-tools/libspirv.h>

#include "support/fixture.h"
#include "support/sdk.h"

typedef struct probe {
    fixture *f;     /* with no device, only its context and its info are set */
    bool optimized; /* the shaders go through SPIRV-Tools' optimiser first */
    uint64_t device_flags;
    size_t kernel_count;  /* shaders that were tried */
    size_t refused_count; /* optional shaders among them that the device refused */
    char lacking[256];    /* the reason for the last shader that was left out */
} probe;

typedef struct probe_shader {
    const char *name;
    /* The code is given as one of GLSL, SPIR-V assembly and a SPIR-V binary. The assembly is taken as
     * SPIR-V 1.0, unless it has the comment "; Version: 1.5". */
    const char *glsl;
    const char *assembly;
    const void *spirv;
    size_t spirv_size;
    twq_features needs; /* a device that lacks one of these skips the shader */
    /* The shader needs something that no twq_features bit describes, so a Vulkan device may refuse it. */
    bool is_optional;
    const char *defines[6];
    twq_constant constants[4];
    size_t constant_count;
    /* Text that the shader's PTX must contain, and text that it must not. Only the run with no device checks
     * them. */
    const char *ptx_has;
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

/* The probe_buffer of a whole variable. */
#define HOST(object) \
    { &(object), sizeof(object) }

/* Whether the device has the features. If not, that becomes the reason for which the test may be skipped. */
bool probe_needs(probe *t, twq_features features);

/* Compiles the shader. Returns NULL if there is nothing to run: there is no device, it lacks a feature, or
 * compiling has failed the test. */
twq_kernel *probe_compile(probe *t, const probe_shader *shader);

/* Compiles, launches and reads the buffers back. Returns false wherever probe_compile returns NULL. */
bool probe_run(probe *t, const probe_shader *shader, const probe_launch *launch);

/* Optimises a module as spirv-opt -O does. */
spv_binary probe_optimize(const void *words, size_t size);

/* Reports the first word that differs as a failure, and lets the test go on. */
void probe_expect_words(const probe *t, const char *what, const void *got, const void *expected, size_t size);

/* Names the device and the form of the shader, for messages. */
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

static inline bool probe_on_swiftshader(const probe *t) {
    return strstr(t->f->info.driver, "SwiftShader") != NULL;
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

/* These run the body twice, for shaders as written and optimised. The test counts as skipped if no shader was
 * compiled. */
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

/* Declares the text of a file of this folder, which CMakeLists.txt embeds. */
#define EMBEDDED_TEXT(name) extern const char name[] /* NOLINT(bugprone-macro-parentheses): a declarator */

#endif
