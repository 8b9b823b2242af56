/* Tests partitioned subgroup operations, in a branch that only some invocations take. */
#include <math.h>

#include "conformance/shaders/table.h"

static bool takes_part(operands in) {
    return in.c % 5 != 0;
}

static uint32_t key_of(operands in) {
    return (uint32_t)in.b % 3;
}

/* The shader's `real`. */
static float real_of(operands in) {
    static const float reals[] = {0.0F, -0.0F, 1.0F, NAN};
    return reals[in.b % 4];
}

static void partition_rows(rows *r) {
    size_t size = r->t->f->info.subgroup_size;
    size_t local = r->invocation % TABLE_WORKGROUP;
    size_t lane = local % size;
    const operands *subgroup = r->all + r->invocation - lane;
    uint32_t subset = 0, same_reals = 0, same_pairs = 0, sum = 0, inclusive = 0, exclusive_product = 1,
             parity = 0;
    int32_t least = INT32_MAX;
    float greatest_before = -INFINITY;
    for (size_t i = 0; i < size && local - lane + i < TABLE_WORKGROUP; i++) {
        operands other = subgroup[i];
        uint32_t a = (uint32_t)other.a;
        uint32_t bit = i < 32 && takes_part(other) ? UINT32_C(1) << i : 0;
        same_reals |= real_of(other) == real_of(r->in) || i == lane ? bit : 0;
        if (!takes_part(other) || key_of(other) != key_of(r->in)) {
            continue;
        }
        subset |= bit;
        same_pairs |= other.a % 2 == r->in.a % 2 ? bit : 0;
        sum += a;
        parity ^= a % 2;
        least = (int32_t)a < least ? (int32_t)a : least;
        inclusive += i <= lane ? a : 0;
        exclusive_product *= i < lane ? a | 1 : 1;
        greatest_before = i < lane ? fmaxf(greatest_before, (float)(a % 100)) : greatest_before;
    }
    r->guarded_off = !takes_part(r->in);
    row(r, "subgroupPartitionNV(key).x", subset);
    row(r, "subgroupPartitionNV(uvec2(key, a % 2)).x", same_pairs);
    row(r, "subgroupPartitionNV(bvec2(key == 0, key == 1)).x", subset);
    row(r, "subgroupPartitionNV(real).x", same_reals);
    row(r, "subgroupPartitionedAddNV(a, subgroupPartitionNV(key))", sum);
    row(r, "subgroupPartitionedAddNV(uvec2(1, a), with_absent).y", sum);
    row(r, "subgroupPartitionedMinNV(int(a), with_absent)", (uint32_t)least);
    row(r, "subgroupPartitionedXorNV(a % 2 == 1, with_absent)", parity);
    row(r, "subgroupPartitionedInclusiveAddNV(a, with_absent)", inclusive);
    row(r, "subgroupPartitionedExclusiveMulNV(a | 1, with_absent)", exclusive_product);
    row(r, "floatBitsToUint(subgroupPartitionedExclusiveMaxNV(float(a % 100), with_absent))",
        float_bits(greatest_before));
}

SHADER_TEST(partitions) {
    const table description = {
        .shader = {"partitions", .glsl = "#extension GL_NV_shader_subgroup_partitioned : require\n",
                   .needs = TWQ_FEATURE_SUBGROUP_PARTITIONED},
        .setup = "uint a = in_a.x, key = in_b.x % 3;"
                 "float real = uintBitsToFloat(uint[](0, 0x80000000, 0x3f800000, 0x7fc00000)[in_b.x % 4]);"
                 "uvec4 with_absent = subgroupPartitionNV(key);",
        .guard = "in_c.x % 5 != 0",
        .list = partition_rows,
    };
    table_run(t, &description);
}
