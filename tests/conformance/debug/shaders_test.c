/* Small shaders on a checked device: one for each shape of fault, and right ones that resemble them. */
#include "conformance/debug/listener.h"

/* Each shader has one group of 64, and gets 64 words of zeros. Its own text starts on line 10. */
static const char prelude[] = "#extension GL_KHR_shader_subgroup_basic : require\n"
                              "#extension GL_EXT_shader_explicit_arithmetic_types : require\n"
                              "#extension GL_EXT_shared_memory_block : require\n"
                              "#extension GL_EXT_control_flow_attributes : require\n"
                              "#extension GL_EXT_null_initializer : require\n"
                              "layout(local_size_x = 8, local_size_y = 8) in;\n"
                              "layout(binding = 0) buffer B { uint zero; uint b[]; };\n"
                              "#define T gl_LocalInvocationIndex\n"
                              "#define BIG (MOST_SHARED / 8)\n";

typedef struct example {
    const char *name;
    const char *text;
    const char *reports;
    twq_features needs;
} example;

#define RACE(at, other) "s.comp:" #at ": *, which races with * at s.comp:" #other " *\n"

static const example indices[] = {
    {"the invocation and the count", "void main() { b[T] = 1; }",
     .reports = "s.comp:10: write of b[63], which has 63 elements, by invocation (7,7,0) of group (0,0,0) in "
                "launch \"run\"; once\n"},
    {"an atomic", "void main() { atomicAdd(b[zero - 2], 1); }",
     .reports = "s.comp:10: atomic update of b[-2], which has 63 elements, *; 64 times\n"},
    {"an inner index",
     "struct Row { uint a; uvec2 cells[3]; }; layout(binding = 0) buffer C { Row rows[]; } c;\n"
     "void main() { c.rows[zero + 1].cells[zero + 3].y = 0; }",
     .reports = "s.comp:11: write of c.rows[1].cells[3], which has 3 elements, *\n"},
    {"a component", "void main() { uvec4 v = uvec4(T); b[0] = (v + zero)[zero + 4] * 0; }",
     .reports = "s.comp:10: read of *[4], which has 4 elements, *\n"},
    {"an array parameter",
     "uint pick(uint list[2], uint i) { return list[i]; }\nvoid main() { b[0] = pick(uint[](0, 0), zero + "
     "2); }",
     .reports = "s.comp:10: read of list[2], which has 2 elements, *\n"},
    {"a vector that straddles the end",
     "layout(binding = 0) buffer C { uint a[61]; uvec2 tail[]; };\nvoid main() { tail[zero + 1] = uvec2(0); "
     "}",
     .reports = "s.comp:11: write of tail[1], which has 1 element, *\n"},
    {"an unrolled loop",
     "void main() { uint sums[4]; [[unroll]] for (uint i = 0; i < 6; i++) { sums[i] = T; } b[0] = sums[0]; }",
     .reports = "s.comp:10: write of sums[4], which has 4 elements, *; 128 times\n"},
    {"a flood", "void main() { for (uint i = 0; i < 20000; i++) { b[100 + i] = i; } }",
     .reports = "s.comp:10: write of b[*; over 1000000 times\n"},
    {"an index that a branch rules out", "void main() { if (T < b.length()) { b[T] = T; } }", .reports = ""},
};

static const example races[] = {
    {"two writes", "shared uint s;\nvoid main() { s = T; barrier(); b[0] = s; }", .reports = RACE(11, 11)},
    {"a sum with no atomic",
     "shared uint s;\nvoid main() { if (T == 0) { s = 0; } barrier();\nif (T < 2) { s += T + 1; } }",
     .reports = "s.comp:12: *, which races with * at s.comp:12 *\n*"},
    {"atomics and then a read",
     "shared uint s;\nvoid main() { if (T == 0) { s = 0; } barrier(); atomicAdd(s, 1); if (T == 63) { b[0] = "
     "s; } }",
     .reports = RACE(11, 11)},
    {"clearing and then atomics", "shared uint s[64];\nvoid main() { s[T] = 0; atomicAdd(s[63 - T], 1); }",
     .reports = RACE(11, 11)},
    {"a subgroup's barrier between subgroups",
     "shared uint s[64];\nvoid main() { s[T] = T; subgroupBarrier(); b[0] = s[T ^ 32] * 0; }",
     .reports = RACE(11, 11)},
    {"a memory barrier alone",
     "shared uint s[64];\nvoid main() { s[T] = T; memoryBarrierShared(); b[0] = s[T ^ 1] * 0; }",
     .reports = RACE(11, 11)},
    {"a late race",
     "shared uint s[64];\nvoid main() { for (uint i = 0; i < 50 + zero; i++) { s[T] = i; if (i != 40) { "
     "barrier(); } b[0] = s[T ^ 1] * 0; barrier(); } }",
     .reports = RACE(11, 11)},
    {"most of the shared memory",
     "shared uint s[BIG];\nvoid main() { s[BIG - 1 - T] = T; b[0] = s[BIG - 64 + T] * 0; }",
     .reports = RACE(11, 11)},
    {"blocks that alias",
     "shared X { uint words[64]; }; shared Y { uvec2 pairs[32]; };\nvoid main() { words[T] = T; b[0] = "
     "pairs[T / 2].x * 0; }",
     RACE(11, 11), TWQ_FEATURE_ALIASED_SHARED_MEMORY},
};

