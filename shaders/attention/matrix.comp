#version 450
// Attention on the matrix units, through VK_KHR_cooperative_matrix. fragments.glsl lays out shared memory.
//
// Tiling: a subgroup has BANDS fragments of the tile's rows. It keeps their Q, scores and sums in registers. If the
// sums do not fit, COLUMN_PARTS subgroups take the same rows. They all compute the scores, and each sums its own
// part of the columns.
//
// Softmax: the highest score of a row is costly to find in a fragment. So the references rise only when some score
// exceeds its own by more than HEADROOM, which after the first step is rare. A product with a matrix of ones gives
// the totals. They are thus the sums of the rounded weights, and come out repeated in every column.
//
// Pipeline: memory -> registers -> shared memory -> fragments, with two barriers in a step.
//
//     | K to shared memory | barrier | scores; V to shared memory | barrier | weights and sums |
//
// After each barrier the registers are free for a request: that of the same operand's next step with FETCHES_FAR,
// and otherwise that of the other operand, which is needed first.
//
// Limits: FRAGMENT_K is FRAGMENT_N or, without CONVERTS, twice that. It divides STEP_KEYS and DEPTH / COLUMN_PARTS.
// BANDS is at most 2, STEP_KEYS at most 8 times FRAGMENT_N, and a subgroup has a lane for each row of a fragment.
#extension GL_GOOGLE_include_directive : require
#include "fragments.glsl"
#include "fetch.glsl"

layout(constant_id = ATTENTION_ID_COLUMN_PARTS) const uint COLUMN_PARTS = 1;
layout(constant_id = ATTENTION_ID_FETCHES_FAR) const bool FETCHES_FAR = false;

const uint PART_ROWS = TILE_ROWS / (SUBGROUPS / COLUMN_PARTS);
const uint BANDS = PART_ROWS / FRAGMENT_M;
const uint DEPTH_SLICES = DEPTH / FRAGMENT_K;
const uint PART_SLICES = DEPTH_SLICES / COLUMN_PARTS;
const uint STEP_SLICES = STEP_KEYS / FRAGMENT_K;
const uint PART_SUMS = PART_SLICES * SLICE_SUMS;
const uint STEP_SUMS = STEP_SLICES * SLICE_SUMS;
const uint SUMS_CHUNKS = FRAGMENT_N / CHUNK_ELEMENTS;

// Both are exponents of two. Weights in f16 are all made larger by BOOST, so that small ones do not vanish. With the
// headroom on top, they still stay below 2^15.
const float HEADROOM = 6;
#define BOOST (IS_F16 ? 8.0 : 0.0)

// Whether the steps that need no mask get a loop of their own, which saves registers but doubles the code.
const bool PEELS = !LOCKSTEP && !LEAN;

FragmentOfA queries[BANDS][DEPTH_SLICES];
Sums scores[BANDS][STEP_SUMS];
Sums references[BANDS], totals[BANDS];
Sums sums[BANDS][PART_SUMS];

uint band_row(uint band) {
    return first_row + gl_SubgroupID / COLUMN_PARTS * PART_ROWS + band * FRAGMENT_M;
}

uint first_part_chunk() {
    return gl_SubgroupID % COLUMN_PARTS * PART_SLICES * SLICE_CHUNKS;
}

void load_queries(uint band) {
    uvec4 chunks[DEPTH_SLICES][LANE_CHUNKS];
    FOR_EACH(slice, DEPTH_SLICES) {
        FOR_EACH(slot, LANE_CHUNKS) {
            uvec2 place = lane_place(slot);
            chunks[slice][slot] = load_query_chunk(key_head, band_row(band) + place.x, slice * SLICE_CHUNKS + place.y);
        }
    }
    FOR_EACH(slice, DEPTH_SLICES) {
        FOR_EACH(slot, LANE_CHUNKS) {
            if (lane_has(slot)) {
                cells[strip() + lane_place(slot).x * NARROW_PITCH + lane_place(slot).y] = chunks[slice][slot];
            }
        }
        queries[band][slice] = take_slice();
    }
}

void compute_scores() {
    FOR_EACH(band, BANDS) {
        FOR_EACH(column, STEP_SUMS) {
            scores[band][column] = Sums(0);
        }
    }
    FOR_EACH(slice, DEPTH_SLICES) {
        FOR_EACH(column, STEP_SUMS) {
            FragmentOfB keys;
            coopMatLoad(keys, cells, KEY_CELLS + column * FRAGMENT_N * PITCH + slice * SLICE_CHUNKS, PITCH, BY_COLUMNS);
            FOR_EACH(band, BANDS) {
                scores[band][column] = coopMatMulAdd(queries[band][slice], keys, scores[band][column]);
            }
        }
    }
}

// Gives each element the first or the last key that its row sees, counted from the step's first.
Sums visible_bound(uint band, int step_key, uint which) {
    uint row = gl_SubgroupInvocationID;
    if (row < FRAGMENT_M) {
        set_line(row, float(max(visible_keys(band_row(band) + row)[which], -1) - step_key));
    }
    return take_line();
}

// The bounds are counted from each element's own column, and `offset` is the fragment's first key.
Sums hide_outside(Sums values, Sums first, Sums last, float offset) {
    FOR_EACH_ELEMENT(index, values) {
        values[index] = offset < first[index] || offset > last[index] ? HIDDEN_SCORE : values[index];
    }
    return values;
}

