#include "runtime/debug/monitored.h"

#include <string.h>

#include "runtime/debug/written.h"
#include "runtime/image/bindings.h"

/* Each part of the mapped memory, and each sink, starts at a multiple of this. */
enum { PART_ALIGNMENT = 256 };

/* A pool has about twice as many regions as any such device runs workgroups at once, so that a free one is
 * soon found. Where they are large, fewer workgroups fit. */
enum { MOST_REGIONS = 8192, MOST_REGIONS_OF_CPU = 512 };
#define MOST_POOL_BYTES (256 * MIB)

/* The start of the state, as it is uploaded. */
typedef ARRAY(uint32_t) state_image;

typedef struct preparation {
    operation *work;
    command_mark *mark;
    const monitored_shader *monitored;
    launch_record *record;
    const backend_image_binding *bound_images; /* as in the launch's step */
    state_image image;
    size_t table_at;
    size_t sinks_at;
    uint64_t pool_words;
} preparation;

static void record_free(object *self) {
    launch_record *record = (launch_record *)self;
    if (record->tallies) {
        deliver_prints(record);
        deliver_findings(record);
    }
    reaches_free(&record->reaches);
    release(record->mapped.buffer);
    release(record->state);
    release(record->kernel);
    arena_free(&record->memory);
    free(record);
}

/* Appends zeros to the image. `added` is valid until the next time. */
static twq_status add_words(state_image *image, size_t count, uint32_t **added) {
    TRY(ARRAY_RESERVE(image, count));
    *added = memset(image->items + image->count, 0, count * sizeof(uint32_t));
    image->count += count;
    return TWQ_OK;
}

static void put_address(uint32_t *words, uint64_t address) {
    words[0] = (uint32_t)address;
    words[1] = (uint32_t)(address >> 32);
}

static uint32_t *table(const preparation *p) {
    return p->image.items + p->table_at;
}

/* The monitor does not see which texels a sampler reads, so a sampled image counts as not used. */
static range_use slot_use(const preparation *p, size_t slot) {
    const twq_binding_info *info = &p->record->kernel->interface.slots[slot].info;
    if (info->access && info->kind == TWQ_SLOT_STORAGE_IMAGE) {
        return (range_use){images_bound_range(p->work, &p->bound_images[slot]), info->access};
    }
    twq_access access = slot_takes_range(info) ? info->access : 0;
    return (range_use){access ? p->work->bindings[slot] : (twq_range){0}, access};
}

/* What the shader may write without noting it counts as written from the start. */
static twq_status assume_unseen_writes(const preparation *p) {
    const monitored_shader *monitored = p->monitored;
    for (size_t slot = 0; slot < p->record->kernel->interface.slot_count; slot++) {
        range_use use = slot_use(p, slot);
        if ((use.access & TWQ_ACCESS_WRITE) &&
            (!monitored->keeps_shadows || monitored->has_unseen_writes[slot])) {
            TRY(written_set(use.range, ALL_WRITTEN));
        }
    }
    for (size_t i = 0; monitored->has_unseen_address_writes && i < p->record->reaches.count; i++) {
        range_use use = p->record->reaches.items[i];
        TRY(use.access & TWQ_ACCESS_WRITE ? written_set(use.range, ALL_WRITTEN) : TWQ_OK);
    }
    return TWQ_OK;
}

static twq_status add_slots(preparation *p) {
    for (size_t slot = 0; slot < p->record->kernel->interface.slot_count; slot++) {
        range_use use = slot_use(p, slot);
        uint32_t *entry = NULL;
        TRY(add_words(&p->image, ENTRY_WORDS, &entry));
        p->record->binding_bytes[slot] = use.range.size;
        size_t texel_bytes = p->bound_images ? twq_format_size(p->bound_images[slot].format) : 0;
        entry[ENTRY_BYTES] = (uint32_t)(texel_bytes ? texel_bytes : min_u64(use.range.size, UNLIMITED_BYTES));
        TRY(p->monitored->keeps_shadows ? written_prepare(p->work, p->mark, use, entry) : TWQ_OK);
    }
    return TWQ_OK;
}

