#version 450
// Reduces segments of equal length. A whole array is one such segment.
//
// A team of invocations reduces each segment, and the host sizes the teams by the length:
// - A short segment gets from one lane to a subgroup, and a workgroup holds many teams.
// - A long one (IS_LONG) gets a workgroup.
// - If such workgroups would be too few to fill the device, `pieces` of them share a segment. Each writes a partial
//   result, and a second launch of this shader combines those.
//
// Teams take their rounds in turn (span.glsl), so a small count from device memory is still spread over all of them.
// No workgroup waits for another.
#extension GL_GOOGLE_include_directive : require
#include "shaders/primitives/common.glsl"
#include "shaders/primitives/memory.glsl"
#include "shaders/primitives/values.glsl"
#include "shaders/primitives/lanes.glsl"
#include "shaders/primitives/span.glsl"

layout(constant_id = PRIMITIVE_ID_IS_LONG) const bool IS_LONG = false;

// A segment past the last has no elements.
void find_elements(Index segment, out Index begin, out Index end) {
    Index count = element_count();
    Index length = to_index(params.segment_length);
    begin = min(min(segment, to_index(params.segment_count)) * length, count);
    end = begin + min(length, count - begin);
}

void reduce_short_segments(uint group) {
    Team team = Team(LANE & params.team - 1, params.team, 0, 1);
    Index segment = Index(group) * INVOCATIONS + invocation_index() >> findMSB(params.team);
    Index begin, end;
    find_elements(segment, begin, end);
    Value value = combine_lanes(reduce_span(begin, end, begin, team), params.team);
    if (team.member == 0 && segment < to_index(params.segment_count)) {
        store_result(segment, value, begin == end);
    }
}

shared Value subgroup_values[SUBGROUPS];

// Only the first subgroup gets the result.
Value combine_workgroup(Value value) {
    value = combine_subgroup(value);
    if (LANE == 0) {
        subgroup_values[SUBGROUP] = value;
    }
    barrier();
    for (uint subgroup = 1; subgroup < SUBGROUPS; subgroup++) {
        value = combine(value, trim(subgroup_values[subgroup]));
    }
    return value;
}

void reduce_long_segment(uint group) {
    Team team = Team(invocation_index(), INVOCATIONS, 0, 1);
    uint segment = group;
    Index begin, end;
    Value value;
    if (has(PRIMITIVE_SECOND_PASS)) {
        value = reduce_partials(Index(segment) * params.pieces, params.pieces, team);
        find_elements(segment, begin, end);
    } else {
        segment = params.groups == params.pieces ? 0 : group / params.pieces;
        team.piece = group - segment * params.pieces;
        team.pieces = params.pieces;
        find_elements(segment, begin, end);
        value = reduce_span(begin, end, begin, team);
    }
    value = combine_workgroup(value);
    if (team.member == 0 && team.pieces > 1) {
        store_partial(group, value);
    } else if (team.member == 0) {
        store_result(segment, value, begin == end);
    }
}

void main() {
    uint group = workgroup_index();
    if (group < params.groups && IS_LONG) {
        reduce_long_segment(group);
    } else if (group < params.groups) {
        reduce_short_segments(group);
    }
}
