/* The tensor-core kernels' inputs in shared memory, and how threads copy them there.
 *
 * A step of k takes one panel for each 64 rows of A or columns of B. A panel has 64 rows of 128 bytes, which
 * run along k, or for 16-bit types the other way if the input's do. The 16-byte chunks of a row are permuted
 * by its number, as the copy engine's 128-byte swizzle has it, so that a column of chunks covers all the
 * banks. */
#pragma once

#include "cuda/gemm/chunks.cuh"

constexpr int SWIZZLE_ROWS = 8;

DEVICE uint32_t swizzled(uint32_t row, uint32_t byte) {
    return row * CUDA_PANEL_ROW_BYTES + (byte ^ row % SWIZZLE_ROWS * CHUNK_BYTES);
}

__host__ DEVICE constexpr int panel_count(int extent) {
    return divide_up(extent, CUDA_PANEL_ROWS);
}

/* Starts a copy of `bytes` bytes, and fills up to Width with zeros. Needs sm_80. */
template <int Width> DEVICE void copy_async(uint32_t to, uint64_t from, int bytes) {
    if constexpr (Width == CHUNK_BYTES) {
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(from), "r"(bytes)
                     : "memory");
    } else {
        asm volatile("cp.async.ca.shared.global [%0], [%1], %3, %2;" ::"r"(to), "l"(from), "r"(bytes),
                     "n"(Width)
                     : "memory");
    }
}

/* Fills panels from rows that are aligned to Width bytes, or to none with a Width of 1. */
template <int Threads, int Width>
DEVICE void copy_rows(uint32_t to, const Source &source, int panels, int rows, int bytes, int thread) {
    constexpr int PIECE = Width == 1 ? CHUNK_BYTES : Width;
    constexpr int ROW_THREADS = CUDA_PANEL_ROW_BYTES / PIECE;
    constexpr int PASS_ROWS = Threads / ROW_THREADS;
    constexpr int UNROLL = Width == 1 ? 1 : 8;
    int first_row = thread / ROW_THREADS;
    int byte = thread % ROW_THREADS * PIECE;
    uint64_t corner = source.address + first_row * source.pitch + byte;
    rows -= first_row;
    bytes -= byte;
#pragma unroll 1
    for (int panel = 0; panel < panels; panel++) {
        uint64_t from = corner;
#pragma unroll UNROLL
        for (int row = 0; row < CUDA_PANEL_ROWS; row += PASS_ROWS) {
            uint32_t place = to + panel * CUDA_PANEL_BYTES + swizzled(first_row + row, byte);
            if constexpr (Width == 1) {
                in_shared<uint4>(place) = load_chunk(from, row < rows ? bytes : 0);
            } else {
                copy_async<Width>(place, from, row < rows ? max(0, min(Width, bytes)) : 0);
            }
            from += PASS_ROWS * source.pitch;
        }
        corner += source.along_k ? CUDA_PANEL_ROWS * source.pitch : CUDA_PANEL_ROW_BYTES;
        rows -= source.along_k ? CUDA_PANEL_ROWS : 0;
        bytes -= source.along_k ? 0 : CUDA_PANEL_ROW_BYTES;
    }
}

/* Fills panels whose rows run along k from an input whose rows do not, an element at a time. */
template <int Threads, class Element>
DEVICE void copy_turned(uint32_t to, const Source &source, int panels, int depth, int thread) {
    int extent = panels * CUDA_PANEL_ROWS;
#pragma unroll 4
    for (int index = thread; index < extent * CUDA_PANEL_ROW_BYTES / sizeof(Element); index += Threads) {
        int k = index / extent;
        int across = index % extent;
        uint64_t from = source.address + k * source.pitch + across * sizeof(Element);
        in_shared<Element>(to + swizzled(across, k * sizeof(Element))) =
            k < depth && across < source.extent ? in_global<const Element>(from) : 0;
    }
}

/* Starts to fill an input's panels for one step, with `depth` of k left, whatever its alignment. What lies
 * outside the input becomes zero. The input's rows run along k unless its elements have 16 bits. */
template <int Threads>
DEVICE void copy_panels(uint32_t to, const Source &source, int panels, int depth, int element_bytes,
                        int thread) {
    depth = min(depth, 2 * CUDA_PANEL_ROW_BYTES); /* keeps the count of bytes from overflowing */
    int rows = source.along_k ? source.extent : depth;
    int bytes = (source.along_k ? depth : source.extent) * element_bytes;
#if __CUDA_ARCH__ >= 800
    if (source.is_aligned(16)) {
        return copy_rows<Threads, 16>(to, source, panels, rows, bytes, thread);
    }
    if (source.is_aligned(8)) {
        return copy_rows<Threads, 8>(to, source, panels, rows, bytes, thread);
    }
    if (source.is_aligned(4)) {
        return copy_rows<Threads, 4>(to, source, panels, rows, bytes, thread);
    }
#endif
    copy_rows<Threads, 1>(to, source, panels, rows, bytes, thread);
}
