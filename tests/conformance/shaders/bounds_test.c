/* Tests accesses that are out of range: a read gives zero, a write is dropped, and the part of an access that
 * is in range still happens. */
#include "conformance/shaders/probe.h"
#include "support/own_device.h"

EMBEDDED_TEXT(overrun_text);
EMBEDDED_TEXT(overrun_forms_text);
EMBEDDED_TEXT(overrun_matrix_text);

/* A bound range lies between two margins of one buffer, whose byte i starts as i % 251 + 1. */
enum { MARGIN = 256, BUFFER_BYTES = 2048, INVOCATIONS = 64 };

typedef struct guarded_range {
    twq_range range;
    uint8_t bytes[BUFFER_BYTES]; /* what the buffer should hold */
} guarded_range;

static void guarded_open(const probe *t, guarded_range *a, uint64_t range_size) {
    for (size_t i = 0; i < BUFFER_BYTES; i++) {
        a->bytes[i] = (uint8_t)(i % 251 + 1);
    }
    a->range = twq_part(make_buffer(t->f, a->bytes, BUFFER_BYTES), MARGIN, range_size);
}

/* This and the two functions below model an access to one scalar. */
static bool guarded_holds(const guarded_range *a, uint64_t offset, size_t size) {
    return offset + size <= a->range.size;
}

static uint32_t guarded_read(const guarded_range *a, uint64_t offset, size_t size) {
    uint32_t value = 0;
    if (guarded_holds(a, offset, size)) {
        memcpy(&value, a->bytes + MARGIN + offset, size);
    }
    return value;
}

static void guarded_write(guarded_range *a, uint64_t offset, size_t size, uint32_t value) {
    if (guarded_holds(a, offset, size)) {
        memcpy(a->bytes + MARGIN + offset, &value, size);
    }
}

/* A buffer for what a shader has read. It starts with no zeros, so that a zero in it shows that the shader
 * stored one. */
static twq_range make_results(const probe *t, size_t size) {
    twq_range results = twq_whole(make_buffer(t->f, NULL, size));
    OK(twq_fill(t->f->queue, results, &(uint8_t){0xa5}, 1));
    return results;
}

static void expect_buffer(const probe *t, const char *what, twq_buffer *buffer, const void *expected,
                          size_t size) {
    uint8_t got[BUFFER_BYTES];
    OK(twq_read(t->f->queue, got, buffer, 0, size));
    probe_expect_words(t, what, got, expected, size);
}

static void launch(const probe *t, twq_kernel *kernel, const twq_range *bindings, size_t count,
                   uint32_t param) {
    /* The validation layer cannot tell how a copy or a matrix uses its buffer, and reports false hazards. */
    OK(twq_queue_finish(t->f->queue));
    OK(twq_launch(t->f->queue, kernel, twq_groups(1, 1, 1),
                  TWQ_DESC(twq_launch_desc, .bindings = bindings, .binding_count = count, .params = &param,
                           .params_size = sizeof param)));
}

typedef struct element_kind {
    const char *defines[4];
    size_t scalar_size, scalar_count, stride;
    twq_features needs;
    const char *ptx_has;
} element_kind;

/* Invocation i reads element first + i, saves it, and stores i + 1 in each of its scalars. */
static void check_elements(const probe *t, twq_kernel *kernel, const element_kind *kind, uint64_t size,
                           uint32_t first) {
    guarded_range data;
    guarded_open(t, &data, size);
    uint32_t read[INVOCATIONS][4] = {{0}};
    const twq_range bindings[] = {data.range, make_results(t, sizeof read)};
    launch(t, kernel, bindings, COUNT(bindings), first);
    for (uint32_t i = 0; i < INVOCATIONS; i++) {
        for (size_t j = 0; j < kind->scalar_count; j++) {
            uint64_t offset = (uint32_t)(first + i) * kind->stride + j * kind->scalar_size;
            read[i][j] = guarded_read(&data, offset, kind->scalar_size);
            guarded_write(&data, offset, kind->scalar_size, i + 1);
        }
    }
    char what[128];
    snprintf(what, sizeof what, "%s %s from %u in %u bytes", kind->defines[0], kind->defines[2], first,
             (unsigned)size);
    expect_buffer(t, what, bindings[1].buffer, read, sizeof read);
    expect_buffer(t, what, data.range.buffer, data.bytes, BUFFER_BYTES);
}

