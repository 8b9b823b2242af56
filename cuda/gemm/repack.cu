/* Repacks GEMM inputs: copies them to aligned rows, so that the fast paths of the tensor-core kernels can
 * read them. It also transposes the types that the tensor cores take only with rows along k.
 *
 * Tiling: one launch serves any number of jobs, and each workgroup of 256 threads takes one tile of one
 * source matrix. A tile is 32 rows of 512 bytes for a copy, and 128 rows of 128 bytes for a transpose.
 *
 * Pipeline: each thread loads all its four chunks before it stores any. A transpose passes through shared
 * memory, so that both the loads and the stores are coalesced.
 *
 * Limits: the source may have any alignment. The destination's rows must be aligned to 16 bytes and padded to
 * a multiple of 128, and the padding's contents are undefined afterwards. Only bits are moved, so the element
 * type does not matter, but a transpose takes only elements of 1 or 4 bytes. */
#include "cuda/common/dependent_launch.cuh"
#include "cuda/common/memory.cuh"
#include "cuda/gemm/tiles.cuh"

constexpr int SECTOR_BYTES = 32; /* the unit in which the caches move data */

struct RepackTile {
    uint64_t from;                  /* the address of the tile's first byte in the source */
    uint64_t to_matrix;             /* the address of the destination matrix of the tile's batch */
    uint32_t first_row, first_byte; /* the tile's position in the source */
    int rows, bytes;                /* how much of the source is left from that position */
};

/* Returns this workgroup's tile. Tiles are numbered row by row, and then by batch. */
template <int Rows, int RowBytes> DEVICE RepackTile find_repack_tile(const cuda_repack &job) {
    uint32_t tiles_across = divide_up(job.row_bytes, RowBytes);
    uint32_t tiles_down = divide_up(job.rows, Rows);
    uint32_t index = blockIdx.x - job.first_index;
    uint32_t batch = index / tiles_across / tiles_down;
    uint32_t inner = batch % job.inner_batches;
    uint32_t outer = batch / job.inner_batches;
    uint32_t row = index / tiles_across % tiles_down * Rows;
    uint32_t byte = index % tiles_across * RowBytes;
    uint64_t from = batch_address(job.from, inner, outer) + row * job.from.pitch + byte;
    uint64_t to_matrix = batch_address(job.to, inner, outer);
    return {from, to_matrix, row, byte, int(job.rows - row), int(job.row_bytes - byte)};
}

/* Loads this thread's chunks of a tile, and then calls function(chunk, row, byte) with each one and its
 * position in the tile. What lies outside the source is zero. */
template <int Rows, int RowBytes, class Function>
DEVICE void for_each_chunk(const cuda_repack &job, const RepackTile &tile, Function function) {
    constexpr int THREADS_PER_ROW = RowBytes / CHUNK_BYTES;
    constexpr int ROWS_PER_PASS = CUDA_REPACK_THREADS / THREADS_PER_ROW;
    constexpr int PASSES = Rows / ROWS_PER_PASS;
    int first_row = threadIdx.x / THREADS_PER_ROW;
    int byte = threadIdx.x % THREADS_PER_ROW * CHUNK_BYTES;
    uint4 chunks[PASSES];
#pragma unroll
    for (int pass = 0; pass < PASSES; pass++) {
        int row = first_row + pass * ROWS_PER_PASS;
        chunks[pass] =
            load_chunk(tile.from + row * job.from.pitch + byte, row < tile.rows ? tile.bytes - byte : 0);
    }
#pragma unroll
    for (int pass = 0; pass < PASSES; pass++) {
        function(chunks[pass], first_row + pass * ROWS_PER_PASS, byte);
    }
}

DEVICE void copy_tile(const cuda_repack &job) {
    RepackTile tile = find_repack_tile<CUDA_REPACK_ROWS, CUDA_REPACK_ROW_BYTES>(job);
    uint64_t pitch = job.to.pitch;
    uint64_t to = tile.to_matrix + tile.first_row * pitch + tile.first_byte;
    auto store_chunk = [&](uint4 chunk, int row, int byte) {
        /* A row's last sector is written whole, so that the cache need not fetch the rest of it. */
        if (row < tile.rows && byte / SECTOR_BYTES * SECTOR_BYTES < tile.bytes) {
            in_global<uint4>(to + row * pitch + byte) = chunk;
        }
    };
    for_each_chunk<CUDA_REPACK_ROWS, CUDA_REPACK_ROW_BYTES>(job, tile, store_chunk);
}

DEVICE void transpose_tile(const cuda_repack &job) {
    constexpr int ROW_WORDS = CUDA_TRANSPOSE_ROW_BYTES / 4;
    constexpr int WARPS = CUDA_REPACK_THREADS / WARP_THREADS;
    /* The extra word in each row spreads a column over the banks. */
    __shared__ uint32_t words[CUDA_TRANSPOSE_ROWS][ROW_WORDS + 1];
    RepackTile tile = find_repack_tile<CUDA_TRANSPOSE_ROWS, CUDA_TRANSPOSE_ROW_BYTES>(job);
    auto stage_chunk = [&](uint4 chunk, int row, int byte) {
        uint32_t *to = &words[row][byte / 4];
        to[0] = chunk.x;
        to[1] = chunk.y;
        to[2] = chunk.z;
        to[3] = chunk.w;
    };
    for_each_chunk<CUDA_TRANSPOSE_ROWS, CUDA_TRANSPOSE_ROW_BYTES>(job, tile, stage_chunk);
    __syncthreads();

    /* A warp takes a column of 128 words, which becomes one row of 4-byte elements or four rows of 1-byte
     * elements. Either way that takes four stores of a word per lane. */
    uint32_t element_bytes = job.transposed_bytes;
    uint64_t pitch = job.to.pitch;
    uint64_t to =
        tile.to_matrix + tile.first_byte / element_bytes * pitch + uint64_t(tile.first_row) * element_bytes;
    int lane = threadIdx.x % WARP_THREADS;
    for (int word = threadIdx.x / WARP_THREADS; word < ROW_WORDS; word += WARPS) {
#pragma unroll
        for (int i = 0; i < 4; i++) {
            if (element_bytes == 4 && 4 * word < tile.bytes && i * WARP_THREADS < tile.rows) {
                int row = i * WARP_THREADS + lane;
                in_global<uint32_t>(to + word * pitch + 4 * row) = words[row][word];
            } else if (element_bytes == 1 && 4 * word + i < tile.bytes) {
                /* Gather byte i of this word from four consecutive rows. */
                auto byte = [&](int row) { return (words[4 * lane + row][word] >> 8 * i & 0xff) << 8 * row; };
                in_global<uint32_t>(to + (4 * word + i) * pitch + 4 * lane) =
                    byte(0) | byte(1) | byte(2) | byte(3);
            }
        }
    }
}

extern "C" __global__ void __launch_bounds__(CUDA_REPACK_THREADS)
    repack(const __grid_constant__ cuda_repack_launch launch) {
    wait_for_previous_launch();
    allow_next_launch();
    /* This workgroup's job is the last one that starts at or before it. */
    const cuda_repack job = launch.table
                                ? *find_entry<cuda_repack>(launch.table, launch.count, blockIdx.x)
                                : launch.jobs[launch.count > 1 && blockIdx.x >= launch.jobs[1].first_index];
    if (job.transposed_bytes) {
        transpose_tile(job);
    } else {
        copy_tile(job);
    }
}
