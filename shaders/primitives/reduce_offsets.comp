#version 450
// Reduces segments that are given by offsets, at a speed that depends little on how their lengths are distributed.
//
// The work is laid out on a line: each segment's elements, followed by a gap of SEGMENT_WEIGHT for the cost of the
// segment itself. Each subgroup is a worker that gets an equal share of the line, and finds its first segment by a
// search. It then takes batches of segments: many short ones with a lane each, or one long one with all its lanes.
//
//     segments   aaaa..b..ccccccccccccccccccccccc..dd....eeeee..
//     workers    |     0     |     1     |     2     |     3     |
//
// Here c crosses the ends of shares. Worker 0 records its part as a tail, and workers 1 and 2 record theirs as heads.
// In a second launch, each worker that has a tail combines it with the heads that follow. No worker waits for another.
#extension GL_GOOGLE_include_directive : require
#include "shaders/primitives/common.glsl"
#include "shaders/primitives/memory.glsl"
#include "shaders/primitives/values.glsl"
#include "shaders/primitives/lanes.glsl"
#include "shaders/primitives/span.glsl"

// The records of the workers, an array of each kind. A link holds the segment of the worker's tail and the number of
// heads that belong to it, which is 0 if there is no tail.
const uint HEADS = 0, TAILS = 1, LINKS = 2;

// A share is at least this long, so that a worker's search pays.
const uint LEAST_SHARE = LANES * RUNS * RUN_ELEMENTS;

// A member of a team gets up to this many elements, unless the team is the whole subgroup.
const uint MEMBER_ELEMENTS = 4 * RUNS * RUN_ELEMENTS;

Index count, segment_count;

Index record(uint kind, uint worker) {
    return kind * params.pieces + worker;
}

// Any index past the last gives the last offset.
Index load_offset(Index segment) {
    bool is_wide = has(PRIMITIVE_WIDE_OFFSETS);
    return min(load_number(locate(params.offsets, min(segment, segment_count), is_wide ? 8 : 4), is_wide), count);
}

// The place on the line of an element of this segment.
Index place_of(Index element, Index segment) {
    return element + segment * PRIMITIVE_SEGMENT_WEIGHT;
}

// The inverse, kept within the elements from `begin` to `end`.
Index element_at(Index place, Index segment, Index begin, Index end) {
    return clamp(place, place_of(begin, segment), place_of(end, segment)) - place_of(0, segment);
}

// The last segment that starts at this place or before it. Each step tries a candidate in every lane.
Index find_segment(Index place) {
    Index first = 0;
    for (Index candidates = segment_count; AS_UNIFORM(candidates > 1);) {
        Index stride = (candidates + LANES - 1) / LANES;
        Index segment = first + LANE * stride;
        bool is_past = LANE > 0 && (LANE * stride >= candidates || place_of(load_offset(segment), segment) > place);
        Index skipped = (least_of_lanes(is_past ? LANE : LANES) - 1) * stride;
        first += skipped;
        candidates = min(stride, candidates - skipped);
    }
    return first;
}

// The number of segments in the next batch: the largest power of two that leaves each of them a team that is wide
// enough. Lane i passes the length of the batch's segment i, which matters only to batches that reach it.
uint choose_batch(uint length) {
    uint members = min((max(length, 1) - 1) / MEMBER_ELEMENTS + 1, LANES);
    uint fitting = LANES >> findMSB(members * 2 - 1);
    return least_of_lanes(max(fitting, LANE == 0 ? 0 : 1u << findMSB(LANE)));
}

// What a worker has to do for one segment.
struct Task {
    Index first, last; // the segment's elements, of which `last` is the one after its end
    Index begin, end;  // those that lie in the share
};

Task find_task(Index segment, Index low, Index high) {
    Task task;
    task.first = load_offset(segment);
    task.last = max(load_offset(segment + 1), task.first);
    task.begin = element_at(low, segment, task.first, task.last);
    task.end = element_at(high, segment, task.first, task.last);
    return task;
}

void reduce_share(uint worker) {
    uint workers = params.pieces;
    Index start = load_offset(0);
    Index finish = place_of(max(load_offset(segment_count), start), segment_count);
    Index share = max((finish - start + workers - 1) / workers, Index(LEAST_SHARE));
    Index low = start + worker * share;
    Index high = min(low + share, finish);

    // The lane that finds a tail replaces this link.
    uvec4 link = uvec4(0);
    // Offsets that decrease could make a worker read the same elements without end. Others never use up this budget.
    Index spent = 0;
    Index next = AS_UNIFORM(low < high) ? find_segment(low) : segment_count;
    while (AS_UNIFORM(next < segment_count && spent < 2 * share && place_of(load_offset(next), next) < high)) {
        Task ahead = find_task(next + LANE, low, high);
        uint length = uint(min(ahead.end - ahead.begin, Index(1u << 30)));
        uint batch = AS_UNIFORM(choose_batch(length));
        spent += read_lane(length, 0) + batch;

        uint width = LANES >> findMSB(batch);
        Team team = Team(LANE & width - 1, width, 0, 1);
        Index segment = next + (LANE >> findMSB(width));
        Task task = find_task(segment, low, high);
        Value value = combine_lanes(reduce_span(task.begin, task.end, task.first, team), width);

        Index place = place_of(task.first, segment);
        if (team.member == 0 && segment < segment_count && place < high) {
            if (place < low) {
                store_partial(record(HEADS, worker), value);
            } else if (task.end < task.last) {
                store_partial(record(TAILS, worker), value);
                Index heads = (place_of(task.last, segment) - 1 - low) / share;
                link = uvec4(to_words(segment), uint(min(heads, Index(workers - 1 - worker))), 0);
            } else {
                store_result(segment, value, task.first == task.last);
            }
        }
        next += batch;
    }
    if (LANE == least_of_lanes(link.z > 0 ? LANE : LANES - 1)) {
        store_partial(record(LINKS, worker), link);
    }
}

void join_parts(uint worker) {
    uvec4 link = load(SCRATCH, locate_partial(record(LINKS, worker)), PRIMITIVE_PARTIAL_BYTES);
    if (AS_UNIFORM(link.z == 0)) {
        return;
    }
    Value tail = trim(load(SCRATCH, locate_partial(record(TAILS, worker)), PRIMITIVE_PARTIAL_BYTES));
    Value heads = combine_subgroup(reduce_partials(record(HEADS, worker + 1), link.z, Team(LANE, LANES, 0, 1)));
    if (LANE == 0) {
        store_result(to_index(link.xy), combine(tail, heads), false);
    }
}

void main() {
    uint worker = workgroup_index() * SUBGROUPS + SUBGROUP;
    if (worker >= params.pieces) {
        return;
    }
    if (has(PRIMITIVE_SECOND_PASS)) {
        join_parts(worker);
    } else {
        count = element_count();
        segment_count = to_index(params.segment_count);
        reduce_share(worker);
    }
}
