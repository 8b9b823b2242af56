// Which rows and keys a workgroup computes, and where its results go.
//
// A workgroup takes TILE_ROWS rows of one key head. It goes through the keys that any of them sees, or through
// one split of those, in steps of STEP_KEYS.
#include "task.glsl"

// The depth that the shader is built for. The task's may be less.
layout(constant_id = ATTENTION_ID_DEPTH) const uint DEPTH = 128;
layout(constant_id = ATTENTION_ID_TILE_ROWS) const uint TILE_ROWS = 32;
layout(constant_id = ATTENTION_ID_STEP_KEYS) const uint STEP_KEYS = 32;

// True on a device with few registers. K and V are then loaded only when they are needed, and not ahead.
layout(constant_id = ATTENTION_ID_LEAN) const bool LEAN = false;

const uint ROW_CHUNKS = DEPTH / CHUNK_ELEMENTS;

// begin_tile sets these.
uint key_head; // counted over all sequences
uint first_row;
uint split;
int first_position;      // that of the sequence's first query
int first_key, last_key; // there are no keys if the last is less than the first
ivec2 keys_seen_by_all;
Address key_rows, value_rows;

// The first and the last of the workgroup's keys that a row sees.
ivec2 visible_keys(uint row) {
    int position = first_position + int(min(row, row_count() - 1) / task.group);
    return ivec2(max(position - int(task.before), first_key), min(position + int(task.after), last_key));
}

// Under a causal mask the last rows take longest, so they start first. A bunch of key heads, whose K and V fit in
// the cache together, goes through its tiles side by side. The launch then ends with the short tiles of them all.
void find_tile() {
    uint bunch = task.options >> ATTENTION_OPTION_BUNCH_SHIFT;
    uint tiles = divide_up(row_count(), TILE_ROWS);
    uint index = task.first_workgroup + gl_WorkGroupID.x;
    key_head = index % bunch;
    index /= bunch;
    first_row = (tiles - 1 - index % tiles) * TILE_ROWS;
    index /= tiles;
    split = index % task.splits;
    key_head += index / task.splits * bunch;
}

uint sequence_length() {
    if ((task.options & ATTENTION_OPTION_HAS_LENGTHS) == 0) {
        return task.keys;
    }
    return min(load4(OUT, ADDRESS(task.starts[ATTENTION_LENGTHS]) + Address(key_head / task.key_heads) * 4), task.keys);
}

// The splits divide the keys that the tile really sees, so they are even in a short sequence too.
void begin_tile() {
    find_tile();
    int length = int(sequence_length());
    first_position = length - int(task.queries);
    first_key = 0;
    last_key = length - 1;
    ivec2 top = visible_keys(first_row);
    ivec2 bottom = visible_keys(first_row + TILE_ROWS - 1);
    uint steps = divide_up(uint(max(bottom.y + 1 - top.x, 0)), STEP_KEYS);
    int split_keys = int(divide_up(steps, task.splits) * STEP_KEYS);
    first_key = top.x + int(split) * split_keys;
    last_key = min(first_key + split_keys - 1, bottom.y);
    keys_seen_by_all = ivec2(bottom.x, min(top.y, last_key));
    key_rows = head_address(K, key_head, 0);
    value_rows = head_address(V, key_head, 0);
}

// Whether some row of the tile does not see some key of the step that starts at `key`.
bool needs_mask(int key) {
    return key < keys_seen_by_all.x || key + int(STEP_KEYS) - 1 > keys_seen_by_all.y;
}

// Loads a chunk of K or V. In place of a key past the workgroup's last, it repeats that one. So nothing past the
// sequence's length is ever read.
uvec4 load_key_chunk(uint operand, int key, uint chunk) {
    Address rows = operand == K ? key_rows : value_rows;
    return load_chunk(operand, rows + Address(uint(min(key, last_key))) * task.row_bytes[operand], chunk);
}

// Stores a chunk of a row to the output or as a partial result, unless it lies outside the problem.
void finish_chunk(uint row, uint chunk, Result result) {
    if (row >= row_count() || chunk * CHUNK_ELEMENTS >= depth()) {
        return;
    }
    if ((task.options & ATTENTION_OPTION_PARTIAL) == 0) {
        store_output(key_head, row, chunk, result);
        return;
    }
    Address address = partial_address(OUT, key_head, row, split);
    if (chunk == 0) {
        store16(address, floatBitsToUint(vec4(result.reference, result.total, 0, 0)));
    }
    address += ATTENTION_PARTIAL_HEADER_BYTES + chunk * PARTIAL_CHUNK_BYTES;
    store16(address, floatBitsToUint(result.sums.low));
    store16(address + 16, floatBitsToUint(result.sums.high));
}
