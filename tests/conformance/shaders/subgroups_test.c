/* Tests every subgroup operation, under divergence and in partial subgroups. */
#include <math.h>
#include <stdio.h>

#include "conformance/shaders/table.h"

#define SUBGROUP(name) "#extension GL_KHR_shader_subgroup_" name " : require\n"
#define EXTENDED(name) "#extension GL_EXT_shader_subgroup_extended_types_" name " : require\n"
#define EXTENSIONS               \
    SUBGROUP("vote")             \
    SUBGROUP("ballot")           \
    SUBGROUP("arithmetic")       \
    SUBGROUP("clustered")        \
    SUBGROUP("shuffle")          \
    SUBGROUP("shuffle_relative") \
    SUBGROUP("quad")             \
    SUBGROUP("rotate")           \
    EXTENDED("int8")             \
    EXTENDED("int16")            \
    EXTENDED("int64") EXTENDED("float16") "#extension GL_EXT_shader_explicit_arithmetic_types : require\n"

#define ALL_OPERATIONS                                                                           \
    (TWQ_FEATURE_SUBGROUP_VOTE | TWQ_FEATURE_SUBGROUP_BALLOT | TWQ_FEATURE_SUBGROUP_ARITHMETIC | \
     TWQ_FEATURE_SUBGROUP_SHUFFLE | TWQ_FEATURE_SUBGROUP_SHUFFLE_RELATIVE | TWQ_FEATURE_SUBGROUP_QUAD)

/* The first workgroup takes the branch as a whole, and the others by their operands. */
#define GUARD "gl_WorkGroupID.x == 0 || in_c.x % 3 != 0"

enum { MAX_LANES = 64, CLUSTER = 4 };

/* The subgroup of the invocation whose rows are being listed. */
typedef struct subgroup {
    unsigned size, lane, count;
    uint64_t active;
    const operands *in; /* by lane */
} subgroup;

static subgroup find_subgroup(rows *r) {
    unsigned size = r->t->f->info.subgroup_size;
    unsigned local = r->invocation % TABLE_WORKGROUP;
    subgroup group = {size, local % size, (TABLE_WORKGROUP + size - 1) / size, 0,
                      r->all + r->invocation - local % size};
    for (unsigned lane = 0; lane < size && local - group.lane + lane < TABLE_WORKGROUP; lane++) {
        group.active |= (uint64_t)(r->invocation < TABLE_WORKGROUP || (uint32_t)group.in[lane].c % 3 != 0)
                        << lane;
    }
    r->guarded_off = !(group.active >> group.lane & 1);
    return group;
}

static bool is_active(const subgroup *group, unsigned lane) {
    return lane < group->size && (group->active >> lane & 1);
}

static bool is_real(const rows *r) {
    return r->of->type >= TWQ_TYPE_F16;
}

/* Floats are mostly 1 or -1 and otherwise 2 or 0.5 in size, so that sums and products stay exact. Integers
 * take the whole range. */
static uint64_t lane_operand(uint64_t *random, twq_type type) {
    const float values[] = {1, -1, 1, -1, 1, 1, -1, 1, 2, -2, 0.5F, -0.5F};
    return type >= TWQ_TYPE_F16 ? float_bits(values[random_below(random, COUNT(values))])
                                : edge_integer(random, type);
}

/* A row whose value is the operand of a lane. */
static void lane_row(rows *r, const subgroup *group, const char *glsl, unsigned lane) {
    uint64_t value = is_active(group, lane) ? group->in[lane].a : 0;
    if (is_real(r)) {
        real_row(r, glsl, bits_float((uint32_t)value), 0);
    } else {
        row(r, glsl, value);
    }
    defined_if(r, is_active(group, lane));
}

static void exchange_rows(rows *r, const subgroup *group) {
    unsigned lane = group->lane;
    lane_row(r, group, "subgroupBroadcastFirst(x)", group->active ? __builtin_ctzll(group->active) : 0);
    lane_row(r, group, "subgroupBroadcast(x, 2)", 2);
    lane_row(r, group, "subgroupShuffle(x, in_b.x % gl_SubgroupSize)", (uint32_t)r->in.b % group->size);
    lane_row(r, group, "subgroupShuffleXor(T2(0, x), 3).y", lane ^ 3);
    lane_row(r, group, "subgroupShuffleUp(x, 2)", lane - 2);
    lane_row(r, group, "subgroupShuffleDown(x, 1)", lane + 1);
    lane_row(r, group, "subgroupQuadBroadcast(x, 1)", lane / 4 * 4 + 1);
    lane_row(r, group, "subgroupQuadSwapHorizontal(x)", lane ^ 1);
    lane_row(r, group, "subgroupQuadSwapVertical(x)", lane ^ 2);
    lane_row(r, group, "subgroupQuadSwapDiagonal(x)", lane ^ 3);
    if (probe_has(r->t, TWQ_FEATURE_SUBGROUP_ROTATE)) {
        lane_row(r, group, "subgroupRotate(x, 3)", (lane + 3) % group->size);
        lane_row(r, group, "subgroupClusteredRotate(x, 1, 4)",
                 lane / CLUSTER * CLUSTER + (lane + 1) % CLUSTER);
    }
}

