/* Filling panels (panels.cuh) from global memory with a workgroup's own threads, at any alignment.
 *
 * In each function, Threads threads share the work, and `thread` is the caller's index among them. Whatever
 * lies outside the input is filled with zeros, so that it adds nothing to a product. */
#pragma once

#include "cuda/common/cp_async.cuh"
#include "cuda/common/input_tile.cuh"
#include "cuda/common/panels.cuh"

/* Fills Width bytes with a few from global memory, and zeros after them. */
template <int Width> DEVICE void copy_few_bytes(uint32_t to, uint64_t from, int bytes) {
#pragma unroll 1
    for (int i = 0; i < Width; i++) {
        in_shared<uint8_t>(to + i) = i < bytes ? in_global<const uint8_t>(from + i) : 0;
    }
}

/* Fills panels from an input that has `rows` rows of `bytes` bytes left. Rows with an Alignment of 4, 8 or 16
 * bytes are copied with cp.async of that width. With an Alignment of 1, chunks pass through registers.
 *
 * compute-sanitizer counts a cp.async of a few bytes as a read of its whole width. So where the last row ends
 * within a copy, and the buffer may end there too, those bytes pass through registers. */
template <int Threads, int Alignment>
DEVICE void copy_rows(uint32_t to, const InputTile &input, int panels, int rows, int bytes, int thread) {
    constexpr int COPY_BYTES = Alignment == 1 ? CHUNK_BYTES : Alignment;
    constexpr int THREADS_PER_ROW = CUDA_PANEL_ROW_BYTES / COPY_BYTES;
    constexpr int ROWS_PER_PASS = Threads / THREADS_PER_ROW;
    constexpr int UNROLL = Alignment == 1 ? 1 : 8;
    int first_row = thread / THREADS_PER_ROW;
    int byte = thread % THREADS_PER_ROW * COPY_BYTES;
    uint64_t panel_from = input.address + first_row * input.pitch + byte;
    rows -= first_row;
    bytes -= byte;
#pragma unroll 1
    for (int panel = 0; panel < panels; panel++) {
        uint64_t from = panel_from;
        bool is_cut = Alignment > 1 && bytes > 0 && bytes < Alignment;
        uint32_t cut_row = is_cut ? rows - 1 : CUDA_PANEL_ROWS;
#pragma unroll UNROLL
        for (int row = 0; row < CUDA_PANEL_ROWS; row += ROWS_PER_PASS) {
            uint32_t address = to + panel * CUDA_PANEL_BYTES + swizzled(first_row + row, byte);
            if constexpr (Alignment == 1) {
                in_shared<uint4>(address) = load_chunk(from, row < rows ? bytes : 0);
            } else if (row != cut_row) {
                cp_async<Alignment>(address, from, row < rows ? max(0, min(Alignment, bytes)) : 0);
            }
            from += ROWS_PER_PASS * input.pitch;
        }
        if (cut_row < CUDA_PANEL_ROWS && cut_row % ROWS_PER_PASS == 0) {
            copy_few_bytes<Alignment>(to + panel * CUDA_PANEL_BYTES + swizzled(first_row + cut_row, byte),
                                      panel_from + cut_row * input.pitch, bytes);
        }
        /* The next panel is 64 rows further down, or for a transposed input 128 bytes to the right. */
        panel_from += input.along_k ? CUDA_PANEL_ROWS * input.pitch : CUDA_PANEL_ROW_BYTES;
        rows -= input.along_k ? CUDA_PANEL_ROWS : 0;
        bytes -= input.along_k ? 0 : CUDA_PANEL_ROW_BYTES;
    }
}

/* Starts to fill an input's panels for one step, with the widest copies that its alignment allows. `depth` is
 * how much of k is left. The panels' rows run the same way as the input's, so unless the elements have 16
 * bits, that must be along k. The caller waits for the cp.async copies. */
template <int Threads>
DEVICE void copy_panels(uint32_t to, const InputTile &input, int panels, int depth, int element_bytes,
                        int thread) {
    /* Any bound of at least one step will do. It keeps `bytes` from overflowing. */
    depth = min(depth, 2 * CUDA_PANEL_ROW_BYTES);
    int rows = input.along_k ? input.extent : depth;
    int bytes = (input.along_k ? depth : input.extent) * element_bytes;
    if constexpr (HAS_CP_ASYNC) {
        if (input.is_aligned(16)) {
            return copy_rows<Threads, 16>(to, input, panels, rows, bytes, thread);
        }
        if (input.is_aligned(8)) {
            return copy_rows<Threads, 8>(to, input, panels, rows, bytes, thread);
        }
        if (input.is_aligned(4)) {
            return copy_rows<Threads, 4>(to, input, panels, rows, bytes, thread);
        }
    }
    copy_rows<Threads, 1>(to, input, panels, rows, bytes, thread);
}

/* The same with far fewer instructions, for Rows whole rows that run along k and are aligned to 16 bytes. */
template <int Threads, int Rows>
DEVICE void copy_whole_panels(uint32_t to, const InputTile &input, int thread) {
    constexpr int ROW_CHUNKS = CUDA_PANEL_ROW_BYTES / CHUNK_BYTES;
    constexpr int ROWS_PER_PASS = Threads / ROW_CHUNKS;
    uint32_t first_row = uint32_t(thread) / ROW_CHUNKS;
    uint32_t byte = uint32_t(thread) % ROW_CHUNKS * CHUNK_BYTES;
    uint64_t from = input.address + first_row * input.pitch + byte;
#pragma unroll
    for (int row = 0; row < Rows; row += ROWS_PER_PASS) {
        cp_async<CHUNK_BYTES>(to + swizzled(first_row, byte) + row * CUDA_PANEL_ROW_BYTES, from, CHUNK_BYTES);
        from += ROWS_PER_PASS * input.pitch;
    }
}

/* Fills panels whose rows run along k from an input whose rows do not, one element at a time. This is the
 * slow way for types that the tensor cores cannot transpose. Elements of 8 bytes are copied with cp.async. */
template <int Threads, class Storage>
DEVICE void copy_panels_transposing(uint32_t to, const InputTile &input, int panels, int depth, int thread) {
    int extent = panels * CUDA_PANEL_ROWS;
#pragma unroll 4
    for (int index = thread; index < extent * CUDA_PANEL_ROW_BYTES / sizeof(Storage); index += Threads) {
        int k = index / extent;
        int mn = index % extent;
        uint64_t from = input.address + k * input.pitch + mn * sizeof(Storage);
        uint32_t address = to + swizzled(mn, k * sizeof(Storage));
        bool exists = k < depth && mn < input.extent;
        if constexpr (HAS_CP_ASYNC && sizeof(Storage) == 8) {
            cp_async<sizeof(Storage)>(address, from, exists ? sizeof(Storage) : 0);
        } else {
            in_shared<Storage>(address) = exists ? in_global<const Storage>(from) : 0;
        }
    }
}
