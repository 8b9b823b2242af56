#include "commands/run/arguments.h"

#include "commands/run/against.h"
#include "commands/run/compare.h"
#include "commands/run/image_file.h"
#include "commands/run/images.h"
#include "commands/run/params.h"
#include "commands/run/samplers.h"
#include "common/elements.h"
#include "common/errors.h"
#include "common/memory.h"
#include "common/parse.h"
#include "common/text.h"

#include <limits.h>
#include <string.h>

buffer_argument *arguments_buffer_at(const arguments *a, buffer_place place) {
    for (size_t i = 0; i < a->buffer_count; i++) {
        if (a->buffers[i].place.by_address == place.by_address && a->buffers[i].place.index == place.index) {
            return &a->buffers[i];
        }
    }
    return NULL;
}

bool arguments_needs_contents(const arguments *a, size_t slot) {
    return a->binding_infos[slot].access && a->binding_infos[slot].kind != TWQ_SLOT_SAMPLER &&
           !arguments_buffer_at(a, (buffer_place){.index = slot});
}

/* Returns the slot at a place. A param counts as a slot that takes a buffer of any type. */
static const twq_binding_info *slot_at(const arguments *a, buffer_place place) {
    static const twq_binding_info param = {.kind = TWQ_SLOT_BUFFER};
    return place.by_address ? &param : &a->binding_infos[place.index];
}

static bool takes_texels(const twq_binding_info *slot) {
    return slot->kind == TWQ_SLOT_STORAGE_TEXELS || slot->kind == TWQ_SLOT_UNIFORM_TEXELS;
}

/* Returns the flag that fills a slot. */
static const char *flag_for(const twq_binding_info *slot) {
    if (slot->kind == TWQ_SLOT_SAMPLER) {
        return "--sampler";
    }
    return slot_takes_image(slot) ? "--image" : "--buffer";
}

static int find_buffer(const arguments *a, const char *flag, const char *name, buffer_argument **buffer) {
    buffer_place place;
    RETURN_IF_FAILED(arguments_find_place(a, flag, name, &place));
    *buffer = arguments_buffer_at(a, place);
    if (slot_at(a, place)->kind == TWQ_SLOT_SAMPLER) {
        return usage_error("%s: slot %s of %s is a sampler, which has no contents", flag, name,
                           a->spec->path);
    }
    return *buffer ? 0 : usage_error("%s: no %s is given for %s", flag, flag_for(slot_at(a, place)), name);
}

/* Adds a buffer, and fills in what its place tells about it. */
static buffer_argument *append_buffer(arguments *a, buffer_argument added) {
    APPEND(a->buffers, a->buffer_count, added);
    buffer_argument *buffer = &a->buffers[a->buffer_count - 1];
    const twq_binding_info *slot = slot_at(a, buffer->place);
    if (buffer->place.by_address) {
        const twq_param_info *param = &a->param_infos[buffer->place.index];
        buffer->address_offset = param->offset;
        buffer->name = param->name;
        buffer->is_written = true;
    } else {
        buffer->name = slot->name;
        buffer->is_written = slot->access & TWQ_ACCESS_WRITE;
        buffer->is_image = slot_takes_image(slot);
    }
    if (!buffer->type && slot->kind == TWQ_SLOT_BUFFER) {
        buffer->type = slot->type;
    }
    char *numbered = numbered_name(buffer->place.index, buffer->name);
    buffer->label = format_text("%s %s", buffer->is_image ? "image" : "buffer",
                                buffer->place.by_address && !a->spec->is_native ? buffer->name : numbered);
    free(numbered);
    return buffer;
}

