#include "commands/run/params.h"

#include "base/numbers.h"
#include "base/os/command/libc.h"
#include "commands/run/against.h"
#include "common/errors.h"
#include "common/memory.h"
#include "common/parse.h"
#include "common/text.h"

#include <inttypes.h>
#include <string.h>

enum { PARAMS_PADDING = 16 }; /* a C struct of the params may be rounded up to this */

/* Of a native kernel's arguments only the sizes are known, so the user writes TYPE: before the values. */
static int apply_stated_type(const char *what, const char *name, twq_param_info *param) {
    twq_type type = TWQ_TYPE_NONE;
    RETURN_IF_FAILED(parse_type(what, name, &type));
    if (param->type == type) {
        return 0;
    }
    if (param->type) {
        return usage_error("%s: the shader declares it as %s", what, twq_type_name(param->type));
    }
    param->type = type;
    param->stride = (uint32_t)twq_type_size(type);
    param->count = param->size / param->stride;
    if (param->size % param->stride != 0) {
        return usage_error("%s: the argument has %s, but %s has %" PRIu32, what,
                           count_text(param->size, "byte").text, name, param->stride);
    }
    return 0;
}

static int store_values(const char *what, char *values, const arguments *a, size_t index) {
    twq_param_info param = a->param_infos[index];
    if (strchr(values, ':')) {
        RETURN_IF_FAILED(apply_stated_type(what, strsep(&values, ":"), &param));
    }
    if (!param.type) {
        return usage_error(
            "%s: the argument's type is not known; write it before the value, as in i32:%s or f32:%s", what,
            values, values);
    }
    size_t count = 1;
    for (const char *next = values; *next; next++) {
        count += *next == ',';
    }
    if (count != param.count) {
        return usage_error("%s takes %s of type %s, not %zu", what, count_text(param.count, "value").text,
                           twq_type_name(param.type), count);
    }
    for (size_t i = 0; i < count; i++) {
        RETURN_IF_FAILED(parse_element(what, strsep(&values, ","), param.type,
                                       a->params + param.offset + i * param.stride));
    }
    a->param_types[index] = param.type;
    return 0;
}

/* Lists the params that are not `given`, or all of them if that is NULL. A param without a name appears as
 * its index. Returns NULL for an empty list. */
static char *list_params(const arguments *a, const bool *given) {
    char *list = NULL;
    for (size_t i = 0; i < a->info->param_count; i++) {
        if (!given || !given[i]) {
            const char *name = a->param_infos[i].name;
            append_text(&list, "%s%s", list ? ", " : "", name[0] ? name : integer_text(i).text);
        }
    }
    return list;
}

static int push(const arguments *a, const assignment *flag, bool *given) {
    size_t index = 0;
    if (!arguments_find_param(a, flag->name, &index)) {
        char *known = list_params(a, NULL);
        complain("--push: %s has no param \"%s\"; it has %s", a->spec->path, flag->name,
                 known ? known : "none");
        free(known);
        return EXIT_USAGE;
    }
    if (arguments_buffer_at(a, (buffer_place){.by_address = true, .index = index})) {
        return usage_error("--push: %s is also given by --buffer", flag->name);
    }
    given[index] = true;
    char *values = format_text("%s", flag->value);
    int status = store_values(format_short("--push %s", flag->name).text, values, a, index);
    free(values);
    return status;
}

static int push_file(const arguments *a, const char *path) {
    size_t wanted = a->info->params_size;
    char *data = NULL;
    size_t size = 0;
    int status = npy_read_or_raw(path, &(npy_array){0}, &data, &size);
    if (!status && (size < wanted || size > round_up(wanted, PARAMS_PADDING))) {
        status = fail("--push: %s has %s, but the params of %s take %zu", path, count_text(size, "byte").text,
                      a->spec->path, wanted);
    }
    if (!status) {
        memcpy(a->params, data, wanted);
    }
    free(data);
    return status;
}

/* A param that the user forgot is 0. If it is a count, most kernels do nothing and all devices agree, which
 * would look like success. */
static int report_missing(const arguments *a, const request *r, const bool *given) {
    char *missing = r->push_file ? NULL : list_params(a, given);
    int status = 0;
    if (missing && a->spec->is_native) {
        status =
            usage_error("%s lacks these arguments: %s. Give each with --buffer N=... or --push N=TYPE:VALUE",
                        a->spec->path, missing);
    } else if (missing && r->pushes.count == 0) {
        status = usage_error("%s lacks these params: %s. Give each with --push NAME=VALUE", a->spec->path,
                             missing);
    } else if (missing) {
        complain("warning: %s gets 0 for the params that have no --push: %s", a->spec->path, missing);
    }
    free(missing);
    return status;
}

int params_fill(arguments *a, const request *r) {
    bool *given = allocate(a->info->param_count, sizeof *given);
    for (size_t i = 0; i < a->info->param_count; i++) {
        given[i] = arguments_buffer_at(a, (buffer_place){.by_address = true, .index = i});
    }
    int status = r->push_file ? push_file(a, r->push_file) : 0;
    for (size_t i = 0; !status && i < r->pushes.count; i++) {
        status = push(a, &r->pushes.items[i], given);
    }
    if (!status && a->original && !r->push_file) {
        status = against_share_params(a, given);
    }
    if (!status) {
        status = report_missing(a, r, given);
    }
    free(given);
    return status;
}
