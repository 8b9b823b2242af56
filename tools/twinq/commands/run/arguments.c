#include "commands/run/arguments.h"

#include "commands/run/against.h"
#include "commands/run/arrays.h"
#include "commands/run/compare.h"
#include "commands/run/params.h"
#include "common/elements.h"
#include "common/errors.h"
#include "common/memory.h"
#include "common/parse.h"
#include "common/text.h"

#include <limits.h>
#include <string.h>

/* Returns whether the name is a decimal number below `count`, and stores that number. */
static bool is_index(const char *name, size_t count, size_t *index) {
    char *end = NULL;
    *index = strtoull(name, &end, 10);
    return strspn(name, "0123456789") == strlen(name) && end != name && *index < count;
}

static bool find_named_param(const arguments *a, const char *name, size_t *index) {
    for (size_t i = 0; i < a->info->param_count; i++) {
        if (strcmp(a->param_infos[i].name, name) == 0) {
            *index = i;
            return true;
        }
    }
    return false;
}

bool arguments_find_param(const arguments *a, const char *name, size_t *index) {
    return is_index(name, a->info->param_count, index) || find_named_param(a, name, index);
}

static int refuse_place(const arguments *a, const char *flag, const char *name) {
    if (a->spec->is_native) {
        return usage_error("%s: %s has no argument \"%s\"; it has %zu, numbered from 0", flag, a->spec->path,
                           name, a->info->param_count);
    }
    char *slots = NULL;
    for (size_t slot = 0; slot < a->info->binding_count; slot++) {
        if (a->binding_infos[slot].access) {
            char *one = numbered_name(slot, a->binding_infos[slot].name);
            append_text(&slots, "%s%s", slots ? ", " : "", one);
            free(one);
        }
    }
    complain("%s: %s has no slot \"%s\"; it uses %s", flag, a->spec->path, name, slots ? slots : "none");
    free(slots);
    return EXIT_USAGE;
}

static bool find_element(const arguments *a, const char *name, size_t *slot) {
    uint32_t element = 0;
    if (!arrays_find_element(a->kernel, name, slot, &element)) {
        return false;
    }
    *slot += element;
    return *slot < a->info->binding_count && a->binding_infos[*slot].element == element;
}

static int find_place(const arguments *a, const char *flag, const char *name, buffer_place *place) {
    place->by_address = false;
    if (is_index(name, a->info->binding_count, &place->index) || find_element(a, name, &place->index) ||
        twq_kernel_find_named_slot(a->kernel, name, &place->index) == TWQ_OK) {
        return 0;
    }
    place->by_address = true;
    bool found = a->spec->is_native ? arguments_find_param(a, name, &place->index)
                                    : find_named_param(a, name, &place->index);
    if (!found) {
        return refuse_place(a, flag, name);
    }
    if (a->param_infos[place->index].size != sizeof(uint64_t)) {
        return usage_error("%s: param %s of %s is not the size of an address; set it with --push", flag, name,
                           a->spec->path);
    }
    return 0;
}

buffer_argument *arguments_buffer_at(const arguments *a, buffer_place place) {
    for (size_t i = 0; i < a->buffer_count; i++) {
        if (a->buffers[i].place.by_address == place.by_address && a->buffers[i].place.index == place.index) {
            return &a->buffers[i];
        }
    }
    return NULL;
}

static int find_buffer(const arguments *a, const char *flag, const char *name, buffer_argument **buffer) {
    buffer_place place;
    RETURN_IF_FAILED(find_place(a, flag, name, &place));
    *buffer = arguments_buffer_at(a, place);
    return *buffer ? 0 : usage_error("%s: no --buffer is given for %s", flag, name);
}