static const example right_sharing[] = {
    {"one value from all",
     "shared vec2 s; shared bool found;\nvoid main() { s = vec2(zero); found = true; barrier(); b[0] = found "
     "? uint(s.x) : 1; }",
     .reports = ""},
    {"a subgroup's barrier",
     "shared uint s[64];\nvoid main() { for (uint i = 0; i < 20 + zero; i++) { s[T] = i; subgroupBarrier(); "
     "b[0] = s[T ^ 1] * 0; subgroupBarrier(); } }",
     .reports = ""},
    {"a compare-and-swap loop",
     "shared uint s;\nvoid main() { if (T == 0) { s = 0; } barrier(); uint old;\n"
     "do { old = s; } while (atomicCompSwap(s, old, old + 1) != old); barrier(); b[0] = s; }",
     .reports = ""},
    {"the last to arrive",
     "shared uint s[64]; shared uint arrived;\nvoid main() { if (T == 0) { arrived = 0; } barrier(); s[T] = "
     "T; memoryBarrierShared();\n"
     "if (atomicAdd(arrived, 1) == 63) { memoryBarrierShared(); b[0] = s[T ^ 63]; } }",
     .reports = ""},
    {"components and members",
     "struct P { vec4 v; float unused; }; shared P s[16];\n"
     "void main() { s[T / 4].v[T % 4] = T; barrier(); P whole = s[T % 16]; b[0] = uint(whole.v.x) * 0; }",
     .reports = ""},
    {"many barriers in most of the shared memory",
     "shared uint s[BIG];\n"
     "void main() { s[BIG - 1 - T] = 0; for (uint i = 0; i < 40 + zero; i++) { s[T] = i; barrier(); b[0] = "
     "s[BIG - 64 + T] * s[63 - T]; barrier(); } }",
     .reports = ""},
    {"bytes of one word",
     "shared uint8_t s[64];\nvoid main() { s[T] = uint8_t(T); barrier(); b[0] = uint(s[63 - T]) * 0; }", "",
     TWQ_FEATURE_INT8},
    {"an initialiser", "shared uint s[64] = {};\nvoid main() { b[0] = s[T]; }", "",
     TWQ_FEATURE_ZEROED_SHARED_MEMORY},
};

static const example barriers[] = {
    {"an early return", "void main() { if (T >= 60) { return; }\nbarrier(); b[T] = 1; }",
     .reports = "s.comp:11: barrier that not all invocations reach, which is passed once by some but 0 times "
                "by invocation (4,7,0) of group (0,0,0) *\n"},
    {"whole subgroups that return",
     "void main() { if (T >= 32) { return; }\nfor (uint i = 0; i < 3 + zero; i++) { barrier(); } b[T] = 1; }",
     .reports =
         "s.comp:11: barrier that *, which is passed 3 times by some but 0 times by invocation (0,4,0) *\n"},
    {"one in each branch", "void main() { if (T < 32) { barrier(); }\nelse { barrier(); } b[0] = 0; }",
     .reports = "s.comp:10: barrier that *\ns.comp:11: barrier that *\n"},
    {"one function from two branches",
     "void wait() { barrier(); }\nvoid main() { if (T < 32) { wait(); }\nelse { b[0] = 0; wait(); } }",
     .reports = "s.comp:11: call with a barrier that *\ns.comp:12: call with a barrier that *\n"},
    {"a call that skips its barrier",
     "void wait(bool does) { if (does) { barrier(); } }\nvoid main() { if (T < 32) { wait(zero == 1); } "
     "wait(zero == 0); }",
     .reports = ""},
};

static void run_examples(listener *l, const example *examples, size_t count, uint32_t groups) {
    for (const example *next = examples; next < examples + count; next++) {
        if ((l->f.info.features & next->needs) != next->needs) {
            continue;
        }
        char source[2048];
        snprintf(source, sizeof source, "%s#define MOST_SHARED %u\n#line 10\n%s", prelude,
                 l->f.info.max_shared_bytes, next->text);
        LAUNCH(l->f.queue, make_shader(l, source), groups, twq_whole(make_zeros(l, 64 * sizeof(uint32_t))));
        expect_reports(l, next->name, next->reports);
    }
}

CHECKED_TEST(indices) {
    run_examples(l, indices, COUNT(indices), 1);
}

CHECKED_TEST(races) {
    run_examples(l, races, COUNT(races), 1);
}

/* So many groups must take turns at the pool's regions, where a shader has one. */
CHECKED_TEST(right_sharing) {
    run_examples(l, right_sharing, COUNT(right_sharing), l->f.info.type == TWQ_DEVICE_CPU ? 700 : 20000);
}

