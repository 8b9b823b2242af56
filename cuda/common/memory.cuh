/* Access to global and shared memory by address, and loads at any alignment.
 *
 * Kernels keep addresses as integers: 64 bits for global memory and 32 for shared memory, as PTX takes them.
 * A "chunk" is 16 bytes, the most that a thread moves with one load or store. */
#pragma once

#include "cuda/common/basics.cuh"

constexpr int CHUNK_BYTES = 16;

template <class Value> DEVICE Value &in_global(uint64_t address) {
    return *static_cast<Value *>(__cvta_global_to_generic(address));
}

template <class Value> DEVICE Value &in_shared(uint32_t address) {
    return *static_cast<Value *>(__cvta_shared_to_generic(address));
}

/* Returns the address of dynamic shared memory, which is aligned as the 128-byte swizzle needs. */
DEVICE uint32_t dynamic_shared_start() {
    extern __shared__ __align__(1024) unsigned char dynamic_shared[];
    return __cvta_generic_to_shared(dynamic_shared);
}

/* Loads an aligned chunk that will not be read again, so that it does not push other data out of L1. */
DEVICE uint4 load_chunk_once(uint64_t address) {
    uint4 chunk;
    asm volatile("ld.global.L1::no_allocate.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(chunk.x), "=r"(chunk.y), "=r"(chunk.z), "=r"(chunk.w)
                 : "l"(address));
    return chunk;
}

/* Starts to bring the memory around an address into L2. */
DEVICE void prefetch_sector(uint64_t address) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

/* From sm_90 on, starts to bring the whole chunks of a range into L2. It changes no result, so a kernel may
 * call it while the previous launch is still writing the range. */
DEVICE void prefetch_to_l2([[maybe_unused]] uint64_t address, [[maybe_unused]] int bytes) {
#if __CUDA_ARCH__ >= 900
    int skipped = -int(address % CHUNK_BYTES) & (CHUNK_BYTES - 1);
    int whole = (bytes - skipped) & -CHUNK_BYTES;
    if (whole > 0) {
        asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(address + skipped), "r"(whole));
    }
#endif
}

/* Loads a chunk from any global address, in a row that ends `bytes_left` bytes after that address. Bytes past
 * the end of the row are not read, and come back as zero. */
DEVICE uint4 load_chunk(uint64_t address, int bytes_left) {
    if (address % CHUNK_BYTES == 0 && bytes_left >= CHUNK_BYTES) {
        return in_global<const uint4>(address);
    }
    /* Load the five aligned words that the chunk may overlap, and shift its bytes out of them. */
    uint32_t misalignment = address % 4;
    uint32_t words[5];
#pragma unroll
    for (int i = 0; i < 5; i++) {
        bool whole =
            4 * i + 4 <= bytes_left + int(misalignment) && bytes_left > 0 && (i < 4 || misalignment > 0);
        words[i] = whole ? in_global<const uint32_t>(address - misalignment + 4 * i) : 0;
    }
    /* The word in which the row ends may reach past the end of the buffer, so it is read byte by byte. */
    int last = (bytes_left + int(misalignment)) / 4;
    if (bytes_left > 0 && last < 5) {
        uint32_t tail = 0;
#pragma unroll
        for (int i = 0; i < 3; i++) {
            if (i < (bytes_left + misalignment) % 4) {
                tail |= in_global<const uint8_t>(address - misalignment + 4 * last + i) << 8 * i;
            }
        }
#pragma unroll
        for (int i = 0; i < 5; i++) {
            words[i] = i == last ? tail : words[i];
        }
    }
    auto word = [&](int i) { return __funnelshift_r(words[i], words[i + 1], 8 * misalignment); };
    return {word(0), word(1), word(2), word(3)};
}