typedef enum operation { ADD, MUL, MIN, MAX, AND, OR, XOR } operation;

static double reduce_reals(const subgroup *group, operation kind, uint64_t lanes) {
    double total = (double[]){0, 1, INFINITY, -INFINITY}[kind];
    for (; lanes; lanes &= lanes - 1) {
        double x = bits_float((uint32_t)group->in[__builtin_ctzll(lanes)].a);
        total = (double[]){total + x, total * x, fmin(total, x), fmax(total, x)}[kind];
    }
    return total;
}

static uint64_t reduce_integers(const subgroup *group, operation kind, uint64_t lanes, twq_type type) {
    unsigned width = (unsigned)twq_type_size(type) * 8;
    uint64_t all = low_bits(UINT64_MAX, width);
    /* With this bit flipped, signed values compare as unsigned ones. */
    uint64_t sign = twq_type_name(type)[0] == 'i' ? UINT64_C(1) << (width - 1) : 0;
    uint64_t total = (uint64_t[]){0, 1, all ^ sign, sign, all, 0, 0}[kind];
    for (; lanes; lanes &= lanes - 1) {
        uint64_t x = group->in[__builtin_ctzll(lanes)].a;
        bool is_less = (x ^ sign) < (total ^ sign);
        total = (uint64_t[]){total + x, total * x, is_less ? x : total, is_less ? total : x, total & x,
                             total | x, total ^ x}[kind];
    }
    return total;
}

static void arithmetic_rows(rows *r, const subgroup *group) {
    static const char *const names[] = {"Add", "Mul", "Min", "Max", "And", "Or", "Xor"};
    const struct {
        const char *prefix, *arguments;
        uint64_t lanes;
    } forms[] = {
        {"", "(T2(x, 1)).x", UINT64_MAX},
        {"Inclusive", "(x)", low_bits(UINT64_MAX, group->lane + 1)},
        {"Exclusive", "(x)", low_bits(UINT64_MAX, group->lane)},
        {"Clustered", "(x, 4)", low_bits(UINT64_MAX, CLUSTER) << (group->lane / CLUSTER * CLUSTER)},
    };
    size_t form_count = COUNT(forms) - !probe_has(r->t, TWQ_FEATURE_SUBGROUP_CLUSTERED);
    /* Each operation is tried in every form on 32-bit types, and in one form on the others. */
    bool is_thorough = twq_type_size(r->of->type) == sizeof(uint32_t);
    for (operation kind = ADD; kind <= (is_real(r) ? MAX : XOR); kind++) {
        for (size_t i = 0; i < form_count; i++) {
            char glsl[64];
            snprintf(glsl, sizeof glsl, "subgroup%s%s%s", forms[i].prefix, names[kind], forms[i].arguments);
            uint64_t lanes = group->active & forms[i].lanes;
            if (!is_thorough && i != kind % form_count) {
                continue;
            }
            if (is_real(r)) {
                real_row(r, glsl, reduce_reals(group, kind, lanes), 0);
            } else {
                row(r, glsl, reduce_integers(group, kind, lanes, r->of->type));
            }
        }
    }
}

static void typed_rows(rows *r) {
    subgroup group = find_subgroup(r);
    bool all_equal = true;
    for (unsigned lane = 0; lane < group.size; lane++) {
        all_equal &= !is_active(&group, lane) || group.in[lane].a == r->in.a;
    }
    exchange_rows(r, &group);
    arithmetic_rows(r, &group);
    row(r, "subgroupAllEqual(x)", all_equal);
    row(r, "subgroupAllEqual(T2(subgroupMax(x), gl_SubgroupID))", true);
}

#define FOLD "uint fold(uvec4 mask) { return mask.x ^ mask.y ^ mask.z ^ mask.w; }\n"

static uint64_t fold(uint64_t mask) {
    return mask ^ mask >> 32;
}

static uint64_t odd_lanes(const subgroup *group) {
    uint64_t odd = 0;
    for (unsigned lane = 0; lane < group->size; lane++) {
        odd |= is_active(group, lane) ? (group->in[lane].a & 1) << lane : 0;
    }
    return odd;
}

