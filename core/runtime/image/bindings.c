#include "runtime/image/bindings.h"

#include <inttypes.h>
#include <string.h>

#include "base/formats.h"
#include "runtime/image/image.h"
#include "shader/spirv/monitor/monitor.h"

/* One slot of a launch, and what the program gave for it. */
typedef struct slot_binding {
    const twq_device *device;
    const shader_slot *slot;
    twq_image_binding given;
    const twq_image_binding **entries; /* the one for each slot of the launch, or NULL */
    backend_image_binding *bound;
} slot_binding;

static bool takes_sampler(const twq_binding_info *slot) {
    return slot->kind == TWQ_SLOT_COMBINED_IMAGE || slot->kind == TWQ_SLOT_SAMPLER;
}

static bool takes_image(const twq_binding_info *slot) {
    return !slot_takes_range(slot) && slot->kind != TWQ_SLOT_SAMPLER;
}

static const char *kind_name(twq_slot_kind kind) {
    static const char *const names[] = {
        [TWQ_SLOT_BUFFER] = "a buffer",
        [TWQ_SLOT_STORAGE_IMAGE] = "a storage image",
        [TWQ_SLOT_COMBINED_IMAGE] = "an image with a sampler",
        [TWQ_SLOT_SAMPLED_IMAGE] = "a sampled image with no sampler of its own",
        [TWQ_SLOT_SAMPLER] = "a sampler",
        [TWQ_SLOT_STORAGE_TEXELS] = "a texel buffer",
        [TWQ_SLOT_UNIFORM_TEXELS] = "a texel buffer",
    };
    return names[kind];
}

/* Returns the name of a field that is set though it does not apply to the slot, or NULL. */
static const char *stray_field(const twq_binding_info *slot, const twq_image_binding *given) {
    static const twq_sampler no_sampler;
    if (given->format && !slot_takes_range(slot)) {
        return "format";
    }
    if (!takes_image(slot) && (given->image || given->level || given->level_count)) {
        return given->image ? "image" : "level or level_count";
    }
    if (slot->kind == TWQ_SLOT_STORAGE_IMAGE && given->level_count > 1) {
        return "level_count";
    }
    return !takes_sampler(slot) && memcmp(&given->sampler, &no_sampler, sizeof no_sampler) != 0 ? "sampler"
                                                                                                : NULL;
}

static twq_status check_choice(const char *field, uint32_t value, uint32_t last, const char *prefix) {
    return value <= last
               ? TWQ_OK
               : FAIL(TWQ_ERROR_INVALID, "sampler.%s is %u, which is no %s* value", field, value, prefix);
}

static twq_status check_sampler(const twq_sampler *sampler) {
    TRY(check_choice("filter", sampler->filter, TWQ_FILTER_LINEAR, "TWQ_FILTER_"));
    TRY(check_choice("level_filter", sampler->level_filter, TWQ_FILTER_LINEAR, "TWQ_FILTER_"));
    for (size_t i = 0; i < COUNT_OF(sampler->address); i++) {
        TRY(check_choice("address", sampler->address[i], TWQ_ADDRESS_BORDER, "TWQ_ADDRESS_"));
    }
    return check_choice("border", sampler->border, TWQ_BORDER_WHITE, "TWQ_BORDER_");
}

/* Vulkan has one set of border colours for floats and another for integers, which agree only in zero. */
static twq_status check_border(const shader_slot *slot, const twq_sampler *sampler) {
    bool has_border = false;
    for (size_t i = 0; i < COUNT_OF(sampler->address); i++) {
        has_border |= sampler->address[i] == TWQ_ADDRESS_BORDER;
    }
    if (has_border && sampler->border != TWQ_BORDER_TRANSPARENT && slot->samples_floats &&
        slot->samples_integers) {
        return FAIL(TWQ_ERROR_UNSUPPORTED,
                    "the shader samples both floats and integers with it, so its border "
                    "must be TWQ_BORDER_TRANSPARENT: use two samplers");
    }
    return TWQ_OK;
}

static bool is_linear(const twq_image_binding *entry) {
    return entry &&
           (entry->sampler.filter == TWQ_FILTER_LINEAR || entry->sampler.level_filter == TWQ_FILTER_LINEAR);
}

/* These return a TWQ_FORMAT_CAN_* bit if the binding needs it, and otherwise 0. */
static uint32_t filter_use(const slot_binding *binding) {
    bool filters = is_linear(&binding->given);
    for (size_t i = 0; i < binding->slot->sampler_count; i++) {
        filters |= is_linear(binding->entries[binding->slot->samplers[i]]);
    }
    return filters ? TWQ_FORMAT_CAN_FILTER : 0;
}

static uint32_t atomic_use(const slot_binding *binding) {
    return binding->slot->has_atomics ? TWQ_FORMAT_CAN_ATOMIC : 0;
}

