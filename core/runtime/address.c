#include "runtime/address.h"

#include "base/options.h"

struct address_epoch {
    object counted;
    twq_buffer *destroyed;
    address_epoch *next;
};

/* A loop, since the chain can be as long as the number of buffers. */
static void epoch_free(object *self) {
    for (address_epoch *epoch = (address_epoch *)self; epoch;) {
        address_epoch *next = epoch->next;
        release(epoch->destroyed);
        free(epoch);
        epoch = next && atomic_fetch_sub(&next->counted.references, 1) == 1 ? next : NULL;
    }
}

twq_status address_epoch_create(address_epoch **epoch) {
    *epoch = NEW(address_epoch);
    if (!*epoch) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    object_init(&(*epoch)->counted, epoch_free);
    return TWQ_OK;
}

address_epoch *address_epoch_current(twq_device *device) {
    mutex_lock(&device->lock);
    address_epoch *epoch = retain(device->epoch);
    mutex_unlock(&device->lock);
    return epoch;
}

void address_retire_buffer(twq_buffer *buffer) {
    twq_device *device = buffer->device;
    mutex_lock(&device->lock);
    address_epoch *ended = device->epoch;
    device->epoch = buffer->next_epoch;
    ended->next = retain(device->epoch);
    ended->destroyed = buffer;
    mutex_unlock(&device->lock);
    release(ended);
}

/* The next epoch is made here, because destroying cannot fail. */
static twq_status make_addressable(twq_buffer *buffer) {
    twq_status status = TWQ_OK;
    mutex_lock(&buffer->device->lock);
    if (!buffer->next_epoch) {
        status = address_epoch_create(&buffer->next_epoch);
        atomic_store(&buffer->addressable, status == TWQ_OK);
        atomic_fetch_add(&buffer->device->addressable_count, 1);
    }
    mutex_unlock(&buffer->device->lock);
    return status;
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
    TRY(make_addressable(buffer));
    *address = buffer->report.address;
    return TWQ_OK;
}