static void run_elements(probe *t) {
    static const element_kind kinds[] = {
        {{"ELEMENT=uint", "WIDE=uint", "PADDING=,0,0,0"}, 4, 1, .stride = 4},
        {{"ELEMENT=uint", "WIDE=uint", "PADDING=,0,0,0", "INDEX=int"}, 4, 1, .stride = 4},
        {{"ELEMENT=uint8_t", "WIDE=uint", "PADDING=,0,0,0"}, 1, 1, 1, .needs = TWQ_FEATURE_STORAGE8},
        {{"ELEMENT=uvec3", "WIDE=uvec3", "PADDING=,0"}, 4, 3, .stride = 16},
        {{"ELEMENT=uvec4", "WIDE=uvec4", "PADDING="}, 4, 4, 16, .ptx_has = "st.global.v4."},
        {{"ELEMENT=uvec4", "WIDE=uvec4", "BY_COMPONENTS"}, 4, 4, .stride = 16},
        {{"ELEMENT=u16vec4", "WIDE=uvec4", "PADDING="}, 2, 4, 8, .needs = TWQ_FEATURE_STORAGE16},
        {{"ELEMENT=u8vec2", "WIDE=uvec2", "PADDING=,0,0"}, 1, 2, 2, .needs = TWQ_FEATURE_STORAGE8},
    };
    /* Vulkan may round a range up to a multiple of 4 bytes, so only CUDA gets the sizes that are not one. */
    static const uint64_t sizes[] = {4, 48, 52, 56, 60, 49, 50, 62};
    for (const element_kind *kind = kinds; kind < kinds + COUNT(kinds); kind++) {
        probe_shader shader = {"overrun", overrun_text, .needs = kind->needs, .ptx_has = kind->ptx_has};
        memcpy(shader.defines, kind->defines, sizeof kind->defines);
        twq_kernel *kernel = probe_compile(t, &shader);
        for (size_t i = 0; kernel && i < COUNT(sizes); i++) {
            if (sizes[i] % 4 == 0 || probe_on_cuda(t)) {
                check_elements(t, kernel, kind, sizes[i], 0);
            }
        }
        if (kernel) {
            check_elements(t, kernel, kind, 64, 1 << 24);
            check_elements(t, kernel, kind, 64, (uint32_t)-3);
        }
    }
}

static void run_atomics(probe *t) {
    enum { WORDS = 10 };
    static const char glsl[] = "#version 450\n layout(local_size_x = 64) in;"
                               "layout(binding = 0) buffer A { uint words[]; };"
                               "layout(binding = 1) buffer B { uvec2 seen[]; };"
                               "layout(push_constant) uniform P { uint step; };"
                               "void main() { uint i = gl_LocalInvocationIndex;"
                               "  seen[i].x = atomicAdd(words[i], step);"
                               "  seen[i].y = atomicCompSwap(words[i], 0, 5); }";
    twq_kernel *kernel = probe_compile(t, &(probe_shader){"atomic overrun", .glsl = glsl});
    if (!kernel) {
        return;
    }
    guarded_range data;
    guarded_open(t, &data, WORDS * sizeof(uint32_t));
    uint32_t seen[INVOCATIONS][2] = {{0}};
    const twq_range bindings[] = {data.range, make_results(t, sizeof seen)};
    launch(t, kernel, bindings, COUNT(bindings), 3);
    for (size_t i = 0; i < WORDS; i++) {
        seen[i][0] = guarded_read(&data, 4 * i, 4);
        seen[i][1] = seen[i][0] + 3;
        guarded_write(&data, 4 * i, 4, seen[i][1]);
    }
    /* Vulkan leaves open what an atomic returns out of range. */
    expect_buffer(t, "atomics' results", bindings[1].buffer, seen,
                  probe_on_cuda(t) ? sizeof seen : WORDS * sizeof seen[0]);
    expect_buffer(t, "atomics", data.range.buffer, data.bytes, BUFFER_BYTES);
}

static void run_buffer_arrays(probe *t) {
    static const char glsl[] = "#version 450\n layout(binding = 0) buffer A { uint first, rest[]; } some[2];"
                               "layout(binding = 1) buffer B { uint seen[3]; };"
                               "layout(push_constant) uniform P { uint which; };"
                               "void main() { seen[0] = some[which].first; seen[1] = some[which].rest[1];"
                               "  seen[2] = some[which].rest.length(); some[which].first = 9; }";
    twq_kernel *kernel = probe_compile(t, &(probe_shader){"array of buffers", .glsl = glsl});
    static const uint32_t indices[] = {1, 2, 1000, UINT32_MAX};
    for (size_t i = 0; kernel && i < COUNT(indices); i++) {
        guarded_range some[2];
        guarded_open(t, &some[0], 16);
        guarded_open(t, &some[1], 32);
        uint32_t seen[3] = {0};
        const twq_range bindings[] = {some[0].range, some[1].range, make_results(t, sizeof seen)};
        launch(t, kernel, bindings, COUNT(bindings), indices[i]);
        if (indices[i] == 1) {
            memcpy(seen, (uint32_t[]){guarded_read(&some[1], 0, 4), guarded_read(&some[1], 8, 4), 7},
                   sizeof seen);
            guarded_write(&some[1], 0, 4, 9);
        }
        expect_buffer(t, "reads from an array of buffers", bindings[2].buffer, seen, sizeof seen);
        for (size_t j = 0; j < COUNT(some); j++) {
            expect_buffer(t, "an array of buffers", some[j].range.buffer, some[j].bytes, BUFFER_BYTES);
        }
    }
}

