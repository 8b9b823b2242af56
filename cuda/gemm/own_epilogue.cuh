/* Applies the program's own epilogue to the slabs of a tensor-core kernel (slab_epilogue.cuh), in place. The
 * tensor cores are idle meanwhile, so every instruction counts. */
#pragma once

#include "cuda/common/slabs.cuh"
#include "cuda/gemm/epilogue.cuh"

#ifdef FUSED_ENTRY

/* Part is a WarpPart, and `window` is where it lies. The whole warp must call the functions. */
template <class Part> struct OwnEpilogue {
    const cuda_gemm_launch &launch;
    Window window;
    uint32_t product_number;

    DEVICE void apply(typename Part::Accumulators &values) const {
        if (window.is_empty()) {
            return;
        }
        uint32_t lane = current_lane();
        Window own = window.moved(lane / 4, lane % 4 * 2);
        if constexpr (program::is_short) {
            if (window.columns >= Part::COLUMNS && apply_along_runs(values, own)) {
                return;
            }
        }
        for_each_slab<Part::COUNT>(values, [&](Slab &slab, int index) {
            Window at = Part::STACKED ? own.moved(index * SLAB_ROWS, 0) : own.moved(0, index * SLAB_COLUMNS);
#pragma unroll
            for (int i = 0; i < SLAB_REGISTERS; i++) {
                slab[i] = row_at(at, slab_row_of(i))
                              .call(slab[i], at.column + min(slab_column_of(i), at.columns - 1));
            }
        });
    }

  private:
    /* Past the edge the last row repeats, as the last column does. With no branch, loads start together. */
    DEVICE EpilogueRow row_at(Window at, int down) const {
        return {launch, at.row + min(down, at.rows - 1), at.column, product_number};
    }

    /* Returns false, and changes nothing, unless all of the warp's runs are whole. */
    DEVICE bool apply_along_runs(typename Part::Accumulators &values, Window own) const {
        constexpr int ROW_VALUES = Part::STACKED ? SLAB_REGISTERS : Part::COUNT; /* of one row of slabs */
        constexpr int HALF = SLAB_ROWS / 2;
        program::shader_runs runs[Part::COUNT / ROW_VALUES * 2];
        bool are_whole = true;
#pragma unroll
        for (int i = 0; i < Part::COUNT / ROW_VALUES * 2; i++) {
            EpilogueRow row = row_at(own, i * HALF);
            are_whole &= row.find_runs(slab_column_of(ROW_VALUES - 1));
            runs[i] = row.runs;
        }
        if (!__all_sync(ALL_LANES, are_whole)) {
            return false;
        }
#pragma unroll
        for (int i = 0; i < Part::COUNT; i++) {
            int down = i / ROW_VALUES * SLAB_ROWS + slab_row_of(i);
            EpilogueRow row = row_at(own, down);
            row.runs = runs[down / HALF];
            uint32_t &value = values[i / SLAB_REGISTERS][i % SLAB_REGISTERS];
            value = row.follow(value, slab_column_of(i % ROW_VALUES));
        }
        return true;
    }
};

#endif
