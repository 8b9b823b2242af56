// Checks of accesses to shared memory: races, and reads of what nothing has written.
//
// Each access leaves a stamp on its cells. The stamp has the invocation, the source line, the epoch (which
// counts workgroup barriers) and the phase (which counts the subgroup barriers of this epoch). Two accesses
// race if they have the same epoch, come from different invocations, and are not separated by a phase within
// one subgroup. When several unordered accesses share a stamp, a bit says so in place of a list.
//
// The check finds a race whichever access comes first, so it does not depend on the timing of a run. Stamps
// that are updated at the same moment may lose an access, but never invent one.

// This invocation's stamp, without a line.
uint now;

// An invocation that has used both an atomic and a fence may have synchronised with another through them. It
// reports no races for the rest of the epoch.
const uint USED_ATOMIC = 1;
const uint USED_FENCE = 2;
uint used;

// The last phase stays, and is ordered with every phase. A cooperative matrix has it too, since it is not
// known which lane moves which element.
const uint LAST_PHASE = STAMP_PHASE;

void begin_shared() {
    now = STAMP_EPOCH_ONE | invocation & STAMP_INVOCATION;
    used = 0;
}

bool in_one_subgroup(const uint a, const uint b) {
    return ((a ^ b) & STAMP_INVOCATION) < subgroup_size;
}

bool is_unordered(const uint stamp, const uint mine) {
    uint differs = (stamp ^ mine) & (STAMP_EPOCH | STAMP_SEVERAL_SUBGROUPS | STAMP_SEVERAL_LANES | STAMP_INVOCATION);
#if HAS_PHASES
    bool shares_phase = all(bvec2(((stamp ^ mine) & STAMP_PHASE) == 0, (mine & STAMP_PHASE) != LAST_PHASE));
    bool only_lanes_differ = (differs & ~STAMP_SEVERAL_LANES) < subgroup_size;
    differs = only_lanes_differ && !shares_phase ? 0 : differs;
#endif
    return differs - 1 < STAMP_EPOCH_ONE - 1;
}

// A stamp that stands for both accesses.
uint join(const uint stamp, const uint mine) {
#if HAS_PHASES
    uint several = in_one_subgroup(stamp, mine) ? STAMP_SEVERAL_LANES : STAMP_SEVERAL_SUBGROUPS;
#else
    const uint several = STAMP_SEVERAL_SUBGROUPS;
#endif
    return mix(mine, stamp | several, is_unordered(stamp, mine));
}

// Joins an access into a stamp. An atomic exchange would make the lanes that read one cell take turns. So they
// all store, and those whose store was lost try once more.
void add_to_stamp(const uint word, const uint stamp, const uint mine) {
    uint joined = join(stamp, mine);
    if (joined != stamp) {
        atomicStore(REGION(word), joined, ACROSS_GROUP);
        uint stored = atomicLoad(REGION(word), ACROSS_GROUP);
        if (stored != joined) {
            atomicStore(REGION(word), join(stored, mine), ACROSS_GROUP);
        }
    }
}

// Stamps a cell, and sets a bit of `written` if it had been written. Returns the stamp of an access that this
// one races with, and 1 beside it if that is a read. The stamp is 0 if there is none.
uvec2 stamp_cell(const uint cell, const uint mode, const uint mine, inout uint written) {
    uint write;
    bool races_with_write;
    if (has(mode, MODE_ATOMIC)) {
        write = atomicLoad(REGION(cell), ACROSS_GROUP);
        bool was_atomic = has(write, STAMP_ATOMIC);
        races_with_write = !was_atomic && is_unordered(write, mine);
        if (has(mode, MODE_WRITES)) {
            add_to_stamp(cell, was_atomic ? write : 0, mine);
        }
    } else if (has(mode, MODE_WRITES)) {
        write = atomicExchange(REGION(cell), mine, ACROSS_GROUP);
        // Invocations often store one value to one variable, which does no harm.
        bool is_same_value = has(mode, MODE_HAS_VALUE) && ((write ^ mine) & STAMP_VALUE) == 0;
        races_with_write = !is_same_value && is_unordered(write, mine);
    } else {
        add_to_stamp(READS_AT + cell, atomicLoad(REGION(READS_AT + cell), ACROSS_GROUP), mine);
        write = atomicLoad(REGION(cell), ACROSS_GROUP);
        races_with_write = is_unordered(write, mine);
    }
    written |= write;
    uvec2 other = uvec2(races_with_write ? write : 0, 0);
    if (has(mode, MODE_WRITES)) {
        uint read = atomicLoad(REGION(READS_AT + cell), ACROSS_GROUP);
        other = mix(other, uvec2(read, 1), bvec2(!races_with_write && is_unordered(read, mine)));
    }
    return other;
}