/* A copy between buffers, in a loop of one block, that runs off the end of both. */
static void run_rare_forms(probe *t) {
    twq_kernel *kernel = probe_compile(t, &(probe_shader){"rare overruns", .assembly = overrun_forms_text});
    if (!kernel) {
        return;
    }
    guarded_range to;
    guarded_range from;
    guarded_open(t, &to, 40);
    guarded_open(t, &from, 28);
    launch(t, kernel, (twq_range[]){to.range, from.range}, 2, 16);
    for (size_t i = 0; i < 16; i++) {
        guarded_write(&to, 4 * i, 4, guarded_read(&from, 4 * i + 4, 4));
    }
    expect_buffer(t, "a copy", to.range.buffer, to.bytes, BUFFER_BYTES);
}

/* The checks must not change the bits of f16 values that a shader only moves, even signalling NaNs and
 * denormals. */
static void run_half_copy(probe *t) {
    static const char glsl[] = "#version 450\n#extension GL_EXT_shader_16bit_storage : require\n"
                               "layout(binding = 0) buffer A { f16vec4 halves[]; };"
                               "void main() { halves[gl_WorkGroupID.x + 1] = halves[gl_WorkGroupID.x]; }";
    uint16_t halves[2][4] = {{0x7c01, 0xfd55, 0x0001, 0x83ff}};
    const probe_shader shader = {"copied halves", glsl, .needs = TWQ_FEATURE_STORAGE16 | TWQ_FEATURE_FLOAT16};
    if (probe_run(t, &shader, &(probe_launch){{1, 1, 1}, .buffers = {HOST(halves)}})) {
        probe_expect_words(t, "copied halves", halves[1], halves[0], sizeof halves[0]);
    }
}

static const twq_matrix_shape *find_half_shape(const twq_device_info *info) {
    for (size_t i = 0; i < info->matrix_shape_count; i++) {
        if (info->matrix_shapes[i].input_type == TWQ_TYPE_F16 &&
            info->matrix_shapes[i].sum_type == TWQ_TYPE_F16) {
            return &info->matrix_shapes[i];
        }
    }
    return NULL;
}

static void check_tiles(const probe *t, twq_kernel *kernel, size_t tile_bytes, uint64_t size, uint32_t to,
                        uint32_t from) {
    guarded_range target;
    guarded_range source;
    guarded_open(t, &target, size);
    guarded_open(t, &source, size + 8);
    launch(t, kernel, (twq_range[]){target.range, source.range}, 2, to * 256 + from);
    for (size_t at = 0; at < tile_bytes; at += 2) {
        guarded_write(&target, to * tile_bytes + at, 2, guarded_read(&source, from * tile_bytes + at, 2));
    }
    char what[64];
    snprintf(what, sizeof what, "tile %u to %u in %u bytes", from, to, (unsigned)size);
    expect_buffer(t, what, target.range.buffer, target.bytes, BUFFER_BYTES);
}

static void run_matrices(probe *t) {
    static const char *const forms[][3] = {
        {"UNIT=float16_t", "UNIT_LENGTH=1", "LAYOUT=gl_CooperativeMatrixLayoutRowMajor"},
        {"UNIT=uvec4", "UNIT_LENGTH=8", "LAYOUT=gl_CooperativeMatrixLayoutColumnMajor"},
    };
    /* Tile 0 is in range, tile 1 straddles the end, and the others lie past it. */
    static const uint32_t moves[][2] = {{0, 0}, {2, 0}, {0, 2}, {200, 0}, {0, 200}, {1, 0}, {0, 1}, {1, 1}};
    const twq_matrix_shape *shape = find_half_shape(&t->f->info);
    for (size_t form = 0; shape && form < COUNT(forms); form++) {
        probe_shader shader = {"matrix overrun", overrun_matrix_text,
                               .needs = TWQ_FEATURE_COOPERATIVE_MATRIX | TWQ_FEATURE_MEMORY_MODEL,
                               .constants = {twq_integer_constant(0, INT64_C(4) * t->f->info.subgroup_size),
                                             twq_integer_constant(1, shape->m),
                                             twq_integer_constant(2, shape->n)},
                               .constant_count = 3};
        memcpy(shader.defines, forms[form], sizeof forms[form]);
        twq_kernel *kernel = probe_compile(t, &shader);
        const size_t tile_bytes = (size_t)shape->m * shape->n * sizeof(uint16_t);
        for (size_t i = 0; kernel && i < COUNT(moves); i++) {
            check_tiles(t, kernel, tile_bytes, tile_bytes + tile_bytes / 2, moves[i][0], moves[i][1]);
            check_tiles(t, kernel, tile_bytes, tile_bytes + 44, moves[i][0], moves[i][1]);
        }
    }
}

static void run_all(probe *t) {
    allow_reports();
    run_elements(t);
    run_atomics(t);
    run_buffer_arrays(t);
    run_rare_forms(t);
    run_half_copy(t);
    run_matrices(t);
}

SHADER_TEST(bounds) {
    run_all(t);
}

BACKEND_TEST(TWQ_BACKEND_VULKAN, shaders, bounds_with_no_robust_access_vulkan) {
    own_device own = own_device_open(f, OWN_ALL);
    probe_on_device(&own.f, run_all);
    own_device_close(&own);
}
