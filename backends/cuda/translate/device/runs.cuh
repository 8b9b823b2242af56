// Loads of an epilogue from "runs", which runs.c finds: arrays whose index grows by one with the column.
//
// A kernel that calls the epilogue for many columns of one row first calls it once only to find its runs. If
// they all lie within their arrays, the later calls load from them with no index and no check, two elements
// at a time.

enum run_phase { ignoring_runs, finding_runs, following_runs };

struct run {
    char *start;
    bool is_whole; // it was found, it lies within its array, and it starts at an aligned pair
};

template <int Count> struct row_runs {
    run_phase phase;
    // The columns from the first call's to this call's. While runs are being found, to the last call's, which
    // is odd.
    u32 distance;
    run runs[Count > 0 ? Count : 1];

    // Stands in for `element` of bounds.cuh.
    template <int Number, u32 Size, typename Index>
    DEVICE buffer_pointer element(buffer_pointer array, Index index) {
        run &own = runs[Number];
        if (phase == following_runs) {
            return {own.start, 0, distance * Size, ragged, buffer_pointer::paired};
        }
        if (phase == finding_runs) {
            const u32 length = min((array.size - array.offset) / Size, 1ull << 31);
            own.start = raw(array) + (u64)(u32)index * Size;
            own.is_whole =
                ((u32)index < length) & ((u32)index + distance < length) & ((u64)own.start % (2 * Size) == 0);
        }
        return program::element<Size, Index>(array, index);
    }

    DEVICE bool are_whole() const {
        bool all = true;
        FOR_EACH(i, Count) all &= runs[i].is_whole;
        return all;
    }
};
