/* GEMM for f64: dmma_HxW on the tensor cores from sm_80 on, and dfma_HxW on the ordinary cores.
 * cuda/common/panels.cuh explains panels and steps.
 *
 * Tiling: a workgroup computes one tile of Size x Size. Its warps stand in two rows, and each computes Size /
 * 2 rows of 32 columns. In every 8 x 8 of those, lane l holds columns 2(l % 4) and 2(l % 4) + 1 of row l / 4,
 * which is how the tensor cores leave them.
 *
 * Pipeline: shared memory holds three stages, each with the panels of A and then those of B for one step of
 * 16 elements. While one stage is multiplied, cp.async fills the other two, with one __syncthreads per step.
 * A panel's rows always run along k, so an input whose rows do not is transposed as it is copied.
 *
 * Limits: none on layout or alignment. */
#include "cuda/common/dependent_launch.cuh"
#include "cuda/common/panel_copy.cuh"
#include "cuda/gemm/double_epilogue.cuh"

constexpr int STAGES = CUDA_DOUBLE_STAGES;
constexpr int STEP_DEPTH = CUDA_PANEL_ROW_BYTES / sizeof(double);
constexpr int STEP_CHUNKS = CUDA_PANEL_ROW_BYTES / CHUNK_BYTES;
constexpr int BLOCK = 8;      /* the side of the blocks into which a warp's part is cut */
constexpr int SCHEDULERS = 4; /* of an SM */
constexpr int WARP_COLUMNS = 32;
constexpr int BLOCKS_ACROSS = WARP_COLUMNS / BLOCK;

using Row = double[2 * BLOCKS_ACROSS]; /* a lane's sums in one row of blocks */

/* Adds the product of 8 of k to two stacked blocks. Each lane gives two elements of each operand. */
DEVICE void multiply_blocks([[maybe_unused]] double *upper, [[maybe_unused]] double *lower,
                            [[maybe_unused]] double2 a_upper, [[maybe_unused]] double2 a_lower,
                            [[maybe_unused]] double2 b) {
#if __CUDA_ARCH__ >= 900
    asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
        "{%0, %1, %2, %3};"
        : "+d"(upper[0]), "+d"(upper[1]), "+d"(lower[0]), "+d"(lower[1])
        : "d"(a_upper.x), "d"(a_lower.x), "d"(a_upper.y), "d"(a_lower.y), "d"(b.x), "d"(b.y));
#elif __CUDA_ARCH__ >= 800
    auto multiply = [](double *sums, double left, double right) {
        asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
            : "+d"(sums[0]), "+d"(sums[1])
            : "d"(left), "d"(right));
    };
    multiply(upper, a_upper.x, b.x);
    multiply(lower, a_lower.x, b.x);
    multiply(upper, a_upper.y, b.y);
    multiply(lower, a_lower.y, b.y);
#endif
}

/* Multiplies one half of a step on the tensor cores. `a` and `b` are the addresses of the warp's first rows
 * in the panels.
 *
 * The order of k does not matter as long as A and B agree. So a lane takes the elements that
 * keep its neighbours in other banks. */
template <int Rows>
DEVICE void multiply_on_tensor_cores(Row (&sums)[Rows], uint32_t a, uint32_t b, int half) {
    uint32_t lane = threadIdx.x % WARP_THREADS;
    uint32_t byte = (lane % 4 / 2 * 4 + 2 * half) * CHUNK_BYTES + lane % 2 * sizeof(double);
    auto load = [&](uint32_t panels, int block) {
        uint32_t rows = panels + block * BLOCK * CUDA_PANEL_ROW_BYTES;
        return double2{in_shared<double>(rows + swizzled(lane / 4, byte)),
                       in_shared<double>(rows + swizzled(lane / 4, byte + CHUNK_BYTES))};
    };
    double2 columns[BLOCKS_ACROSS];
#pragma unroll
    for (int column = 0; column < BLOCKS_ACROSS; column++) {
        columns[column] = load(b, column);
    }
#pragma unroll
    for (int row = 0; row < Rows; row += 2) {
        double2 upper = load(a, row);
        double2 lower = load(a, row + 1);
#pragma unroll
        for (int column = 0; column < BLOCKS_ACROSS; column++) {
            multiply_blocks(&sums[row][2 * column], &sums[row + 1][2 * column], upper, lower,
                            columns[column]);
        }
    }
}

/* The same on the ordinary cores. */
template <int Rows>
DEVICE void multiply_on_ordinary_cores(Row (&sums)[Rows], uint32_t a, uint32_t b, int half) {
    uint32_t lane = threadIdx.x % WARP_THREADS;
#pragma unroll 2
    for (int chunk = half; chunk < STEP_CHUNKS; chunk += 2) {
        double2 rows[Rows];
#pragma unroll
        for (int row = 0; row < Rows; row++) {
            rows[row] = in_shared<double2>(a + swizzled(row * BLOCK + lane / 4, chunk * CHUNK_BYTES));
        }
#pragma unroll
        for (int i = 0; i < 2 * BLOCKS_ACROSS; i++) {
            double2 column =
                in_shared<double2>(b + swizzled(i / 2 * BLOCK + lane % 4 * 2 + i % 2, chunk * CHUNK_BYTES));
#pragma unroll
            for (int row = 0; row < Rows; row++) {
                sums[row][i] = fma(rows[row].y, column.y, fma(rows[row].x, column.x, sums[row][i]));
            }
        }
    }
}

