// The check that every invocation of a workgroup reaches each barrier equally often. Each invocation counts
// for itself, and the last one to end compares the least and the greatest count. A call of a function counts
// the barriers inside it, which finds two branches that reach one barrier through different calls.

// A count stands above an invocation's number in one word, so it wraps early.
const uint COUNT_SHIFT = 11;

uint passes[max(BARRIER_COUNT, 1)];
uint all_passes;

void begin_barriers() {
    [[unroll]] for (uint barrier = 0; barrier < BARRIER_COUNT; barrier++) {
        passes[barrier] = 0;
    }
    all_passes = 0;
}

// Called after a workgroup barrier. The barriers are the first sites.
void monitor_barrier(const uint site) {
    passes[site]++;
    all_passes++;
    next_epoch();
}

uint monitor_barriers_passed() {
    return all_passes;
}

void monitor_call_returned(const uint site, const uint passed_before) {
    passes[site] += all_passes - passed_before;
}

void raise_to(const uint word, const uint value) {
    if (atomicLoad(REGION(word), ACROSS_GROUP) < value) {
        atomicMax(REGION(word), value, ACROSS_GROUP);
    }
}

void end_barriers() {
    if (!HAS_REGION || (BARRIER_COUNT == 0 && POOLED == 0)) {
        return;
    }
    // The least count is kept as the greatest complement, since the region starts at zero.
    [[unroll]] for (uint barrier = 0; barrier < BARRIER_COUNT; barrier++) {
        raise_to(BARRIERS_AT + 2 * barrier, ~(passes[barrier] << COUNT_SHIFT | invocation));
        raise_to(BARRIERS_AT + 2 * barrier + 1, passes[barrier] << COUNT_SHIFT);
    }
    if (!leave_region()) {
        return;
    }
    [[dont_unroll]] for (uint barrier = 0; barrier < BARRIER_COUNT; barrier++) {
        uint least = ~atomicLoad(REGION(BARRIERS_AT + 2 * barrier), ACROSS_GROUP);
        uvec2 counts = uvec2(least, atomicLoad(REGION(BARRIERS_AT + 2 * barrier + 1), ACROSS_GROUP)) >> COUNT_SHIFT;
        if (counts.x != counts.y) {
            invocation = least % (1 << COUNT_SHIFT);
            report(barrier, FAULT_BARRIER, uvec4(0), counts);
        }
    }
    release_region();
}
