// The region is a workgroup's own bookkeeping: a stamp of the last write to each cell of shared memory, a
// stamp of the reads of each, two words for each barrier, and a count of the invocations that have ended.
//
// It lies in shared memory if there is room. Otherwise the workgroup borrows one from a pool in the state,
// which has more regions than there are workgroups running at once. It never waits for one.

const uint READS_AT = CELL_COUNT;
const uint BARRIERS_AT = 2 * CELL_COUNT;
const uint ENDED_AT = BARRIERS_AT + 2 * BARRIER_COUNT;

#if POOLED
const uint MOST_PROBES = 64;
uint region_at; // 0 if the workgroup got none
uint owner_at;
#define REGION(word) state[region_at + (word)]
#define HAS_REGION (region_at != 0)
#define REGION_STORAGE gl_StorageSemanticsBuffer
#else
shared uint region[REGION_WORDS];
#define REGION(word) region[word]
#define HAS_REGION true
#define REGION_STORAGE gl_StorageSemanticsShared
#endif

void synchronise_region() {
    controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup, REGION_STORAGE, gl_SemanticsAcquireRelease);
}

#if POOLED
// One invocation puts the workgroup's number on a free region. The others then look for that number.
void claim_region() {
    uint count = table[TABLE_AT + TABLE_REGION_COUNT];
    uint owners = table[TABLE_AT + TABLE_OWNERS_AT];
    uint probes = min(count, MOST_PROBES);
    if (invocation == 0) {
        uint probe = 0;
        while (probe < probes &&
               atomicCompSwap(state[owners + (group + probe) % count], 0u, group + 1, WHOLE_DEVICE, 0, 0, 0, 0) != 0) {
            probe++;
        }
        if (probe == probes) {
            atomicAdd(state[TALLY_UNWATCHED_GROUPS], 1u, ACROSS_DEVICE);
        }
        memoryBarrier(WHOLE_DEVICE, gl_StorageSemanticsBuffer, gl_SemanticsAcquireRelease);
    }
    synchronise_region();
    region_at = 0;
    for (uint probe = 0; probe < probes && !HAS_REGION; probe++) {
        owner_at = owners + (group + probe) % count;
        if (atomicLoad(state[owner_at], ACROSS_DEVICE) == group + 1) {
            region_at = owners + count + (owner_at - owners) * REGION_WORDS;
        }
    }
}
#endif

void begin_region() {
#if POOLED
    claim_region();
#endif
    [[dont_unroll]] for (uint word = invocation; word < REGION_WORDS && HAS_REGION; word += INVOCATIONS) {
        atomicStore(REGION(word), 0u, ACROSS_GROUP);
    }
    synchronise_region();
}

// Returns whether this is the last invocation to be done with the region. That one must call release_region.
//
// An invocation that has skipped barriers stands in at those of the others until they have ended too. Otherwise
// some GPUs would hang, and lavapipe would abandon the others, so that nothing would be reported.
bool leave_region() {
    if (BARRIER_COUNT > 0) {
        atomicAdd(REGION(ENDED_AT), 1u, ACROSS_GROUP);
        do {
            synchronise_region();
        } while (atomicLoad(REGION(ENDED_AT), ACROSS_GROUP) < INVOCATIONS);
    }
    const uint last = (BARRIER_COUNT > 0 ? 2 : 1) * INVOCATIONS - 1;
    memoryBarrier(gl_ScopeWorkgroup, REGION_STORAGE, gl_SemanticsAcquireRelease);
    bool is_last = atomicAdd(REGION(ENDED_AT), 1u, ACROSS_GROUP) == last;
    memoryBarrier(gl_ScopeWorkgroup, REGION_STORAGE, gl_SemanticsAcquireRelease);
    return is_last;
}

void release_region() {
#if POOLED
    memoryBarrier(WHOLE_DEVICE, gl_StorageSemanticsBuffer, gl_SemanticsAcquireRelease);
    atomicStore(state[owner_at], 0u, ACROSS_DEVICE);
#endif
}
