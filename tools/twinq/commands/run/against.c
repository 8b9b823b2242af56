#include "commands/run/against.h"

#include "commands/run/compare.h"
#include "commands/run/samplers.h"
#include "common/elements.h"
#include "common/errors.h"
#include "common/memory.h"
#include "common/parse.h"

#include <string.h>

typedef struct place_list {
    buffer_place *items;
    size_t count;
} place_list;

static uint32_t scale_groups(uint32_t groups, uint32_t from_size, uint32_t to_size) {
    return (uint32_t)min_u64(divide_up((uint64_t)groups * from_size, to_size), UINT32_MAX);
}

int against_choose_groups(const arguments *port, twq_size3 *groups) {
    twq_size3 grid = port->original->spec->groups;
    twq_size3 from = port->original->info->workgroup_size;
    twq_size3 to = port->info->workgroup_size;
    if ((from.y == 1) != (to.y == 1) || (from.z == 1) != (to.z == 1)) {
        return usage_error("%s has workgroups of %s, and %s of %s: give --groups for each",
                           port->original->spec->path, size3_text(from).text, port->spec->path,
                           size3_text(to).text);
    }
    *groups = twq_groups(scale_groups(grid.x, from.x, to.x), scale_groups(grid.y, from.y, to.y),
                         scale_groups(grid.z, from.z, to.z));
    return 0;
}

static bool is_shared(const arguments *port, const buffer_argument *buffer) {
    for (size_t i = 0; i < port->buffer_count; i++) {
        if (port->buffers[i].same_as == buffer) {
            return true;
        }
    }
    return false;
}

/* The places of the original's buffers that the port has not taken, in the order of the kernel's interface.
 */
static place_list list_unshared(const arguments *port) {
    const arguments *original = port->original;
    size_t slot_count = original->info->binding_count;
    place_list list = {0};
    for (size_t i = 0; i < slot_count + original->info->param_count; i++) {
        buffer_place place = {.by_address = i >= slot_count, .index = i >= slot_count ? i - slot_count : i};
        const buffer_argument *buffer = arguments_buffer_at(original, place);
        if (buffer && !is_shared(port, buffer)) {
            APPEND(list.items, list.count, place);
        }
    }
    return list;
}

static bool is_pushed(const arguments *a, const request *r, size_t param) {
    for (size_t i = 0; i < r->pushes.count; i++) {
        size_t index = 0;
        if (arguments_find_param(a, r->pushes.items[i].name, &index) && index == param) {
            return true;
        }
    }
    return false;
}

/* The port's places that still need a buffer. If its slots are too few, its 64-bit params count as addresses.
 */
static place_list list_open(const arguments *port, const request *r, size_t wanted) {
    place_list list = {0};
    for (size_t i = 0; i < port->info->binding_count; i++) {
        buffer_place place = {.index = i};
        if (arguments_needs_contents(port, i)) {
            APPEND(list.items, list.count, place);
        }
    }
    bool takes_addresses = list.count < wanted && port->info->uses_addresses;
    for (size_t i = 0; takes_addresses && i < port->info->param_count; i++) {
        buffer_place place = {.by_address = true, .index = i};
        if (port->param_infos[i].size == sizeof(uint64_t) && !arguments_buffer_at(port, place) &&
            !is_pushed(port, r, i)) {
            APPEND(list.items, list.count, place);
        }
    }
    return list;
}

static int pair_buffers(arguments *port, place_list unshared, place_list open) {
    const arguments *original = port->original;
    if (open.count > 0 && open.count != unshared.count) {
        return usage_error("%s has %s left for %s of %s: after --against, pair them with --buffer "
                           "SLOT=same:SLOT, and give the rest with --buffer or --push",
                           original->spec->path, count_text(unshared.count, "buffer").text,
                           count_text(open.count, "place").text, port->spec->path);
    }
    if (open.count == 0 && unshared.count == original->buffer_count) {
        return usage_error(
            "%s shares no buffer with %s, so there is nothing to compare: give the buffers only "
            "before --against",
            port->spec->path, original->spec->path);
    }
    for (size_t i = 0; i < unshared.count; i++) {
        buffer_argument *buffer = arguments_buffer_at(original, unshared.items[i]);
        if (open.count > 0) {
            RETURN_IF_FAILED(arguments_share_buffer(port, open.items[i], buffer));
        } else {
            complain("warning: %s of %s is not compared, because %s does not take it", buffer->label,
                     original->spec->path, port->spec->path);
        }
    }
    return 0;
}