template <int Size> constexpr int THREADS = 2 * (Size / WARP_COLUMNS) * WARP_THREADS;

/* Starts to copy one step of an input. */
template <int Size> DEVICE void copy_input(uint32_t to, InputTile input, int step, int tile_depth) {
    int thread = threadIdx.x / WARP_THREADS * WARP_THREADS + current_lane();
    int depth = tile_depth - step * STEP_DEPTH;
    input.address += step * input.step_bytes(STEP_DEPTH, sizeof(double));
    if (HAS_CP_ASYNC && input.along_k && input.extent == Size && depth >= STEP_DEPTH &&
        input.is_aligned(CHUNK_BYTES)) {
        copy_whole_panels<THREADS<Size>, Size>(to, input, thread);
    } else if (input.along_k) {
        copy_panels<THREADS<Size>>(to, input, panel_count(Size), depth, sizeof(double), thread);
    } else {
        copy_panels_transposing<THREADS<Size>, double>(to, input, panel_count(Size), depth, thread);
    }
}

template <int Size, bool OnTensorCores> DEVICE void multiply(const cuda_gemm_launch &launch) {
    constexpr int ROWS = Size / 2 / BLOCK;
    constexpr int INPUT_BYTES = Size * CUDA_PANEL_ROW_BYTES;
    uint32_t lane = threadIdx.x % WARP_THREADS;
    int first_row = threadIdx.x / WARP_THREADS % 2 * ROWS * BLOCK;
    int first_column = threadIdx.x / WARP_THREADS / 2 * WARP_COLUMNS;
    auto stage_of = [](int step) { return dynamic_shared_start() + step % STAGES * 2 * INPUT_BYTES; };
    wait_for_previous_launch();
    Tile tile = find_tile(launch, launch.first_tile + blockIdx.x, Size, Size);
    InputTile a = tile_of_a(launch, tile, Size, sizeof(double));
    InputTile b = tile_of_b(launch, tile, Size, sizeof(double));
    int steps = divide_up(tile.depth, STEP_DEPTH);
    Row sums[ROWS] = {};

    /* The first iterations only copy. Each commits a group, even if empty, so that waits can count. */
#pragma unroll 1
    for (int step = 1 - STAGES; step < steps; step++) {
        int ahead = step + STAGES - 1;
        cp_async_wait<STAGES - 2>();
        __syncthreads();
#pragma unroll 1
        for (int half = 0; half < 2; half++) {
            /* Two warps share a scheduler, and one multiplies while the other starts its copies. */
            if (half == threadIdx.x / (SCHEDULERS * WARP_THREADS) && ahead < steps) {
                copy_input<Size>(stage_of(ahead), a, ahead, tile.depth);
                copy_input<Size>(stage_of(ahead) + INPUT_BYTES, b, ahead, tile.depth);
            }
            uint32_t a_rows = stage_of(step) + first_row * CUDA_PANEL_ROW_BYTES;
            uint32_t b_rows = stage_of(step) + INPUT_BYTES + first_column * CUDA_PANEL_ROW_BYTES;
            if (step >= 0 && OnTensorCores) {
                multiply_on_tensor_cores(sums, a_rows, b_rows, half);
            } else if (step >= 0) {
                multiply_on_ordinary_cores(sums, a_rows, b_rows, half);
            }
        }
        cp_async_commit();
    }
    allow_next_launch();

    /* Each iteration finishes the first row and moves the others up, since registers cannot be indexed at run
     * time. */
    Window first = tile_window(tile, Size).moved(first_row + lane / 4, first_column + lane % 4 * 2);
#pragma unroll 1
    for (int row = 0; row < ROWS; row++) {
        finish_doubles<BLOCK>(launch, tile, first.moved(row * BLOCK, 0), sums[0]);
#pragma unroll
        for (int i = 2 * BLOCKS_ACROSS; i < ROWS * 2 * BLOCKS_ACROSS; i++) {
            sums[i / (2 * BLOCKS_ACROSS) - 1][i % (2 * BLOCKS_ACROSS)] =
                sums[i / (2 * BLOCKS_ACROSS)][i % (2 * BLOCKS_ACROSS)];
        }
    }
}

/* Defines FAMILY_SIZExSIZE, with few enough registers for `occupancy` workgroups on an SM. */
#define DOUBLE_KERNEL(family, size, on_tensor_cores, occupancy)                                          \
    GEMM_KERNEL(family##_##size##x##size, __launch_bounds__(THREADS<size>, occupancy), cuda_gemm_launch, \
                multiply<size, on_tensor_cores>)

DOUBLE_KERNEL(dfma, 64, false, 2)
#if __CUDA_ARCH__ >= 800
DOUBLE_KERNEL(dmma, 128, true, 1)
DOUBLE_KERNEL(dmma, 64, true, 2)
#endif
