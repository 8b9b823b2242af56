// debugPrintfEXT. The host does the formatting, so a print is only its site and the bits of its arguments.

// Makes room for a print with this many words of arguments. Returns where they go, or the capacity if the
// print is dropped.
uint monitor_print(const uint site, const uint words) {
    uint at = atomicLoad(state[TALLY_PRINTED_WORDS], ACROSS_DEVICE);
    if (at < PRINT_CAPACITY_WORDS) {
        at = atomicAdd(state[TALLY_PRINTED_WORDS], words + 1, ACROSS_DEVICE);
    }
    bool fits = at + words < PRINT_CAPACITY_WORDS;
    if (at < PRINT_CAPACITY_WORDS) {
        outputs[PRINTS_AT + at] = fits ? site + 1 : 0;
    }
    if (!fits) {
        // The count saturates.
        if (atomicLoad(state[TALLY_DROPPED_PRINTS], ACROSS_DEVICE) < 1u << 31) {
            atomicAdd(state[TALLY_DROPPED_PRINTS], 1u, ACROSS_DEVICE);
        }
        return PRINT_CAPACITY_WORDS;
    }
    return at + 1;
}

void monitor_print_word(const uint at, const uint position, const uint word) {
    if (at < PRINT_CAPACITY_WORDS) {
        outputs[PRINTS_AT + at + position] = word;
    }
}
