#include "commands/run/arrays.h"

#include "base/numbers.h"
#include "common/errors.h"
#include "common/memory.h"

#include <string.h>

#define DIGITS "0123456789"

/* No kernel has this many slots, so the library refuses any length that is clamped to it. */
enum { MAX_NUMBER = 1 << 20 };

typedef struct slot {
    twq_binding_info info;
    uint32_t length; /* for the first slot of an array, its length */
    uint32_t needed; /* for the same, the length that the flags need */
    bool is_named;   /* a flag names the slot, or an element of its array */
} slot;

bool arrays_find_element(twq_kernel *kernel, const char *name, size_t *first_slot, uint32_t *element) {
    const char *bracket = strchr(name, '[');
    size_t digit_count = bracket ? strspn(bracket + 1, DIGITS) : 0;
    if (digit_count == 0 || strcmp(bracket + 1 + digit_count, "]") != 0) {
        return false;
    }
    *element = (uint32_t)min_u64(strtoull(bracket + 1, NULL, 10), MAX_NUMBER);
    char *array = format_text("%.*s", (int)(bracket - name), name);
    bool found = twq_kernel_find_named_slot(kernel, array, first_slot) == TWQ_OK;
    free(array);
    return found;
}

static int read_slots(twq_kernel *kernel, slot *slots, size_t count) {
    for (size_t i = 0; i < count; i++) {
        slots[i].info.struct_size = sizeof slots[i].info;
        RETURN_IF_FAILED(check(twq_kernel_get_binding(kernel, i, &slots[i].info)));
        slots[i - slots[i].info.element].length++;
    }
    return 0;
}

/* Notes what the flags with names ask for, and returns the number of slots that those with numbers need. */
static size_t read_flags(twq_kernel *kernel, const request *r, slot *slots) {
    size_t numbered = 0;
    for (size_t i = 0; i < r->buffer_count; i++) {
        const char *name = r->buffers[i].flag.name;
        size_t first = 0;
        uint32_t element = 0;
        if (!name[strspn(name, DIGITS)]) {
            numbered = max_u64(numbered, min_u64(strtoull(name, NULL, 10), MAX_NUMBER) + 1);
        } else if (arrays_find_element(kernel, name, &first, &element) ||
                   twq_kernel_find_named_slot(kernel, name, &first) == TWQ_OK) {
            slots[first].needed = (uint32_t)max_u64(slots[first].needed, element + 1);
            for (size_t covered = 0; covered < slots[first].length; covered++) {
                slots[first + covered].is_named = true;
            }
        }
    }
    return numbered;
}

static bool may_grow(const kernel_spec *spec, const slot *first) {
    bool is_stated = false;
    for (size_t i = 0; i < spec->array_length_count; i++) {
        is_stated |= spec->array_lengths[i].set == first->info.set &&
                     spec->array_lengths[i].binding == first->info.binding;
    }
    return first->info.unsized && first->info.element == 0 && !is_stated;
}

/* Numbers past the last slot that still needs a buffer belong to an array, if only one can take them. */
static void assign_numbers(const kernel_spec *spec, slot *slots, size_t count, size_t numbered) {
    slot *open = NULL;
    size_t open_count = 0;
    size_t end = 0;
    size_t grown = 0;
    for (size_t i = 0; i < count; i++) {
        if (slots[i].info.access && !slots[i].is_named) {
            end = i + 1 + grown;
            open_count += may_grow(spec, &slots[i]);
            open = may_grow(spec, &slots[i]) ? &slots[i] : open;
        } else if (slots[i].needed > slots[i].length) {
            grown += slots[i].needed - slots[i].length;
        }
    }
    if (open_count == 1 && numbered > end) {
        open->needed = open->length + (uint32_t)(numbered - end);
    }
}

int arrays_fit(target_list *targets, size_t kernel, kernel_spec *spec, const request *r) {
    const target *first = targets_first_with(targets, kernel);
    size_t count = first->kernel_infos[kernel].binding_count;
    size_t stated_count = spec->array_length_count;
    slot *slots = allocate(count, sizeof *slots);
    int status = read_slots(first->kernels[kernel], slots, count);
    if (!status) {
        assign_numbers(spec, slots, count, read_flags(first->kernels[kernel], r, slots));
    }
    for (const slot *next = slots; !status && next < slots + count; next++) {
        if (may_grow(spec, next) && next->needed > next->length) {
            APPEND(spec->array_lengths, spec->array_length_count,
                   (twq_array_length){next->info.set, next->info.binding, next->needed});
        }
    }
    free(slots);
    return status || spec->array_length_count == stated_count ? status
                                                              : targets_recreate(targets, kernel, spec);
}
