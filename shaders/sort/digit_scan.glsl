// Adds up a number for each digit, across the workgroup.
//
// Each of the first DIGIT_THREADS invocations owns OWN_DIGITS consecutive digits.

const uint DIGIT_THREADS = THREADS < SORT_DIGITS ? THREADS : SORT_DIGITS;
const uint OWN_DIGITS = SORT_DIGITS / DIGIT_THREADS;

#ifdef BOUND

uint thread_index() {
    return gl_LocalInvocationIndex;
}

const uint SCAN_PART = 16;
shared uint thread_sums[DIGIT_THREADS];

#else

// Vulkan does not say which invocations form a subgroup, so they are numbered by their subgroups.
uint thread_index() {
    return gl_SubgroupID * SUBGROUP + gl_SubgroupInvocationID;
}

const uint SCAN_PART = SUBGROUP;

#endif

shared uint part_sums[DIGIT_THREADS / SCAN_PART];

bool owns_digits() {
    return THREADS == DIGIT_THREADS || thread_index() < DIGIT_THREADS;
}

uint own_digit(uint index) {
    return thread_index() * OWN_DIGITS + index;
}

// The sum of `own` over the invocations before this one in its part of SCAN_PART.
uint sum_before_in_part(uint own) {
#ifdef BOUND
    uint thread = thread_index();
    if (owns_digits()) {
        thread_sums[thread] = own;
    }
    barrier();
    uint before = 0;
    for (uint other = thread - thread % SCAN_PART; other < thread && owns_digits(); other++) {
        before += thread_sums[other];
    }
    return before;
#else
    return subgroupExclusiveAdd(own);
#endif
}

// Returns the sum of `own` over the invocations that own smaller digits. Every invocation must call it, and there must
// be a barrier between two calls.
uint sum_before_own_digits(uint own) {
    uint before = sum_before_in_part(own);
    uint part = thread_index() / SCAN_PART;
    if (owns_digits() && thread_index() % SCAN_PART == SCAN_PART - 1) {
        part_sums[part] = before + own;
    }
    barrier();
    [[unroll]] for (uint other = 0; other + 1 < DIGIT_THREADS / SCAN_PART; other++) {
        uint sum = part_sums[other];
        before += other < part ? sum : 0;
    }
    return before;
}