/* Whether a range continues one that comes before it. Ranges of two buffers that only touch stay apart, since
 * each buffer has its own shadow. */
static bool continues(twq_range earlier, twq_range range) {
    uint64_t end = range_address(earlier) + earlier.size;
    return range_address(range) < end ||
           (range_address(range) == end && buffer_root(range.buffer) == buffer_root(earlier.buffer));
}

static twq_status add_range(preparation *p, range_use use, uint32_t count_at) {
    uint32_t *range = NULL;
    TRY(add_words(&p->image, RANGE_WORDS, &range));
    table(p)[count_at]++;
    put_address(range + RANGE_START, range_address(use.range));
    put_address(range + RANGE_END, range_address(use.range) + use.range.size);
    return written_prepare(p->work, p->mark, use, range);
}

/* Adds the list of the ranges that allow an access, with those that overlap joined. It begins with an empty
 * one. */
static twq_status add_ranges(preparation *p, twq_access access, uint32_t count_at) {
    range_use joined = {.access = access};
    for (size_t i = 0; i < p->record->reaches.count; i++) {
        range_use next = p->record->reaches.items[i];
        if (access == TWQ_ACCESS_WRITE && !(next.access & TWQ_ACCESS_WRITE)) {
            continue;
        }
        if (joined.range.buffer && continues(joined.range, next.range)) {
            uint64_t size = range_address(next.range) + next.range.size - range_address(joined.range);
            joined.range.size = max_u64(joined.range.size, size);
        } else {
            TRY(add_range(p, joined, count_at));
            joined.range = next.range;
        }
    }
    return add_range(p, joined, count_at);
}

static twq_status add_addresses(preparation *p) {
    const size_t alignment = PART_ALIGNMENT / sizeof(uint32_t);
    table(p)[TABLE_RANGES_AT] = (uint32_t)p->image.count;
    TRY(add_ranges(p, TWQ_ACCESS_READ, TABLE_READABLE_COUNT));
    TRY(add_ranges(p, TWQ_ACCESS_WRITE, TABLE_WRITABLE_COUNT));
    p->sinks_at = round_up(p->image.count, alignment);
    size_t sink_words = round_up(p->monitored->sink_bytes, PART_ALIGNMENT) / sizeof(uint32_t);
    uint32_t *sinks = NULL;
    return add_words(&p->image, p->sinks_at - p->image.count + 2 * sink_words, &sinks);
}

static twq_status add_pool(preparation *p) {
    const twq_device_info *device = &p->record->kernel->device->info;
    twq_size3 groups = p->record->groups;
    uint64_t most_bytes = min_u64(MOST_POOL_BYTES, device->max_binding_bytes / 2);
    uint64_t count = device->type == TWQ_DEVICE_CPU ? MOST_REGIONS_OF_CPU : MOST_REGIONS;
    count = min_u64(count, min_u64((uint64_t)groups.x * groups.y, UINT32_MAX) * groups.z);
    count = min_u64(count, most_bytes / sizeof(uint32_t) / p->monitored->region_words);
    table(p)[TABLE_OWNERS_AT] = (uint32_t)p->image.count;
    table(p)[TABLE_REGION_COUNT] = (uint32_t)count;
    p->pool_words = count * p->monitored->region_words;
    uint32_t *owners = NULL;
    return add_words(&p->image, count, &owners);
}

static twq_status add_tables(preparation *p) {
    uint32_t *header = NULL;
    p->table_at = p->image.count;
    TRY(add_words(&p->image, TABLE_WORDS, &header));
    TRY(assume_unseen_writes(p));
    TRY(add_slots(p));
    TRY(p->monitored->follows_addresses ? add_addresses(p) : TWQ_OK);
    return p->monitored->region_words > 0 ? add_pool(p) : TWQ_OK;
}