int against_share_buffers(arguments *port, const request *r) {
    place_list unshared = list_unshared(port);
    place_list open = list_open(port, r, unshared.count);
    int status = pair_buffers(port, unshared, open);
    free(unshared.items);
    free(open.items);
    return status;
}

/* Returns the first slot from `slot` on that uses a sampler, or the number of slots. */
static size_t next_sampler(const arguments *a, size_t slot) {
    while (slot < a->info->binding_count &&
           !(a->binding_infos[slot].access && slot_takes_sampler(&a->binding_infos[slot]))) {
        slot++;
    }
    return slot;
}

void against_share_samplers(arguments *port) {
    const arguments *original = port->original;
    size_t from = next_sampler(original, 0);
    size_t to = next_sampler(port, 0);
    while (from < original->info->binding_count && to < port->info->binding_count) {
        port->samplers[to] = original->samplers[from];
        from = next_sampler(original, from + 1);
        to = next_sampler(port, to + 1);
    }
}

/* The params that hold no buffer's address, without those in `skipped` unless that is NULL. */
static place_list list_values(const arguments *a, const bool *skipped) {
    place_list list = {0};
    for (size_t i = 0; i < a->info->param_count; i++) {
        buffer_place place = {.by_address = true, .index = i};
        if (!arguments_buffer_at(a, place) && !(skipped && skipped[i])) {
            APPEND(list.items, list.count, place);
        }
    }
    return list;
}

static short_text param_text(const arguments *a, size_t index) {
    const char *name = a->param_infos[index].name;
    return name[0] ? format_short("%s", name) : format_short("argument %zu", index);
}

static short_text type_text(const arguments *a, size_t index) {
    twq_type type = a->param_types[index];
    short_text bytes = count_text(a->param_infos[index].size, "byte");
    return type ? format_short("%s, %s", twq_type_name(type), bytes.text) : bytes;
}

/* A number is converted to the port's size, as from a size_t to a uint. An integer in place of a real more
 * likely means that the params are in another order. */
static int copy_value(arguments *port, size_t to, size_t from) {
    const arguments *original = port->original;
    const twq_param_info *target = &port->param_infos[to];
    const twq_param_info *source = &original->param_infos[from];
    twq_type from_type = original->param_types[from];
    bool are_typed = from_type && target->type;
    bool are_alike = !are_typed || type_is_real(from_type) == type_is_real(target->type);
    short_text name = param_text(port, to);
    append_text(&port->pairing, ", %s is %s", name.text, param_text(original, from).text);
    if (are_alike && source->size == target->size &&
        (!are_typed || twq_type_size(from_type) == twq_type_size(target->type))) {
        memcpy(port->params + target->offset, original->params + source->offset, source->size);
        return 0;
    }
    if (are_alike && are_typed && target->count == 1 && source->size == twq_type_size(from_type)) {
        return parse_element(name.text, element_text(from_type, original->params + source->offset, 0).text,
                             target->type, port->params + target->offset);
    }
    return usage_error(
        "%s of %s (%s) cannot take the value of %s of %s (%s): give it with --push after --against",
        name.text, port->spec->path, type_text(port, to).text, param_text(original, from).text,
        original->spec->path, type_text(original, from).text);
}

int against_share_params(arguments *port, bool *given) {
    place_list from = list_values(port->original, NULL);
    place_list to = list_values(port, NULL);
    if (to.count != from.count) {
        /* Those that the port's own flags give may be the ones that the original lacks. */
        free(to.items);
        to = list_values(port, given);
    }
    int status = 0;
    if (to.count != from.count && to.count > 0) {
        status = usage_error("%s has %s for %s of %s: give each with --push after --against",
                             port->original->spec->path, count_text(from.count, "value").text,
                             count_text(to.count, "param").text, port->spec->path);
    }
    for (size_t i = 0; !status && i < to.count; i++) {
        size_t index = to.items[i].index;
        status = given[index] ? 0 : copy_value(port, index, from.items[i].index);
        given[index] = true;
    }
    free(from.items);
    free(to.items);
    return status;
}
