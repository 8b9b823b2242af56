// Counting faults, and noting the details of the first of each.

// The part of the state that no invocation writes. Through this view its loads can be shared and hoisted.
layout(set = SET, binding = BINDING) readonly restrict buffer Table { uint table[]; };

const uint NO_FAULT = FAULTS_PER_SITE;

void report(const uint site, const uint fault, const uvec4 indices, const uvec2 extra) {
    uint number = site * FAULTS_PER_SITE + fault;
    if (atomicLoad(state[TALLY_FAULTS + number], ACROSS_DEVICE) <= MOST_COUNTED) {
        if (atomicAdd(state[TALLY_FAULTS + number], 1u, ACROSS_DEVICE) == 0) {
            uint words[DETAIL_WORDS] = {group,     invocation, indices.x, indices.y,
                                        indices.z, indices.w,  extra.x,   extra.y};
            // Every site has a copy of this code, so it is kept short.
            [[dont_unroll]] for (uint i = 0; i < DETAIL_WORDS; i++) {
                uint word = words[0];
                [[unroll]] for (uint j = 1; j < DETAIL_WORDS; j++) {
                    word = mix(word, words[j], i == j);
                }
                outputs[number * DETAIL_WORDS + i] = word;
            }
        }
    }
}

bool has(const uint mode, const uint bits) {
    return (mode & bits) != 0;
}

uint lane() {
    return invocation & (subgroup_size - 1);
}
