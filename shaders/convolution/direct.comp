#version 450
// A convolution of narrow groups, such as a depthwise one, on the ordinary cores. As a GEMM, each group would fill
// only a sliver of a tile. Here the task's n counts the outputs of all the groups, which lie side by side.
//
// Tiling: an invocation computes four neighbouring outputs (a quad) for a strip of STRIP pixels of one row. The
// pixels of a strip lie the dilation apart, so that their windows overlap and each input is loaded once for all of
// them. A workgroup has TILE_N outputs and TILE_M strips, which lie one below the other and share rows in the cache.
//
//     input columns   0 1 2 3 4 5        TAPS = 3, STRIDE = 1, STRIP = 4
//     pixel 0         * * *
//     pixel 1           * * *
//     pixel 2             * * *
//     pixel 3               * * *
//
// Pipeline: the sum goes in runs. A run is TAPS neighbouring taps of a filter row, for DEPTH channels of the group.
// The weights of TILE_K runs at a time are transposed into shared memory, so that a quad's are one load. The input
// goes straight to registers.
//
// Limits: the images span less than 4 GiB. TAPS divides the filter's width.
#extension GL_GOOGLE_include_directive : require
#define GATHERED
#include "shaders/gemm/task.glsl"
#include "shaders/gemm/memory.glsl"
#include "params.h"

layout(constant_id = DIRECT_ID_GROUP_CHANNELS) const uint GROUP_CHANNELS = 1;
layout(constant_id = DIRECT_ID_GROUP_OUTPUTS) const uint GROUP_OUTPUTS = 1;
layout(constant_id = DIRECT_ID_TAPS) const uint TAPS = 3;
// The stride in x, or TAPS if that is less, since the runs of neighbouring pixels then share nothing anyway.
layout(constant_id = DIRECT_ID_STRIDE) const uint STRIDE = 1;
layout(constant_id = DIRECT_ID_STRIP) const uint STRIP = 4;

#define BLOCK_ROWS STRIP
#define PRODUCT_COLUMNS GROUP_OUTPUTS
#include "shaders/gemm/epilogue.glsl"

// The host sets ALIGNMENT to a whole quad if the input can be loaded in quads. That is so if each output has the
// channel of its own number, or if a quad of outputs lies in one group and mixes that group's quads of channels.
// Otherwise each output loads its own element.
const bool LOADS_QUADS = ALIGNMENT > 1;
const bool MIXES = LOADS_QUADS && GROUP_CHANNELS > 1;
const uint DEPTH = MIXES ? 4 : 1;
const uint RUNS_PER_TAP = GROUP_CHANNELS / DEPTH;
const uint RUN_WEIGHTS = TAPS * DEPTH;
const uint COLUMNS = (STRIP - 1) * STRIDE + TAPS;

// A row of weights has one for each output of the tile. The spare quad after it avoids bank conflicts.
const uint QUADS = TILE_N / 4;
const uint PITCH = QUADS + 1;
shared uvec4 weights[TILE_K * RUN_WEIGHTS * PITCH];

uvec4 sums[STRIP];
uvec2 window_corner;   // the x and y of the first tap of the strip's first pixel
uint image_row;        // the first row of the strip's image, counted through the whole batch
uvec4 channel_offsets; // the bytes from a pixel to the first channel of each output's group

// Where in a filter's row the weight lies that belongs in a row of shared memory.
uint weight_depth(uint first_run, uint row) {
    if (RUNS_PER_TAP == 1) {
        return first_run * RUN_WEIGHTS + row;
    }
    uint run = first_run + row / RUN_WEIGHTS;
    uint tap = run / RUNS_PER_TAP * TAPS + row % RUN_WEIGHTS / DEPTH;
    return tap * GROUP_CHANNELS + run % RUNS_PER_TAP * DEPTH + row % DEPTH;
}

// Stores a stage of weights to shared memory. An invocation makes a quad from the filters of four outputs. Past the
// last output or the last run, it repeats a weight that is never used.
void share_weights(uint first_output, uint first_run) {
    const uint ROWS = TILE_K * RUN_WEIGHTS;
    [[dont_unroll]] for (uint index = gl_LocalInvocationID.x; index < ROWS * QUADS; index += THREADS) {
        uint row = index % ROWS;
        uint quad = index / ROWS;
        uint first = (first_output + quad * 4) * task.k + weight_depth(first_run, row);
        uvec4 elements;
        [[unroll]] for (uint column = 0; column < 4; column++) {
            uint element = min(first + column * task.k, task.n * task.k - 1);
            elements[column] = load_element(B, ADDRESS(task.starts[B]) + Address(element) * INPUT_BYTES, INPUT_BYTES);
        }
        weights[row * PITCH + quad] = widen(elements, INPUT_TYPE);
    }
}

// Loads the quad's inputs of one pixel, packed as they are in memory or else one in each word. `first` is the address
// of the first output's input.
uvec4 load_inputs(Address first) {
    if (LOADS_QUADS) {
        return load_piece(A, first, 4 * INPUT_BYTES);
    }
    uvec4 elements;
    [[unroll]] for (uint index = 0; index < 4; index++) {
        elements[index] = load_element(A, first + (channel_offsets[index] - channel_offsets.x), INPUT_BYTES);
    }
    return elements;
}

