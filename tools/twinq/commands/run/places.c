/* Finds the slot or the param that a flag names. arguments.h declares these functions. */
#include "commands/run/arguments.h"

#include "commands/run/arrays.h"
#include "common/errors.h"
#include "common/memory.h"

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

int arguments_find_place(const arguments *a, const char *flag, const char *name, buffer_place *place) {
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