/* Compares a format with what the shader declares. */
static twq_status check_format(const twq_binding_info *slot, twq_format format) {
    const format_facts *facts = format_find(format);
    if (slot->format && slot->format != format) {
        return FAIL(TWQ_ERROR_INVALID, "its format is %s, but the shader declares %s", facts->name,
                    twq_format_name(slot->format));
    }
    if (slot->type != facts->shader_type) {
        return FAIL(TWQ_ERROR_INVALID, "its format %s is read as %s, but the shader's texels are %s",
                    facts->name, twq_type_name(facts->shader_type), twq_type_name(slot->type));
    }
    return TWQ_OK;
}

static const char *use_name(uint32_t uses) {
    static const char *const names[] = {"sampling", "linear filtering", "storage images",
                                        "atomics",  "texel buffers",    "storage texel buffers"};
    return names[__builtin_ctz(uses)];
}

static twq_status require_uses(const twq_device *device, twq_format format, uint32_t needed) {
    uint32_t missing = needed & ~format_uses(device, format);
    return missing ? FAIL(TWQ_ERROR_UNSUPPORTED, "%s does not support %s in format %s", device->info.id,
                          use_name(missing), twq_format_name(format))
                   : TWQ_OK;
}

static twq_status require_image_uses(const twq_image *image, uint32_t needed) {
    uint32_t missing = needed & ~image->report.uses;
    if (!missing) {
        return TWQ_OK;
    }
    TRY(require_uses(image->device, image->info.format, needed));
    return FAIL(TWQ_ERROR_INVALID, "it was created without the usage that %s need%s", use_name(missing),
                missing & (TWQ_FORMAT_CAN_SAMPLE | TWQ_FORMAT_CAN_FILTER) ? "s" : "");
}

static twq_status check_image_fits(const slot_binding *binding) {
    const twq_binding_info *slot = &binding->slot->info;
    const twq_image_binding *given = &binding->given;
    const twq_image_info *info = &given->image->info;
    uint32_t dimensions = 1 + (info->height > 0) + (info->depth > 0);
    if (dimensions != slot->dimensions || (info->layers > 0) != slot->layered) {
        return FAIL(TWQ_ERROR_INVALID, "it is %u-D with%s layers, but the shader declares %u-D with%s layers",
                    dimensions, info->layers ? "" : "out", slot->dimensions, slot->layered ? "" : "out");
    }
    TRY(check_format(slot, info->format));
    if (given->level >= info->levels || given->level_count > info->levels - given->level) {
        return FAIL(TWQ_ERROR_INVALID, "level is %u and level_count is %u, but its last level is %u",
                    given->level, given->level_count, info->levels - 1);
    }
    if (slot->kind == TWQ_SLOT_STORAGE_IMAGE) {
        return require_image_uses(given->image, TWQ_FORMAT_CAN_STORE | atomic_use(binding));
    }
    return require_image_uses(given->image, TWQ_FORMAT_CAN_SAMPLE | filter_use(binding));
}

static twq_status bind_image(operation *work, const slot_binding *binding) {
    const twq_image_binding *given = &binding->given;
    const twq_image *image = given->image;
    TRY(image_check(binding->device, image, "its entry"));
    TRY(error_prefix(check_image_fits(binding), "image \"%s\"", image->info.label));
    const twq_binding_info *slot = &binding->slot->info;
    uint32_t usual_count = slot->kind == TWQ_SLOT_STORAGE_IMAGE ? 1 : image->info.levels - given->level;
    backend_image_binding *bound = binding->bound;
    bound->image = image->backend_object;
    bound->level = given->level;
    bound->level_count = given->level_count ? given->level_count : usual_count;
    bound->format = image->info.format;
    return operation_use(work, image_levels_range(image, bound->level, bound->level_count), slot->access);
}

static twq_status check_texel_range(const twq_device *device, twq_range range, twq_format format,
                                    uint32_t use) {
    twq_image_limits limits = image_limits(device);
    uint64_t texel_bytes = twq_format_size(format);
    uint64_t alignment = max_u64(limits.buffer_alignment, texel_bytes);
    bool by_address = device->backend->capabilities.needs_aligned_binding_addresses;
    if ((by_address ? range_address(range) : range_for_backend(range).offset) % alignment != 0) {
        return FAIL(TWQ_ERROR_INVALID,
                    "it is at offset %" PRIu64
                    " of buffer \"%s\", but %s needs a texel buffer aligned to %" PRIu64 " bytes",
                    range.offset, range.buffer->label, device->info.id, alignment);
    }
    if (range.size % texel_bytes != 0) {
        return FAIL(TWQ_ERROR_INVALID, "it has %" PRIu64 " bytes, but a texel of format %s has %" PRIu64,
                    range.size, twq_format_name(format), texel_bytes);
    }
    if (range.size / texel_bytes > limits.max_buffer_texels) {
        return FAIL(TWQ_ERROR_LIMIT, "it has %" PRIu64 " texels, but max_buffer_texels of %s is %" PRIu64,
                    range.size / texel_bytes, device->info.id, limits.max_buffer_texels);
    }
    const backend_images *images = device->backend->images;
    if (images->get_buffer_uses && !(images->get_buffer_uses(range.buffer->backend_object) & use)) {
        return FAIL(TWQ_ERROR_INVALID, "buffer \"%s\" was created without the usage that %s need",
                    range.buffer->label, use_name(use));
    }
    return TWQ_OK;
}