static void describe_buffer(const arguments *a, buffer_argument *buffer) {
    if (buffer->place.by_address) {
        const twq_param_info *param = &a->param_infos[buffer->place.index];
        buffer->address_offset = param->offset;
        buffer->name = param->name;
        buffer->is_written = true;
    } else {
        const twq_binding_info *binding = &a->binding_infos[buffer->place.index];
        buffer->name = binding->name;
        buffer->is_written = binding->access & TWQ_ACCESS_WRITE;
        buffer->type = buffer->type ? buffer->type : binding->type;
    }
    char *numbered = numbered_name(buffer->place.index, buffer->name);
    buffer->label =
        format_text("buffer %s", buffer->place.by_address && !a->spec->is_native ? buffer->name : numbered);
    free(numbered);
}

void arguments_share_buffer(arguments *a, buffer_place place, buffer_argument *original) {
    APPEND(a->buffers, a->buffer_count,
           (buffer_argument){.place = place,
                             .source = SOURCE_SAME,
                             .type = original->type,
                             .is_type_stated = original->is_type_stated,
                             .size = original->size,
                             .path = original->path,
                             .array = original->array,
                             .same_as = original});
    buffer_argument *buffer = &a->buffers[a->buffer_count - 1];
    describe_buffer(a, buffer);
    original->type = buffer->type; /* a shader may declare what a native kernel cannot */
    append_text(&a->pairing, "%s%s is %s", a->pairing ? ", " : "", buffer->label, original->label);
}

static int add_same_buffer(arguments *a, buffer_place place, const char *name) {
    if (!a->original) {
        return usage_error("--buffer: same:%s is for the kernel after --against", name);
    }
    buffer_argument *original = NULL;
    RETURN_IF_FAILED(find_buffer(a->original, "--buffer", name, &original));
    arguments_share_buffer(a, place, original);
    return 0;
}

static int add_buffer(arguments *a, const buffer_request *wanted) {
    buffer_place place;
    RETURN_IF_FAILED(find_place(a, "--buffer", wanted->flag.name, &place));
    const buffer_argument *earlier = arguments_buffer_at(a, place);
    if (earlier) {
        return usage_error("--buffer: %s is given twice", earlier->label);
    }
    if (wanted->source == SOURCE_SAME) {
        return add_same_buffer(a, place, wanted->same_as);
    }
    APPEND(a->buffers, a->buffer_count,
           (buffer_argument){
               .place = place, .source = wanted->source, .type = wanted->type, .size = wanted->size});
    buffer_argument *buffer = &a->buffers[a->buffer_count - 1];
    if (wanted->source == SOURCE_FILE) {
        buffer->path = wanted->flag.value;
        RETURN_IF_FAILED(npy_read_or_raw(buffer->path, &buffer->array, &buffer->initial, &buffer->size));
        buffer->type = buffer->array.type;
    }
    describe_buffer(a, buffer);
    return 0;
}

static int check_slots_filled(const arguments *a) {
    for (size_t slot = 0; slot < a->info->binding_count; slot++) {
        if (a->binding_infos[slot].access && !arguments_buffer_at(a, (buffer_place){.index = slot})) {
            char *missing = numbered_name(slot, a->binding_infos[slot].name);
            complain("%s needs a buffer in slot %s: give --buffer %zu=FILE, %zu=zeros:BYTES or "
                     "%zu=random:TYPE:COUNT",
                     a->spec->path, missing, slot, slot, slot);
            free(missing);
            return EXIT_USAGE;
        }
    }
    return 0;
}

static int apply_types_and_saves(const arguments *a, const request *r) {
    buffer_argument *buffer = NULL;
    for (size_t i = 0; i < r->types.count; i++) {
        RETURN_IF_FAILED(find_buffer(a, "--type", r->types.items[i].name, &buffer));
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
    twq_type declared = buffer->place.by_address ? TWQ_TYPE_NONE : a->binding_infos[buffer->place.index].type;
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
    for (size_t i = 0; i < r->buffer_count; i++) {
        RETURN_IF_FAILED(add_buffer(a, &r->buffers[i]));
    }
    RETURN_IF_FAILED(a->original ? against_share_buffers(a, r) : 0);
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
    free(a->param_infos);
    free(a->param_types);
    free(a->params);
    free(a->pairing);
}