int arguments_share_buffer(arguments *a, buffer_place place, buffer_argument *original) {
    buffer_argument *buffer =
        append_buffer(a, (buffer_argument){.place = place,
                                           .source = SOURCE_SAME,
                                           .type = original->type,
                                           .is_type_stated = original->is_type_stated,
                                           .size = original->size,
                                           .format = original->format,
                                           .extent = original->extent,
                                           .is_from_16_bit_png = original->is_from_16_bit_png,
                                           .path = original->path,
                                           .array = original->array,
                                           .same_as = original});
    if (buffer->is_image && !original->is_image) {
        return usage_error(
            "%s of %s cannot start as %s of %s, which has no format or size: name the kernel with "
            "the images first",
            buffer->label, a->spec->path, original->label, a->original->spec->path);
    }
    original->type = buffer->type; /* a shader may declare what a native kernel cannot */
    append_text(&a->pairing, "%s%s is %s", a->pairing ? ", " : "", buffer->label, original->label);
    return takes_texels(slot_at(a, place)) ? texel_buffer_resolve(a, TWQ_FORMAT_NONE, buffer) : 0;
}

static int add_same_buffer(arguments *a, const char *flag, buffer_place place, const char *name) {
    if (!a->original) {
        return usage_error("%s: same:%s is for the kernel after --against", flag, name);
    }
    buffer_argument *original = NULL;
    RETURN_IF_FAILED(find_buffer(a->original, flag, name, &original));
    return arguments_share_buffer(a, place, original);
}

/* `formats` has the value of --format for each slot. */
static int add_buffer(arguments *a, const buffer_request *wanted, const twq_format *formats) {
    const char *flag = wanted->is_image ? "--image" : "--buffer";
    buffer_place place;
    RETURN_IF_FAILED(arguments_find_place(a, flag, wanted->flag.name, &place));
    const twq_binding_info *slot = slot_at(a, place);
    if (slot->kind == TWQ_SLOT_SAMPLER || wanted->is_image != slot_takes_image(slot)) {
        return usage_error("%s: %s %s of %s takes %s", flag, place.by_address ? "param" : "slot",
                           wanted->flag.name, a->spec->path, flag_for(slot));
    }
    const buffer_argument *earlier = arguments_buffer_at(a, place);
    if (earlier) {
        return usage_error("%s: %s is given twice", flag, earlier->label);
    }
    if (wanted->source == SOURCE_SAME) {
        return add_same_buffer(a, flag, place, wanted->same_as);
    }
    buffer_argument *buffer = append_buffer(
        a, (buffer_argument){.place = place,
                             .source = wanted->source,
                             .type = wanted->type,
                             .size = wanted->size,
                             .path = wanted->source == SOURCE_FILE ? wanted->flag.value : NULL});
    if (buffer->is_image) {
        return image_resolve(a, wanted, formats[place.index], buffer);
    }
    if (buffer->path) {
        RETURN_IF_FAILED(npy_read_or_raw(buffer->path, &buffer->array, &buffer->initial, &buffer->size));
        buffer->type = buffer->array.type ? buffer->array.type : buffer->type;
    }
    return takes_texels(slot) ? texel_buffer_resolve(a, formats[place.index], buffer) : 0;
}

static int read_formats(const arguments *a, const request *r, twq_format *formats) {
    for (const assignment *flag = r->formats.items; flag && flag < r->formats.items + r->formats.count;
         flag++) {
        buffer_place place;
        RETURN_IF_FAILED(arguments_find_place(a, "--format", flag->name, &place));
        if (!slot_takes_image(slot_at(a, place)) && !takes_texels(slot_at(a, place))) {
            return usage_error("--format: %s of %s is neither an image nor a texel buffer", flag->name,
                               a->spec->path);
        }
        RETURN_IF_FAILED(parse_format("--format", flag->value, &formats[place.index]));
    }
    return 0;
}