void hide_scores(uint band, int step_key) {
    Sums numbers = column_numbers();
    Sums first = visible_bound(band, step_key, 0) - numbers;
    Sums last = visible_bound(band, step_key, 1) - numbers;
    REPEAT_8(column, STEP_SUMS,
             scores[band][column] = hide_outside(scores[band][column], first, last, column * FRAGMENT_N))
}

Sums weights_of(Sums values, Sums reference, float boost) {
    FOR_EACH_ELEMENT(index, values) {
        values[index] = exp2(exponent_of(values[index], reference[index]) + boost);
    }
    return values;
}

void raise_references(uint band, Sums highest) {
    Sums raised = maxima(row_maxima(highest), references[band]);
    Sums factors = weights_of(references[band], raised, 0);
    references[band] = raised;
    totals[band] = totals[band] * factors;
    FOR_EACH(column, PART_SUMS) {
        sums[band][column] = sums[band][column] * factors;
    }
}

void keep_headroom(uint band) {
    Sums highest = scores[band][0];
    REPEAT_8(column, STEP_SUMS, if (column > 0) highest = maxima(highest, scores[band][column]))
    if (any_exceeds(highest - references[band], HEADROOM / uintBitsToFloat(task.scale))) {
        raise_references(band, highest);
    }
}

FragmentOfA slice_weights(uint band, uint slice) {
    Sums weights[SLICE_SUMS];
    REPEAT_2(part, SLICE_SUMS,
             weights[part] = weights_of(scores[band][slice * SLICE_SUMS + part], references[band], BOOST))
    return to_factor(weights);
}

void add_values(uint slice) {
    FragmentOfA weights[BANDS];
    REPEAT_2(band, BANDS, weights[band] = slice_weights(band, slice))
    FOR_EACH(band, BANDS) {
        totals[band] = coopMatMulAdd(weights[band], FragmentOfB(Element(1)), totals[band]);
    }
    FOR_EACH(column, PART_SUMS) {
        FragmentOfB values;
        uint cell = VALUE_CELLS + slice * FRAGMENT_K * PITCH + first_part_chunk() + column * SUMS_CHUNKS;
        coopMatLoad(values, cells, cell, PITCH, BY_ROWS);
        FOR_EACH(band, BANDS) {
            sums[band][column] = coopMatMulAdd(weights[band], values, sums[band][column]);
        }
    }
}

void stage(uint operand, int key, uint first_cell) {
    if (HAS_ONE_STAGE) {
        barrier();
    }
    share_step(operand, key, first_cell);
    barrier();
}

void sum_step(int key, bool masks) {
    int next_key = key + int(STEP_KEYS);
    stage(K, key, KEY_CELLS);
    if (FETCHES_FAR) {
        fetch_step(K, next_key);
    } else {
        fetch_step(V, key);
    }
    compute_scores();
    if (masks) {
        REPEAT_2(band, BANDS, hide_scores(band, key))
    }
    REPEAT_2(band, BANDS, keep_headroom(band))
    stage(V, key, VALUE_CELLS);
    if (FETCHES_FAR) {
        fetch_step(V, next_key);
    } else {
        fetch_step(K, next_key);
    }
    REPEAT_8(slice, STEP_SLICES, add_values(slice))
}

void sum_keys() {
    fetch_step(K, first_key);
    if (FETCHES_FAR) {
        fetch_step(V, first_key);
    }
    REPEAT_2(band, BANDS, load_queries(band))
    [[dont_unroll]] for (int key = first_key; key <= last_key; key += int(STEP_KEYS)) {
        if (PEELS) {
            [[dont_unroll]] for (; !needs_mask(key) && key + int(STEP_KEYS) <= last_key; key += int(STEP_KEYS)) {
                sum_step(key, false);
            }
        }
        sum_step(key, PEELS || needs_mask(key));
    }
}

void finish_band(uint band) {
    float lane_references[LANE_CHUNKS], lane_totals[LANE_CHUNKS];
    read_rows(references[band], lane_references);
    read_rows(totals[band], lane_totals);
    FOR_EACH(slice, PART_SLICES) {
        FOR_EACH(part, SLICE_SUMS) {
            uint cell = strip() + part * FRAGMENT_N / CELL_FLOATS;
            coopMatStore(sums[band][slice * SLICE_SUMS + part], cells, cell, STRIP_PITCH, BY_ROWS);
        }
        sync_subgroup();
        FOR_EACH(slot, LANE_CHUNKS) {
            if (lane_has(slot)) {
                uvec2 place = lane_place(slot);
                Wide chunk = Wide(strip_floats(place.x, 2 * place.y), strip_floats(place.x, 2 * place.y + 1));
                finish_chunk(band_row(band) + place.x, first_part_chunk() + slice * SLICE_CHUNKS + place.y,
                             Result(lane_references[slot], lane_totals[slot], chunk));
            }
        }
        sync_subgroup();
    }
}

void main() {
    begin_tile();
    FOR_EACH(band, BANDS) {
        references[band] = Sums(FIRST_REFERENCE);
        totals[band] = Sums(0);
        FOR_EACH(column, PART_SUMS) {
            sums[band][column] = Sums(0);
        }
    }
    if (first_key <= last_key) {
        sum_keys();
    }
    REPEAT_2(band, BANDS, finish_band(band))
}
