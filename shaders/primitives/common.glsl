// What the shaders of reduce, scan and select start from: their constants, their params and their lanes.
//
// Arrays are reached through buffer addresses, and a subgroup exchanges values with shuffles. With BOUND defined,
// a shader needs nothing beyond Vulkan 1.2: arrays are bindings, indices have 32 bits, and the whole workgroup acts
// as one subgroup that exchanges values through shared memory. So all the lanes of a subgroup must reach the
// functions below that exchange values together.
#extension GL_EXT_control_flow_attributes : require
#extension GL_KHR_memory_scope_semantics : require
#ifndef BOUND
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
#extension GL_EXT_shader_subgroup_extended_types_int64 : require
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_shuffle : require
#extension GL_KHR_shader_subgroup_shuffle_relative : require
#endif

#include "shaders/primitives/params.h"

layout(local_size_x_id = PRIMITIVE_ID_INVOCATIONS) in;
layout(constant_id = PRIMITIVE_ID_LANES) const uint LANES = 1;
const uint INVOCATIONS = gl_WorkGroupSize.x;
const uint SUBGROUPS = INVOCATIONS / LANES;

// A run is RUN_ELEMENTS neighbouring elements, which a lane loads at once. A lane has RUNS such loads in flight.
layout(constant_id = PRIMITIVE_ID_RUNS) const uint RUNS = 4;
layout(constant_id = PRIMITIVE_ID_RUN_ELEMENTS) const uint RUN_ELEMENTS = 4;

layout(constant_id = PRIMITIVE_ID_ARITHMETIC) const uint ARITHMETIC = PRIMITIVE_INTEGER_SUM;

// The sizes of an element, of a factor or a flag (0 if there are none), and of a result. A selection's results are
// its counts.
layout(constant_id = PRIMITIVE_ID_IN_BYTES) const uint IN_BYTES = 4;
layout(constant_id = PRIMITIVE_ID_SECOND_BYTES) const uint SECOND_BYTES = 0;
layout(constant_id = PRIMITIVE_ID_RESULT_BYTES) const uint RESULT_BYTES = 4;

layout(push_constant) uniform Params { primitive_params params; };

const uint IN = PRIMITIVE_IN, SECOND = PRIMITIVE_SECOND, OUT = PRIMITIVE_OUT, SCRATCH = PRIMITIVE_SCRATCH;

bool has(uint option) {
    return (params.options & option) != 0;
}

// The grid has a second dimension only because the first is limited.
uint workgroup_index() {
    return gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x;
}

#ifdef BOUND

#define Index uint
#define Address uint
#define LANE gl_LocalInvocationIndex
#define SUBGROUP 0u

// The hint for a loop whose steps exchange values. Many barriers take a CPU driver long to compile.
#define EXCHANGE_LOOP [[dont_unroll]]

// A number that does not fit saturates.
Index to_index(uvec2 words) {
    return words.y == 0 ? words.x : ~0u;
}

uvec2 to_words(Index index) {
    return uvec2(index, 0);
}

shared uint exchanged[INVOCATIONS];

// Makes the lanes' earlier accesses to shared memory visible to one another.
void synchronize_lanes() {
    barrier();
}

void exchange(uint word) {
    barrier();
    exchanged[LANE] = word;
    barrier();
}

uint read_lane(uint word, uint source) {
    exchange(word);
    return exchanged[source];
}

uint read_last_lane(uint word) {
    return read_lane(word, LANES - 1);
}

// The first `distance` lanes get nothing of use.
uint read_earlier_lane(uint word, uint distance) {
    return read_lane(word, (LANE - distance) % LANES);
}

uint read_partner_lane(uint word, uint distance) {
    return read_lane(word, LANE ^ distance);
}

// Tells the compiler that all the lanes have the same value, so that it need not allow for their paths to part.
// It is a macro because the translator to CUDA takes a call to be as divergent as its arguments.
#define AS_UNIFORM(value) (value)

uint least_of_lanes(uint word) {
    exchange(word);
    [[dont_unroll]] for (uint source = 0; source < LANES; source++) {
        word = min(word, exchanged[source]);
    }
    return word;
}

// The sum of the words of this lane and those before it.
uint sum_up_to_lane(uint word) {
    exchange(word);
    [[dont_unroll]] for (uint source = 0; source < LANE; source++) {
        word += exchanged[source];
    }
    return word;
}

#else

#define Index uint64_t
#define Address uint64_t
#define LANE gl_SubgroupInvocationID
#define SUBGROUP gl_SubgroupID
#define EXCHANGE_LOOP

// With packUint2x32, lavapipe crashes at subgroup size 16.
Index to_index(uvec2 words) {
    return (Index(words.y) << 32) + words.x;
}

uvec2 to_words(Index index) {
    return unpackUint2x32(index);
}

// Every subgroup must call this equally often, because lavapipe takes it for a barrier of the whole workgroup.
void synchronize_lanes() {
    subgroupBarrier();
}

uint read_lane(uint word, uint source) {
    return subgroupShuffle(word, source);
}

uint read_last_lane(uint word) {
    return subgroupBroadcast(word, LANES - 1);
}

uint read_earlier_lane(uint word, uint distance) {
    return subgroupShuffleUp(word, distance);
}

uint read_partner_lane(uint word, uint distance) {
    return subgroupShuffleXor(word, distance);
}

#define AS_UNIFORM(value) subgroupBroadcastFirst(value)

uint least_of_lanes(uint word) {
    return subgroupMin(word);
}

uint sum_up_to_lane(uint word) {
    return subgroupInclusiveAdd(word);
}

#endif

// The invocations of a workgroup, numbered so that each subgroup's are neighbours.
uint invocation_index() {
    return SUBGROUP * LANES + LANE;
}
