/* Tests control flow, barriers, modules of every SPIR-V version, and forms that glslang does not write. */
#include <stdio.h>

#include "conformance/shaders/table.h"

EMBEDDED_TEXT(barriers_text);
EMBEDDED_TEXT(handmade_text);
EMBEDDED_TEXT(polling_text);

typedef uint32_t uint;

/* Code that means the same in C and in GLSL, so that the host's compiler gives the expected values. */
#define IN_BOTH_LANGUAGES(name, ...)         \
    static const char name[] = #__VA_ARGS__; \
    __VA_ARGS__

#pragma GCC diagnostic ignored "-Wimplicit-fallthrough"
// clang-format off
IN_BOTH_LANGUAGES(functions,
uint fall_through(uint a, uint b) {
    uint sum = 1;
    switch (a % 8) {
    case 0: sum += 10;
    case 5: sum *= 3; if (b % 2 == 0) { break; }
    default: sum += 100;
    case 2: case 3: sum *= 7; break;
    case 6: return b;
    }
    return sum;
}

uint continuing(uint a, uint b) {
    uint sum = 0;
    for (uint i = 0, j = 1; i < a % 9; i++, j *= 3) {
        switch ((b >> i) % 4) {
        case 0: continue;
        case 1: sum += j; break;
        default: sum ^= i;
        }
        sum *= 5;
    }
    uint left = b % 5;
    do {
        if (left % 2 == 1) { continue; }
        sum += left;
    } while (left-- > 1);
    return sum;
}

uint leaving_nests(uint a, uint b) {
    uint sum = 0;
    for (uint i = 0; i < 5; i++) {
        uint j = 0;
        while (j < 9 && (a >> j++) % 4 != i) {
            if ((b >> j) % 16 == i) { return sum + 1000; }
            if ((b >> i) % 8 == j) { break; }
            sum += i * j;
        }
    }
    return sum;
}

uint rotating(uint a, uint b) {
    uint x = 1, y = 2, z = a;
    for (uint i = 0; i < b % 7; i++) {
        uint old = x; x = y; y = z; z = old;
    }
    return x + 10 * y + 100 * z;
}

uint short_circuits(uint a, uint b) {
    uint calls = 0;
    if ((a % 2 == 0 && ++calls > b % 2) || (calls += 10) > b % 20) { calls += 100; }
    return a % 3 == 0 ? calls++ : (b % 3 == 0 ? 7 : --calls);
}
)
// clang-format on

static const char *const variables =
    "struct Nest { uint items[3]; uvec2 pair; bool flag; };"
    "uint private_count = 5; uint private_items[4] = uint[](1, 2, 3, 4);"
    "const uint primes[] = {2, 3, 5, 7, 11};"
    "uint count_up(uint by) { return private_count += by; }"
    "void exchange(inout uint x, inout uint y, out uint sum) { uint old = x; x = y; y = old; sum = x + y; }"
    "Nest changed(Nest nest, uint at) { nest.items[at] += 50; nest.flag = !nest.flag; return nest; }";

static void control_rows(rows *r) {
    uint a = (uint)r->in.a, b = (uint)r->in.b, id = (uint)r->invocation;
    row(r, "fall_through(a, b)", fall_through(a, b));
    row(r, "continuing(a, b)", continuing(a, b));
    row(r, "leaving_nests(a, b)", leaving_nests(a, b));
    row(r, "rotating(a, b)", rotating(a, b));
    row(r, "short_circuits(a, b)", short_circuits(a, b));
    row(r, "(count_up(a), count_up(id))", 5 + a + id);
    row(r, "(private_items[a % 4] += id, private_items[b % 4])", b % 4 + 1 + (a % 4 == b % 4 ? id : 0));
    row(r, "primes[a % 5]", (uint[]){2, 3, 5, 7, 11}[a % 5]);
    row(r, "changed(nest, a % 3).items[b % 3] + nest.items[a % 3]",
        b % 3 + (a % 3 == b % 3 ? 50 : 0) + a % 3);
    row(r, "(a < b ? changed(nest, 0) : nest) == nest", a >= b);
    row(r, "(exchange(nest.pair.x, nest.items[id % 3], sum), nest.pair.x + 2 * nest.items[id % 3] + 4 * sum)",
        id % 3 + 2 * a + 4 * (a + id % 3));
}

static void run_control(probe *t) {
    char glsl[sizeof functions + 1024];
    snprintf(glsl, sizeof glsl, "%s%s", functions, variables);
    table_run(t,
              &(table){.shader = {"control flow", .glsl = glsl},
                       .setup = "uint a = in_a.x, b = in_b.x, sum; Nest nest = {{0, 1, 2}, {a, b}, false};",
                       .list = control_rows});
}

/* An array that is indexed only by the counters of unrolled loops stays in registers. */
static void unrolled_rows(rows *r) {
    uint sums[24] = {0};
    for (uint round = 0; round < r->in.b % 4; round++) {
        for (uint i = 0; i < COUNT(sums); i++) {
            sums[i] += sums[(i + 5) % COUNT(sums)] * 3 + ((uint)r->in.a >> i);
        }
    }
    row(r, "sums[0] ^ sums[23]", sums[0] ^ sums[23]);
}