static twq_status write_image(preparation *p) {
    const monitored_shader *monitored = p->monitored;
    uint32_t *tallies = NULL;
    TRY(add_words(&p->image, monitor_tally_words(monitored), &tallies));
    if (!monitored->checks) {
        return TWQ_OK;
    }
    if (monitored->follows_addresses || monitored->has_unseen_address_writes) {
        TRY(reaches_gather(p->work, &p->record->reaches));
    }
    history_lock();
    twq_status status = add_tables(p);
    history_unlock();
    return status;
}

static twq_status take_state(preparation *p, twq_range *state) {
    twq_queue *queue = p->work->queue;
    uint64_t size = (p->image.count + p->pool_words) * sizeof(uint32_t);
    TRY(scratch_grow(queue->device, round_up(size, 64 * KIB), &queue->monitor_state));
    p->record->state = retain(queue->monitor_state);
    *state = twq_part(queue->monitor_state, 0, size);
    if (p->monitored->follows_addresses) {
        uint64_t sinks = range_address(*state) + p->sinks_at * sizeof(uint32_t);
        put_address(table(p) + TABLE_ZERO_SINK, sinks);
        put_address(table(p) + TABLE_TRASH_SINK, sinks + round_up(p->monitored->sink_bytes, PART_ALIGNMENT));
    }
    return TWQ_OK;
}

static twq_status add_launch(preparation *p, step launch, twq_range state, twq_range output) {
    size_t own = p->record->kernel->interface.slot_count;
    backend_range *bindings = ARENA_NEW(&p->work->memory, backend_range, own + MONITOR_SLOTS);
    if (!bindings) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    memcpy(bindings, launch.launch.bindings, own * sizeof *bindings);
    bindings[own] = range_for_backend(state);
    bindings[own + 1] = range_for_backend(output);
    launch.launch.bindings = bindings;
    return ARRAY_PUSH(&p->work->steps, launch);
}

static twq_status add_steps(preparation *p, step launch) {
    launch_record *record = p->record;
    twq_range state;
    TRY(write_image(p));
    TRY(take_state(p, &state));
    uint64_t output_words =
        monitor_detail_words(p->monitored) + (p->monitored->prints ? PRINT_CAPACITY_WORDS : 1);
    uint64_t output_bytes = round_up(output_words * sizeof(uint32_t), PART_ALIGNMENT);
    uint64_t image_bytes = p->image.count * sizeof(uint32_t);
    TRY(staging_take_readback(p->work->queue, output_bytes + image_bytes, &record->mapped));
    twq_buffer *block = record->mapped.buffer;
    uint64_t image_at = record->mapped.offset + output_bytes;
    uint64_t tally_bytes = monitor_tally_words(p->monitored) * sizeof(uint32_t);
    uint32_t *image = memcpy((char *)block->report.pointer + image_at, p->image.items, image_bytes);

    TRY(operation_copy(p->work, twq_part(state.buffer, 0, image_bytes),
                       twq_part(block, image_at, image_bytes)));
    TRY(add_launch(p, launch, state, twq_part(block, record->mapped.offset, output_bytes)));
    TRY(operation_copy(p->work, twq_part(block, image_at, tally_bytes),
                       twq_part(state.buffer, 0, tally_bytes)));
    record->output = image - output_bytes / sizeof(uint32_t);
    record->tallies = image;
    return TWQ_OK;
}

twq_status monitored_prepare(operation *work, command_mark *mark, launch_record **record) {
    launch_record *made = *record = NEW(launch_record);
    if (!made) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    step launch = work->steps.items[--work->steps.count];
    object_init(&made->counted, record_free);
    made->kernel = retain(work->kernel);
    made->groups = work->indirect.buffer ? work->queue->device->info.max_groups : launch.launch.groups;
    made->lists_reaches = !work->epoch;
    made->label = arena_copy(&made->memory, work->label, strlen(work->label));
    made->binding_bytes = ARENA_NEW(&made->memory, uint64_t, work->kernel->interface.slot_count);
    if (!made->label || !made->binding_bytes) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    preparation p = {.work = work,
                     .mark = mark,
                     .monitored = work->kernel->monitored,
                     .record = made,
                     .bound_images = launch.launch.images};
    twq_status status = add_steps(&p, launch);
    free(p.image.items);
    return status;
}