static int add_buffers(arguments *a, const request *r) {
    twq_format *formats = allocate(a->info->binding_count, sizeof *formats);
    int status = read_formats(a, r, formats);
    for (size_t i = 0; !status && i < r->buffer_count; i++) {
        status = add_buffer(a, &r->buffers[i], formats);
    }
    if (!status && a->original) {
        status = against_share_buffers(a, r);
    }
    for (size_t slot = 0; !status && slot < a->info->binding_count; slot++) {
        const buffer_argument *buffer = arguments_buffer_at(a, (buffer_place){.index = slot});
        if (formats[slot] && buffer && buffer->format.id != formats[slot]) {
            status = usage_error("--format: %s has the format that it gets from %s", buffer->label,
                                 a->original->spec->path);
        }
    }
    free(formats);
    return status;
}

static int apply_samplers(arguments *a, const request *r) {
    if (a->original) {
        against_share_samplers(a);
    }
    for (size_t i = 0; i < r->samplers.count; i++) {
        const assignment *flag = &r->samplers.items[i];
        buffer_place place;
        RETURN_IF_FAILED(arguments_find_place(a, "--sampler", flag->name, &place));
        if (!slot_takes_sampler(slot_at(a, place))) {
            return usage_error("--sampler: %s of %s takes no sampler; twinq inspect shows which slots do",
                               flag->name, a->spec->path);
        }
        RETURN_IF_FAILED(sampler_parse(flag->value, &a->samplers[place.index]));
    }
    return 0;
}

static int check_slots_filled(const arguments *a) {
    for (size_t slot = 0; slot < a->info->binding_count; slot++) {
        const twq_binding_info *binding = &a->binding_infos[slot];
        if (!arguments_needs_contents(a, slot)) {
            continue;
        }
        char *missing = numbered_name(slot, binding->name);
        if (slot_takes_image(binding)) {
            complain("%s needs an image in slot %s: give --image %zu=FILE or %zu=zeros:%s:%s", a->spec->path,
                     missing, slot, slot, binding->format ? twq_format_name(binding->format) : "FORMAT",
                     slot_size_form(binding));
        } else {
            complain("%s needs a buffer in slot %s: give --buffer %zu=FILE, %zu=zeros:BYTES or "
                     "%zu=random:TYPE:COUNT",
                     a->spec->path, missing, slot, slot, slot);
        }
        free(missing);
        return EXIT_USAGE;
    }
    return 0;
}

static int apply_types_and_saves(const arguments *a, const request *r) {
    buffer_argument *buffer = NULL;
    for (size_t i = 0; i < r->types.count; i++) {
        RETURN_IF_FAILED(find_buffer(a, "--type", r->types.items[i].name, &buffer));
        if (buffer->is_image) {
            return usage_error("--type: %s has a format instead, which --format sets", buffer->label);
        }
        if (buffer->source == SOURCE_RANDOM) {
            /* The random data must be made in its own type, before --type replaces that. */
            buffer_initial_data(buffer);
        }
        RETURN_IF_FAILED(parse_type("--type", r->types.items[i].value, &buffer->type));
        buffer->is_type_stated = true;
    }
    for (size_t i = 0; i < r->saves.count; i++) {
        RETURN_IF_FAILED(find_buffer(a, "--save", r->saves.items[i].name, &buffer));
        if (buffer->save_path) {
            return usage_error("--save: %s is given twice", buffer->label);
        }
        buffer->save_path = r->saves.items[i].value;
        if (buffer->is_image) {
            RETURN_IF_FAILED(image_file_check_name(buffer->save_path, buffer->label, buffer->extent));
        }
        twq_type saved = comparable_type(buffer->type, buffer->size);
        if (npy_is_named(buffer->save_path) && !element_type_of(saved)->numpy_code) {
            return usage_error("--save: %s holds %s, which NumPy lacks: save its bits with --type %s=u%zu",
                               buffer->label, twq_type_name(saved), r->saves.items[i].name,
                               CHAR_BIT * twq_type_size(saved));
        }
    }
    return 0;
}

/* Compares the type of a .npy file with the type that the shader declares. NumPy makes 64-bit elements by
 * default, which a shader that declares floats would silently misread. But shaders often unpack other types
 * from unsigned words, so that mismatch gets only a warning. */