static void run_unrolled(probe *t) {
    table_run(t, &(table){.shader = {"unrolled", "#extension GL_EXT_control_flow_attributes : require",
                                     .ptx_lacks = ".local"},
                          .setup = "uint sums[24]; [[unroll]] for (uint i = 0; i < 24; i++) { sums[i] = 0; }"
                                   "[[dont_unroll]] for (uint round = 0; round < in_b.x % 4; round++) {"
                                   "    [[unroll]] for (uint i = 0; i < 24; i++) {"
                                   "        sums[i] += sums[(i + 5) % 24] * 3 + (in_a.x >> i); } }",
                          .list = unrolled_rows});
}

static void hint_rows(rows *r) {
    row(r, "(assumeEXT(id < 1000), expectEXT(in_a.x, 7u))", r->in.a);
    row(r, "uvec3(in_b.x)[id % 3] + uvec4(5)[id % 4]", r->in.b + 5);
}

static void hardware_rows(rows *r) {
    row(r, "gl_SMIDNV < gl_SMCountNV && gl_WarpIDNV < gl_WarpsPerSMNV", true);
    row(r, "start != 0 && clockRealtimeEXT() >= start", true);
}

static void run_extras(probe *t) {
    const char *hints = "#extension GL_EXT_expect_assume : require\n#pragma use_replicated_composites";
    table_run(t, &(table){.shader = {"hints", hints, .is_optional = true}, .list = hint_rows});
    const char *hardware = "#extension GL_NV_shader_sm_builtins : require\n"
                           "#extension GL_EXT_shader_realtime_clock : require\n"
                           "#extension GL_ARB_gpu_shader_int64 : require";
    table_run(t, &(table){.shader = {"clock and SM ids", hardware,
                                     .needs = TWQ_FEATURE_CLOCK | TWQ_FEATURE_SM_IDS | TWQ_FEATURE_INT64},
                          .setup = "uint64_t start = clockRealtimeEXT();",
                          .list = hardware_rows});
}

static void run_barriers(probe *t, const char *define, twq_features needs) {
    enum { X = 4, Y = 3, Z = 5, INVOCATIONS = 64 };
    struct {
        uint finished, total, sums[X * Y * Z];
    } got = {0}, expected = {.finished = X * Y * Z / 2};
    for (uint group = 0; group < X * Y * Z; group += 2) {
        for (uint i = 0; i < INVOCATIONS; i++) {
            uint x = group % X * 8 + i % 8;
            uint y = group / X % Y * 4 + i / 8 % 4;
            uint z = group / X / Y * 2 + i / 32;
            expected.sums[group] += (x + 100 * y + 10000 * z) * i;
        }
        expected.total += expected.sums[group];
    }
    if (probe_run(t, &(probe_shader){"barriers", barriers_text, .needs = needs, .defines = {define}},
                  &(probe_launch){{X, Y, Z}, .buffers = {HOST(got)}})) {
        probe_expect_words(t, define, &got, &expected, sizeof got);
    }
}

static void run_polling(probe *t, const char *define) {
    uint flags[3] = {0};
    /* Vulkan does not promise that two workgroups run at once. */
    if (probe_on_cuda(t) && probe_run(t, &(probe_shader){"polling", polling_text, .defines = {define}},
                                      &(probe_launch){{2, 1, 1}, .buffers = {HOST(flags)}})) {
        probe_expect_words(t, define, flags, (uint[]){1, 42, 42}, sizeof flags);
    }
}

static void run_handmade(probe *t) {
    uint words[] = {0, 1, 2, 3, 4, 5, 6, 7};
    if (probe_run(t, &(probe_shader){"handmade", .assembly = handmade_text, .needs = TWQ_FEATURE_INT64},
                  &(probe_launch){{1, 1, 1}, .buffers = {HOST(words)}})) {
        probe_expect_words(t, "handmade", words, (uint[]){102, 201, 102, 7201, 7102, 201, 102, 201},
                           sizeof words);
    }
}

static void run_version(probe *t, const char *name, const void *spirv, size_t size) {
    typedef struct pair {
        float value;
        uint count;
    } pair;
    pair pairs[] = {{1, 10}, {2, 20}, {3, 30}}, offset[2] = {{0.5F, 100}};
    const probe_shader shader = {
        name, .spirv = spirv, .spirv_size = size, .constant_count = 3,
        .constants = {twq_integer_constant(0, 3), twq_real_constant(1, -2), twq_integer_constant(2, true)}};
    if (probe_run(t, &shader, &(probe_launch){{1, 1, 1}, .buffers = {HOST(pairs), HOST(offset)}})) {
        probe_expect_words(t, name, pairs, (pair[]){{-5.5F, 133}, {-3.5F, 123}, {-1.5F, 113}}, sizeof pairs);
    }
}

#define RUN_VERSION(t, minor)                                                              \
    do {                                                                                   \
        extern const unsigned char versions_1_##minor[];                                   \
        extern const size_t versions_1_##minor##_size;                                     \
        run_version(t, "SPIR-V 1." #minor, versions_1_##minor, versions_1_##minor##_size); \
    } while (0)

SHADER_TEST(control) {
    run_control(t);
    run_unrolled(t);
    run_barriers(t, "MEMORY_MODEL=0", 0);
    run_barriers(t, "MEMORY_MODEL=1", TWQ_FEATURE_MEMORY_MODEL);
    run_polling(t, "QUALIFIER=coherent");
    run_polling(t, "QUALIFIER=volatile");
    run_extras(t);
    run_handmade(t);
    RUN_VERSION(t, 0);
    RUN_VERSION(t, 1);
    RUN_VERSION(t, 2);
    RUN_VERSION(t, 3);
    RUN_VERSION(t, 4);
    RUN_VERSION(t, 5);
    RUN_VERSION(t, 6);
}