static void ballot_rows(rows *r) {
    subgroup group = find_subgroup(r);
    uint64_t odd = odd_lanes(&group);
    uint64_t whole = low_bits(UINT64_MAX, group.size);
    uint64_t below = low_bits(UINT64_MAX, group.lane);
    uint64_t own = UINT64_C(1) << group.lane;
    row(r, "gl_SubgroupSize << 24 | gl_NumSubgroups << 16 | gl_SubgroupID << 8 | gl_SubgroupInvocationID",
        group.size << 24 | group.count << 16 | r->invocation % TABLE_WORKGROUP / group.size << 8 |
            group.lane);
    /* Old lavapipe does not count a partial subgroup. */
    defined_if(r, !probe_on_old_lavapipe(r->t));
    row(r, "fold(gl_SubgroupEqMask)", fold(own));
    row(r, "fold(gl_SubgroupLtMask)", fold(below));
    row(r, "fold(gl_SubgroupLeMask)", fold(below | own));
    row(r, "fold(gl_SubgroupGtMask)", fold(whole & ~below & ~own));
    row(r, "fold(gl_SubgroupGeMask)", fold(whole & ~below));
    row(r, "subgroupElect()", !(group.active & below));
    row(r, "subgroupAll(odd) || !subgroupAll(id < 1000)", odd == group.active);
    row(r, "subgroupAny(odd) && !subgroupAny(id > 1000)", odd != 0);
    row(r, "fold(subgroupBallot(true))", fold(group.active));
    row(r, "fold(subgroupBallot(odd))", fold(odd));
    row(r, "subgroupInverseBallot(subgroupBallot(odd))", r->in.a & 1);
    row(r, "subgroupBallotBitExtract(subgroupBallot(odd), in_b.x % gl_SubgroupSize)",
        odd >> r->in.b % group.size & 1);
    row(r, "subgroupBallotBitCount(uvec4(in_a.x, 0, 0, in_b.x))", __builtin_popcountll(r->in.a & whole));
    row(r, "subgroupBallotInclusiveBitCount(subgroupBallot(odd))", __builtin_popcountll(odd & (below | own)));
    row(r, "subgroupBallotExclusiveBitCount(subgroupBallot(odd))", __builtin_popcountll(odd & below));
    row(r, "subgroupBallotFindLSB(subgroupBallot(odd))", odd ? __builtin_ctzll(odd) : 0);
    defined_if(r, odd);
    row(r, "subgroupBallotFindMSB(subgroupBallot(odd))", odd ? 63 - __builtin_clzll(odd) : 0);
    defined_if(r, odd);
    row(r, "subgroupAnd(odd)", odd == group.active);
    row(r, "subgroupExclusiveOr(odd)", (odd & below) != 0);
    row(r, "subgroupInclusiveXor(bvec2(true, odd)).y", __builtin_parityll(odd & (below | own)));
    row(r, "subgroupShuffleXor(odd, 1)", odd >> (group.lane ^ 1) & 1);
    defined_if(r, is_active(&group, group.lane ^ 1));
    row(r, "count_alike(odd)",
        __builtin_popcountll(odd & own ? odd : group.active & ~odd) + (odd & own ? 100 : 0));
    row(r, "neighbour_through_memory(in_a.x)",
        is_active(&group, group.lane ^ 1) ? group.in[group.lane ^ 1].a : 0);
    defined_if(r, is_active(&group, group.lane ^ 1));
}

static const char *const ballot_functions = EXTENSIONS FOLD
    "uint count_alike(bool odd) { if (odd) { return subgroupAdd(1) + 100; } return subgroupAdd(1); }\n"
    "shared uint mailbox[128];\n"
    "uint neighbour_through_memory(uint value) {\n"
    "    mailbox[gl_LocalInvocationIndex] = value;\n"
    "    subgroupBarrier();\n"
    "    bool has_written = subgroupBallotBitExtract(subgroupBallot(true), gl_SubgroupInvocationID ^ 1);\n"
    "    return has_written ? mailbox[gl_LocalInvocationIndex ^ 1] : 0;\n"
    "}\n";

