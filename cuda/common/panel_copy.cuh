/* Filling panels (panels.cuh) from global memory with a workgroup's own threads, at any alignment.
 *
 * In each function, Threads threads share the work, and `thread` is the caller's index among them. Whatever
 * lies outside the input is filled with zeros, so that it adds nothing to a product. */
#pragma once

#include "cuda/common/cp_async.cuh"
#include "cuda/common/input_tile.cuh"
#include "cuda/common/panels.cuh"
#include "cuda/common/registers.cuh"

/* Fills panels from an input that has `rows` rows of `bytes` bytes left. Rows with an Alignment of 4, 8 or 16
 * bytes are copied with cp.async of that width. With an Alignment of 1, chunks pass through registers. */
template <int Threads, int Alignment>
DEVICE void copy_rows(uint32_t to, const InputTile &input, int panels, int rows, int bytes, int thread) {
    constexpr int COPY_BYTES = Alignment == 1 ? CHUNK_BYTES : Alignment;
    constexpr int THREADS_PER_ROW = CUDA_PANEL_ROW_BYTES / COPY_BYTES;
    constexpr int ROWS_PER_PASS = Threads / THREADS_PER_ROW;
    constexpr int UNROLL = Alignment == 1 ? 1 : 8;
    /* One warpgroup has more rows to copy, and lacks the registers to keep every alignment's offsets. */
    if constexpr (Threads <= WARPGROUP_THREADS) {
        thread = computed_here(thread);
    }
    int first_row = thread / THREADS_PER_ROW;
    int byte = thread % THREADS_PER_ROW * COPY_BYTES;
    uint64_t panel_from = input.address + first_row * input.pitch + byte;
    rows -= first_row;
    bytes -= byte;
#pragma unroll 1
    for (int panel = 0; panel < panels; panel++) {
        uint64_t from = panel_from;
#pragma unroll UNROLL
        for (int row = 0; row < CUDA_PANEL_ROWS; row += ROWS_PER_PASS) {
            uint32_t address = to + panel * CUDA_PANEL_BYTES + swizzled(first_row + row, byte);
            if constexpr (Alignment == 1) {
                in_shared<uint4>(address) = load_chunk(from, row < rows ? bytes : 0);
            } else {
                cp_async<Alignment>(address, from, row < rows ? max(0, min(Alignment, bytes)) : 0);
            }
            from += ROWS_PER_PASS * input.pitch;
        }
        /* The next panel is 64 rows further down, or for a transposed input 128 bytes to the right. */
        panel_from += input.along_k ? CUDA_PANEL_ROWS * input.pitch : CUDA_PANEL_ROW_BYTES;
        rows -= input.along_k ? CUDA_PANEL_ROWS : 0;
        bytes -= input.along_k ? 0 : CUDA_PANEL_ROW_BYTES;
    }
}

/* Copies one row through registers, over the zeros that copy_rows<Threads, 4> has started to put there. Each
 * thread takes the words that it had in that function. */
template <int Threads>
DEVICE void copy_row_again(uint32_t to, const InputTile &input, uint32_t row, int bytes, int thread) {
    uint32_t first = (computed_here(thread) * 4 - row * CUDA_PANEL_ROW_BYTES) % (Threads * 4);
    if (first >= CUDA_PANEL_ROW_BYTES) {
        return;
    }
    cp_async_wait_all();
#pragma unroll 1
    for (int byte = first; byte < bytes; byte += byte % 4 < 3 ? 1 : CUDA_PANEL_ROW_BYTES - 3) {
        uint32_t panel = byte / CUDA_PANEL_ROW_BYTES;
        in_shared<uint8_t>(to + panel * CUDA_PANEL_BYTES + swizzled(row, byte % CUDA_PANEL_ROW_BYTES)) =
            in_global<const uint8_t>(input.address + row * input.pitch + byte);
    }
}

/* Starts to fill an input's panels for one step, with the widest copies that its alignment allows. `depth` is
 * how much of k is left. The panels' rows run the same way as the input's, so unless the elements have 16
 * bits, that must be along k. The caller waits for the cp.async copies.
 *
 * compute-sanitizer counts a cp.async of a few bytes as a read of its whole width. So the last step, in which
 * the buffer may end, takes copies that divide its rows. If none does, its last row passes through
 * registers. */
template <int Threads>
DEVICE void copy_panels(uint32_t to, const InputTile &input, int panels, int depth, int element_bytes,
                        int thread) {
    /* Any bound of more than one step will do. It keeps `bytes` from overflowing. */
    depth = min(depth, 2 * CUDA_PANEL_ROW_BYTES);
    int rows = input.along_k ? input.extent : depth;
    int bytes = (input.along_k ? depth : input.extent) * element_bytes;
    if constexpr (HAS_CP_ASYNC) {
        uint32_t last_bytes = depth * element_bytes <= CUDA_PANEL_ROW_BYTES ? bytes : 0;
        uint32_t offsets = uint32_t(input.address | input.pitch) | last_bytes;
        if (offsets % 16 == 0) {
            return copy_rows<Threads, 16>(to, input, panels, rows, bytes, thread);
        }
        if (offsets % 8 == 0) {
            return copy_rows<Threads, 8>(to, input, panels, rows, bytes, thread);
        }
        if (input.is_aligned(4)) {
            bool is_cut = last_bytes % 4 != 0 && depth > 0;
            copy_rows<Threads, 4>(to, input, panels, rows - is_cut, bytes, thread);
            if (is_cut) {
                copy_row_again<Threads>(to, input, rows - 1, bytes, thread);
            }
            return;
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
