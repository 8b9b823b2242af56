/* Convolution with ordinary multiply-add instructions, without tensor cores.
 *
 * Tiling and pipeline are those of cuda/gemm/fma.cu, whose main loop and epilogue these kernels run. The
 * filter is loaded as any B whose rows run along k. A is gathered from the images: a thread keeps the Origins
 * (gather.cuh) of its two rows in registers, and finds its Tap once for each step.
 *
 * Limits: none, but channels that cannot be read as aligned vectors of four are read an element at a time. */
#include "cuda/convolution/gather.cuh"
#include "cuda/gemm/fma_loop.cuh"

/* A TileLoader that fetches from the images. It stores as any input whose rows run along k. */
template <class Inputs, int Extent, int Depth> struct GatherLoader : TileLoader<Inputs, Extent, Depth> {
    using Base = TileLoader<Inputs, Extent, Depth>;
    using Storage = typename Base::Storage;
    using Vector = typename Base::Vector;
    using Input = GatheredTile;

    Input source;
    Origin origins[Base::VECTORS];

    DEVICE static bool is_vectorizable(const Input &input) {
        return input.gather.alignment >= sizeof(Vector);
    }

    DEVICE GatherLoader(const Input &input, bool /* along_k */) : Base(InputTile{}, true), source(input) {
#pragma unroll
        for (int vector = 0; vector < Base::VECTORS; vector++) {
            origins[vector] = source.origin(this->mn + vector * this->rows_per_pass());
        }
    }

    /* The taps know where k ends, so this needs no depth. */
    DEVICE void fetch_elements(int step, int /* depth */) {
#pragma unroll
        for (int i = 0; i < VECTOR; i++) {
            Tap tap = source.tap(next_k + step * Depth + i);
#pragma unroll
            for (int vector = 0; vector < Base::VECTORS; vector++) {
                this->fetched[vector].elements[i] = load<Storage>(origins[vector], tap);
            }
        }
    }

    /* A step that does not exist is fetched too, and never multiplied. */
    template <bool Vectorized> DEVICE void fetch_next(bool /* exists */) {
        if constexpr (Vectorized) {
            Tap tap = source.tap(next_k);
#pragma unroll
            for (int vector = 0; vector < Base::VECTORS; vector++) {
                this->fetched[vector] = load<Vector>(origins[vector], tap);
            }
        } else {
            fetch_elements(0, Depth);
        }
        next_k += Depth;
    }

  private:
    uint32_t next_k = this->k; /* of this thread's vectors in the current step */

    template <class Value> DEVICE static Value load(const Origin &origin, const Tap &tap) {
        Value value = {};
        if (tap.finds_pixel(origin)) {
            value = in_global<const Value>(origin.address + tap.offset);
        }
        return value;
    }
};

template <class Inputs, int Height, int Width> DEVICE void convolve(const cuda_convolution_launch &params) {
    using Loop = MainLoop<Inputs, Height, Width, GatherLoader>;
    constexpr int ELEMENT_BYTES = sizeof(typename Inputs::Storage);
    __shared__ typename Loop::Buffers buffers;
    const cuda_gemm_launch &launch = params.gemm;
    wait_for_previous_launch();
    Tile tile = find_tile<false>(launch, launch.first_tile + blockIdx.x, Height, Width);
    Loop loop = {buffers,
                 {params.gather, launch.product.a, tile, log2_of(ELEMENT_BYTES)},
                 tile_of_filter(tile, Width, ELEMENT_BYTES),
                 tile.depth,
                 launch.input_type == TWQ_TYPE_BF16};
    loop.run();
    loop.finish(launch, tile);
}

/* Defines fma_HEIGHTxWIDTH_SUFFIX, with few enough registers for `occupancy` workgroups on an SM. */
#define FMA_KERNEL(suffix, Inputs, height, width, occupancy)                              \
    GEMM_KERNEL(fma_##height##x##width##_##suffix, __launch_bounds__(THREADS, occupancy), \
                cuda_convolution_launch, convolve<Inputs, height, width>)

/* A tile of 128 x 64 would suit 64 outputs, but the compiler of CUDA 13.0 does not finish with one. */
FMA_KERNEL(f32, F32Inputs, 128, 128, 2)
FMA_KERNEL(f32, F32Inputs, 64, 64, 4)
FMA_KERNEL(half, Float16Inputs, 64, 64, 4)
