/* GEMM on the tensor cores with mma.sync, for every GPU from sm_75 on. cuda/common/panels.cuh explains
 * panels, steps and slices, and cuda/common/slabs.cuh explains slabs.
 *
 * Tiling: a workgroup computes one tile of Height x Width. Its warps stand in two rows, and each computes
 * Height / 2 rows of 64 columns, as two or four slabs one below the other. For 128 x 128:
 *
 *                   columns 0-63    64-127
 *     rows 0-63        warp 0       warp 2
 *     rows 64-127      warp 1       warp 3
 *
 * Pipeline: shared memory holds three stages, each with the panels of A and then those of B for one step.
 * While one stage is multiplied, cp.async fills the other two. sm_75 has no cp.async, so there the inputs
 * pass through registers, into two stages. There is one __syncthreads per step. The fragments are
 * double-buffered too: those of the next slice are loaded while the current slice is multiplied. After the
 * last step, the stages' memory becomes the warps' staging buffers for the epilogue.
 *
 * Limits: sm_75 has no bf16 or TF32. Every layout and alignment works, but the fast path needs rows
 * that are aligned to 16 bytes. They must also run along k, unless the type has 16 bits and the tile's
 * part of each row is a whole number of chunks. Other inputs take a slow path, which does not
 * double-buffer its fragments. The smallest tile also widens a quantized B on that path. */
#include "cuda/gemm/mma_loop.cuh"

template <twq_type Type, int Height, int Width> DEVICE void multiply(const cuda_gemm_launch &launch) {
    using Loop = MainLoop<Type, Height, Width>;
    wait_for_previous_launch();
    Tile tile = find_tile(launch, launch.first_tile + blockIdx.x, Height, Width);
    Loop loop = {launch, tile, tile_of_a(launch, tile, Height, Loop::ELEMENT_BYTES),
                 tile_of_b(launch, tile, Width, Loop::ELEMENT_BYTES),
                 int(divide_up(tile.depth, Loop::STEP_DEPTH))};
    loop.run(tile.depth);
    loop.finish();
}

/* Defines mma_HEIGHTxWIDTH_SUFFIX. */
#define MMA_KERNEL(suffix, type, height, width)                                              \
    GEMM_KERNEL(mma_##height##x##width##_##suffix,                                           \
                __launch_bounds__(MainLoop<type, height, width>::THREADS), cuda_gemm_launch, \
                multiply<type, height, width>)

MMA_KERNEL(f16, TWQ_TYPE_F16, 128, 128)
MMA_KERNEL(f16, TWQ_TYPE_F16, 64, 128)
MMA_KERNEL(i8, TWQ_TYPE_I8, 128, 128)
MMA_KERNEL(i8, TWQ_TYPE_I8, 64, 128)
#if __CUDA_ARCH__ >= 800
MMA_KERNEL(bf16, TWQ_TYPE_BF16, 128, 128)
MMA_KERNEL(bf16, TWQ_TYPE_BF16, 64, 128)
MMA_KERNEL(f32, TWQ_TYPE_F32, 128, 128)
MMA_KERNEL(f32, TWQ_TYPE_F32, 64, 128)
MMA_KERNEL(f16, TWQ_TYPE_F16, 128, 256)
MMA_KERNEL(bf16, TWQ_TYPE_BF16, 128, 256)
#endif
