// Brings a step of K or V from memory to shared memory, by way of registers, so that the loads can be issued long
// before they are needed. The shader declares `shared uvec4 cells[]` first, and PITCH, the cells of a row there.

const uint STEP_CHUNKS = STEP_KEYS * ROW_CHUNKS;
const uint FETCHED_CHUNKS = (STEP_CHUNKS + THREADS - 1) / THREADS;

uvec4 fetched[2][FETCHED_CHUNKS]; // of K and of V

// The key within the step, and the chunk within its row, that this invocation holds in a slot.
uvec2 fetched_place(uint slot) {
    uint thread = gl_LocalInvocationID.x;
    if (THREADS % ROW_CHUNKS == 0) {
        return uvec2(thread / ROW_CHUNKS + slot * (THREADS / ROW_CHUNKS), thread % ROW_CHUNKS);
    }
    uint index = thread + slot * THREADS;
    return uvec2(index / ROW_CHUNKS, index % ROW_CHUNKS);
}

bool slot_exists(uint slot) {
    return (slot + 1) * THREADS <= STEP_CHUNKS || fetched_place(slot).x < STEP_KEYS;
}

// Requests the step that starts at `key`.
void fetch_step(uint operand, int key) {
    if (!LEAN) {
        FOR_EACH(slot, FETCHED_CHUNKS) {
            uvec2 place = fetched_place(slot);
            fetched[operand - K][slot] = load_key_chunk(operand, key + int(place.x), place.y);
        }
    }
}

// Stores that step to shared memory.
void share_step(uint operand, int key, uint first_cell) {
    if (LEAN) {
        [[dont_unroll]] for (uint index = gl_LocalInvocationID.x; index < STEP_CHUNKS; index += THREADS) {
            uvec2 place = uvec2(index / ROW_CHUNKS, index % ROW_CHUNKS);
            cells[first_cell + place.x * PITCH + place.y] = load_key_chunk(operand, key + int(place.x), place.y);
        }
        return;
    }
    FOR_EACH(slot, FETCHED_CHUNKS) {
        if (slot_exists(slot)) {
            uvec2 place = fetched_place(slot);
            cells[first_cell + place.x * PITCH + place.y] = fetched[operand - K][slot];
        }
    }
}
