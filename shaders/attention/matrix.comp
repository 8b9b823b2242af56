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
//     | scores from K; V goes to shared memory | barrier | sums from V; the next K goes to shared memory | barrier |
//
// As soon as a step's K or V has left the registers, the next one's is requested.
//
// Limits: FRAGMENT_N divides FRAGMENT_K, and equals it with CONVERTS. FRAGMENT_K divides STEP_KEYS and
// DEPTH / COLUMN_PARTS.
#extension GL_GOOGLE_include_directive : require
#include "fragments.glsl"
#include "fetch.glsl"

layout(constant_id = ATTENTION_ID_COLUMN_PARTS) const uint COLUMN_PARTS = 1;

const uint PART_ROWS = TILE_ROWS / (SUBGROUPS / COLUMN_PARTS);
const uint BANDS = PART_ROWS / FRAGMENT_M;
const uint DEPTH_SLICES = DEPTH / FRAGMENT_K;
const uint PART_SLICES = DEPTH_SLICES / COLUMN_PARTS;
const uint STEP_SLICES = STEP_KEYS / FRAGMENT_K;
const uint PART_SUMS = PART_SLICES * SLICE_SUMS;
const uint STEP_SUMS = STEP_SLICES * SLICE_SUMS;
const uint SUMS_CHUNKS = FRAGMENT_N / CHUNK_ELEMENTS;

// Both are powers of two. Weights in f16 are all made larger by BOOST, so that small ones do not vanish. With the
// headroom on top, they still stay below 2^15.
const float HEADROOM = 6;
#define BOOST (IS_F16 ? 8.0 : 0.0)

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
    FOR_EACH(slice, DEPTH_SLICES) {
        FOR_EACH(column, STEP_SUMS) {
            FragmentOfB keys;
            coopMatLoad(keys, cells, KEY_CELLS + column * FRAGMENT_N * PITCH + slice * SLICE_CHUNKS, PITCH, BY_COLUMNS);
            FOR_EACH(band, BANDS) {
                scores[band][column] = coopMatMulAdd(queries[band][slice], keys, slice == 0 ? Sums(0) : scores[band][column]);
            }
        }
    }
}

// Gives each element the first or the last key that its row sees, counted from the element's own column.
Sums visible_bound(uint band, int step_key, uint which) {
    FOR_EACH_OF_LANE(row, FRAGMENT_M) {
        set_line(row, float(max(visible_keys(band_row(band) + row)[which], -1) - step_key));
    }
    return take_line();
}

void hide_scores(int step_key) {
    Sums numbers = column_numbers();
    FOR_EACH(band, BANDS) {
        FOR_EACH(which, 2) {
            Sums bound = visible_bound(band, step_key, which) - numbers;
            FOR_EACH(column, STEP_SUMS) {
                FOR_EACH_ELEMENT(index, bound) {
                    float offset = float(column * FRAGMENT_N);
                    bool is_hidden = which == 0 ? offset < bound[index] : offset > bound[index];
                    scores[band][column][index] = is_hidden ? HIDDEN_SCORE : scores[band][column][index];
                }
            }
        }
    }
}

void raise_references(uint band, Sums highest) {
    Sums raised = row_maxima(highest);
    Sums factors;
    FOR_EACH_ELEMENT(index, factors) {
        raised[index] = max(raised[index], references[band][index]);
        factors[index] = weight_of(references[band][index], raised[index]);
    }
    references[band] = raised;
    totals[band] = totals[band] * factors;
    FOR_EACH(column, PART_SUMS) {
        sums[band][column] = sums[band][column] * factors;
    }
}

void keep_headroom(uint band) {
    Sums highest = scores[band][0];
    float excess = 0;
    FOR_EACH_ELEMENT(index, highest) {
        [[unroll]] for (uint column = 1; column < STEP_SUMS; column++) {
            highest[index] = max(highest[index], scores[band][column][index]);
        }
        excess = max(excess, highest[index] - references[band][index]);
    }
    if (subgroupAny(exponent_of(excess, 0) > HEADROOM)) {
        raise_references(band, highest);
    }
}

FragmentOfA slice_weights(uint band, uint slice) {
    Sums weights[SLICE_SUMS];
    FOR_EACH(part, SLICE_SUMS) {
        FOR_EACH_ELEMENT(index, weights[part]) {
            float score = scores[band][slice * SLICE_SUMS + part][index];
            weights[part][index] = exp2(exponent_of(score, references[band][index]) + BOOST);
        }
    }
    return to_factor(weights);
}

void add_values() {
    FOR_EACH(slice, STEP_SLICES) {
        FragmentOfA weights[BANDS];
        FOR_EACH(band, BANDS) {
            weights[band] = slice_weights(band, slice);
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
}

// A subgroup that has no rows still helps to fetch K and V.
void sum_keys(bool has_rows) {
    fetch_step(K, first_key);
    fetch_step(V, first_key);
    FOR_EACH(band, BANDS) {
        load_queries(band);
    }
    [[dont_unroll]] for (int key = first_key; key <= last_key; key += int(STEP_KEYS)) {
        share_step(K, KEY_CELLS);
        fetch_step(K, key + int(STEP_KEYS));
        barrier();
        if (has_rows) {
            compute_scores();
            if (needs_mask(key)) {
                hide_scores(key);
            }
            FOR_EACH(band, BANDS) {
                keep_headroom(band);
            }
        }
        share_step(V, VALUE_CELLS);
        fetch_step(V, key + int(STEP_KEYS));
        barrier();
        if (has_rows) {
            add_values();
        }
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
    bool has_rows = band_row(0) < row_count();
    if (first_key <= last_key) {
        sum_keys(has_rows);
    }
    if (has_rows) {
        FOR_EACH(band, BANDS) {
            finish_band(band);
        }
    }
}