static void arb_rows(rows *r) {
    subgroup group = find_subgroup(r);
    uint64_t odd = odd_lanes(&group);
    row(r, "fold(uvec4(unpackUint2x32(ballotARB(odd)), 0, 0))", fold(odd));
    row(r, "uint(gl_SubGroupLtMaskARB)", low_bits(UINT64_MAX, group.lane));
    row(r,
        "int(anyInvocationARB(odd)) + 2 * int(allInvocationsARB(odd)) + 4 * int(allInvocationsEqualARB(odd))",
        (odd != 0) + 2 * (odd == group.active) + 4 * (odd == 0 || odd == group.active));
    lane_row(r, &group, "readFirstInvocationARB(in_a.x)", group.active ? __builtin_ctzll(group.active) : 0);
    lane_row(r, &group, "readInvocationARB(in_a.x, 1)", 1);
}

static void quad_rows(rows *r) {
    subgroup group = find_subgroup(r);
    uint64_t quad = group.active & UINT64_C(0xf) << (group.lane / 4 * 4);
    row(r, "subgroupQuadAny(odd)", (odd_lanes(&group) & quad) != 0);
    row(r, "subgroupQuadAll(odd)", (odd_lanes(&group) & quad) == quad);
}

static void run_votes(probe *t, probe_shader shader, void (*list)(rows *)) {
    table_run(t, &(table){shader, .setup = "bool odd = (in_a.x & 1) != 0;", .guard = GUARD, .list = list});
}

SHADER_TEST(subgroups) {
    static const struct {
        twq_type type;
        twq_features needs;
        const char *defines[3];
    } types[] = {
        {TWQ_TYPE_U32, 0, {"T=uint", "T2=uvec2", "X=in_a.x"}},
        {TWQ_TYPE_I32, 0, {"T=int", "T2=ivec2", "X=in_a.x"}},
        {TWQ_TYPE_F32, 0, {"T=float", "T2=vec2", "X=uintBitsToFloat(in_a.x)"}},
        {TWQ_TYPE_F64,
         TWQ_FEATURE_FLOAT64 | TWQ_FEATURE_INT64,
         {"T=double", "T2=dvec2", "X=uintBitsToFloat(in_a.x)"}},
        {TWQ_TYPE_I8, TWQ_FEATURE_INT8, {"T=int8_t", "T2=i8vec2", "X=in_a.x"}},
        {TWQ_TYPE_U16, TWQ_FEATURE_INT16, {"T=uint16_t", "T2=u16vec2", "X=in_a.x"}},
        {TWQ_TYPE_I64, TWQ_FEATURE_INT64, {"T=int64_t", "T2=i64vec2", "X=packInt2x32(ivec2(in_a))"}},
        {TWQ_TYPE_F16, TWQ_FEATURE_FLOAT16, {"T=float16_t", "T2=f16vec2", "X=uintBitsToFloat(in_a.x)"}},
    };
    if (t->f->info.subgroup_size > MAX_LANES) {
        return;
    }
    for (size_t i = 0; i < COUNT(types); i++) {
        if (types[i].type == TWQ_TYPE_I64 && t->f->info.type == TWQ_DEVICE_CPU &&
            t->f->info.subgroup_size > 8) {
            continue; /* lavapipe overruns its stack compiling this */
        }
        if (twq_type_size(types[i].type) != sizeof(uint32_t) && probe_on_old_lavapipe(t)) {
            continue; /* old lavapipe offers the extended types, but crashes compiling them */
        }
        twq_features needs =
            ALL_OPERATIONS | types[i].needs | (types[i].needs ? TWQ_FEATURE_SUBGROUP_EXTENDED_TYPES : 0);
        table_run(t, &(table){.shader = {twq_type_name(types[i].type), EXTENSIONS, .needs = needs,
                                         .defines = {types[i].defines[0], types[i].defines[1],
                                                     types[i].defines[2]}},
                              .setup = "T x = T(X);",
                              .guard = GUARD,
                              .type = types[i].type,
                              .operand = lane_operand,
                              .list = typed_rows});
    }
    run_votes(t, (probe_shader){"ballots", ballot_functions, .needs = ALL_OPERATIONS}, ballot_rows);
    /* Old lavapipe gets these right only at its default size. */
    if (!probe_on_old_lavapipe(t) || t->f->info.subgroup_size == 8) {
        const char *glsl = "#extension GL_ARB_shader_ballot : require\n"
                           "#extension GL_ARB_shader_group_vote : require\n"
                           "#extension GL_ARB_gpu_shader_int64 : require\n" FOLD;
        probe_shader shader = {"ARB ballots", glsl, .needs = ALL_OPERATIONS | TWQ_FEATURE_INT64,
                               .is_optional = true};
        run_votes(t, shader, arb_rows);
    }
    run_votes(t,
              (probe_shader){"quad votes",
                             SUBGROUP("vote") "#extension GL_EXT_shader_quad_control : require\n",
                             .needs = ALL_OPERATIONS, .is_optional = true},
              quad_rows);
}
