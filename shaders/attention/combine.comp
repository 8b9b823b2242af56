#version 450
// Merges the partial results of all the splits of the keys, and writes the output.
//
// Tiling: a chunk of the output is shared by a power of two of invocations. Each merges its own splits in order,
// and the sharers then merge their results in a tree, through shared memory. With few rows and many splits, all the
// loads are thus on their way at once. Neighbouring invocations have neighbouring chunks.
#extension GL_GOOGLE_include_directive : require
#include "task.glsl"

const uint LOADS_IN_FLIGHT = 4;

shared Result results[THREADS];

Result load_partial(uint key_head, uint row, uint split, uint chunk) {
    Address address = partial_address(Q, key_head, row, split);
    vec2 header = uintBitsToFloat(load16(Q, address).xy);
    address += ATTENTION_PARTIAL_HEADER_BYTES + chunk * PARTIAL_CHUNK_BYTES;
    return Result(header.x, header.y,
                  Wide(uintBitsToFloat(load16(Q, address)), uintBitsToFloat(load16(Q, address + 16))));
}

Result merge_splits(uint key_head, uint row, uint chunk, uint sharer, uint sharers) {
    Result result = Result(FIRST_REFERENCE, 0, ZEROS);
    [[dont_unroll]] for (uint first = sharer; first < task.splits; first += LOADS_IN_FLIGHT * sharers) {
        Result partials[LOADS_IN_FLIGHT];
        FOR_EACH(index, LOADS_IN_FLIGHT) {
            partials[index] = load_partial(key_head, row, min(first + index * sharers, task.splits - 1), chunk);
        }
        FOR_EACH(index, LOADS_IN_FLIGHT) {
            if (first + index * sharers < task.splits) {
                result = merge(result, partials[index]);
            }
        }
    }
    return result;
}

void main() {
    uint thread = gl_LocalInvocationID.x;
    uint sharers = task.options >> ATTENTION_OPTION_BUNCH_SHIFT;
    uint width = THREADS / sharers; // the chunks of the workgroup
    uint row_chunks = divide_up(depth(), CHUNK_ELEMENTS);
    uint index = (task.first_workgroup + gl_WorkGroupID.x) * width + thread % width;
    uint chunk = index % row_chunks;
    uint row = index / row_chunks % row_count();
    uint key_head = index / row_chunks / row_count();
    bool exists = key_head < task.keys;

    Result result = merge_splits(min(key_head, task.keys - 1), row, chunk, thread / width, sharers);
    for (uint rest = THREADS / 2; rest >= width; rest /= 2) {
        if (thread >= rest && thread < 2 * rest) {
            results[thread] = result;
        }
        barrier();
        if (thread < rest) {
            result = merge(result, results[thread + rest]);
        }
    }
    if (exists && thread < width) {
        store_output(key_head, row, chunk, result);
    }
}