uvec4 multiply_add(uvec4 inputs, uint first_weight, uvec4 sum) {
    if (!MIXES) {
        vec4 factors = uintBitsToFloat(weights[first_weight]);
        return floatBitsToUint(fma(uintBitsToFloat(inputs), factors, uintBitsToFloat(sum)));
    }
    [[unroll]] for (uint depth = 0; depth < DEPTH; depth++) {
        sum = multiply_add_quad(inputs[depth], weights[first_weight + depth * PITCH], sum);
    }
    return sum;
}

// The pixels from the first input column of a run to another.
uint column_distance(uint column) {
    return (column / STRIDE * both_axes(params.strides).x + column % STRIDE) * both_axes(params.dilations).x;
}

// Adds one run to the sums. `tap` is the x and y of its first tap within the filter. Coordinates wrap in 32 bits
// where they are negative, so one unsigned comparison tests both edges.
void multiply_run(uvec2 tap, uint channel, uint first_weight) {
    uvec2 first = window_corner + tap * both_axes(params.dilations);
    if (first.y >= params.height) {
        return;
    }
    uint offset = (image_row + first.y) * params.width * row_bytes(A) + channel_offsets.x + channel * INPUT_BYTES;
    Address line = ADDRESS(task.starts[A]) + offset;
    uvec4 loaded[COLUMNS];
    [[unroll]] for (uint column = 0; column < COLUMNS; column++) {
        uint x = first.x + column_distance(column);
        loaded[column] = uvec4(0);
        if (x < params.width) {
            loaded[column] = load_inputs(line + Address(x) * row_bytes(A));
        }
    }
    [[unroll]] for (uint column = 0; column < COLUMNS; column++) {
        uvec4 inputs = LOADS_QUADS ? unpack_quad(loaded[column], INPUT_TYPE) : widen(loaded[column], INPUT_TYPE);
        [[unroll]] for (uint pixel = 0; pixel < STRIP; pixel++) {
            uint within_run = column - pixel * STRIDE;
            if (within_run < TAPS) {
                sums[pixel] = multiply_add(inputs, first_weight + within_run * DEPTH * PITCH, sums[pixel]);
            }
        }
    }
}

void multiply_strip(uint first_output) {
    uint runs = task.k / RUN_WEIGHTS;
    uvec2 tap = uvec2(0);
    [[dont_unroll]] for (uint first_run = 0; first_run < runs; first_run += TILE_K) {
        uint count = min(runs - first_run, TILE_K);
        if (first_run > 0) {
            barrier();
        }
        share_weights(first_output, first_run);
        barrier();
        [[dont_unroll]] for (uint run = 0; run < count; run++) {
            uint within_tap = (first_run + run) % RUNS_PER_TAP;
            multiply_run(tap, within_tap * DEPTH, run * RUN_WEIGHTS * PITCH + gl_LocalInvocationID.x % QUADS);
            tap.x += within_tap == RUNS_PER_TAP - 1 ? TAPS : 0;
            tap = tap.x == both_axes(params.taps).x ? uvec2(0, tap.y + 1) : tap;
        }
    }
}

// The x and y of a strip's first pixel, and its image. Strips are numbered down each column of an image. A span of
// STRIP dilations holds as many interleaved strips as the dilation has pixels.
uvec3 strip_place(uint strip) {
    uint dilation = both_axes(params.dilations).x;
    uint strips_across = divide_up(params.out_width, STRIP * dilation) * min(dilation, params.out_width);
    uint strip_column = strip / params.out_height;
    uint image = strip_column / strips_across;
    uint across = strip_column - image * strips_across;
    uint x = across * STRIP;
    if (dilation > 1) {
        // Within a span, neighbouring strips start one pixel apart and not STRIP.
        x -= across % dilation * (STRIP - 1);
    }
    return uvec3(x, strip - strip_column * params.out_height, image);
}

void main() {
    uint number = begin_task();
    batch = uvec2(0); // there is one product, and saying so spares the divisions that find it
    uint tiles_across = divide_up(task.n, TILE_N);
    uint first_output = number % tiles_across * TILE_N;
    uint column = first_output + gl_LocalInvocationID.x % QUADS * 4;
    uvec3 place = strip_place(number / tiles_across * TILE_M + gl_LocalInvocationID.x / QUADS);
    uint line = place.z * params.out_height + place.y;
    bool is_in_batch = place.z * params.out_height * params.out_width < task.m;
    bool exists = column < task.n && place.x < params.out_width && is_in_batch;

    // An invocation with nothing to do still helps with the weights.
    window_corner = place.xy * both_axes(params.strides) - both_axes(params.paddings);
    window_corner.y = exists ? window_corner.y : NOWHERE;
    image_row = place.z * params.height;
    channel_offsets = min(column + uvec4(0, 1, 2, 3), task.n - 1) / GROUP_OUTPUTS * (GROUP_CHANNELS * INPUT_BYTES);
    [[unroll]] for (uint pixel = 0; pixel < STRIP; pixel++) {
        sums[pixel] = uvec4(0);
    }
    multiply_strip(first_output);
    if (exists) {
        // The epilogue stops at row m, and the strip must stop at the end of its line.
        task.m = (line + 1) * params.out_width;
        finish_block(line * params.out_width + place.x, both_axes(params.dilations).x, column, sums);
    }
}
