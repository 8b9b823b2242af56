// Copy and fill at any address and size. The middle moves in 16-byte words, and the ragged ends byte by byte.
// Any grid is right: threads stride over the range.
#include <stdint.h>

namespace {

constexpr uint64_t word_bytes = sizeof(uint4);

// Calls move_word at each aligned word's offset, and move_byte at every other offset.
template <typename Word, typename Byte>
__device__ void cover(uint64_t to, uint64_t size, bool words_allowed, Word move_word, Byte move_byte) {
    const uint64_t thread = uint64_t{blockIdx.x} * blockDim.x + threadIdx.x;
    const uint64_t threads = uint64_t{gridDim.x} * blockDim.x;
    const uint64_t head = words_allowed ? min(size, (0 - to) % word_bytes) : size;
    const uint64_t middle = (size - head) / word_bytes * word_bytes;
    for (uint64_t i = thread * word_bytes; i < middle; i += threads * word_bytes) {
        move_word(head + i);
    }
    for (uint64_t i = thread; i < size - middle; i += threads) {
        move_byte(i < head ? i : i + middle);
    }
}

template <typename T> __device__ T &at(uint64_t address) {
    return *reinterpret_cast<T *>(address);
}

} // namespace

extern "C" __global__ void twinq_copy(uint64_t to, uint64_t from, uint64_t size) {
    cover(
        to, size, (to - from) % word_bytes == 0, [=](uint64_t i) { at<uint4>(to + i) = at<uint4>(from + i); },
        [=](uint64_t i) { at<uint8_t>(to + i) = at<uint8_t>(from + i); });
}

// The byte at address a gets byte a % 4 of the pattern.
extern "C" __global__ void twinq_fill(uint64_t to, uint64_t pattern, uint64_t size) {
    const auto word = static_cast<uint32_t>(pattern);
    cover(
        to, size, true, [=](uint64_t i) { at<uint4>(to + i) = make_uint4(word, word, word, word); },
        [=](uint64_t i) { at<uint8_t>(to + i) = static_cast<uint8_t>(word >> (to + i) % 4 * 8); });
}
