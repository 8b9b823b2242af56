#include "commands/run/images.h"

#include "commands/run/image_file.h"
#include "common/errors.h"
#include "common/memory.h"

enum { MAX_CHANNELS = 4 };

bool slot_takes_image(const twq_binding_info *slot) {
    return slot->kind == TWQ_SLOT_STORAGE_IMAGE || slot->kind == TWQ_SLOT_COMBINED_IMAGE ||
           slot->kind == TWQ_SLOT_SAMPLED_IMAGE;
}

const char *slot_size_form(const twq_binding_info *slot) {
    if (slot->layered) {
        return slot->dimensions == 1 ? "WIDTHxLAYERS" : "WIDTHxHEIGHTxLAYERS";
    }
    return (const char *[]){"WIDTH", "WIDTHxHEIGHT", "WIDTHxHEIGHTxDEPTH"}[slot->dimensions - 1];
}

static int describe_slot(const arguments *a, const buffer_argument *image, twq_format format,
                         image_slot *slot) {
    const twq_binding_info *binding = &a->binding_infos[image->place.index];
    twq_image_limits limits = {.struct_size = sizeof limits};
    RETURN_IF_FAILED(check(twq_device_get_image_limits(a->device, &limits)));
    const uint32_t sides[] = {limits.max_size_1d, limits.max_size_2d, limits.max_size_3d};
    uint32_t largest[] = {1, 1, 1};
    uint32_t rank = binding->dimensions + binding->layered;
    for (uint32_t i = 0; i < rank && i < COUNT_OF(largest); i++) {
        largest[i] = i < binding->dimensions ? sides[binding->dimensions - 1] : limits.max_layers;
    }
    *slot = (image_slot){.label = image->label,
                         .rank = rank,
                         .is_layered = binding->layered,
                         .device = a->device_id,
                         .largest = twq_groups(largest[0], largest[1], largest[2]),
                         .keeps_8_bits = format && texel_format_of(a->device, format).steps == UINT8_MAX};
    return 0;
}

/* Sets the shape in which the image is saved as .npy. A last axis of one channel stays if the file had it. */
static void set_saved_shape(buffer_argument *image, uint32_t rank) {
    bool has_channel_axis = image->format.channels > 1 || image->array.rank > rank;
    const uint32_t size[] = {image->extent.x, image->extent.y, image->extent.z};
    image->array = (npy_array){.type = image->type, .rank = rank + has_channel_axis};
    for (uint32_t i = 0; i < rank && i < COUNT_OF(size); i++) {
        image->array.shape[rank - 1 - i] = size[i];
    }
    image->array.shape[rank] = image->format.channels;
}

static int load_file(const arguments *a, const image_slot *slot, twq_format format, buffer_argument *image) {
    file_texels file;
    int status = image_file_read(image->path, slot, &file, &image->array);
    if (!status) {
        /* A shader that declares no format may read a grey picture as colours. */
        image->format =
            format ? texel_format_of(a->device, format)
                   : texel_format_for(a->device, file.type, file.is_png ? MAX_CHANNELS : file.channels,
                                      a->binding_infos[image->place.index].type);
        image->extent = file.size;
        image->is_from_16_bit_png = file.is_png && file.type == TWQ_TYPE_U16;
        status = texels_convert(&file, &image->format, image->label);
    }
    image->initial = file.elements;
    return status;
}

static int take_size(const arguments *a, const image_slot *slot, const buffer_request *wanted,
                     twq_format format, buffer_argument *image) {
    if (!format) {
        return usage_error("--image: %s declares no format for %s: give one, as in zeros:rgba8:%s",
                           a->spec->path, image->label, size3_text(wanted->extent).text);
    }
    if (wanted->rank == 1 && slot->rank > 1) {
        return usage_error("--image: \"%s\" has only a width, but %s needs %s", wanted->flag.value,
                           image->label, slot_size_form(&a->binding_infos[image->place.index]));
    }
    image->format = texel_format_of(a->device, format);
    image->extent = wanted->extent;
    return image_check_size(slot, wanted->flag.value,
                            (uint64_t[]){wanted->extent.x, wanted->extent.y, wanted->extent.z});
}

int image_resolve(const arguments *a, const buffer_request *wanted, twq_format stated,
                  buffer_argument *image) {
    if (stated && wanted->format && stated != wanted->format) {
        return usage_error("--format: %s is already %s", image->label, twq_format_name(wanted->format));
    }
    twq_format format = stated ? stated : wanted->format;
    format = format ? format : a->binding_infos[image->place.index].format;
    image_slot slot;
    RETURN_IF_FAILED(describe_slot(a, image, format, &slot));
    RETURN_IF_FAILED(image->source == SOURCE_FILE ? load_file(a, &slot, format, image)
                                                  : take_size(a, &slot, wanted, format, image));
    image->type = image->format.stored_type;
    image->size = texel_count(image->extent) * twq_format_size(image->format.id);
    set_saved_shape(image, slot.rank);
    return 0;
}

int texel_buffer_resolve(const arguments *a, twq_format stated, buffer_argument *buffer) {
    const twq_binding_info *binding = &a->binding_infos[buffer->place.index];
    const npy_array *array = &buffer->array;
    uint64_t channels = array->rank == 2 ? array->shape[1] : array->rank == 1;
    if (stated || binding->format) {
        buffer->format = texel_format_of(a->device, stated ? stated : binding->format);
    } else if (!buffer->format.id && (channels == 1 || channels == 2 || channels == MAX_CHANNELS)) {
        buffer->format = texel_format_for(a->device, array->type, (uint32_t)channels, binding->type);
    }
    if (!buffer->format.id) {
        return usage_error("%s declares no format for %s: give one, as in --format %zu=%s", a->spec->path,
                           buffer->label, buffer->place.index,
                           twq_format_name(texel_format_for(a->device, binding->type, 1, binding->type).id));
    }
    buffer->type = buffer->type ? buffer->type : buffer->format.stored_type;
    return 0;
}

twq_image_desc image_describe(const arguments *a, const buffer_argument *image) {
    const twq_binding_info *binding = &a->binding_infos[image->place.index];
    uint32_t last = binding->dimensions == 1 ? image->extent.y : image->extent.z;
    return (twq_image_desc){.struct_size = sizeof(twq_image_desc),
                            .format = image->format.id,
                            .width = image->extent.x,
                            .height = binding->dimensions > 1 ? image->extent.y : 0,
                            .depth = binding->dimensions > 2 ? image->extent.z : 0,
                            .layers = binding->layered ? last : 0,
                            .label = image->label};
}

twq_size3 image_grid(const arguments *a, const buffer_argument *image) {
    return twq_grid(a->kernel, image->extent.x, image->extent.y, image->extent.z);
}

const buffer_argument *images_first_written(const arguments *a) {
    for (size_t slot = 0; slot < a->info->binding_count; slot++) {
        const buffer_argument *image = arguments_buffer_at(a, (buffer_place){.index = slot});
        if (image && image->is_image && image->is_written) {
            return image;
        }
    }
    return NULL;
}
