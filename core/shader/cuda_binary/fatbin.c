/* A fatbin is a header and a list of entries. Each entry is a header of its own and an image. */
#include "shader/cuda_binary/fatbin.h"

#include <inttypes.h>

#include "base/os/gpu_software.h"
#include "base/os/library.h"
#include "shader/cuda_binary/fields.h"
#include "shader/cuda_binary/lz4.h"
#include "shader/cuda_image.h"

static const field fatbin_header_size = {6, 2};
static const field fatbin_body_size = {8, 8};

static const field entry_kind = {0, 2};
static const field entry_header_size = {4, 4};
static const field entry_image_size = {8, 8}; /* as it is stored, with padding */
static const field entry_packed_size = {16, 4};
static const field entry_architecture = {28, 4};
static const field entry_flags = {40, 8};
static const field entry_unpacked_size = {56, 8};

enum { KIND_PTX = 1, KIND_CUBIN = 2 };

/* The shortest block of Zstandard has 4 bytes, and stands for at most 128 KiB. */
enum { ZSTANDARD_MAX_RATIO = 32768 };

enum {
    FLAG_LZ4 = 1 << 13,
    FLAG_ZSTANDARD = 1 << 15,
    FLAG_ONE_ARCHITECTURE = 1 << 20, /* the target has the suffix "a", as in sm_90a */
};

static uint64_t rank_entry(bytes entry, uint32_t architecture) {
    uint64_t kind = field_read(entry, entry_kind);
    cuda_image image = {(uint32_t)field_read(entry, entry_architecture), .is_ptx = kind == KIND_PTX};
    bool is_for_another =
        (field_read(entry, entry_flags) & FLAG_ONE_ARCHITECTURE) && image.architecture != architecture;
    return (kind == KIND_PTX || kind == KIND_CUBIN) && !is_for_another ? cuda_image_rank(image, architecture)
                                                                       : 0;
}

static twq_status refuse_damage(void) {
    return FAIL(TWQ_ERROR_COMPILE, "the fatbin is damaged");
}

/* The system's library is loaded only when a fatbin needs it. */
static twq_status zstandard_unpack(bytes block, bytes unpacked) {
    size_t (*decompress)(void *to, size_t capacity, const void *from, size_t size) = NULL;
    void *library = library_open(ZSTANDARD_LIBRARY);
    if (!library || !library_function(library, "ZSTD_decompress", &decompress)) {
        return FAIL(TWQ_ERROR_UNSUPPORTED, "the fatbin is compressed with Zstandard, but " ZSTANDARD_LIBRARY
                                           " is missing: install it, or compile with --compress-mode=speed");
    }
    bool is_whole = decompress(unpacked.data, unpacked.size, block.data, block.size) == unpacked.size;
    return is_whole ? TWQ_OK : refuse_damage();
}

static twq_status unpack(bytes block, bool is_lz4, uint64_t size, bytes *code) {
    if (size / (is_lz4 ? LZ4_MAX_RATIO : ZSTANDARD_MAX_RATIO) > block.size) {
        return refuse_damage();
    }
    bytes unpacked = {memory_allocate(size + 1, 1), size};
    if (!unpacked.data) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    twq_status status = TWQ_OK;
    if (is_lz4) {
        status = lz4_unpack(block, unpacked) ? TWQ_OK : refuse_damage();
    } else {
        status = zstandard_unpack(block, unpacked);
    }
    if (status != TWQ_OK) {
        free(unpacked.data);
        return status;
    }
    *code = unpacked;
    return TWQ_OK;
}

static twq_status copy_image(bytes entry, bytes image, bytes *code) {
    uint64_t flags = field_read(entry, entry_flags);
    if (flags & (FLAG_LZ4 | FLAG_ZSTANDARD)) {
        return unpack(part_of(image, 0, field_read(entry, entry_packed_size)), flags & FLAG_LZ4,
                      field_read(entry, entry_unpacked_size), code);
    }
    *code = (bytes){memory_copy(image.data, image.size), image.size};
    return code->data ? TWQ_OK : TWQ_ERROR_OUT_OF_HOST_MEMORY;
}

twq_status fatbin_extract(bytes fatbin, uint32_t architecture, bytes *code) {
    bytes rest =
        part_of(fatbin, field_read(fatbin, fatbin_header_size), field_read(fatbin, fatbin_body_size));
    bytes best_entry = {0};
    bytes best_image = {0};
    uint64_t best_rank = 0;
    do {
        bytes entry = part_of(rest, 0, field_read(rest, entry_header_size));
        bytes image = part_of(rest, entry.size, field_read(entry, entry_image_size));
        if (image.size == 0) {
            return refuse_damage();
        }
        uint64_t rank = rank_entry(entry, architecture);
        if (rank > best_rank) {
            best_entry = entry;
            best_image = image;
            best_rank = rank;
        }
        rest = rest_of(rest, entry.size + image.size);
    } while (rest.size > 0);
    if (best_rank == 0) {
        return FAIL(TWQ_ERROR_UNSUPPORTED, "the fatbin has no code for sm_%" PRIu32, architecture);
    }
    return copy_image(best_entry, best_image, code);
}
