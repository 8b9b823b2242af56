/* A fatbin is a header and a list of entries. Each entry is a header of its own and an image. */
#include "shader/cuda_binary/fatbin.h"

#include <inttypes.h>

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

static twq_status unpack(bytes block, uint64_t size, bytes *code) {
    if (size / LZ4_MAX_RATIO > block.size) {
        return refuse_damage();
    }
    bytes unpacked = {memory_allocate(size + 1, 1), size};
    if (!unpacked.data) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    if (!lz4_unpack(block, unpacked)) {
        free(unpacked.data);
        return refuse_damage();
    }
    *code = unpacked;
    return TWQ_OK;
}

static twq_status copy_image(bytes entry, bytes image, bytes *code) {
    uint64_t flags = field_read(entry, entry_flags);
    if (flags & FLAG_ZSTANDARD) {
        return FAIL(TWQ_ERROR_UNSUPPORTED,
                    "the fatbin is compressed in a way that needs a driver for CUDA 12.4 "
                    "or later: update the driver, or compile with --compress-mode=speed");
    }
    if (flags & FLAG_LZ4) {
        return unpack(part_of(image, 0, field_read(entry, entry_packed_size)),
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
