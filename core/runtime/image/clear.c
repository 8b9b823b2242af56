/* The command twq_image_clear. It repeats the texel in scratch memory and copies that to the image, so that
 * every bit arrives. An API's own clear takes a colour, and cannot give every stored value. */
#include <string.h>

#include "base/options.h"
#include "runtime/image/transfer.h"

enum { LARGEST_TEXEL_BYTES = 16, SEED_BYTES = 4096 };

typedef struct clear_job {
    twq_region region;
    uint64_t pattern; /* as a fill takes it */
    twq_range seed;   /* uploaded copies of a texel that no fill's pattern can make; otherwise all zero */
} clear_job;

static twq_status repeat_seed(operation *work, twq_range seed, twq_range scratch) {
    TRY(operation_copy(work, twq_part(scratch.buffer, scratch.offset, seed.size), seed));
    for (uint64_t done = seed.size; done < scratch.size; done *= 2) {
        uint64_t size = min_u64(done, scratch.size - done);
        TRY(operation_copy(work, twq_part(scratch.buffer, scratch.offset + done, size),
                           twq_part(scratch.buffer, scratch.offset, size)));
    }
    return TWQ_OK;
}

static twq_status write_steps(operation *work, const void *job, twq_range scratch) {
    const clear_job *clear = job;
    TRY(clear->seed.buffer ? repeat_seed(work, clear->seed, scratch)
                           : operation_fill(work, scratch, clear->pattern));
    FOR_EACH_PIECE(piece, clear->region, scratch.size) {
        TRY(transfer_add(work, IMAGE_FROM_BUFFER, piece.region, scratch, 0));
    }
    return TWQ_OK;
}

static twq_status check_texel(const twq_image *image, const void *texel, size_t texel_size) {
    if (!texel && texel_size > 0) {
        return FAIL(TWQ_ERROR_INVALID, "texel is NULL, but texel_size is %zu", texel_size);
    }
    if (texel && texel_size != image->texel_bytes) {
        return FAIL(TWQ_ERROR_INVALID, "texel_size is %zu, but a texel of image \"%s\" (%s) has %u bytes",
                    texel_size, image->info.label, twq_format_name(image->info.format), image->texel_bytes);
    }
    return TWQ_OK;
}

static void repeat_texel(uint8_t *to, size_t size, const uint8_t *texel, size_t texel_size) {
    for (size_t at = 0; at < size; at += texel_size) {
        memcpy(to + at, texel, texel_size);
    }
}

static twq_status lower_clear(operation *work, twq_region region, const void *texel, size_t texel_size) {
    TRY(transfer_check(queue_device(work->queue), region, TWQ_ACCESS_WRITE, "the region"));
    TRY(check_texel(region.image, texel, texel_size));
    uint64_t scratch_bytes = min_u64(region_bytes(region), IMAGE_SCRATCH_BYTES);
    if (scratch_bytes == 0) {
        return TWQ_OK;
    }
    TRY(transfer_use(work, region, TWQ_ACCESS_WRITE));
    uint64_t words[LARGEST_TEXEL_BYTES / sizeof(uint64_t)] = {0};
    if (texel) {
        repeat_texel((uint8_t *)words, sizeof words, texel, texel_size);
    }
    clear_job job = {.region = region, .pattern = words[0]};
    if (words[0] != words[1]) {
        uint8_t seed[SEED_BYTES];
        repeat_texel(seed, sizeof seed, (const uint8_t *)words, sizeof words);
        TRY(operation_upload(work, seed, min_u64(sizeof seed, scratch_bytes), &job.seed));
    }
    return operation_with_scratch(work, scratch_bytes, write_steps, &job, sizeof job);
}

twq_status twq_image_clear(twq_queue *queue, twq_region region, const void *texel, size_t texel_size) {
    REQUIRE(queue);
    operation *work = NULL;
    twq_status status = operation_begin(queue, &image_clear_operation, "image clear", &work);
    if (status == TWQ_OK) {
        status = operation_end(work, lower_clear(work, region, texel, texel_size));
    }
    return error_prefix(status, "image clear");
}
