/* Reading 16 bytes from global memory at any alignment. */
#pragma once

#include "cuda/gemm/tiles.cuh"

constexpr int CHUNK_BYTES = 16;

/* The chunk at an address in a row that has `bytes_left` more bytes. Those past the row's end read as zero.
 */
DEVICE uint4 load_chunk(uint64_t address, int bytes_left) {
    if (address % CHUNK_BYTES == 0 && bytes_left >= CHUNK_BYTES) {
        return in_global<const uint4>(address);
    }
    uint32_t skew = address % 4;
    uint32_t words[5];
#pragma unroll
    for (int i = 0; i < 5; i++) {
        bool whole = 4 * i + 4 <= bytes_left + int(skew) && bytes_left > 0 && (i < 4 || skew > 0);
        words[i] = whole ? in_global<const uint32_t>(address - skew + 4 * i) : 0;
    }
    /* The word that holds the row's last bytes may reach past the end of the buffer. */
    int last = (bytes_left + int(skew)) / 4;
    if (bytes_left > 0 && last < 5) {
        uint32_t tail = 0;
#pragma unroll
        for (int i = 0; i < 3; i++) {
            if (i < (bytes_left + skew) % 4) {
                tail |= in_global<const uint8_t>(address - skew + 4 * last + i) << 8 * i;
            }
        }
#pragma unroll
        for (int i = 0; i < 5; i++) {
            words[i] = i == last ? tail : words[i];
        }
    }
    auto word = [&](int i) { return __funnelshift_r(words[i], words[i + 1], 8 * skew); };
    return {word(0), word(1), word(2), word(3)};
}