CHECKED_TEST(barriers) {
    run_examples(l, barriers, COUNT(barriers), 1);
}

CHECKED_TEST(a_race_in_one_group_of_many) {
    static const example examples[] = {
        {"little shared memory",
         "shared uint s[64];\nvoid main() { s[T] = T; if (gl_WorkGroupID.x != 2345) { barrier(); } b[0] = "
         "s[63 - T] * 0; }",
         .reports = "s.comp:11: *, which races with * of group (2345,0,0) *\n"},
        {"much",
         "shared uint s[BIG];\nvoid main() { s[T] = T; if (gl_WorkGroupID.x != 2345) { barrier(); } b[0] = "
         "s[63 - T] * 0; }",
         .reports = "s.comp:11: *, which races with * of group (2345,0,0) *\n"},
    };
    run_examples(l, examples, COUNT(examples), 2400);
}

/* Such indices are clamped, and a kernel cannot opt out of the checks of its buffers. */
CHECKED_TEST(stray_indices_are_harmless) {
    static const char glsl[] =
        "#version 450\n layout(binding = 0) buffer A { uint far; uint words[]; }; shared uint cells[4];\n"
        "void main() { uint own[4]; own[far] = 5; cells[far] = 6; words[3] = 7; words[0] = own[3] + "
        "cells[far]; }";
    uint32_t words[8] = {1 << 28};
    twq_buffer *buffer = make_buffer(&l->f, words, sizeof words);
    twq_kernel *kernel =
        make_kernel(&l->f, TWQ_DESC(twq_kernel_desc, .glsl = glsl, .flags = TWQ_KERNEL_NO_BOUNDS_CHECKS));
    LAUNCH(l->f.queue, kernel, 1, twq_part(buffer, 0, 16));
    OK(twq_read(l->f.queue, words, buffer, 0, sizeof words));
    cr_expect_arr_eq(words, ((uint32_t[8]){1 << 28, 11}), sizeof words);
    expect_reports(
        l, "stray indices",
        "* write of own[268435456]*\n* write of cells[*\n* write of words[3]*\n* read of cells[*\n");
}

/* The first two shaders pass a matrix through shared memory, with a barrier and without one. */
CHECKED_TEST(cooperative_matrices) {
    NEED(&l->f, TWQ_FEATURE_COOPERATIVE_MATRIX | TWQ_FEATURE_FLOAT16 | TWQ_FEATURE_STORAGE16);
    const twq_matrix_shape *shape = l->f.info.matrix_shapes;
    while (shape->input_type != TWQ_TYPE_F16) {
        shape++;
    }
    static const char *const variants[][3] = {
        {"barrier();", "0", ""},
        {"", "0", "s.comp:*: * of a matrix at tile[*], which races with *\n"},
        {"barrier();", "K",
         "s.comp:*: write of a matrix at to[*], which passes the end of the * bytes that are bound, *\n"},
    };
    const uint64_t size = 2 * sizeof(uint16_t) * shape->m * shape->k;
    for (size_t i = 0; i < COUNT(variants); i++) {
        char source[2048];
        snprintf(
            source, sizeof source,
            "#extension GL_KHR_cooperative_matrix : require\n#extension GL_KHR_memory_scope_semantics : "
            "require\n"
            "#extension GL_EXT_shader_explicit_arithmetic_types : require\n#extension "
            "GL_KHR_shader_subgroup_basic : require\n"
            "layout(local_size_x = 2 * %u) in; const uint M = %u, K = %u; shared float16_t tile[2 * M * K];\n"
            "layout(binding = 0) readonly buffer From { float16_t from[]; }; layout(binding = 1) buffer To { "
            "float16_t to[]; };\n"
            "void main() { coopmat<float16_t, gl_ScopeSubgroup, M, K, gl_MatrixUseA> a; uint at = "
            "gl_SubgroupID * M * K;\n"
            /* Synchronization validation sees false hazards on a buffer that only matrices access. */
            "if (gl_WorkGroupID.x > 0) { to[0] = from[0]; } "
            "coopMatLoad(a, from, at, K, 0); coopMatStore(a, tile, at, K, 0); %s\n"
            "coopMatLoad(a, tile, M * K - at, K, 0); coopMatStore(a, to, at + %s, K, 0); }",
            l->f.info.subgroup_size, shape->m, shape->k, variants[i][0], variants[i][1]);
        twq_kernel *kernel = make_shader(l, source);
        twq_range middle = twq_whole(make_buffer(&l->f, NULL, size));
        LAUNCH(l->f.queue, kernel, 1, twq_whole(make_zeros(l, size)), middle);
        if (i == 0) {
            LAUNCH(l->f.queue, kernel, 1, middle, twq_whole(make_buffer(&l->f, NULL, size)));
            LAUNCH(l->f.queue, kernel, 1, twq_whole(make_buffer(&l->f, NULL, size)), middle);
            expect_reports(l, "an unwritten matrix",
                           "s.comp:9: read of a matrix at from[*], which nothing has written, *\n");
        }
        expect_reports(l, variants[i][0], variants[i][2]);
    }
}