static int check_array_type(const arguments *a, const buffer_argument *buffer) {
    twq_type held = buffer->array.type;
    twq_type declared = slot_at(a, buffer->place)->kind == TWQ_SLOT_BUFFER ? slot_at(a, buffer->place)->type
                                                                           : buffer->format.stored_type;
    if (!held || !declared || held == declared || buffer->is_type_stated) {
        return 0;
    }
    bool are_integers = !type_is_real(held) && !type_is_real(declared);
    if (are_integers && twq_type_size(held) == twq_type_size(declared)) {
        return 0; /* they differ only in sign */
    }
    bool may_be_packed = element_type_of(declared)->encoding == ENCODING_UNSIGNED &&
                         twq_type_size(held) <= twq_type_size(declared);
    complain(
        "%s%s holds %s, but %s of %s is declared as %s: convert the array, or give --type %zu=%s to confirm "
        "that the shader takes its bytes as they are",
        may_be_packed ? "warning: " : "", buffer->path, buffer->array.is_bool ? "bool" : twq_type_name(held),
        buffer->label, a->spec->path, twq_type_name(declared), buffer->place.index, twq_type_name(held));
    return may_be_packed ? 0 : EXIT_FAILED;
}

static int read_interface(arguments *a) {
    a->binding_infos = allocate(a->info->binding_count, sizeof *a->binding_infos);
    a->samplers = allocate(a->info->binding_count, sizeof *a->samplers);
    for (size_t i = 0; i < a->info->binding_count; i++) {
        a->binding_infos[i].struct_size = sizeof a->binding_infos[i];
        RETURN_IF_FAILED(check(twq_kernel_get_binding(a->kernel, i, &a->binding_infos[i])));
    }
    a->param_infos = allocate(a->info->param_count, sizeof *a->param_infos);
    a->param_types = allocate(a->info->param_count, sizeof *a->param_types);
    for (size_t i = 0; i < a->info->param_count; i++) {
        a->param_infos[i].struct_size = sizeof a->param_infos[i];
        RETURN_IF_FAILED(check(twq_kernel_get_param(a->kernel, i, &a->param_infos[i])));
        a->param_types[i] = a->param_infos[i].type;
    }
    return 0;
}

int arguments_resolve(arguments *a, const request *r) {
    a->params = allocate(a->info->params_size, 1);
    RETURN_IF_FAILED(read_interface(a));
    RETURN_IF_FAILED(add_buffers(a, r));
    RETURN_IF_FAILED(apply_samplers(a, r));
    RETURN_IF_FAILED(check_slots_filled(a));
    RETURN_IF_FAILED(apply_types_and_saves(a, r));
    for (size_t i = 0; i < a->buffer_count; i++) {
        RETURN_IF_FAILED(check_array_type(a, &a->buffers[i]));
    }
    return params_fill(a, r);
}

const void *buffer_initial_data(buffer_argument *buffer) {
    buffer = buffer->same_as ? buffer->same_as : buffer;
    if (buffer->source == SOURCE_RANDOM && !buffer->initial) {
        /* The seed comes from the place, so the data is the same in every run and differs between buffers. */
        uint64_t seed = 2 * buffer->place.index + buffer->place.by_address;
        buffer->initial = allocate(buffer->size, 1);
        elements_randomize(buffer->type, buffer->initial, buffer->size / twq_type_size(buffer->type), seed);
    }
    return buffer->initial;
}

void arguments_release(arguments *a) {
    for (size_t i = 0; i < a->buffer_count; i++) {
        free(a->buffers[i].label);
        free(a->buffers[i].initial);
    }
    free(a->buffers);
    free(a->binding_infos);
    free(a->samplers);
    free(a->param_infos);
    free(a->param_types);
    free(a->params);
    free(a->pairing);
}
