#include "runtime/memory/address.h"

#include "base/options.h"
#include "runtime/memory/buffer.h"

/* The device's lock guards `older`, `newer` and `kept`. */
struct address_epoch {
    object counted;
    twq_device *device;
    epoch_kind kind;
    uint64_t cutoff; /* it keeps only buffers that were addressable when address_clock had this value */
    address_epoch *older;
    address_epoch *newer;
    twq_buffer *kept; /* references to destroyed buffers, linked through their next_kept[kind] */
};

static atomic_uint_fast64_t current_time;

uint64_t address_clock(void) {
    return atomic_load(&current_time);
}

static uint64_t addressable_since(twq_buffer *buffer) {
    return atomic_load(&buffer_root(buffer)->addressable_since);
}

void address_expose(twq_buffer *buffer) {
    static mutex lock = MUTEX_INITIALIZER;
    mutex_lock(&lock);
    if (!addressable_since(buffer)) {
        /* The buffer is marked before the clock advances, so that a thread that sees the new time also sees
         * that the buffer is addressable. */
        atomic_store(&buffer_root(buffer)->addressable_since, address_clock() + 1);
        atomic_fetch_add(&current_time, 1);
    }
    mutex_unlock(&lock);
}

/* The program's own memory always counts, because the program can get its address without asking twinq, or
 * through another buffer over it. */
bool address_may_reach(twq_buffer *buffer) {
    return buffer_root(buffer)->foreign || addressable_since(buffer);
}

/* Whether the work that holds an epoch might use a buffer that was destroyed later. `epoch` may be NULL. */
static bool must_keep(const address_epoch *epoch, twq_buffer *buffer) {
    return epoch && addressable_since(buffer) <= epoch->cutoff;
}

static void push_buffer(twq_buffer **list, epoch_kind kind, twq_buffer *buffer) {
    buffer->next_kept[kind] = *list;
    *list = buffer;
}

/* Takes an epoch out of its device's list, and passes its buffers to the next older epoch. Returns a list of
 * the buffers that no older epoch needs. */
static twq_buffer *unlink_epoch(address_epoch *epoch) {
    twq_buffer *unneeded = NULL;
    mutex_lock(&epoch->device->lock);
    if (epoch->newer) {
        epoch->newer->older = epoch->older;
    } else {
        epoch->device->newest_epochs[epoch->kind] = epoch->older;
    }
    if (epoch->older) {
        epoch->older->newer = epoch->newer;
    }
    while (epoch->kept) {
        twq_buffer *buffer = epoch->kept;
        epoch->kept = buffer->next_kept[epoch->kind];
        push_buffer(must_keep(epoch->older, buffer) ? &epoch->older->kept : &unneeded, epoch->kind, buffer);
    }
    mutex_unlock(&epoch->device->lock);
    return unneeded;
}

static void epoch_free(object *self) {
    address_epoch *epoch = (address_epoch *)self;
    for (twq_buffer *buffer = unlink_epoch(epoch); buffer;) {
        twq_buffer *next = buffer->next_kept[epoch->kind];
        release(buffer);
        buffer = next;
    }
    release(epoch->device);
    free(epoch);
}

/* The caller holds the device's lock. */
static address_epoch *find_or_add_epoch(twq_device *device, epoch_kind kind) {
    uint64_t cutoff = kind == EPOCH_OF_GRAPH ? address_clock() : UINT64_MAX;
    address_epoch *newest = device->newest_epochs[kind];
    /* The newest epoch has ended if it holds a destroyed buffer or, for a graph, if more
     * buffers are addressable. */
    if (newest && !newest->kept && newest->cutoff == cutoff && retain_if_alive(newest)) {
        return newest;
    }
    address_epoch *made = NEW(address_epoch);
    if (!made) {
        return NULL;
    }
    *made = (address_epoch){.device = retain(device), .kind = kind, .cutoff = cutoff, .older = newest};
    object_init(&made->counted, epoch_free);
    if (newest) {
        newest->newer = made;
    }
    device->newest_epochs[kind] = made;
    return made;
}

twq_status address_epoch_begin(twq_device *device, epoch_kind kind, address_epoch **epoch) {
    mutex_lock(&device->lock);
    *epoch = find_or_add_epoch(device, kind);
    mutex_unlock(&device->lock);
    return *epoch ? TWQ_OK : TWQ_ERROR_OUT_OF_HOST_MEMORY;
}

void address_keep_destroyed(twq_buffer *buffer) {
    if (!addressable_since(buffer)) {
        return;
    }
    twq_device *device = buffer->device;
    mutex_lock(&device->lock);
    for (epoch_kind kind = 0; kind < EPOCH_KINDS; kind++) {
        if (must_keep(device->newest_epochs[kind], buffer)) {
            push_buffer(&device->newest_epochs[kind]->kept, kind, retain(buffer));
        }
    }
    mutex_unlock(&device->lock);
}

twq_status twq_buffer_get_address(twq_buffer *buffer, uint64_t *address) {
    REQUIRE(buffer);
    REQUIRE(address);
    TRY(device_check(buffer->device));
    TRY(error_prefix(device_require(buffer->device, TWQ_FEATURE_ADDRESSES), "buffer \"%s\"", buffer->label));
    if (buffer->size > 0 && !buffer->report.address) {
        return FAIL(TWQ_ERROR_UNSUPPORTED, "buffer \"%s\" was created without the device-address usage",
                    buffer->label);
    }
    address_expose(buffer);
    *address = buffer->report.address;
    return TWQ_OK;
}
