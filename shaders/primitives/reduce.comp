#version 450
// Reduces segments of equal length. A whole array is one such segment.
//
// A team of invocations reduces each segment, and the host sizes the teams by the length:
// - A short segment gets from one lane to a subgroup, and a workgroup holds many teams.
// - A longer one gets a workgroup.
// - If such workgroups would be too few to fill the device, `pieces` of them share a segment. Each writes a partial
//   result, and a second launch of this shader combines those.
//
// Teams take their pieces in turn (span.glsl), so a small count from device memory is still spread over all of them.
// No workgroup waits for another.
#extension GL_GOOGLE_include_directive : require
#include "shaders/primitives/common.glsl"
#include "shaders/primitives/memory.glsl"
#include "shaders/primitives/values.glsl"
#include "shaders/primitives/span.glsl"

shared Value subgroup_values[SUBGROUPS];

// Only the team's first member gets the result.
Value combine_team(Value value, uint width) {
    value = combine_lanes(value, min(width, LANES));
    if (width > LANES) {
        if (LANE == 0) {
            subgroup_values[SUBGROUP] = value;
        }
        barrier();
        for (uint subgroup = 1; subgroup < SUBGROUPS; subgroup++) {
            value = combine(value, trim(subgroup_values[subgroup]));
        }
    }
    return value;
}

void main() {
    uint group = workgroup_index();
    if (group >= params.groups) {
        return;
    }
    uint pieces = has(PRIMITIVE_SECOND_PASS) ? 1 : params.pieces;
    Team team = Team(invocation_index() & params.team - 1, params.team, group % pieces, pieces);
    Index segment = Index(group / pieces) * INVOCATIONS + invocation_index() >> findMSB(team.width);
    bool exists = segment < to_index(params.segment_count);

    Index count = element_count();
    Index length = to_index(params.segment_length);
    Index begin = exists ? min(segment * length, count) : count;
    Index end = begin + min(length, count - begin);

    Value value;
    if (has(PRIMITIVE_SECOND_PASS)) {
        value = reduce_partials(segment * params.pieces, exists ? params.pieces : 0, team);
    } else {
        value = reduce_span(begin, end, begin, team);
    }
    value = combine_team(value, team.width);

    if (team.member == 0 && pieces > 1) {
        store_partial(group, value);
    } else if (team.member == 0 && exists) {
        store_result(segment, value, begin == end);
    }
}
