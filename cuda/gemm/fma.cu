/* GEMM with ordinary multiply-add instructions, without tensor cores.
 *
 * Tiling: a workgroup of 128 threads computes one tile of 128 x 128 or 64 x 64. The threads stand in 16 rows
 * of 8, each with a block of 4 x 4 accumulators, and so cover 64 x 32 of the tile. That pattern repeats to
 * fill the tile, which gives a thread 8 x 16 or 4 x 8 accumulators. These are thread 0's in the larger tile:
 *
 *     columns      0-3    32-35    64-67    96-99
 *     rows 0-3     4x4     4x4      4x4      4x4
 *     rows 64-67   4x4     4x4      4x4      4x4
 *
 * Pipeline: a step covers 8 of k in the larger tile and 16 in the smaller. Shared memory is double-buffered.
 * While one step is multiplied, the next is fetched from global memory into registers. It is then widened to
 * the accumulators' type and stored to the other buffer, with one __syncthreads per step. A buffer has a row
 * for each k, whatever the input's layout, and a thread loads the values of the next k while it multiplies
 * those of the current one.
 *
 * Limits: none on layout or alignment, but inputs that cannot be read as aligned vectors of four elements are
 * read an element at a time. */
#include "cuda/gemm/fma_loop.cuh"

template <class Inputs, int Height, int Width> DEVICE void multiply(const cuda_gemm_launch &launch) {
    using Loop = MainLoop<Inputs, Height, Width>;
    constexpr int ELEMENT_BYTES = sizeof(typename Inputs::Storage);
    __shared__ typename Loop::Buffers buffers;
    wait_for_previous_launch();
    Tile tile = find_tile(launch, launch.first_tile + blockIdx.x, Height, Width);
    Loop loop = {buffers, tile_of_a(launch, tile, Height, ELEMENT_BYTES),
                 tile_of_b(launch, tile, Width, ELEMENT_BYTES), tile.depth,
                 launch.input_type == TWQ_TYPE_BF16};
    loop.run();
    loop.finish(launch, tile);
}

/* Defines fma_HEIGHTxWIDTH_SUFFIX, with few enough registers for `occupancy` workgroups on an SM. */
#define FMA_KERNEL(suffix, Inputs, height, width, occupancy)                                                \
    GEMM_KERNEL(fma_##height##x##width##_##suffix, __launch_bounds__(THREADS, occupancy), cuda_gemm_launch, \
                multiply<Inputs, height, width>)

FMA_KERNEL(f32, F32Inputs, 128, 128, 2)
FMA_KERNEL(f32, F32Inputs, 64, 64, 4)
FMA_KERNEL(half, Float16Inputs, 128, 128, 2)
FMA_KERNEL(half, Float16Inputs, 64, 64, 4)
FMA_KERNEL(i8, I8Inputs, 64, 64, 4)