static twq_status bind_texels(const slot_binding *binding, twq_range range) {
    const twq_binding_info *slot = &binding->slot->info;
    twq_format format = binding->given.format ? binding->given.format : slot->format;
    if (!format) {
        return FAIL(
            TWQ_ERROR_INVALID,
            "the shader declares no format for this texel buffer, so an entry of `images` must give one");
    }
    uint32_t use =
        slot->kind == TWQ_SLOT_STORAGE_TEXELS ? TWQ_FORMAT_CAN_STORE_BUFFER : TWQ_FORMAT_CAN_FETCH_BUFFER;
    TRY(format_validate(format));
    TRY(check_format(slot, format));
    TRY(require_uses(binding->device, format, use | atomic_use(binding)));
    binding->bound->format = format;
    return range.size > 0 ? check_texel_range(binding->device, range, format, use) : TWQ_OK;
}

/* `entry` is NULL if the program gave none for the slot. */
static twq_status bind_slot(operation *work, slot_binding binding, const twq_image_binding *entry,
                            twq_range range) {
    const twq_binding_info *slot = &binding.slot->info;
    if (slot->kind == TWQ_SLOT_BUFFER) {
        return entry ? FAIL(TWQ_ERROR_INVALID, "it takes a buffer, but `images` has an entry for it")
                     : TWQ_OK;
    }
    if (entry) {
        binding.given = *entry;
    } else if (!slot_takes_range(slot)) {
        return FAIL(TWQ_ERROR_INVALID, "it takes %s, but `images` has no entry for it",
                    kind_name(slot->kind));
    }
    const char *stray = stray_field(slot, &binding.given);
    if (stray) {
        return FAIL(TWQ_ERROR_INVALID, "it takes %s, so its entry must not set %s", kind_name(slot->kind),
                    stray);
    }
    if (slot_takes_range(slot)) {
        return bind_texels(&binding, range);
    }
    TRY(check_sampler(&binding.given.sampler));
    TRY(check_border(binding.slot, &binding.given.sampler));
    binding.bound->sampler = binding.given.sampler;
    return takes_image(slot) ? bind_image(work, &binding) : TWQ_OK;
}

/* Puts each entry at the index of its slot. */
static twq_status sort_entries(const twq_launch_desc *desc, size_t slot_count,
                               const twq_image_binding **entries) {
    if (desc->image_count > 0 && !desc->images) {
        return FAIL(TWQ_ERROR_INVALID, "images is NULL, but image_count is %zu", desc->image_count);
    }
    for (size_t i = 0; i < desc->image_count; i++) {
        uint32_t slot = desc->images[i].slot;
        if (slot >= slot_count) {
            return FAIL(TWQ_ERROR_INVALID, "images[%zu] is for slot %u, but the kernel has %zu slots", i,
                        slot, slot_count);
        }
        if (entries[slot]) {
            return FAIL(TWQ_ERROR_INVALID, "images[%td] and images[%zu] are both for slot %u",
                        entries[slot] - desc->images, i, slot);
        }
        entries[slot] = &desc->images[i];
    }
    return TWQ_OK;
}

static bool has_only_buffers(const shader_interface *interface) {
    for (size_t slot = 0; slot < interface->slot_count; slot++) {
        if (interface->slots[slot].info.kind != TWQ_SLOT_BUFFER) {
            return false;
        }
    }
    return true;
}

twq_status images_bind(operation *work, const twq_kernel *kernel, const twq_launch_desc *desc,
                       const backend_image_binding **bound) {
    const shader_interface *interface = &kernel->interface;
    bool is_plain = has_only_buffers(interface);
    *bound = NULL;
    if (is_plain && desc->image_count == 0) {
        return TWQ_OK;
    }
    const twq_image_binding **entries =
        ARENA_NEW(&work->memory, const twq_image_binding *, interface->slot_count);
    backend_image_binding *made =
        ARENA_NEW(&work->memory, backend_image_binding, interface->slot_count + MONITOR_SLOTS);
    TRY(entries && made ? TWQ_OK : TWQ_ERROR_OUT_OF_HOST_MEMORY);
    TRY(sort_entries(desc, interface->slot_count, entries));
    for (size_t i = 0; i < interface->slot_count; i++) {
        slot_binding binding = {
            .device = kernel->device, .slot = &interface->slots[i], .entries = entries, .bound = &made[i]};
        const twq_binding_info *slot = &binding.slot->info;
        twq_status status = slot->access ? bind_slot(work, binding, entries[i], desc->bindings[i]) : TWQ_OK;
        TRY(error_prefix(status, "slot %zu (\"%s\")", i, slot->name));
    }
    *bound = is_plain ? NULL : made;
    return TWQ_OK;
}

twq_range images_bound_range(const operation *work, const backend_image_binding *bound) {
    const range_use *use = work->uses.items;
    while (!use->range.buffer->image || use->range.buffer->image->backend_object != bound->image) {
        use++;
    }
    return image_levels_range(use->range.buffer->image, bound->level, bound->level_count);
}
