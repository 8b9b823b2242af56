/* Copies inputs to aligned rows, and transposes those that the tensor cores take only along k. One launch
 * serves any number of matrices; each workgroup takes one piece of one. The padding of a row is undefined. */
#include "cuda/gemm/chunks.cuh"

/* A workgroup's piece: its corner in the source and in the copy, and what is left of the source from there.
 */
struct Piece {
    uint64_t from, to;
    uint32_t first_row, first_byte;
    int rows, bytes;
};

template <int Rows, int RowBytes> DEVICE Piece find_piece(const cuda_repack &job) {
    uint32_t across = divide_up(job.row_bytes, RowBytes);
    uint32_t down = divide_up(job.rows, Rows);
    uint32_t index = blockIdx.x - job.first_group;
    uint32_t batch = index / across / down;
    Tile tile = {nullptr, batch % job.inner_batches, batch / job.inner_batches};
    uint32_t row = index / across % down * Rows;
    uint32_t byte = index % across * RowBytes;
    uint64_t from = tile.start_of(job.from) + row * job.from.pitch + byte;
    return {from, tile.start_of(job.to), row, byte, int(job.rows - row), int(job.row_bytes - byte)};
}

/* Loads all of this thread's chunks of a piece, then passes each on with its row and byte. */
template <int Rows, int RowBytes, class Function>
DEVICE void for_each_chunk(const cuda_repack &job, const Piece &piece, Function function) {
    constexpr int ROW_THREADS = RowBytes / CHUNK_BYTES;
    constexpr int PASS_ROWS = CUDA_REPACK_THREADS / ROW_THREADS;
    int first_row = threadIdx.x / ROW_THREADS;
    int byte = threadIdx.x % ROW_THREADS * CHUNK_BYTES;
    uint4 chunks[Rows / PASS_ROWS];
#pragma unroll
    for (int pass = 0; pass < Rows / PASS_ROWS; pass++) {
        int row = first_row + pass * PASS_ROWS;
        chunks[pass] =
            load_chunk(piece.from + row * job.from.pitch + byte, row < piece.rows ? piece.bytes - byte : 0);
    }
#pragma unroll
    for (int pass = 0; pass < Rows / PASS_ROWS; pass++) {
        function(chunks[pass], first_row + pass * PASS_ROWS, byte);
    }
}

DEVICE void copy_piece(const cuda_repack &job) {
    Piece piece = find_piece<CUDA_REPACK_ROWS, CUDA_REPACK_ROW_BYTES>(job);
    uint64_t pitch = job.to.pitch;
    uint64_t corner = piece.to + piece.first_row * pitch + piece.first_byte;
    for_each_chunk<CUDA_REPACK_ROWS, CUDA_REPACK_ROW_BYTES>(job, piece, [&](uint4 chunk, int row, int byte) {
        /* Whole sectors of 32 bytes, so that the cache need not fetch the rest of one. */
        if (row < piece.rows && byte / 32 * 32 < piece.bytes) {
            in_global<uint4>(corner + row * pitch + byte) = chunk;
        }
    });
}

DEVICE void turn_piece(const cuda_repack &job) {
    constexpr int ROW_WORDS = CUDA_TRANSPOSE_ROW_BYTES / 4;
    __shared__ uint32_t words[CUDA_TRANSPOSE_ROWS][ROW_WORDS + 1];
    Piece piece = find_piece<CUDA_TRANSPOSE_ROWS, CUDA_TRANSPOSE_ROW_BYTES>(job);
    for_each_chunk<CUDA_TRANSPOSE_ROWS, CUDA_TRANSPOSE_ROW_BYTES>(job, piece,
                                                                  [&](uint4 chunk, int row, int byte) {
                                                                      uint32_t *to = &words[row][byte / 4];
                                                                      to[0] = chunk.x;
                                                                      to[1] = chunk.y;
                                                                      to[2] = chunk.z;
                                                                      to[3] = chunk.w;
                                                                  });
    __syncthreads();

    /* A warp takes a column of words, which becomes one row of f32 or four rows of i8. */
    uint32_t size = job.transposed_bytes;
    uint64_t pitch = job.to.pitch;
    uint64_t corner = piece.to + piece.first_byte / size * pitch + uint64_t(piece.first_row) * size;
    int lane = threadIdx.x % WARP;
    for (int word = threadIdx.x / WARP; word < ROW_WORDS; word += CUDA_REPACK_THREADS / WARP) {
#pragma unroll
        for (int i = 0; i < 4; i++) {
            if (size == 4 && 4 * word < piece.bytes && i * WARP < piece.rows) {
                in_global<uint32_t>(corner + word * pitch + 4 * (i * WARP + lane)) =
                    words[i * WARP + lane][word];
            } else if (size == 1 && 4 * word + i < piece.bytes) {
                auto byte = [&](int row) { return (words[4 * lane + row][word] >> 8 * i & 0xff) << 8 * row; };
                in_global<uint32_t>(corner + (4 * word + i) * pitch + 4 * lane) =
                    byte(0) | byte(1) | byte(2) | byte(3);
            }
        }
    }
}

extern "C" __global__ void __launch_bounds__(CUDA_REPACK_THREADS)
    repack(const __grid_constant__ cuda_repack_launch launch) {
    wait_for_earlier_launch();
    admit_next_launch();
    const cuda_repack job = launch.table
                                ? *find_entry<cuda_repack>(launch.table, launch.count, blockIdx.x)
                                : launch.pair[launch.count > 1 && blockIdx.x >= launch.pair[1].first_group];
    if (job.transposed_bytes) {
        turn_piece(job);
    } else {
        copy_piece(job);
    }
}