void check_cells(const uint site, const bool in_range, const uvec4 indices, const uint mode, const uint mine,
                 const uint first, const uint count) {
    uint fault = in_range ? NO_FAULT : FAULT_RANGE;
    uvec2 other = uvec2(0);
    if (in_range && HAS_REGION) {
        uint written = uint(!has(mode, MODE_READS) || has(mode, MODE_STARTS_WRITTEN));
        [[dont_unroll]] for (uint i = 0; i < count; i++) {
            uvec2 found = stamp_cell(first + i, mode, mine, written);
            other = mix(other, found, bvec2(found.x != 0));
        }
        fault = written == 0 ? FAULT_UNWRITTEN : fault;
        fault = other.x != 0 && used != (USED_ATOMIC | USED_FENCE) ? FAULT_RACE : fault;
    }
    if (fault != NO_FAULT) {
        report(site, fault, indices, other);
    }
}

// Checks an access to `count` cells. `value` has the bits that a store with MODE_HAS_VALUE stores.
void monitor_shared(const uint site, const bool in_range, const uvec4 indices, const uint mode, const uint line,
                    const uint first, const uint count, const uvec4 value) {
    uint mine = now | line << STAMP_LINE_SHIFT;
    if (has(mode, MODE_ATOMIC)) {
        mine |= STAMP_ATOMIC;
    }
    if (has(mode, MODE_HAS_VALUE)) {
        mine |= (1 + (value.x + 3 * value.y + 5 * value.z + 7 * value.w) % 31) << STAMP_VALUE_SHIFT;
    }
    check_cells(site, in_range, indices, mode, mine, first, count);
    if (has(mode, MODE_ATOMIC)) {
        used |= USED_ATOMIC;
    }
}

// The lanes of the subgroup share the cells of the rows, which lie `pitch` cells apart. The variable ends at cell
// `end`.
void monitor_shared_matrix(const uint site, const bool in_range, const uvec4 indices, const uint mode,
                           const uint line, const uint first, const uint count, const uint rows,
                           const uint pitch, const uint end) {
    [[dont_unroll]] for (uint done = 0; done < rows * count; done += subgroup_size) {
        uint i = done + lane();
        uint cell = row_offset(first + i % count, i / count, pitch);
        if (i < rows * count) {
            check_cells(site, all(bvec2(in_range, cell < end)), indices, mode,
                        now | LAST_PHASE | line << STAMP_LINE_SHIFT, cell, 1);
        }
    }
}

void monitor_fence() {
    used |= USED_FENCE;
}

void monitor_subgroup_barrier() {
    now += (now & STAMP_PHASE) != LAST_PHASE ? STAMP_PHASE_ONE : 0;
}

// Begins an epoch, just after a workgroup barrier. When the epochs run out, every stamp is moved back to epoch
// 0, where it only says whether the cell has been written.
void next_epoch() {
    used = 0;
    now = (now & ~STAMP_PHASE) + STAMP_EPOCH_ONE;
#if POOLED
    synchronise_region();
#endif
    if (CELL_COUNT > 0 && now < STAMP_EPOCH_ONE) {
        [[dont_unroll]] for (uint word = invocation; word < BARRIERS_AT && HAS_REGION; word += INVOCATIONS) {
            atomicStore(REGION(word), min(atomicLoad(REGION(word), ACROSS_GROUP), 1), ACROSS_GROUP);
        }
        synchronise_region();
        now += STAMP_EPOCH_ONE;
    }
}
