#include "base/array.h"

#include <string.h>

#include "base/numbers.h"

twq_status array_grow(void *items_pointer, size_t *capacity, size_t needed, size_t item_size) {
    void *items = NULL;
    memcpy(&items, items_pointer, sizeof items);
    size_t grown = max_u64(needed, *capacity * 2);
    items = memory_resize(items, grown, item_size);
    if (!items) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    memcpy(items_pointer, &items, sizeof items);
    *capacity = grown;
    return TWQ_OK;
}
