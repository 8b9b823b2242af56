/* The CUDA backend's kernels that copy and fill a range of any address and size.
 *
 * Tiling: a range is a head up to the destination's first multiple of 16 bytes, a middle of aligned 16-byte
 * words, and a tail. Each thread moves one word of the middle, or one byte of the two ends, at a time. The
 * loops stride by the size of the grid, so any grid gives the right result. No shared memory is used.
 *
 * Limits: a copy whose source and destination differ in alignment moves every byte singly. The two ranges of
 * a copy must not overlap. */
#include <stdint.h>

namespace {

constexpr uint64_t WORD_BYTES = sizeof(uint4);

/* Calls move_word with the offset of each word of the middle, and move_byte with every offset outside it.
 * Unless words are allowed, the whole range counts as the head. */
template <class MoveWord, class MoveByte>
__device__ void for_each_offset(uint64_t to, uint64_t size, bool words_allowed, MoveWord move_word,
                                MoveByte move_byte) {
    const uint64_t thread = uint64_t{blockIdx.x} * blockDim.x + threadIdx.x;
    const uint64_t threads = uint64_t{gridDim.x} * blockDim.x;
    const uint64_t head = words_allowed ? min(size, (0 - to) % WORD_BYTES) : size;
    const uint64_t middle = (size - head) / WORD_BYTES * WORD_BYTES;
    for (uint64_t i = thread * WORD_BYTES; i < middle; i += threads * WORD_BYTES) {
        move_word(head + i);
    }
    for (uint64_t i = thread; i < size - middle; i += threads) {
        move_byte(i < head ? i : i + middle);
    }
}

template <class Value> __device__ Value &at(uint64_t address) {
    return *reinterpret_cast<Value *>(address);
}

} // namespace

extern "C" __global__ void twinq_copy(uint64_t to, uint64_t from, uint64_t size) {
    auto copy_word = [=](uint64_t i) { at<uint4>(to + i) = at<uint4>(from + i); };
    auto copy_byte = [=](uint64_t i) { at<uint8_t>(to + i) = at<uint8_t>(from + i); };
    for_each_offset(to, size, (to - from) % WORD_BYTES == 0, copy_word, copy_byte);
}

/* The byte at address a receives byte number a % 8 of the pattern. */
extern "C" __global__ void twinq_fill(uint64_t to, uint64_t pattern, uint64_t size) {
    const auto low = static_cast<uint32_t>(pattern);
    const auto high = static_cast<uint32_t>(pattern >> 32);
    auto fill_word = [=](uint64_t i) { at<uint4>(to + i) = make_uint4(low, high, low, high); };
    auto fill_byte = [=](uint64_t i) {
        at<uint8_t>(to + i) = static_cast<uint8_t>(pattern >> ((to + i) % 8 * 8));
    };
    for_each_offset(to, size, true, fill_word, fill_byte);
}
